//! What the use cases work with.

use std::time::Duration;

use ipnet::IpNet;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{identity::windows::Windows, ops::census::LockCensus, protocol::waiters::Waiters};
use crate::{
    authn::Authenticator,
    codec::keys::{PlainKey, SecretsKey},
    config::{Limits, Settings},
    domain::{
        Sha256,
        actor::Actor,
        error::{Code, Error, Result},
        names::ProjectName,
    },
    engine::{Engine, Lease, keyring::Keyring},
    outbound::webhook::Sender,
    store::{Lines, Store},
    telemetry::Metrics,
};

/// None of it is needed for a correct answer from another replica.
pub struct App {
    pub settings: Settings,
    pub metrics: Metrics,
    /// Writes in flight, which a shutdown waits for.
    pub writes: TaskTracker,
    /// Cancelled once the server is told to stop.
    pub leaving: CancellationToken,
    pub authenticator: Authenticator,
    pub(super) store: Store,
    pub(super) engine: Engine,
    pub(super) secrets_key: SecretsKey,
    pub(super) sender: Sender,
    pub(super) waiters: Waiters,
    /// By principal, and kind of row.
    pub(super) allowances: Windows<(String, String)>,
    pub(super) failed_sign_ins: Windows<IpNet>,
    pub(super) device_requests: Windows<IpNet>,
    pub(super) lock_census: LockCensus,
    pub(super) policy_lines: Lines<ProjectName>,
}

impl App {
    pub(super) fn new(
        settings: Settings,
        store: Store,
        authenticator: Authenticator,
        keyring: Keyring,
        server_key: &PlainKey,
    ) -> Self {
        Self {
            metrics: Metrics::default(),
            writes: TaskTracker::new(),
            leaving: CancellationToken::new(),
            authenticator,
            engine: Engine::new(&settings.limits, store.clone(), keyring, server_key.hash_key()),
            store,
            secrets_key: server_key.secrets_key(),
            sender: Sender::new(&settings.webhook_networks),
            waiters: Waiters::default(),
            allowances: Windows::new(Duration::from_hours(1)),
            failed_sign_ins: Windows::new(Duration::from_mins(1)),
            device_requests: Windows::new(Duration::from_mins(1)),
            lock_census: LockCensus::default(),
            policy_lines: Lines::default(),
            settings,
        }
    }

    /// HMAC-SHA256 under a secret that all replicas share, and that outlasts rotations of the master key.
    pub fn keyed_hash(&self, bytes: &[u8]) -> Sha256 {
        self.engine.hash_key.hash(bytes)
    }

    /// Counts an answer of `size` bytes that nothing was reserved for. It does not wait: if the budget is overdrawn
    /// already, it fails if `may_refuse`, and otherwise overdraws it further.
    pub fn lease_for_answer(&self, actor: &Actor, size: usize, may_refuse: bool) -> Result<Lease> {
        self.engine.budget.lease(actor, size, may_refuse)
    }

    /// For what came with `schema`. `harm` says what an older server would do.
    pub(super) async fn check_all_servers_have(&self, schema: i64, harm: &str) -> Result<()> {
        if self.store.patiently(|| self.store.all_servers_have(schema)).await? {
            return Ok(());
        }
        let detail = format!(
            "Servers of an older release may still use this database, and {harm}. Finish the upgrade first, with \
             `statehouse migrate --finish`."
        );
        Err(Error::new(Code::UpgradeUnfinished, detail))
    }

    pub fn limits(&self) -> &Limits {
        &self.settings.limits
    }
}
