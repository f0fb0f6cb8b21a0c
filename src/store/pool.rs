//! Connections and transactions.

use std::{sync::Arc, time::Duration};

use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, PgConnection, PgPool, PgTransaction,
    postgres::{PgConnectOptions, PgPoolOptions},
};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::{
    Patience,
    errors::{outdated_server, unavailable},
    fitness::{self, Unfit},
    ledger::own_schema,
    patience::Trouble,
    primary::{self, CONNECT_WAIT},
    turns::Turns,
};
use crate::{
    config::{DatabaseAddress, Limits},
    domain::error::{Code, Error, Result},
};

/// Set for each transaction, not each connection, so that a pooler may stand in between. The timeout frees the
/// row locks of a server that vanished.
pub(super) const BEGIN: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '2min'";
/// Ends a statement that waits for a session which does not let go.
pub(super) const WAIT_AS_USUAL: &str = "SET LOCAL lock_timeout = '5s'";

const PING_WAIT: Duration = Duration::from_secs(2);
const PING_AFTER_IDLE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Store {
    pub(super) pool: PgPool,
    pub(super) stale_lock_age: Duration,
    pub(super) wait: Duration,
    pub(super) turns: Arc<Turns>,
    pub(super) hosts: Arc<[PgConnectOptions]>,
    trouble: Trouble,
    /// Follows the primary, where there is more than one host.
    _follower: Option<Arc<AbortOnDropHandle<()>>>,
}

/// Makes PostgreSQL end a statement whose connection has been dropped, which it would otherwise notice only once the
/// statement has an answer. Nothing depends on this setting, so it does no harm where a pooler loses it.
async fn end_abandoned_statements(connection: &mut PgConnection) -> sqlx::Result<()> {
    match sqlx::raw_sql("SET client_connection_check_interval = '1s'").execute(connection).await {
        // PostgreSQL refuses it on systems that cannot tell.
        Ok(_) | Err(sqlx::Error::Database(_)) => Ok(()),
        Err(error) => Err(error),
    }
}

async fn set_up(connection: &mut PgConnection, trouble: Trouble) -> sqlx::Result<()> {
    fitness::check_new(connection).await.inspect_err(|_| trouble.note())?;
    end_abandoned_statements(connection).await
}

/// An error makes the pool drop the connection at once; a stalled one would otherwise keep its slot for minutes.
async fn check_if(doubtful: bool, connection: &mut PgConnection, trouble: Trouble) -> sqlx::Result<bool> {
    if !doubtful {
        return Ok(true);
    }
    let check = timeout(PING_WAIT, fitness::check_takes_writes(connection)).await;
    match check.unwrap_or_else(|elapsed| Err(std::io::Error::from(elapsed).into())) {
        Ok(()) => Ok(true),
        // The answer to a statement that its request gave up on, which is not worth the pool's warning.
        Err(sqlx::Error::Database(_)) => Ok(false),
        Err(error) => {
            trouble.note();
            Err(error)
        }
    }
}

fn with_our_settings(host: PgConnectOptions) -> PgConnectOptions {
    // `migrate --finish` tells older servers by this name.
    host.application_name(&format!("statehouse schema {}", own_schema()))
        // PgBouncer refuses a client that sends this setting, and numbers travel in binary anyway.
        .extra_float_digits(None)
        .disable_statement_logging()
}

impl Store {
    pub fn new(address: DatabaseAddress, limits: &Limits) -> Self {
        let hosts: Vec<_> = address.hosts.into_iter().map(with_our_settings).collect();
        let trouble = Trouble::default();
        let [on_connect, on_acquire, on_release] = [(); 3].map(|()| trouble.clone());
        let pool = PgPoolOptions::new()
            .max_connections(limits.database_connections)
            .acquire_timeout(limits.database_wait.min(CONNECT_WAIT))
            .test_before_acquire(false)
            .after_connect(move |connection, _| Box::pin(set_up(connection, on_connect.clone())))
            .before_acquire(move |connection, meta| {
                let doubtful = meta.idle_for > PING_AFTER_IDLE || on_acquire.is_recent();
                Box::pin(check_if(doubtful, connection, on_acquire.clone()))
            })
            .after_release(move |connection, _| {
                // Or each connection would keep room for the largest object that it has carried.
                connection.shrink_buffers();
                Box::pin(check_if(on_release.is_recent(), connection, on_release.clone()))
            })
            .connect_lazy_with(hosts[0].clone());
        let follow = || tokio::spawn(primary::follow(pool.clone(), hosts.clone(), trouble.clone()));
        Self {
            _follower: (hosts.len() > 1).then(|| Arc::new(AbortOnDropHandle::new(follow()))),
            pool,
            stale_lock_age: limits.stale_lock_age,
            wait: limits.database_wait,
            turns: Arc::new(Turns::new(limits.database_connections)),
            hosts: hosts.into(),
            trouble,
        }
    }

    pub(super) async fn begin(&self) -> Result<PgTransaction<'static>> {
        Ok(self.pool.begin_with(AssertSqlSafe(format!("{BEGIN}; {WAIT_AS_USUAL}"))).await?)
    }

    /// For a query with optional filters, which needs a plan made for the filters that are set.
    pub(super) async fn begin_search(&self) -> Result<PgTransaction<'static>> {
        Ok(self
            .pool
            .begin_with("BEGIN READ ONLY; SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off")
            .await?)
    }

    pub fn patience(&self) -> Patience {
        Patience::new(self.wait, self.trouble.clone())
    }

    /// Repeats `attempt` while the database is away. It must be safe to repeat.
    pub async fn patiently<T, F: Future<Output = Result<T>>>(&self, mut attempt: impl FnMut() -> F) -> Result<T> {
        let mut patience = self.patience();
        loop {
            if let Some(value) = patience.try_once(0, attempt()).await? {
                return Ok(value);
            }
        }
    }

    /// Like [`Self::patiently`], for a start, which no request's log line would explain: it logs each new reason.
    pub async fn patiently_aloud<T, F: Future<Output = Result<T>>>(&self, attempt: impl Fn() -> F) -> Result<T> {
        let last_reason = std::sync::Mutex::new(None);
        let announce = |error: &Error| {
            let reason = error.causes();
            let earlier =
                std::mem::replace(&mut *last_reason.lock().expect("no panic holds this lock"), reason.clone());
            if error.code == Code::DatabaseUnavailable && reason != earlier {
                tracing::warn!(reason, "waiting for the database, for as long as database_wait");
            }
        };
        self.patiently(|| async { attempt().await.inspect_err(announce) }).await
    }

    /// Succeeds if the database answers, takes writes, and lets this release serve it.
    pub async fn check_ready(&self) -> Result<()> {
        let query = sqlx::query_as("SELECT pg_is_in_recovery(), max(version) FROM _sqlx_migrations");
        // Outlives the timeout, so that the trouble is noted before its connection goes back to the pool.
        let mut check = Box::pin(query.fetch_one(&self.pool));
        let failure = match timeout(PING_WAIT, &mut check).await {
            Ok(Ok((false, oldest_server))) if own_schema() < oldest_server => return Err(outdated_server()),
            Ok(Ok((false, _))) => return Ok(()),
            Ok(Ok((true, _))) => unavailable(Unfit::Standby),
            Ok(Err(error)) => unavailable(error),
            Err(_) => unavailable("no primary answered in time"),
        };
        self.trouble.note();
        Err(failure)
    }

    pub async fn close(&self) {
        // A stalled connection never says goodbye.
        let _ = timeout(PING_WAIT, self.pool.close()).await;
    }
}
