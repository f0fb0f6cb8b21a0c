//! Signing in, giving access, and the audit trail.

pub mod audit;
pub mod grants;
pub mod login;
pub mod logins;
pub mod tokens;
pub mod whoami;
