//! What `whoami` tells a caller about itself.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::audit::AuditEntry;
use crate::domain::right::Right;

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
