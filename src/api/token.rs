//! Tokens that the server issues.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::domain::role::Role;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    /// What the token is for.
    #[schema(min_length = 1, max_length = 100)]
    pub name: String,
    pub role: Role,
    /// A glob: `prod/*` for one segment, `prod/**` for any depth. The whole project unless given.
    pub workspaces: Option<String>,
    /// Seconds. 90 days unless given, and never more than the server's `max_token_lifetime`.
    #[schema(minimum = 1)]
    pub expires_in: Option<u64>,
    /// Lets the `outputs` role read sensitive outputs.
    #[serde(default)]
    pub sensitive_outputs: bool,
    /// Lets it read the audit trail of its workspaces, whatever its role.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub auditor: bool,
    /// Lets it approve the plans of its workspaces. It needs the role `reader` or more.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub approver: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub id: Uuid,
    /// The name under which the token acts.
    pub principal: String,
    pub project: String,
    pub name: String,
    pub role: Role,
    pub workspaces: Option<String>,
    pub sensitive_outputs: bool,
    #[serde(default)]
    pub auditor: bool,
    #[serde(default)]
    pub approver: bool,
    pub created_by: String,
    pub created_at: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
    /// To the minute.
    pub last_used_at: Option<DateTime<Utc>>,
    pub revoked_at: Option<DateTime<Utc>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct IssuedToken {
    /// The secret. It is shown this once.
    pub token: String,
    /// What may not be as it was meant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(flatten)]
    pub details: Token,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Revoked {
    /// The tokens that this request revoked.
    pub revoked: Vec<Uuid>,
    /// Grants from the same source: the principal or token, or any token that descends from it. They still hold.
    pub remaining_grants: Vec<Uuid>,
    /// Webhooks from the same source. They are still called.
    #[serde(default)]
    pub remaining_webhooks: Vec<Uuid>,
    /// Tokens that still work: those that a revoked token made, or the creator itself if it is a token.
    #[serde(default)]
    pub remaining_tokens: Vec<Uuid>,
    /// What may not be as it was meant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}
