//! The use cases: one function each, with one transaction that includes its audit entry.

pub mod allowance;
pub mod audit;
pub mod budget;
mod cache;
mod contents;
mod coverage;
pub mod delete;
pub mod doctor;
pub mod drift;
pub mod estate;
pub mod gauges;
pub mod grace;
pub mod grants;
pub mod history;
pub mod identity;
pub mod keys;
pub mod locks;
pub mod oauth;
pub mod outputs;
pub mod projects;
pub mod prune;
pub mod push;
pub mod queue;
pub mod read;
pub mod repair;
pub mod sign_in;
mod staleness;
pub mod tokens;
pub mod upload;
pub mod verify;
pub mod webhooks;
mod workers;
pub mod workspaces;
pub mod write;

use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::{budget::Budget, cache::Cache, workers::Workers};
use crate::{
    authn::Authenticator,
    authz::Permit,
    codec::keys::{HashKey, PlainKey, SecretsKey},
    config::{Limits, Settings},
    domain::{
        Sha256,
        error::{Code, Error, Result},
    },
    keyring::Keyring,
    outbound::webhook::Sender,
    store::{Store, Workspace},
    telemetry::Metrics,
    tfstate::index::Fingerprint,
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
    /// Cancelled once the server is told to stop.
    pub leaving: CancellationToken,
    keyring: Keyring,
    hash_key: HashKey,
    secrets_key: SecretsKey,
    sender: Sender,
    waiters: queue::Waiters,
    allowances: allowance::Allowances,
    lock_census: gauges::LockCensus,
    cache: Cache,
    workers: Workers,
}

impl App {
    pub fn new(
        settings: Settings,
        store: Store,
        authenticator: Authenticator,
        keyring: Keyring,
        server_key: &PlainKey,
    ) -> Self {
        let (budget, cache) = (Budget::new(&settings.limits), Cache::new(settings.limits.cache_size));
        let (workers, sender) = (Workers::new(&settings.limits), Sender::new(&settings.webhook_networks));
        Self {
            settings,
            store,
            authenticator,
            metrics: Metrics::default(),
            budget,
            writes: TaskTracker::new(),
            leaving: CancellationToken::new(),
            keyring,
            hash_key: server_key.hash_key(),
            secrets_key: server_key.secrets_key(),
            sender,
            waiters: Default::default(),
            allowances: Default::default(),
            lock_census: Default::default(),
            cache,
            workers,
        }
    }

    /// HMAC-SHA256 under a secret that all replicas share, and that outlasts rotations of the master key.
    pub fn keyed_hash(&self, bytes: &[u8]) -> Sha256 {
        self.hash_key.hash(bytes)
    }

    fn fingerprinter(&self) -> impl Fingerprint + Send + 'static {
        let key = self.hash_key.clone();
        move |texts: &[&str]| key.fingerprint(texts)
    }

    pub fn limits(&self) -> &Limits {
        &self.settings.limits
    }
}

/// A mistyped address must not read as "no state", or a client would plan to create everything again.
fn check_name_is_usable<A, M>(workspace: &Workspace<'_, A, M>) -> Result<()> {
    if workspace.status.renamed_to.is_some() {
        return Err(renamed(workspace));
    }
    if workspace.status.has_twin {
        let detail = "Another workspace has this name in a different case. Use its exact spelling.";
        return Err(Error::new(Code::NameConflict, detail));
    }
    Ok(())
}

/// Only an admin is told the new name: others may have no role on it.
fn renamed<A, M>(workspace: &Workspace<'_, A, M>) -> Error {
    let (permit, to) = (workspace.permit, workspace.status.renamed_to.as_ref());
    let advice = match to.filter(|_| permit.has(crate::domain::role::Role::Admin)) {
        Some(name) => format!(" to {}/{name}. Change the address", permit.target().project),
        None => ". `statehouse ls` lists the current names".to_owned(),
    };
    Error::new(Code::Renamed, format!("{} was renamed{advice}.", permit.target()))
}

fn unknown_workspace<A>(permit: &Permit<A>) -> Error {
    Error::not_found(format!("There is no workspace {}.", permit.target()))
}

/// For the REST API, where a name under which nothing was ever stored is simply not found.
trait Known: Sized {
    fn known(self) -> Self;
}

impl<A, M> Known for Result<Workspace<'_, A, M>> {
    fn known(self) -> Self {
        let workspace = self
            .map_err(|error| if error.code == Code::UnknownProject { Error::not_found(error.detail) } else { error })?;
        let status = &workspace.status;
        match status.last_version > 0 || status.key.is_some() || status.lock.is_some() || status.freeze.is_some() {
            true => Ok(workspace),
            false if status.renamed_to.is_some() => Err(renamed(&workspace)),
            false => Err(unknown_workspace(workspace.permit)),
        }
    }
}
