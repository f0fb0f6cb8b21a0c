//! What a token or a grant allows.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{glob::matches_workspace, names::Target, role::Role};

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
}

impl Right {
    pub fn shows_sensitive_outputs(&self) -> bool {
        self.role >= Role::Reader || (self.role == Role::Outputs && self.sensitive_outputs)
    }

    pub fn covers(&self, target: &Target) -> bool {
        self.project == *target.project
            && self.workspaces.as_ref().is_none_or(|pattern| matches_workspace(pattern, &target.workspace))
    }
}
