//! What the rules need to know of a stored state.

use chrono::{DateTime, Utc};

use super::{Sha256, lock::Lock, word_enum};

word_enum! {
    pub enum Origin { Write, Rollback, Promote, Import }
}

word_enum! {
    /// A merge has the origin `promote`, and a move the origin `import`.
    pub enum Surgery { Merge, MoveIn, MoveOut }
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
    pub created_at: DateTime<Utc>,
    pub serial: i64,
    pub lineage: String,
    pub is_empty: bool,
    pub resources: Option<i32>,
    pub origin: Origin,
    pub principal: String,
    pub lock_id: Option<String>,
}

impl Head {
    /// A client may use one lock ID twice, so the version must also be younger than the lock.
    pub fn was_written_under(&self, lock: &Lock) -> bool {
        let is_younger = match lock.base_version {
            Some(base) => self.stored.version > base,
            None => self.created_at >= lock.acquired_at,
        };
        is_younger && self.lock_id.as_ref() == Some(&lock.body.id)
    }
}

impl Stored {
    /// A damaged size or hash passes here, and fails when the object is opened.
    pub fn new(version: i64, size: i64, sha256: &[u8]) -> Self {
        Self { version, size: size.try_into().unwrap_or(0), sha256: sha256.try_into().unwrap_or_default() }
    }
}
