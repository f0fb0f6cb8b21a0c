//! Finding a leaked secret in all that a project stores, and redacting it. The secret reaches no log, no audit entry
//! and no SQL statement.

mod finding;
mod needle;
mod plans;
mod redacting;

pub use finding::find;
pub use redacting::redact;
