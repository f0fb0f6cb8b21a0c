//! Reviewed applies.

mod applying;
mod encryption;
mod plan_file;
mod planning;
pub mod plans;
pub mod policies;
pub mod protections;
mod view;
