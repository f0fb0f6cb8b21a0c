//! The only way to a state's bytes: the keys, the cache, the memory budget and the workers.

pub mod budget;
pub mod cache;
pub mod contents;
pub mod keyring;
pub mod upload;
pub mod workers;

use self::{budget::Budget, cache::Cache, keyring::Keyring, workers::Workers};
use crate::{codec::keys::HashKey, config::Limits, tfstate::index::Fingerprint};

pub struct Engine {
    pub limits: Limits,
    pub keyring: Keyring,
    pub hash_key: HashKey,
    pub budget: Budget,
    pub cache: Cache,
    pub workers: Workers,
}

impl Engine {
    pub fn new(limits: &Limits, keyring: Keyring, hash_key: HashKey) -> Self {
        Self {
            limits: limits.clone(),
            keyring,
            hash_key,
            budget: Budget::new(limits),
            cache: Cache::new(limits.cache_size),
            workers: Workers::new(limits),
        }
    }

    pub fn fingerprinter(&self) -> impl Fingerprint + Send + 'static {
        let key = self.hash_key.clone();
        move |texts: &[&str]| key.fingerprint(texts)
    }
}
