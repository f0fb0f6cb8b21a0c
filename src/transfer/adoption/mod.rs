//! The parts of moving one stack to this server.

pub mod backend_file;
pub mod destination;
pub mod planned;
pub mod undo;
