//! Entries of the audit trail.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{
    error::{Code, Error},
    text::excerpt,
};

/// Something to record. `details` holds metadata, never a state value or a credential.
#[derive(Debug)]
pub struct Event {
    pub action: String,
    pub refusal: Option<Code>,
    pub details: Value,
}

impl Event {
    pub fn new(action: &str, details: Value) -> Self {
        Self { action: action.to_owned(), refusal: None, details }
    }

    pub fn refused(action: &str, error: &Error) -> Self {
        let details = json!({ "detail": excerpt(&error.detail, 2000) });
        Self { refusal: Some(error.code), ..Self::new(action, details) }
    }

    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.details[key] = json!(value);
        self
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    pub id: i64,
    pub at: DateTime<Utc>,
    pub request_id: Uuid,
    pub principal: String,
    pub ci_run: Option<String>,
    /// The peer's IP address: behind a proxy, the proxy's.
    pub address: Option<String>,
    /// Such as `state.write`. For the REST API, the operation's ID.
    pub action: String,
    pub project: Option<String>,
    pub workspace: Option<String>,
    /// The error code, if the request was refused.
    pub refusal: Option<String>,
    #[schema(value_type = Object)]
    pub details: Value,
}
