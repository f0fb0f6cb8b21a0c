//! Looking at states and their history, and pruning it.

pub mod browse;
pub mod outputs;
pub mod prune;
pub mod rows;
pub mod versions;
