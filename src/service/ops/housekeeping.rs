//! The work that the server does by itself.

use crate::{
    api::retention::RetentionRun,
    authz::ServerPermit,
    domain::error::Result,
    service::{App, estate, history::prune, protocol::locks, repair::delete},
};

pub async fn report_stale_locks(app: &App) -> Result<()> {
    let permit = ServerPermit::system();
    for target in app.store.patiently(|| app.store.unreported_stale_locks(&permit)).await? {
        let permit = permit.on(target);
        app.store.patiently(|| locks::report_if_stale(app, &permit)).await?;
    }
    Ok(())
}

pub async fn housekeeping(app: &App) -> Result<()> {
    let permit = ServerPermit::system();
    app.store.forget_expired(&permit).await?;
    for target in app.store.due_for_purge(&permit).await? {
        delete::purge_if_due(app, &permit.on(target)).await?;
    }
    for target in app.store.unindexed(&permit).await? {
        if let Err(error) = estate::reindex(app, &permit.on(target.clone())).await {
            tracing::warn!(%target, error = error.report(), "indexing failed; it will run again");
        }
    }
    for project in app.store.projects_with_retention(&permit).await? {
        // One project's trouble must not hold up the others.
        if let Err(error) =
            prune::apply_retention(app, &permit.on_project(project.clone()), RetentionRun::default()).await
        {
            tracing::warn!(%project, error = error.report(), "retention failed; it will run again");
        }
    }
    Ok(())
}
