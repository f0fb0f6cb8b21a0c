//! The work that the server does by itself. Each piece is safe when several replicas do it at once.

use crate::{
    api::retention::RetentionRun,
    authz::ServerPermit,
    domain::error::Result,
    service::{App, estate, history::prune, protocol::locks, repair::delete, sweep::Sweep},
};

/// Removes refused writes, ended locks, sign-ins and the like that have passed their time.
pub async fn forget_expired(app: &App) -> Result<()> {
    app.store.forget_expired(&ServerPermit::system()).await
}

pub async fn purge_deleted(app: &App) -> Result<()> {
    let server = ServerPermit::system();
    let mut sweep = Sweep::default();
    for target in app.store.due_for_purge(&server).await? {
        let permit = server.on(target);
        sweep.note(app, permit.target(), delete::purge_if_due(app, &permit).await).await?;
    }
    sweep.finish()
}

pub async fn index_unindexed(app: &App) -> Result<()> {
    let server = ServerPermit::system();
    let mut sweep = Sweep::default();
    for target in app.store.unindexed(&server).await? {
        let permit = server.on(target);
        sweep.note(app, permit.target(), estate::reindex(app, &permit).await).await?;
    }
    sweep.finish()
}

pub async fn recount(app: &App) -> Result<()> {
    let server = ServerPermit::system();
    while app.store.patiently(|| app.store.recount(&server)).await? {}
    Ok(())
}

pub async fn apply_retention(app: &App) -> Result<()> {
    let server = ServerPermit::system();
    let mut sweep = Sweep::default();
    for project in app.store.projects_with_retention(&server).await? {
        let permit = server.on_project(project);
        sweep.note(app, permit.project(), prune::apply_retention(app, &permit, RetentionRun::default()).await).await?;
    }
    sweep.finish()
}

/// The first schema whose servers say that the trail has been cut. An older one would answer "no entries".
const KNOWS_AUDIT_HORIZON: i64 = 11;

pub async fn prune_audit(app: &App) -> Result<()> {
    let Some(age) = app.settings.audit_retention else { return Ok(()) };
    if !app.store.all_servers_have(KNOWS_AUDIT_HORIZON).await? {
        tracing::warn!("audit_retention removes nothing until the upgrade is ended with `statehouse migrate --finish`");
        return Ok(());
    }
    while app.store.prune_audit(&ServerPermit::system(), age).await? {}
    Ok(())
}

pub async fn report_stale_locks(app: &App) -> Result<()> {
    let server = ServerPermit::system();
    let mut sweep = Sweep::default();
    for target in app.store.patiently(|| app.store.unreported_stale_locks(&server)).await? {
        let permit = server.on(target);
        sweep.note(app, permit.target(), app.store.patiently(|| locks::report_if_stale(app, &permit)).await).await?;
    }
    sweep.finish()
}

/// An issuer that cannot be reached keeps its old keys, and its key set logs why.
pub async fn refresh_issuer_keys(app: &App) -> Result<()> {
    futures_util::future::join_all(app.authenticator.issuers.iter().map(|issuer| issuer.keys.refresh())).await;
    Ok(())
}
