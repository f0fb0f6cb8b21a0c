//! Connections and transactions.

use std::{sync::Arc, time::Duration};

use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, PgPool, PgTransaction,
    postgres::{PgConnectOptions, PgPoolOptions},
};
use tokio::time::timeout;

use super::{Patience, patience::Trouble, turns::Turns};
use crate::{config::Limits, domain::error::Result};

/// Set for each transaction, not each connection, so that a pooler may stand in between. The timeout frees the
/// row locks of a server that vanished.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '2min'";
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
    trouble: Trouble,
}

/// Makes PostgreSQL end a statement whose connection has been dropped, which it would otherwise notice only once the
/// statement has an answer. Nothing depends on this setting, so it does no harm where a pooler loses it.
async fn end_abandoned_statements(connection: &mut sqlx::PgConnection) -> sqlx::Result<()> {
    match sqlx::raw_sql("SET client_connection_check_interval = '1s'").execute(connection).await {
        // PostgreSQL refuses it on systems that cannot tell.
        Ok(_) | Err(sqlx::Error::Database(_)) => Ok(()),
        Err(error) => Err(error),
    }
}

/// An error makes the pool drop the connection at once; a stalled one would otherwise keep its slot for minutes.
async fn ping_if(doubtful: bool, connection: &mut sqlx::PgConnection) -> sqlx::Result<bool> {
    if doubtful {
        match timeout(PING_WAIT, connection.ping()).await.map_err(std::io::Error::from)? {
            // The answer to a statement that its request gave up on, which is not worth the pool's warning.
            Err(sqlx::Error::Database(_)) => return Ok(false),
            outcome => outcome?,
        }
    }
    Ok(true)
}

impl Store {
    pub fn new(options: PgConnectOptions, limits: &Limits) -> Self {
        let trouble = Trouble::default();
        let on_acquire = trouble.clone();
        let on_release = trouble.clone();
        let pool = PgPoolOptions::new()
            .max_connections(limits.database_connections)
            .acquire_timeout(limits.database_wait.min(Duration::from_secs(5)))
            .test_before_acquire(false)
            .after_connect(|connection, _| Box::pin(end_abandoned_statements(connection)))
            .before_acquire(move |connection, meta| {
                Box::pin(ping_if(meta.idle_for > PING_AFTER_IDLE || on_acquire.is_recent(), connection))
            })
            .after_release(move |connection, _| Box::pin(ping_if(on_release.is_recent(), connection)))
            .connect_lazy_with(options.application_name("statehouse").disable_statement_logging());
        let turns = Arc::new(Turns::new(limits.database_connections));
        Self { pool, stale_lock_age: limits.stale_lock_age, wait: limits.database_wait, turns, trouble }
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

    /// Whether the database answers, and takes writes.
    pub async fn is_ready(&self) -> bool {
        let mut check = Box::pin(sqlx::query_scalar!("SELECT NOT pg_is_in_recovery()").fetch_one(&self.pool));
        let ready = matches!(timeout(PING_WAIT, &mut check).await, Ok(Ok(Some(true))));
        if !ready {
            self.trouble.note();
        }
        ready
    }

    pub async fn close(&self) {
        // A stalled connection never says goodbye.
        let _ = timeout(PING_WAIT, self.pool.close()).await;
    }
}
