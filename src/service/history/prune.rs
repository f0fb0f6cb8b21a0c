//! Removing versions for good: one that leaked a secret, or those that retention no longer keeps.

use serde_json::json;

use crate::{
    api::{
        repair::Purged,
        retention::{Pruned, RetentionReport, RetentionRun},
    },
    authz::{Administer, Permit, ProjectPermit},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        version::Stored,
    },
    engine::{budget::Reservation, contents},
    service::{App, naming::Known},
    store::{Edit, Workspace},
};

/// The oldest version built on `doomed` takes its place, and the others are rebuilt on that one. No chain grows.
async fn remove(app: &App, workspace: &mut Workspace<'_, Administer, Edit>, doomed: Stored) -> Result<()> {
    let dependents = workspace.built_on(doomed.version).await?;
    if let Some((&heir, others)) = dependents.split_first() {
        let below = workspace.chain(doomed.version).await?.iter().rev().nth(1).map(|object| object.link.stored);
        contents::rebase(&app.engine, workspace, heir, below).await?;
        for other in others {
            contents::rebase(&app.engine, workspace, *other, Some(heir)).await?;
        }
    }
    workspace.remove_object(doomed.version).await?;
    app.engine.cache.remove(workspace.status.id, doomed.sha256);
    Ok(())
}

/// Memory comes before the row lock, as it does for a write, or the two would wait for each other.
async fn reserve_for(app: &App, permit: &Permit<Administer>, newest: i64) -> Result<Reservation> {
    let mut workspace = app.store.view(permit).await.known()?;
    let size = workspace.version_up_to(newest).await?.map_or(0, |version| version.stored().size);
    contents::reserve(&app.engine, &mut workspace, size).await
}

pub async fn purge_version(app: &App, permit: &Permit<Administer>, version: i64, dry_run: bool) -> Result<Purged> {
    let _reservation = reserve_for(app, permit, version).await?;
    let mut workspace = app.store.edit(permit).await.known()?;
    let doomed = workspace.version(version).await?.stored();
    if version == workspace.status.last_version {
        let detail = "The latest version cannot be purged. Write or roll back to another state first, or purge the whole workspace.";
        return Err(Error::new(Code::VersionInUse, detail));
    }
    let (copies, refused_writes) = (workspace.copies_of(doomed).await?, workspace.remove_refused_copies(doomed).await?);
    let other_refused_writes = workspace.refused_writes().await?.iter().map(|write| write.id).collect();
    let purged = Purged { version, copies, refused_writes, other_refused_writes };
    if !dry_run {
        remove(app, &mut workspace, doomed).await?;
        workspace.commit(Event::new("version.purge", json!(purged))).await?;
    }
    Ok(purged)
}

pub async fn apply_retention(
    app: &App,
    permit: &ProjectPermit<Administer>,
    run: RetentionRun,
) -> Result<RetentionReport> {
    let policy = match run.retention {
        Some(_) if !run.dry_run => {
            return Err(Error::invalid("Another policy can only be tried in a dry run. Set it on the project first."));
        }
        Some(policy) => policy.check().map(|()| policy)?,
        None => app.store.project(permit).await?.retention,
    };
    let mut workspaces = Vec::new();
    for name in app.store.workspaces_with_history(permit).await? {
        let permit = permit.on(name);
        let mut versions = app.store.view(&permit).await?.unretained(policy).await?;
        if !run.dry_run {
            versions = prune(app, &permit, versions).await?;
        }
        if !versions.is_empty() {
            workspaces.push(Pruned { workspace: permit.target().workspace.to_string(), versions });
        }
    }
    Ok(RetentionReport { dry_run: run.dry_run, workspaces })
}

/// A few at a time, so that applies get the row lock in between. Newest first, so that little is rebuilt.
async fn prune(app: &App, permit: &Permit<Administer>, candidates: Vec<i64>) -> Result<Vec<i64>> {
    let mut removed = Vec::new();
    for batch in candidates.chunks(16) {
        let _reservation = reserve_for(app, permit, batch[0]).await?;
        let mut workspace = app.store.edit(permit).await?;
        // Judged again under the lock: another replica may have been here, or the policy may have changed.
        let policy = workspace.retention().await?;
        let mut versions = workspace.unretained(policy).await?;
        versions.retain(|version| batch.contains(version));
        for version in &versions {
            let doomed = workspace.version(*version).await?.stored();
            match remove(app, &mut workspace, doomed).await {
                Err(error) if error.code == Code::Damaged => {
                    tracing::error!(workspace = %permit.target(), error = error.report(), "retention found damage, and leaves this workspace");
                    return Ok(removed);
                }
                outcome => outcome?,
            }
        }
        if !versions.is_empty() {
            workspace.commit(Event::new("retention.run", json!({ "versions": versions }))).await?;
            removed.extend(versions);
        }
    }
    Ok(removed)
}
