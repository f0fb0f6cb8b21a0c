//! Moving states in and out.

pub mod adopt;
pub mod export;
pub mod import;
