//! Data keys that Vault unwrapped a moment ago, so that one apply does not ask for each request.

use std::{
    num::NonZeroUsize,
    sync::{Mutex, MutexGuard},
    time::{Duration, Instant},
};

use lru::LruCache;
use uuid::Uuid;

use crate::codec::keys::PlainKey;

const CAPACITY: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

/// By owner and wrapped bytes, oldest first: a use does not prolong a key's stay.
type Entries = LruCache<(Uuid, Vec<u8>), (Instant, PlainKey)>;

pub struct RecentKeys {
    lifetime: Duration,
    entries: Mutex<Entries>,
}

impl RecentKeys {
    pub fn new(lifetime: Duration) -> Self {
        Self { lifetime, entries: Mutex::new(LruCache::new(CAPACITY)) }
    }

    fn fresh(&self) -> MutexGuard<'_, Entries> {
        let mut entries = self.entries.lock().expect("no panic holds this lock");
        while entries.peek_lru().is_some_and(|(_, (since, _))| since.elapsed() >= self.lifetime) {
            entries.pop_lru();
        }
        entries
    }

    pub fn get(&self, owner: Uuid, wrapped: &[u8]) -> Option<PlainKey> {
        self.fresh().peek(&(owner, wrapped.to_vec())).map(|(_, key)| key.clone())
    }

    pub fn insert(&self, owner: Uuid, wrapped: &[u8], key: PlainKey) {
        self.fresh().put((owner, wrapped.to_vec()), (Instant::now(), key));
    }
}
