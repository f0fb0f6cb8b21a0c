//! The one error type: a stable code, and a detail that tells the caller what to do.

use std::sync::Arc;

use super::{lock_body::LockBody, word_enum};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any error, or a text.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

word_enum! {
    /// Why a request failed. A code keeps its meaning in every release; new ones may be added.
    pub enum Code {
        InvalidRequest,
        InvalidName,
        InvalidState,
        InvalidLock,
        ChecksumMismatch,
        MisaddressedUnlock,
        UnknownAddress,
        UnknownProject,
        UnsupportedGrantType,
        InvalidGrant,
        AuthorizationPending,
        AccessDenied,
        Unauthenticated,
        CredentialExpired,
        CredentialRevoked,
        Forbidden,
        NotLockHolder,
        NoState,
        NotFound,
        VersionPurged,
        MethodNotAllowed,
        RequestTimeout,
        AlreadyExists,
        ProjectNotEmpty,
        NotEmpty,
        NameConflict,
        SerialConflict,
        LineageConflict,
        StaleWriter,
        StaleState,
        WrongWorkspace,
        HeadMoved,
        Renamed,
        AmbiguousSerial,
        NotDeleted,
        VersionInUse,
        OpaqueState,
        LockGone,
        LockRequired,
        LockMismatch,
        Protected,
        PlanNotApproved,
        PlanClosed,
        PlanMismatch,
        UpgradeUnfinished,
        MergeConflict,
        MoveConflict,
        Redacted,
        TooLarge,
        HeadersTooLarge,
        TooManyRequests,
        UnsupportedEncoding,
        Locked,
        PlanLock,
        Frozen,
        Internal,
        Damaged,
        DatabaseUnavailable,
        IssuerUnavailable,
        KeyUnavailable,
        Busy,
    }
}

/// A failure. Neither `detail` nor `cause` may hold a state value or a credential.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{detail}")]
pub struct Error {
    pub code: Code,
    pub detail: String,
    /// The lock in the way, which is the only text that clients show to their user.
    pub holder: Option<Box<LockBody>>,
    /// The versions to choose from.
    pub versions: Vec<i64>,
    /// The part of the request's body that is at fault, as a JSON Pointer.
    pub pointer: Option<Box<str>>,
    /// The refused write under which the request's state is kept.
    pub kept_as: Option<uuid::Uuid>,
    /// For the log alone.
    #[source]
    pub cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
    /// Whether the use case has already put this refusal in the audit trail.
    pub audited: bool,
    /// The detail is for the caller alone, and stays out of the audit trail.
    pub is_confidential: bool,
}

/// Marks the cause of a `database_unavailable` that no wait is likely to end.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct DiskFull(pub Cause);

impl Error {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        Self {
            code,
            detail: detail.into(),
            holder: None,
            versions: Vec::new(),
            pointer: None,
            kept_as: None,
            cause: None,
            audited: false,
            is_confidential: false,
        }
    }

    pub fn invalid(detail: impl Into<String>) -> Self {
        Self::new(Code::InvalidRequest, detail)
    }

    pub fn not_found(detail: impl Into<String>) -> Self {
        Self::new(Code::NotFound, detail)
    }

    pub fn internal(cause: impl Into<Cause>) -> Self {
        Self::new(Code::Internal, "The server failed. Its log has the cause, under this request's ID.").because(cause)
    }

    pub fn because(self, cause: impl Into<Cause>) -> Self {
        Self { cause: Some(cause.into().into()), ..self }
    }

    pub fn held_by(self, holder: LockBody) -> Self {
        Self { holder: Some(Box::new(holder)), ..self }
    }

    pub fn is_disk_full(&self) -> bool {
        self.cause.as_ref().is_some_and(|cause| cause.is::<DiskFull>())
    }

    /// The cause and its own sources, outermost first.
    pub fn causes(&self) -> Option<String> {
        let cause = self.cause.as_deref()?;
        let mut text = cause.to_string();
        for source in std::iter::successors(cause.source(), |error| error.source()) {
            let message = source.to_string();
            // Many libraries repeat an error's source in its own message.
            if !text.contains(&message) {
                text = format!("{text}: {message}");
            }
        }
        Some(text)
    }

    /// The detail and the causes together, for an operator.
    pub fn report(&self) -> String {
        match self.causes() {
            Some(causes) => format!("{} ({causes})", self.detail),
            None => self.detail.clone(),
        }
    }
}

pub trait Pointing {
    /// Says that the error is within this field, or this entry of a list. Call it from the inside out.
    fn at(self, key: impl std::fmt::Display) -> Self;
}

impl<T> Pointing for Result<T> {
    fn at(self, key: impl std::fmt::Display) -> Self {
        self.map_err(|error| {
            let pointer = format!("/{key}{}", error.pointer.as_deref().unwrap_or_default());
            Error { pointer: Some(pointer.into()), ..error }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_names_every_source_once() {
        let inner = Error::invalid("the socket failed: reset").because(std::io::Error::other("reset"));
        let error = Error::invalid("No answer.").because(Error::invalid("the query failed").because(inner));
        assert_eq!(error.report(), "No answer. (the query failed: the socket failed: reset)");
        assert!(error.cause.unwrap().is::<Error>());
    }
}
