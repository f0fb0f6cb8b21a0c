//! Counts what each caller has done in its current window of time.

use std::{
    hash::Hash,
    num::NonZeroUsize,
    sync::Mutex,
    time::{Duration, Instant},
};

use lru::LruCache;

const TRACKED: NonZeroUsize = NonZeroUsize::new(10_000).unwrap();

pub(in crate::service) struct Windows<K> {
    length: Duration,
    /// When each window began, and the count since.
    open: Mutex<LruCache<K, (Instant, u32)>>,
}

impl<K: Hash + Eq> Windows<K> {
    pub fn new(length: Duration) -> Self {
        Self { length, open: Mutex::new(LruCache::new(TRACKED)) }
    }

    /// Counts one more, and returns the count in this window.
    pub fn count(&self, key: K) -> u32 {
        let mut windows = self.open.lock().expect("no panic holds this lock");
        let (began, spent) = windows.get_or_insert_mut(key, || (Instant::now(), 0));
        if began.elapsed() >= self.length {
            *began = Instant::now();
            *spent = 0;
        }
        *spent = spent.saturating_add(1);
        *spent
    }
}
