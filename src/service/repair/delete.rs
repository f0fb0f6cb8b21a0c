//! Deleting a workspace, which keeps its history, and purging it later, which does not.

use std::sync::OnceLock;

use serde_json::json;

use crate::{
    authz::{Administer, Permit, Write},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        role::Role,
        text::check_reason,
    },
    service::{
        App,
        naming::{Known, check_name_is_usable},
        protocol::locks,
    },
    store::{Edit, Workspace},
};

/// `expected` is the latest version that the caller has seen.
pub async fn delete(app: &App, permit: &Permit<Write>, expected: Option<i64>, reason: Option<&str>) -> Result<()> {
    reason.map(check_reason).transpose()?;
    // After a lost commit reply, the state that a repeat finds may be a new one.
    let aimed_at = expected.map_or_else(OnceLock::new, OnceLock::from);
    app.store.patiently(|| try_delete(app, permit, reason, &aimed_at)).await
}

async fn try_delete(app: &App, permit: &Permit<Write>, reason: Option<&str>, aimed_at: &OnceLock<i64>) -> Result<()> {
    let mut workspace = locks::edit(app, permit).await?;
    let (status, is_admin) = (&workspace.status, permit.has(Role::Admin));
    check_name_is_usable(&workspace)?;
    if let Some(freeze) = &status.freeze {
        return Err(freeze.refusal());
    }
    if let Some(lock) = &status.lock {
        return Err(lock.refusal(Code::Locked, "A locked workspace cannot be deleted."));
    }
    if *aimed_at.get_or_init(|| status.last_version) != status.last_version {
        return Err(Error::new(Code::HeadMoved, "A new state was written meanwhile, and is not deleted."));
    }
    let version = match &status.head {
        Some(head) if !head.is_empty && !is_admin => {
            let detail = "This state is not provably empty, so only an admin may delete it. Run destroy first.";
            return Err(Error::new(Code::Forbidden, detail));
        }
        Some(head) => head.stored.version,
        // An admin may still schedule the purge of what a writer deleted.
        None => match status.deleted_head.filter(|_| is_admin) {
            Some(version) => version,
            None => return workspace.confirm().await,
        },
    };
    workspace.soft_delete(is_admin).await?;
    workspace
        .commit(Event::new("state.delete", json!({ "version": version, "purge_scheduled": is_admin })).because(reason))
        .await
}

pub async fn purge_if_due(app: &App, permit: &Permit<Administer>) -> Result<()> {
    let mut workspace = locks::edit(app, permit).await?;
    if workspace.status.lock.is_some() || workspace.status.freeze.is_some() || !workspace.is_due_for_purge().await? {
        return Ok(());
    }
    purge(workspace).await
}

/// Does not wait for the project's `purge_after_days`. On a renamed workspace's old name, it frees the name.
pub async fn purge_now(app: &App, permit: &Permit<Administer>) -> Result<()> {
    let mut workspace = locks::edit(app, permit).await?;
    if workspace.status.renamed_to.is_some() {
        workspace.forget_rename().await?;
        return workspace.commit(Event::new("workspace.free_name", json!({}))).await;
    }
    let workspace = Ok(workspace).known()?;
    if let Some(freeze) = &workspace.status.freeze {
        return Err(freeze.refusal());
    }
    match (&workspace.status.head, &workspace.status.lock) {
        (Some(_), _) => Err(Error::new(Code::NotDeleted, "Only a deleted workspace can be purged. Delete it first.")),
        (_, Some(lock)) => Err(lock.refusal(Code::Locked, "A locked workspace cannot be purged.")),
        (None, None) => purge(workspace).await,
    }
}

async fn purge(mut workspace: Workspace<'_, Administer, Edit>) -> Result<()> {
    let versions = workspace.status.last_version;
    workspace.purge().await?;
    workspace.commit(Event::new("workspace.purge", json!({ "last_version": versions }))).await
}
