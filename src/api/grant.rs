//! Grants: roles for whoever has certain claims.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::domain::{
    claims::Conditions, glob::pattern_warning, pitfalls::pitfalls, right::Right, role::Role,
    unreviewed::admits_unreviewed_code,
};

#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewGrant {
    /// An issuer's name in the server's configuration, or `cert` for client certificates.
    pub issuer: String,
    pub claims: Conditions,
    pub role: Role,
    /// A glob: `prod/*` for one segment, `prod/**` for any depth. The whole project unless given.
    pub workspaces: Option<String>,
    /// Lets the `outputs` role read sensitive outputs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sensitive_outputs: bool,
    /// Lets it read the audit trail of its workspaces, whatever its role.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub auditor: bool,
    /// Lets it approve the plans of its workspaces. It needs the role `reader` or more.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub approver: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Grant {
    pub id: Uuid,
    pub project: String,
    pub issuer: String,
    pub claims: Conditions,
    pub role: Role,
    pub workspaces: Option<String>,
    pub sensitive_outputs: bool,
    #[serde(default)]
    pub auditor: bool,
    #[serde(default)]
    pub approver: bool,
    pub created_by: String,
    pub created_at: DateTime<Utc>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AddedGrant {
    /// The same grant was there already, and this is it.
    #[serde(default)]
    pub existed: bool,
    /// What may not be as it was meant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(flatten)]
    pub grant: Grant,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RemovedGrant {
    /// Grants that were the same but for their ID, and went with it.
    #[serde(default)]
    pub twins: Vec<Uuid>,
    /// Who may have used this grant's admin role to create tokens, grants or webhooks, which outlive it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub creators_to_review: Vec<String>,
    #[serde(flatten)]
    pub grant: Grant,
}

impl Grant {
    pub fn as_given(&self) -> NewGrant {
        NewGrant {
            issuer: self.issuer.clone(),
            claims: self.claims.clone(),
            role: self.role,
            workspaces: self.workspaces.clone(),
            sensitive_outputs: self.sensitive_outputs,
            auditor: self.auditor,
            approver: self.approver,
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        self.as_given().warnings(&self.project)
    }
}

impl NewGrant {
    pub fn warnings(&self, project: &str) -> Vec<String> {
        let mut warnings = Vec::from_iter(pattern_warning(project, self.workspaces.as_deref()));
        warnings.extend(pitfalls(&self.claims));
        if self.approver && admits_unreviewed_code(&self.claims) {
            warnings
                .push("Code that no one has reviewed can meet these conditions, and so can approve plans.".to_owned());
        }
        if self.role >= Role::Writer && admits_unreviewed_code(&self.claims) {
            warnings.push(format!(
                "Code that no one has reviewed can meet these conditions, so whoever can open a pull request or push a \
                 branch gets the role {}. Give such runs planner at most, and apply from a protected branch.",
                self.role
            ));
        }
        warnings
    }
}

impl From<&Grant> for Right {
    fn from(grant: &Grant) -> Self {
        Self {
            project: grant.project.clone(),
            role: grant.role,
            workspaces: grant.workspaces.clone(),
            sensitive_outputs: grant.sensitive_outputs,
            auditor: grant.auditor,
            approver: grant.approver,
        }
    }
}
