//! Running and checking the server.

pub mod backup;
pub mod doctor;
pub mod health;
pub mod keys;
pub mod migrate;
pub mod offline;
pub mod serve;
pub mod signals;
pub mod verify;
