//! A workspace as a whole: renaming and restoring it.

use super::replace::check_redaction_is_allowed;
use crate::{
    authz::{Administer, Permit, ProjectPermit},
    domain::{
        admission::Intent,
        error::{Code, Error, Result},
        event::Event,
        text::check_reason,
    },
    service::{
        App,
        naming::{Known, check_name_is_usable},
    },
};

/// Needs both names: a rename changes whose globs cover the history. `unprotect` lets it leave its protection.
pub async fn rename(
    app: &App,
    from: &Permit<Administer>,
    to: &Permit<Administer>,
    unprotect: Option<&ProjectPermit<Administer>>,
    dry_run: bool,
) -> Result<()> {
    let mut workspace = app.store.edit_together(from, &[to]).await.known()?;
    if workspace.status.last_version == 0 && !workspace.status.labels.declared {
        return Err(Error::not_found(format!("{} has no history to rename.", from.target())));
    }
    workspace.admit(Intent::Rename)?;
    let old_rules = workspace.rules().await?;
    workspace.turn_to(to);
    let is_escape = workspace.rules().await?.are_weaker_than(&old_rules);
    workspace.turn_to(from);
    if is_escape {
        unprotect.ok_or_else(|| less_protected(from, to))?;
        let reason = format!("renamed to {}, which is less protected", to.target());
        workspace.record(Event::OverrideUse { operation: "rename".into(), reason }).await?;
    }
    workspace.rename(to).await?;
    if dry_run {
        return Ok(());
    }
    workspace.commit(Event::WorkspaceRename { to: to.target().workspace.to_string() }).await
}

fn less_protected(from: &Permit<Administer>, to: &Permit<Administer>) -> Error {
    let detail = format!(
        "{} would be less protected than {} is. Give the new name the same protections and policies first. \
         Or an admin of the whole project can run `statehouse rename` with --unprotect.",
        to.target(),
        from.target()
    );
    Error::new(Code::Protected, detail)
}

/// `expected` is the version that the caller means to bring back.
pub async fn restore(
    app: &App,
    permit: &Permit<Administer>,
    expected: Option<i64>,
    reason: Option<&str>,
    allow_redacted: bool,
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
    let is_redacted = workspace.version(version).await?.redacted;
    check_redaction_is_allowed(&format!("Version {version}"), is_redacted, allow_redacted)?;
    workspace.enter(Intent::Repair).await?;
    workspace.restore().await?;
    workspace.commit(Event::WorkspaceRestore { version, reason: reason.map(str::to_owned) }).await
}
