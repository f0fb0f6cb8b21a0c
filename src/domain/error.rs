//! The one error type: a stable code, and a detail that tells the caller what to do.

use super::{lock_body::LockBody, word_enum};

pub type Result<T, E = Error> = std::result::Result<T, E>;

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
    /// For the log alone.
    pub cause: Option<String>,
    /// Whether the use case has already put this refusal in the audit trail.
    pub audited: bool,
}

impl Error {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into(), holder: None, versions: Vec::new(), cause: None, audited: false }
    }

    pub fn invalid(detail: impl Into<String>) -> Self {
        Self::new(Code::InvalidRequest, detail)
    }

    pub fn not_found(detail: impl Into<String>) -> Self {
        Self::new(Code::NotFound, detail)
    }

    pub fn internal(cause: impl ToString) -> Self {
        Self::new(Code::Internal, "The server failed. Its log has the cause, under this request's ID.").because(cause)
    }

    pub fn because(self, cause: impl ToString) -> Self {
        Self { cause: Some(cause.to_string()), ..self }
    }

    pub fn held_by(self, holder: LockBody) -> Self {
        Self { holder: Some(Box::new(holder)), ..self }
    }

    /// The detail and the cause together, for an operator.
    pub fn report(&self) -> String {
        match &self.cause {
            Some(cause) => format!("{} ({cause})", self.detail),
            None => self.detail.clone(),
        }
    }
}
