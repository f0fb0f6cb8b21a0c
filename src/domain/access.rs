//! Rights, and what `whoami` tells a caller about its own.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{audit::AuditEntry, glob::matches_workspace, names::Target, role::Role};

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

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Whoami {
    pub principal: String,
    pub server_admin: bool,
    pub expires_at: Option<DateTime<Utc>>,
    pub roles: Vec<Right>,
    /// What the issuer or the certificate says. Null for a project's token.
    #[schema(value_type = Option<Object>)]
    pub claims: Option<serde_json::Value>,
    /// Why grants did not match.
    pub notes: Vec<String>,
    /// The caller's latest refused requests, newest first. Clients print only a status; the reason is here.
    pub refusals: Vec<AuditEntry>,
    /// The server's address as users see it, if it is configured.
    pub public_url: Option<String>,
}
