//! What each outsider has asked for in the current hour.

use std::{
    num::NonZeroUsize,
    sync::Mutex,
    time::{Duration, Instant},
};

use lru::LruCache;

const WINDOW: Duration = Duration::from_secs(3600);
const TRACKED: NonZeroUsize = NonZeroUsize::new(10_000).unwrap();

/// For each principal and kind of row: when its window began, and the rows asked for since.
pub(in crate::service) struct Allowances(Mutex<LruCache<(String, String), (Instant, u32)>>);

impl Default for Allowances {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(TRACKED)))
    }
}

impl Allowances {
    /// Counts one more row, and returns how many the principal has asked for in this window.
    pub fn count(&self, principal: &str, kind: &str) -> u32 {
        let mut windows = self.0.lock().expect("no panic holds this lock");
        let (began, spent) = windows.get_or_insert_mut((principal.to_owned(), kind.to_owned()), || (Instant::now(), 0));
        if began.elapsed() >= WINDOW {
            *began = Instant::now();
            *spent = 0;
        }
        *spent = spent.saturating_add(1);
        *spent
    }
}
