//! The use cases: one function each, with one transaction that includes its audit entry.

pub mod budget;
mod cache;
mod contents;
pub mod delete;
pub mod grace;
pub mod grants;
pub mod identity;
pub mod locks;
pub mod oauth;
pub mod projects;
pub mod read;
pub mod tokens;
pub mod upload;
mod workers;
pub mod write;

use tokio_util::task::TaskTracker;

use self::{budget::Budget, cache::Cache, workers::Workers};
use crate::{
    authn::Authenticator,
    codec::keys::MasterKey,
    config::{Limits, Settings},
    domain::error::{Code, Error, Result},
    store::{Status, Store},
    telemetry::Metrics,
};

/// What the use cases work with. None of it is needed for a correct answer from another replica.
pub struct App {
    pub settings: Settings,
    pub store: Store,
    pub authenticator: Authenticator,
    pub metrics: Metrics,
    pub budget: Budget,
    /// Writes in flight, which a shutdown waits for.
    pub writes: TaskTracker,
    master_key: MasterKey,
    cache: Cache,
    workers: Workers,
}

impl App {
    pub fn new(settings: Settings, store: Store, authenticator: Authenticator, master_key: MasterKey) -> Self {
        let (budget, cache) = (Budget::new(&settings.limits), Cache::new(settings.limits.cache_size));
        let workers = Workers::new(&settings.limits);
        Self {
            settings,
            store,
            authenticator,
            metrics: Metrics::default(),
            budget,
            writes: TaskTracker::new(),
            master_key,
            cache,
            workers,
        }
    }

    pub fn limits(&self) -> &Limits {
        &self.settings.limits
    }
}

/// A mistyped address must not read as "no state", or a client would plan to create everything again.
fn check_name_is_usable(status: &Status) -> Result<()> {
    if status.has_twin {
        let detail = "Another workspace has this name in a different case. Use its exact spelling.";
        return Err(Error::new(Code::NameConflict, detail));
    }
    Ok(())
}
