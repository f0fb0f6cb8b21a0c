//! Running the server: its database, its keys, its checks and its own work.

pub mod census;
pub mod database;
pub mod doctor;
pub mod gauges;
pub mod housekeeping;
pub mod keys;
pub mod verify;
