//! The principals that credentials have lately turned out to be.

use std::{
    num::NonZeroUsize,
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use chrono::{TimeDelta, Utc};
use lru::LruCache;

use crate::{
    authz::{Principal, Recalled},
    domain::{
        Sha256,
        actor::{Actor, Source},
    },
};

const CAPACITY: NonZeroUsize = NonZeroUsize::new(1024).expect("it is not zero");
/// Only a full lookup notes a token's use, so there must be one now and then.
const LIFETIME: Duration = Duration::from_secs(30);
/// A credential must not expire while a request tries the short way, since it would then be refused the long one.
const EXPIRY_MARGIN: TimeDelta = TimeDelta::seconds(5);

pub struct Memory(Mutex<LruCache<Sha256, (Instant, Principal)>>);

impl Memory {
    pub fn new() -> Self {
        Self(Mutex::new(LruCache::new(CAPACITY)))
    }

    fn entries(&self) -> MutexGuard<'_, LruCache<Sha256, (Instant, Principal)>> {
        self.0.lock().expect("no panic holds this lock")
    }

    pub fn note(&self, principal: &Principal) {
        self.entries().put(principal.actor.credential, (Instant::now(), principal.clone()));
    }

    pub fn recall(&self, credential: &Sha256, source: Source) -> Option<Recalled> {
        let (since, principal) = self.entries().get(credential)?.clone();
        let is_lasting = principal.expires_at.is_none_or(|at| at > Utc::now() + EXPIRY_MARGIN);
        (since.elapsed() < LIFETIME && principal.lapse.is_none() && is_lasting).then(|| {
            let actor = Arc::new(Actor { source, ..Actor::clone(&principal.actor) });
            Recalled::new(Principal { actor, ..principal })
        })
    }
}
