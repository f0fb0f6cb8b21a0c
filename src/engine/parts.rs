//! What the engine is made of.

use std::sync::Arc;

use tokio::sync::Semaphore;
use uuid::Uuid;

use super::{Content, Reservation, budget::Budget, cache::Cache, keyring::Keyring, workers::Workers};
use crate::{
    codec::keys::HashKey,
    config::Limits,
    domain::{Sha256, actor::Actor},
    store::{Lines, Store},
    tfstate::index::Fingerprint,
};

pub struct Engine {
    pub keyring: Keyring,
    pub hash_key: HashKey,
    pub budget: Arc<Budget>,
    pub(super) limits: Limits,
    pub(super) store: Store,
    pub(super) cache: Cache,
    /// Those who want a version that is not in the cache, by workspace, number and hash. The first loads it for all.
    pub(super) loads: Lines<(Uuid, i64, Sha256), Option<Arc<Content>>>,
    pub(super) workers: Arc<Workers>,
    /// A write holds a connection while it compresses. Only a few large ones may, so that locks still find one.
    pub(super) large_edits: Semaphore,
}

impl Engine {
    pub fn new(limits: &Limits, store: Store, keyring: Keyring, hash_key: HashKey) -> Self {
        let cores = std::thread::available_parallelism().map_or(2, usize::from).max(2);
        let workers = Workers::new(cores, limits.memory_budget);
        Self {
            keyring,
            hash_key,
            budget: Arc::new(Budget::new(limits.memory_budget - workers.part_of_budget(), limits.memory_wait)),
            limits: limits.clone(),
            store,
            cache: Cache::new(limits.cache_size),
            loads: Lines::default(),
            workers: Arc::new(workers),
            large_edits: Semaphore::new(cores.min(limits.database_connections as usize / 2).max(1)),
        }
    }

    /// An empty one. A request must have no more than one, or it could wait for itself.
    pub fn reservation(&self, actor: &Actor) -> Reservation {
        Reservation::new(self.budget.account(&actor.principal), self.workers.clone())
    }

    pub fn fingerprinter(&self) -> impl Fingerprint + Send + 'static {
        let key = self.hash_key.clone();
        move |texts: &[&str]| key.fingerprint(texts)
    }
}
