//! Deleting a workspace, which keeps its history, and purging it later, which does not.

use std::sync::OnceLock;

use crate::{
    api::retention::Retention,
    authz::{Administer, MayWrite, Permit, Write},
    domain::{
        admission::Intent,
        error::{Code, Error, Result},
        event::Event,
        glob::matches_workspace,
        names::Target,
        role::Role,
        text::check_reason,
    },
    service::{
        App,
        naming::{Known, check_name_is_usable},
    },
    store::{Edit, Labels, Mode, Workspace},
};

/// `expected` is the latest version that the caller has seen, or 0 if it saw no state.
pub async fn delete(app: &App, permit: &Permit<Write>, expected: Option<i64>, reason: Option<&str>) -> Result<()> {
    reason.map(check_reason).transpose()?;
    // After a lost commit reply, the state that a repeat finds may be a new one.
    let aimed_at = expected.map_or_else(OnceLock::new, OnceLock::from);
    app.store.patiently(|| try_delete(app, permit, reason, &aimed_at)).await
}

async fn try_delete(app: &App, permit: &Permit<Write>, reason: Option<&str>, aimed_at: &OnceLock<i64>) -> Result<()> {
    let mut workspace = app.store.edit(permit).await?;
    // One that was created by name can be deleted even after another spelling has been given a state.
    if !workspace.status.labels.declared {
        check_name_is_usable(&workspace)?;
    }
    workspace.admit(Intent::Delete)?;
    let status = &workspace.status;
    let is_admin = permit.has(Role::Admin);
    if ![status.last_version, status.head_version()].contains(aimed_at.get_or_init(|| status.last_version)) {
        return Err(Error::new(Code::HeadMoved, "A new state was written meanwhile, and is not deleted."));
    }
    let version = match &status.head {
        Some(head) if !head.is_empty && !is_admin => {
            let detail = "This state is not provably empty, so only an admin may delete it. Run destroy first.";
            return Err(Error::new(Code::Forbidden, detail));
        }
        Some(head) => head.stored.version,
        None if status.labels.declared => return delete_stateless(workspace, reason).await,
        // An admin may still schedule the purge of what a writer deleted.
        None => match status.deleted_head.filter(|_| is_admin) {
            Some(version) => version,
            None => return workspace.confirm().await,
        },
    };
    workspace.soft_delete(is_admin).await?;
    workspace.commit(Event::StateDelete { version, purge_scheduled: is_admin, reason: reason.map(str::to_owned) }).await
}

async fn delete_stateless<A: MayWrite>(mut workspace: Workspace<'_, A, Edit>, reason: Option<&str>) -> Result<()> {
    // An earlier state that can still be restored keeps the tags.
    let kept = workspace.status.deleted_head.map(|_| workspace.status.labels.clone()).unwrap_or_default();
    workspace.set_labels(Labels { declared: false, ..kept }).await?;
    workspace.commit(Event::WorkspaceDelete { reason: reason.map(str::to_owned) }).await
}

/// The days for which it has been idle, if the policy deletes it.
async fn due_after<M: Mode>(
    workspace: &mut Workspace<'_, Administer, M>,
    target: &Target,
    policy: &Retention,
) -> Result<Option<i32>> {
    let Some((glob, days)) = policy.idle_rule() else { return Ok(None) };
    let status = &workspace.status;
    let is_empty = status.head.as_ref().map_or(status.labels.declared, |head| head.is_empty);
    let may_go = is_empty && !status.is_protected && matches_workspace(glob, &target.workspace);
    Ok((may_go && workspace.admit(Intent::Delete).is_ok() && workspace.is_idle_for(days).await?).then_some(days))
}

/// Whether retention deleted it, or would. Its history is kept as after an admin's deletion.
pub async fn delete_if_idle(app: &App, permit: &Permit<Administer>, policy: &Retention, dry_run: bool) -> Result<bool> {
    let is_due = due_after(&mut app.store.view(permit).await?, permit.target(), policy).await?.is_some();
    if dry_run || !is_due {
        return Ok(is_due);
    }
    // Judged again with the row in hand: a run may have started, or the policy may have changed.
    let mut workspace = app.store.edit(permit).await?;
    let policy = workspace.retention().await?;
    let Some(days) = due_after(&mut workspace, permit.target(), &policy).await? else { return Ok(false) };
    let reason = format!("Retention: it was empty, and idle for {days} days.");
    let version = workspace.status.head_version();
    if workspace.status.head.is_none() {
        delete_stateless(workspace, Some(&reason)).await?;
    } else {
        workspace.soft_delete(true).await?;
        workspace.commit(Event::StateDelete { version, purge_scheduled: true, reason: Some(reason) }).await?;
    }
    Ok(true)
}

pub async fn purge_if_due(app: &App, permit: &Permit<Administer>) -> Result<()> {
    let mut workspace = app.store.edit(permit).await?;
    if workspace.admit(Intent::Purge).is_err() || !workspace.is_due_for_purge().await? {
        return Ok(());
    }
    purge(workspace, None).await
}

/// Does not wait for the project's `purge_after_days`. On a renamed workspace's old name, it frees the name.
pub async fn purge_now(app: &App, permit: &Permit<Administer>, reason: Option<&str>) -> Result<()> {
    reason.map(check_reason).transpose()?;
    let mut workspace = app.store.edit(permit).await?;
    if workspace.status.renamed_to.is_some() {
        workspace.forget_rename().await?;
        return workspace.commit(Event::WorkspaceFreeName {}).await;
    }
    let workspace = Ok(workspace).known()?;
    if workspace.status.head.is_some() {
        // A freeze is named first, since it would stop the deletion too.
        workspace.admit(Intent::Prune)?;
        return Err(Error::new(Code::NotDeleted, "Only a deleted workspace can be purged. Delete it first."));
    }
    workspace.admit(Intent::Purge)?;
    purge(workspace, reason).await
}

async fn purge(mut workspace: Workspace<'_, Administer, Edit>, reason: Option<&str>) -> Result<()> {
    let last_version = workspace.status.last_version;
    workspace.purge().await?;
    workspace.commit(Event::WorkspacePurge { last_version, reason: reason.map(str::to_owned) }).await
}
