//! Removing versions for good: one that leaked a secret, or those that retention no longer keeps.

use crate::{
    api::{
        repair::Purged,
        retention::{Pruned, Retention, RetentionReport, RetentionRun},
    },
    authz::{Administer, Permit, ProjectPermit},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        facts::Record,
        glob::pattern_warning,
        text::check_reason,
    },
    engine::Reservation,
    service::{App, naming::Known, repair::delete::delete_if_idle, sweep::Sweep},
};

/// Versions removed in one transaction. It is few, so that applies get the row in between.
const BATCH: usize = 16;

pub async fn purge_version(
    app: &App,
    permit: &Permit<Administer>,
    version: i64,
    reason: Option<&str>,
    dry_run: bool,
) -> Result<Purged> {
    reason.map(check_reason).transpose()?;
    let mut room = app.engine.reservation(permit.actor());
    loop {
        let outcome = try_purge(app, permit, &mut room, version, reason, dry_run).await;
        if !room.fell_short() {
            return outcome;
        }
    }
}

async fn try_purge(
    app: &App,
    permit: &Permit<Administer>,
    room: &mut Reservation,
    version: i64,
    reason: Option<&str>,
    dry_run: bool,
) -> Result<Purged> {
    let mut workspace = app.engine.edit(permit, room).await.known()?;
    let doomed = workspace.version(version).await?.stored();
    if version == workspace.status.last_version {
        let detail = "The latest version cannot be purged. Write or roll back to another state first, or purge the whole workspace.";
        return Err(Error::new(Code::VersionInUse, detail));
    }
    let copies = workspace.copies_of(doomed).await?;
    let refused_writes = workspace.remove_refused_copies(doomed).await?;
    let other_refused_writes = workspace.refused_writes().await?.iter().map(|write| write.id).collect();
    // A plan holds its base, and the values of the version that it leads to.
    let (earlier, later): (Vec<_>, Vec<_>) =
        workspace.kept_plans().await?.into_iter().partition(|(_, base)| *base <= version);
    let [plans, other_plans] = [earlier, later].map(|all| all.into_iter().map(|(id, _)| id).collect::<Vec<_>>());
    workspace.remove_plan_parts(&plans).await?;
    let purged = Purged { version, copies, refused_writes, other_refused_writes, plans, other_plans };
    if !dry_run {
        workspace.remove_version(doomed).await?;
        workspace
            .commit(Event::VersionPurge { purged: Record::of(&purged), reason: reason.map(str::to_owned) })
            .await?;
    }
    Ok(purged)
}

/// If it fails for a workspace, it goes on with the others, and fails at the end.
pub async fn apply_retention(
    app: &App,
    permit: &ProjectPermit<Administer>,
    run: RetentionRun,
) -> Result<RetentionReport> {
    let mut policy = match run.retention {
        Some(_) if !run.dry_run => {
            return Err(Error::invalid("Another policy can only be tried in a dry run. Set it on the project first."));
        }
        Some(policy) => policy,
        None => app.store.project(permit).await?.whole_retention(),
    };
    policy.check()?;

    let mut workspaces = Vec::new();
    let mut sweep = Sweep::default();
    for name in app.store.workspaces_with_history(permit).await? {
        let permit = permit.on(name);
        let outcome = prune(app, &permit, &policy, run.dry_run).await;
        if let Some(versions) = sweep.note(app, permit.target(), outcome).await?
            && !versions.is_empty()
        {
            workspaces.push(Pruned { workspace: permit.target().workspace.to_string(), versions });
        }
    }
    let mut deleted = Vec::new();
    if let Some((glob, _)) = policy.idle_rule() {
        for name in app.store.empty_workspaces(permit, glob).await? {
            let permit = permit.on(name);
            let outcome = delete_if_idle(app, &permit, &policy, run.dry_run).await;
            if sweep.note(app, permit.target(), outcome).await? == Some(true) {
                deleted.push(permit.target().workspace.to_string());
            }
        }
    }
    sweep.finish()?;
    let warnings = Vec::from_iter(pattern_warning(permit.project(), policy.delete_empty.as_deref()));
    Ok(RetentionReport { dry_run: run.dry_run, workspaces, deleted, warnings })
}

/// The versions that went, or would go. Newest first, so that little is rebuilt.
async fn prune(app: &App, permit: &Permit<Administer>, policy: &Retention, dry_run: bool) -> Result<Vec<i64>> {
    let candidates = app.store.view(permit).await?.unretained(policy).await?;
    if dry_run {
        return Ok(candidates);
    }
    let mut removed = Vec::new();
    for batch in candidates.chunks(BATCH) {
        match prune_batch(app, permit, batch).await {
            Ok(versions) => removed.extend(versions),
            Err(error) if error.code == Code::Damaged => {
                tracing::error!(workspace = %permit.target(), error = error.report(), "retention found damage, and leaves this workspace");
                break;
            }
            Err(error) => return Err(error),
        }
    }
    Ok(removed)
}

async fn prune_batch(app: &App, permit: &Permit<Administer>, batch: &[i64]) -> Result<Vec<i64>> {
    let mut room = app.engine.reservation(permit.actor());
    loop {
        let outcome = try_prune(app, permit, &mut room, batch).await;
        if !room.fell_short() {
            return outcome;
        }
    }
}

async fn try_prune(app: &App, permit: &Permit<Administer>, room: &mut Reservation, batch: &[i64]) -> Result<Vec<i64>> {
    let mut workspace = app.engine.edit(permit, room).await?;
    // Judged again with the row in hand: another replica may have been here, or the policy may have changed.
    let policy = workspace.retention().await?;
    let mut versions = workspace.unretained(&policy).await?;
    versions.retain(|version| batch.contains(version));
    for version in &versions {
        let doomed = workspace.version(*version).await?.stored();
        workspace.remove_version(doomed).await?;
    }
    if !versions.is_empty() {
        workspace.commit(Event::RetentionRun { versions: versions.clone() }).await?;
    }
    Ok(versions)
}
