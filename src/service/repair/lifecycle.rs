//! A workspace as a whole: renaming and restoring it.

use super::replace::check_redaction_is_allowed;
use crate::{
    api::workspace::Rename,
    authz::{Administer, Permit, Principal, ProjectPermit},
    domain::{
        admission::Intent,
        error::{Code, Error, Result},
        event::Event,
        names::Target,
        text::check_reason,
    },
    service::{
        App,
        naming::{Known, check_name_is_usable},
    },
};

/// Needs `admin` on both names: a rename changes whose globs cover the history. Returns the permit for the new name.
pub async fn rename(
    app: &App,
    principal: &Principal,
    from: &Permit<Administer>,
    request: Rename,
) -> Result<Permit<Administer>> {
    let project = &from.target().project;
    let to = principal.permit(&Target::new(project, &request.name)?)?;
    let unprotect = request.unprotect.then(|| principal.administer_project(project)).transpose()?;
    request.reason.as_deref().map(check_reason).transpose()?;
    rename_to(app, from, &to, unprotect.as_ref(), request).await?;
    Ok(to)
}

/// `unprotect` lets it leave its protection.
async fn rename_to(
    app: &App,
    from: &Permit<Administer>,
    to: &Permit<Administer>,
    unprotect: Option<&ProjectPermit<Administer>>,
    request: Rename,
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
    if request.dry_run {
        return Ok(());
    }
    workspace.commit(Event::WorkspaceRename { to: to.target().workspace.to_string(), reason: request.reason }).await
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

pub async fn restore(app: &App, permit: &Permit<Administer>, reason: Option<&str>, allow_redacted: bool) -> Result<()> {
    reason.map(check_reason).transpose()?;
    let mut workspace = app.store.edit(permit).await.known()?;
    check_name_is_usable(&workspace)?;
    let not_deleted =
        || Error::new(Code::NotDeleted, "The workspace is not deleted. To bring back an earlier state, roll back.");
    let version = workspace.status.deleted_head.ok_or_else(not_deleted)?;
    let is_redacted = workspace.version(version).await?.redacted;
    check_redaction_is_allowed(&format!("Version {version}"), is_redacted, allow_redacted)?;
    workspace.enter(Intent::Repair).await?;
    workspace.restore().await?;
    workspace.commit(Event::WorkspaceRestore { version, reason: reason.map(str::to_owned) }).await
}
