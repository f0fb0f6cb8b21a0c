//! The only way to a state's bytes: the keys, the cache, the memory budget and the workers.
//!
//! Bytes come from a [`Reading`] or an [`Editing`], and each of those has a [`Reservation`] of memory. A reading may
//! wait for more. An editing holds a row lock, and can not: it borrows a reservation that was large enough before
//! the row was locked.

mod appending;
mod budget;
mod cache;
mod contents;
mod editing;
mod hashing;
mod heads;
pub mod keyring;
mod ledger;
mod parts;
mod plans;
mod reading;
mod replay;
mod reservation;
mod rewriting;
mod upload;
mod workers;

pub use budget::Lease;
pub use cache::Content;
pub use contents::unless_damaged;
pub use editing::Editing;
pub use parts::Engine;
pub use reading::Reading;
pub use replay::Replay;
pub use reservation::{Held, Reservation};
pub use upload::{Arrival, Checksum, Envelope, Md5Sum, Upload, check_md5};
