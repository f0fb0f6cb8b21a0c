//! What a token or a grant allows.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    error::{Error, Result},
    glob::matches_workspace,
    names::Target,
    role::Role,
};

/// A role on a project, or on those of its workspaces that match a glob.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Right {
    pub project: String,
    pub role: Role,
    /// Absent for the whole project.
    pub workspaces: Option<String>,
    pub sensitive_outputs: bool,
    #[serde(default)]
    pub auditor: bool,
    #[serde(default)]
    pub approver: bool,
}

pub fn check_approver(role: Role, is_approver: bool) -> Result<()> {
    if is_approver && role < Role::Reader {
        return Err(Error::invalid(
            "An approver must be able to read what it approves: give it the role reader or more.",
        ));
    }
    Ok(())
}

impl Right {
    pub fn approves(&self) -> bool {
        self.role == Role::Admin || (self.approver && self.role >= Role::Reader)
    }

    pub fn shows_sensitive_outputs(&self) -> bool {
        self.role >= Role::Reader || (self.role == Role::Outputs && self.sensitive_outputs)
    }

    pub fn covers(&self, target: &Target) -> bool {
        self.project == *target.project
            && self.workspaces.as_ref().is_none_or(|pattern| matches_workspace(pattern, &target.workspace))
    }
}
