//! An error as it travels.

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::error::{Code, Error};

/// An RFC 9457 problem. When a lock is in the way, its holder's lock body is merged in.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub status: u16,
    /// Stable across releases. docs/protocol.md lists the codes.
    pub code: String,
    /// What went wrong, and what to do.
    pub detail: String,
    /// For `ambiguous_serial`: the versions to choose from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<i64>,
    /// The part of the request that is at fault, as a JSON Pointer, where the server can tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pointer: Option<String>,
}

impl From<&Error> for Problem {
    fn from(error: &Error) -> Self {
        let status = status_of(error.code);
        Self {
            kind: "about:blank".into(),
            title: status.canonical_reason().unwrap_or_default().into(),
            status: status.as_u16(),
            code: error.code.to_string(),
            detail: error.detail.clone(),
            versions: error.versions.clone(),
            pointer: error.pointer.as_deref().map(str::to_owned),
        }
    }
}

pub fn status_of(code: Code) -> StatusCode {
    use Code::*;
    match code {
        InvalidRequest | InvalidName | InvalidState | InvalidLock | ChecksumMismatch | MisaddressedUnlock
        | UnknownAddress | UnknownProject | UnsupportedGrantType | InvalidGrant | AuthorizationPending
        | AccessDenied => StatusCode::BAD_REQUEST,
        Unauthenticated | CredentialExpired | CredentialRevoked => StatusCode::UNAUTHORIZED,
        Forbidden | NotLockHolder => StatusCode::FORBIDDEN,
        NoState | NotFound | VersionPurged => StatusCode::NOT_FOUND,
        MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        RequestTimeout => StatusCode::REQUEST_TIMEOUT,
        AlreadyExists | ProjectNotEmpty | NotEmpty | NameConflict | SerialConflict | LineageConflict | StaleWriter
        | HeadMoved | Renamed | AmbiguousSerial | NotDeleted | VersionInUse | OpaqueState | LockGone | LockRequired
        | LockMismatch | StaleState | WrongWorkspace | Protected | PlanNotApproved | PlanClosed | PlanMismatch
        | UpgradeUnfinished | MergeConflict | MoveConflict | Redacted => StatusCode::CONFLICT,
        TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        TooManyRequests => StatusCode::TOO_MANY_REQUESTS,
        UnsupportedEncoding => StatusCode::UNSUPPORTED_MEDIA_TYPE,
        Locked | PlanLock | Frozen => StatusCode::LOCKED,
        HeadersTooLarge => StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE,
        Internal | Damaged => StatusCode::INTERNAL_SERVER_ERROR,
        DatabaseUnavailable | IssuerUnavailable | KeyUnavailable | Busy => StatusCode::SERVICE_UNAVAILABLE,
    }
}

pub const IGNORED_PARAMETERS_HEADER: &str = "statehouse-ignored-parameters";
