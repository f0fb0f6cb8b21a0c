//! Tokens that the server issues.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::role::Role;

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
    #[serde(flatten)]
    pub details: Token,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Revoked {
    /// The tokens that this request revoked.
    pub revoked: Vec<Uuid>,
    /// Grants that the creator, or those tokens, made. They still hold: review them.
    pub remaining_grants: Vec<Uuid>,
}
