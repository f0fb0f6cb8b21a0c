//! A workspace as a whole: freezing, renaming and restoring it.

use crate::{
    authz::{Administer, Permit},
    domain::{
        admission::Intent,
        error::{Code, Error, Result},
        event::Event,
        freeze::Freeze,
        text::check_reason,
    },
    service::{
        App,
        naming::{Known, check_name_is_usable},
    },
};

/// `seen` is the [`Freeze::stamp`] that the caller has seen.
fn check_freeze_is(seen: Option<&str>, freeze: &Option<Freeze>) -> Result<()> {
    if seen.is_some_and(|seen| seen != Freeze::stamp(freeze)) {
        return Err(Error::new(Code::HeadMoved, "Someone has frozen or unfrozen it meanwhile. Look again."));
    }
    Ok(())
}

/// A run that holds the lock may finish.
pub async fn freeze(app: &App, permit: &Permit<Administer>, seen: Option<&str>, reason: &str) -> Result<()> {
    check_reason(reason)?;
    let mut workspace = app.store.edit(permit).await.known()?;
    check_freeze_is(seen, &workspace.status.freeze)?;
    workspace.set_freeze(Some(reason)).await?;
    workspace.commit(Event::WorkspaceFreeze { reason: reason.to_owned() }).await
}

pub async fn unfreeze(app: &App, permit: &Permit<Administer>, seen: Option<&str>, reason: Option<&str>) -> Result<()> {
    reason.map(check_reason).transpose()?;
    let mut workspace = app.store.edit(permit).await.known()?;
    check_freeze_is(seen, &workspace.status.freeze)?;
    if workspace.status.freeze.is_none() {
        return Ok(());
    }
    workspace.set_freeze(None).await?;
    workspace.commit(Event::WorkspaceUnfreeze { reason: reason.map(str::to_owned) }).await
}

/// Needs both names: a rename changes whose globs cover the history.
pub async fn rename(app: &App, from: &Permit<Administer>, to: &Permit<Administer>, dry_run: bool) -> Result<()> {
    let mut workspace = app.store.edit_together(from, &[to]).await.known()?;
    if workspace.status.last_version == 0 && !workspace.status.labels.declared {
        return Err(Error::not_found(format!("{} has no history to rename.", from.target())));
    }
    workspace.admit(Intent::Rename)?;
    workspace.rename(to).await?;
    if dry_run {
        return Ok(());
    }
    workspace.commit(Event::WorkspaceRename { to: to.target().workspace.to_string() }).await
}

/// `expected` is the version that the caller means to bring back.
pub async fn restore(
    app: &App,
    permit: &Permit<Administer>,
    expected: Option<i64>,
    reason: Option<&str>,
) -> Result<()> {
    reason.map(check_reason).transpose()?;
    let mut workspace = app.store.edit(permit).await.known()?;
    check_name_is_usable(&workspace)?;
    let not_deleted =
        || Error::new(Code::NotDeleted, "The workspace is not deleted. To bring back an earlier state, roll back.");
    let version = workspace.status.deleted_head.ok_or_else(not_deleted)?;
    if expected.is_some_and(|expected| expected != version) {
        return Err(Error::new(
            Code::HeadMoved,
            format!("Version {version} was written and deleted meanwhile. Look again."),
        ));
    }
    workspace.enter(Intent::Repair).await?;
    workspace.restore().await?;
    workspace.commit(Event::WorkspaceRestore { version, reason: reason.map(str::to_owned) }).await
}
