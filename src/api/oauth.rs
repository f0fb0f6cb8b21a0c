//! Signing in, and exchanging an issuer's short-lived token for one that lasts an apply.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

pub const EXCHANGE_GRANT: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
pub const CODE_GRANT: &str = "authorization_code";
pub const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";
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
    /// Whether the server signs in there with a secret, which a command does not have.
    #[serde(default)]
    pub has_secret: bool,
}

/// An exchange (RFC 8693), or the last step of a login (RFC 7636 or RFC 8628).
#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct ExchangeRequest {
    /// `urn:ietf:params:oauth:grant-type:token-exchange`, `authorization_code` or
    /// `urn:ietf:params:oauth:grant-type:device_code`.
    pub grant_type: String,
    /// A JWT of a configured issuer.
    #[serde(default)]
    pub subject_token: String,
    /// `urn:ietf:params:oauth:token-type:` and then `jwt`, `id_token` or `access_token`.
    #[serde(default)]
    pub subject_token_type: String,
    /// Seconds: 7200 unless given, and 43200 at most.
    pub expires_in: Option<u64>,
    /// For a login: `terraform-cli` or `statehouse`.
    pub client_id: Option<String>,
    /// For `authorization_code`, like the next two.
    pub code: Option<String>,
    pub code_verifier: Option<String>,
    pub redirect_uri: Option<String>,
    pub device_code: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Exchanged {
    pub access_token: String,
    pub issued_token_type: String,
    pub token_type: String,
    pub expires_in: u64,
}

impl Exchanged {
    pub fn bearer(access_token: String, expires_in: u64) -> Self {
        Self { access_token, issued_token_type: ACCESS_TOKEN_TYPE.into(), token_type: "Bearer".into(), expires_in }
    }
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

#[derive(Serialize, Deserialize, ToSchema)]
pub struct DeviceRequest {
    /// `statehouse`
    pub client_id: String,
}

/// RFC 8628.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct DeviceLogin {
    pub device_code: String,
    /// What the person types at `verification_uri`.
    pub user_code: String,
    pub verification_uri: String,
    pub expires_in: u64,
    /// Seconds between two requests for the token.
    pub interval: u64,
}

/// A token that `terraform login`, `tofu login` or `statehouse login` got.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct LoginInfo {
    pub id: Uuid,
    /// `terraform-cli` or `statehouse`.
    pub client: String,
    pub created_at: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
    /// To the minute.
    pub last_used_at: Option<DateTime<Utc>>,
    pub revoked_at: Option<DateTime<Utc>>,
    /// Whether this request came with it.
    pub is_current: bool,
}

impl LoginInfo {
    pub fn ending(&self) -> Option<&'static str> {
        self.revoked_at.map(|_| "revoked").or((self.expires_at <= Utc::now()).then_some("expired"))
    }
}
