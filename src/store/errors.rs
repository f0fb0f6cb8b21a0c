//! Sorts database failures into those worth waiting out and the rest.

use super::fitness::Unfit;
use crate::domain::error::{Cause, Code, DiskFull, Error};

pub(super) fn unavailable(cause: impl Into<Cause>) -> Error {
    Error::new(Code::DatabaseUnavailable, "The database is unavailable. Try again shortly.").because(cause)
}

fn disk_full(cause: sqlx::Error) -> Error {
    let detail = "The database's disk is full, so nothing can be stored, and no read can be audited. \
                  Whoever runs this server must give PostgreSQL more space.";
    Error::new(Code::DatabaseUnavailable, detail).because(DiskFull(cause.into()))
}

pub(super) fn outdated_server() -> Error {
    Error::new(Code::Busy, "An upgrade was finished without this server, which may no longer serve. Upgrade it.")
}

pub(super) fn missing_object(version: i64) -> Error {
    Error::new(Code::Damaged, format!("A stored object that version {version} needs is missing."))
}

pub(super) fn purged(version: i64) -> Error {
    Error::new(Code::VersionPurged, format!("Version {version} was removed, by a purge or by retention."))
}

const LOCK_NOT_AVAILABLE: &str = "55P03";
const DEADLOCK: &str = "40P01";
const DISK_FULL: &str = "53100";

/// The constraint with which a finished upgrade shuts out older servers.
pub(super) const SERVER_IS_CURRENT: &str = "audit_server_is_current";

/// Lost connections, conflicts, exhausted resources, shutdown, a timed-out transaction, a demoted primary, a held row.
const PASSING_SQLSTATES: [&str; 7] = ["08", "40", "53", "57", "25P03", "25006", LOCK_NOT_AVAILABLE];

pub(super) fn is_lock_timeout(error: &Error) -> bool {
    let failure = error.cause.as_ref().and_then(|cause| cause.downcast_ref::<sqlx::Error>()?.as_database_error());
    failure.is_some_and(|failure| failure.code().as_deref() == Some(LOCK_NOT_AVAILABLE))
}

/// Whether the statement gave way to another session's locks, and can be tried again.
pub(super) fn gave_way(error: &sqlx::Error) -> bool {
    let code = error.as_database_error().and_then(|failure| failure.code());
    matches!(code.as_deref(), Some(LOCK_NOT_AVAILABLE | DEADLOCK))
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error::{Configuration, Database, Io, PoolClosed, PoolTimedOut, Protocol, Tls};
        match &error {
            Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed => unavailable(error),
            Configuration(cause) => match cause.downcast_ref() {
                Some(unfit @ (Unfit::Standby | Unfit::ReadOnly)) => unavailable(*unfit),
                Some(unfit) => Error::internal(*unfit),
                None => Error::internal(error),
            },
            Database(failure) => match failure.code().as_deref().unwrap_or_default() {
                DISK_FULL => disk_full(error),
                state if PASSING_SQLSTATES.iter().any(|class| state.starts_with(class)) => unavailable(error),
                "22021" | "22P05" => Error::invalid("The request holds a NUL character."),
                _ if failure.constraint() == Some("workspaces_one_live_spelling") => {
                    Error::new(Code::NameConflict, "Another workspace has this name in a different case.")
                }
                _ if failure.constraint() == Some("data_keys_usable_master") => {
                    Error::new(Code::KeyUnavailable, "This server's master key is retired. It needs the new one.")
                }
                _ if failure.constraint() == Some(SERVER_IS_CURRENT) => outdated_server(),
                _ if failure.is_unique_violation() => {
                    Error::new(Code::AlreadyExists, "Another request took that name first.")
                }
                _ => Error::internal(error),
            },
            _ => Error::internal(error),
        }
    }
}
