//! What is recorded about each stored state.

use super::{Sha256, word_enum};

word_enum! {
    pub enum Origin { Write, Rollback, Promote, Import }
}

/// Enough about a version to find its bytes and to check them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stored {
    pub version: i64,
    pub size: usize,
    pub sha256: Sha256,
}

/// The version that a workspace serves.
#[derive(Clone, Debug)]
pub struct Head {
    pub stored: Stored,
    pub run: i64,
    pub serial: i64,
    pub lineage: String,
    pub is_empty: bool,
    pub resources: Option<i32>,
    pub origin: Origin,
    pub principal: String,
    pub lock_id: Option<String>,
}
