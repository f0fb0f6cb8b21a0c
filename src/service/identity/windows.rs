//! What each outsider has asked for in the current hour.

use std::{
    num::NonZeroUsize,
    sync::Mutex,
    time::{Duration, Instant},
};

use lru::LruCache;

pub const WINDOW: Duration = Duration::from_secs(3600);

const TRACKED: NonZeroUsize = NonZeroUsize::new(10_000).unwrap();

/// For each principal and kind of row: when its window began, and the rows asked for since.
pub(in crate::service) struct Allowances(pub Mutex<LruCache<(String, String), (Instant, u32)>>);

impl Default for Allowances {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(TRACKED)))
    }
}
