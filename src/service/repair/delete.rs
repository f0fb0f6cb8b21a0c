//! Deleting a workspace, which keeps its history, and purging it later, which does not.

use std::sync::OnceLock;

use crate::{
    authz::{Administer, Permit, Write},
    domain::{
        admission::Intent,
        error::{Code, Error, Result},
        event::Event,
        role::Role,
        text::check_reason,
    },
    service::{
        App,
        naming::{Known, check_name_is_usable},
    },
    store::{Edit, Labels, Workspace},
};

/// `expected` is the latest version that the caller has seen.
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
    if *aimed_at.get_or_init(|| status.last_version) != status.last_version {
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

async fn delete_stateless(mut workspace: Workspace<'_, Write, Edit>, reason: Option<&str>) -> Result<()> {
    // An earlier state that can still be restored keeps the tags.
    let kept = workspace.status.deleted_head.map(|_| workspace.status.labels.clone()).unwrap_or_default();
    workspace.set_labels(Labels { declared: false, ..kept }).await?;
    workspace.commit(Event::WorkspaceDelete { reason: reason.map(str::to_owned) }).await
}

pub async fn purge_if_due(app: &App, permit: &Permit<Administer>) -> Result<()> {
    let mut workspace = app.store.edit(permit).await?;
    if workspace.admit(Intent::Purge).is_err() || !workspace.is_due_for_purge().await? {
        return Ok(());
    }
    purge(workspace).await
}

/// Does not wait for the project's `purge_after_days`. On a renamed workspace's old name, it frees the name.
pub async fn purge_now(app: &App, permit: &Permit<Administer>) -> Result<()> {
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
    purge(workspace).await
}

async fn purge(mut workspace: Workspace<'_, Administer, Edit>) -> Result<()> {
    let last_version = workspace.status.last_version;
    workspace.purge().await?;
    workspace.commit(Event::WorkspacePurge { last_version }).await
}
