//! Signing in, and exchanging an issuer's short-lived token for one that lasts an apply.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

pub const EXCHANGE_GRANT: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
pub const JWT_TYPE: &str = "urn:ietf:params:oauth:token-type:jwt";
pub const ID_TOKEN_TYPE: &str = "urn:ietf:params:oauth:token-type:id_token";
pub const ACCESS_TOKEN_TYPE: &str = "urn:ietf:params:oauth:token-type:access_token";

/// An issuer that people can sign in with.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LoginIssuer {
    pub name: String,
    pub issuer: String,
    pub client_id: String,
    pub scopes: Vec<String>,
}

/// RFC 8693.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct ExchangeRequest {
    /// `urn:ietf:params:oauth:grant-type:token-exchange`
    pub grant_type: String,
    /// A JWT of a configured issuer.
    #[serde(default)]
    pub subject_token: String,
    /// `urn:ietf:params:oauth:token-type:` and then `jwt`, `id_token` or `access_token`.
    #[serde(default)]
    pub subject_token_type: String,
    /// Seconds: 7200 unless given, and 43200 at most.
    pub expires_in: Option<u64>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Exchanged {
    pub access_token: String,
    pub issued_token_type: String,
    pub token_type: String,
    pub expires_in: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ExchangedToken {
    pub id: Uuid,
    /// Who exchanged it, and who it acts as.
    pub principal: String,
    pub created_at: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
    /// To the minute.
    pub last_used_at: Option<DateTime<Utc>>,
    pub revoked_at: Option<DateTime<Utc>>,
}
