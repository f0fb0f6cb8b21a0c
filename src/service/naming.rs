//! Whether a name leads to a workspace, and what to say when it does not.

use uuid::Uuid;

use crate::{
    authz::{Administer, Permit},
    domain::{
        error::{Code, Error, Result},
        role::Role,
        text::shell_word,
    },
    store::Workspace,
};

/// A mistyped address must not read as "no state", or a client would plan to create everything again.
pub(super) fn check_name_is_usable<A, M>(workspace: &Workspace<'_, A, M>) -> Result<()> {
    if workspace.status.renamed_to.is_some() {
        return Err(renamed(workspace));
    }
    if workspace.status.has_twin {
        return Err(other_spelling());
    }
    Ok(())
}

pub(super) fn other_spelling() -> Error {
    Error::new(Code::NameConflict, "Another workspace has this name in a different case. Use its exact spelling.")
}

/// Only an admin is told the new name: others may have no role on it.
fn renamed<A, M>(workspace: &Workspace<'_, A, M>) -> Error {
    let permit = workspace.permit;
    let to = workspace.status.renamed_to.as_ref();
    let advice = match to.filter(|_| permit.has(Role::Admin)) {
        Some(name) => format!(" to {}/{name}. Change the address", permit.target().project),
        None => ". `statehouse ls` lists the current names".to_owned(),
    };
    Error::new(Code::Renamed, format!("{} was renamed{advice}.", permit.target()))
}

/// A run that outlives a rename sends the old name a state that belongs to the new one, where other globs may apply.
pub(super) fn check_may_open_refused<A, M>(workspace: &Workspace<'_, A, M>) -> Result<()> {
    let permit = workspace.permit;
    if workspace.status.renamed_to.is_none() || permit.has(Role::Admin) {
        return Ok(());
    }
    let detail = format!("{} was renamed, so only an admin may open the writes that it refused.", permit.target());
    Err(Error::new(Code::Forbidden, detail))
}

/// The sender may have no role on the new name, so its write cannot follow the workspace by itself.
pub(super) fn check_refused_has_a_home<M>(workspace: &Workspace<'_, Administer, M>, id: Uuid) -> Result<()> {
    let Some(name) = &workspace.status.renamed_to else { return Ok(()) };
    let target = workspace.permit.target();
    let [old, new] = [target.to_string(), format!("{}/{name}", target.project)].map(|it| shell_word(&it));
    let detail = format!(
        "{target} was renamed to {}/{name}, and this write came to the old name. To take it there, run \
         `statehouse refused pull {old} {id} > refused.tfstate` and `statehouse push {new} refused.tfstate`. If that \
         push is refused, it is kept there and can be merged. Then discard this one.",
        target.project
    );
    Err(Error::new(Code::Renamed, detail))
}

pub(super) fn unknown_workspace<A>(permit: &Permit<A>) -> Error {
    Error::not_found(format!("There is no workspace {}.", permit.target()))
}

/// For the REST API, where a name under which nothing was ever stored is simply not found.
pub(super) trait Known<'p, A, M>: Sized {
    fn known(self) -> Self;
}

impl<'p, A: 'p, M, W: AsRef<Workspace<'p, A, M>>> Known<'p, A, M> for Result<W> {
    fn known(self) -> Self {
        let opened = match self {
            Err(error) if error.code == Code::UnknownProject => return Err(Error::not_found(error.detail)),
            outcome => outcome?,
        };
        let workspace = opened.as_ref();
        let status = &workspace.status;
        let was_written = status.last_version > 0 || status.key.is_some();
        if was_written || status.labels.declared || status.lock.is_some() || status.freeze.is_some() {
            Ok(opened)
        } else if status.renamed_to.is_some() {
            Err(renamed(workspace))
        } else {
            Err(unknown_workspace(workspace.permit))
        }
    }
}
