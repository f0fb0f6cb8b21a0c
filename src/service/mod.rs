//! The use cases: one function each, with one transaction that includes its audit entry.
//!
//! The store and the engine are private to this module, so the front ends can reach them only through a use case.

mod app;
pub mod attention;
pub mod definition;
pub mod estate;
pub mod history;
pub mod identity;
mod naming;
pub mod ops;
pub mod protocol;
pub mod repair;
pub mod review;
pub mod secrets;
mod sweep;
pub mod webhooks;

pub use app::App;

pub use crate::engine::{Held, Lease, Reservation};
