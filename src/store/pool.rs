//! Connections, transactions, and waiting out a database that is away.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use sqlx::{
    ConnectOptions, Connection, PgPool, PgTransaction,
    postgres::{PgConnectOptions, PgPoolOptions},
};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::errors::unavailable;
use crate::{
    config::Limits,
    domain::error::{Code, Result},
};

/// Set for each transaction, not each connection, so that a pooler may stand in between. The timeout frees the
/// row locks of a server that vanished.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '2min'";

const PING_WAIT: Duration = Duration::from_secs(2);
const PING_AFTER_IDLE: Duration = Duration::from_secs(5);
/// The slowest pace at which work on a large state still counts as progress.
const SLOWEST_BYTES_PER_SECOND: u64 = 2 << 20;

#[derive(Clone)]
pub struct Store {
    pub(super) pool: PgPool,
    pub(super) stale_lock_age: Duration,
    wait: Duration,
    trouble: Trouble,
}

/// When a request last failed on the database. For a while after that, connections prove themselves.
#[derive(Clone, Default)]
struct Trouble(Arc<Mutex<Option<Instant>>>);

impl Trouble {
    fn note(&self) {
        *self.0.lock().expect("no panic holds this lock") = Some(Instant::now());
    }

    fn is_recent(&self) -> bool {
        self.0.lock().expect("no panic holds this lock").is_some_and(|at| at.elapsed() < PING_AFTER_IDLE)
    }
}

/// An error makes the pool drop the connection at once; a stalled one would otherwise keep its slot for minutes.
async fn ping_if(doubtful: bool, connection: &mut sqlx::PgConnection) -> sqlx::Result<bool> {
    if doubtful {
        timeout(PING_WAIT, connection.ping()).await.map_err(std::io::Error::from)??;
    }
    Ok(true)
}

impl Store {
    pub fn new(options: PgConnectOptions, limits: &Limits) -> Self {
        let trouble = Trouble::default();
        let (on_acquire, on_release) = (trouble.clone(), trouble.clone());
        let pool = PgPoolOptions::new()
            .max_connections(limits.database_connections)
            .acquire_timeout(limits.database_wait.min(Duration::from_secs(5)))
            .test_before_acquire(false)
            .before_acquire(move |connection, meta| {
                Box::pin(ping_if(meta.idle_for > PING_AFTER_IDLE || on_acquire.is_recent(), connection))
            })
            .after_release(move |connection, _| Box::pin(ping_if(on_release.is_recent(), connection)))
            .connect_lazy_with(options.application_name("statehouse").disable_statement_logging());
        Self { pool, stale_lock_age: limits.stale_lock_age, wait: limits.database_wait, trouble }
    }

    pub(super) async fn begin(&self) -> Result<PgTransaction<'static>> {
        Ok(self.pool.begin_with(BEGIN).await?)
    }

    /// For a query with optional filters, which needs a plan made for the filters that are set.
    pub(super) async fn begin_search(&self) -> Result<PgTransaction<'static>> {
        Ok(self
            .pool
            .begin_with("BEGIN READ ONLY; SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off")
            .await?)
    }

    /// Repeats `attempt` while the database is away, since clients give up after three seconds of errors.
    /// A commit may land without its answer, so `attempt` must be safe to repeat.
    pub async fn patiently<T, F: Future<Output = Result<T>>>(&self, attempt: impl FnMut() -> F) -> Result<T> {
        self.patiently_for_size(0, attempt).await
    }

    /// Like [`Self::patiently`], with time for the work on `size` bytes.
    pub async fn patiently_for_size<T, F>(&self, size: usize, mut attempt: impl FnMut() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let deadline = Instant::now() + self.wait;
        let work = PING_WAIT + Duration::from_secs(size as u64 / SLOWEST_BYTES_PER_SECOND);
        loop {
            // Outlives the timeout, so that the trouble is noted before its connection goes back to the pool.
            let mut running = Box::pin(attempt());
            let outcome = timeout_at(deadline + work, &mut running).await;
            match outcome.unwrap_or_else(|_| Err(unavailable("no answer within database_wait"))) {
                Err(error) if error.code == Code::DatabaseUnavailable => {
                    self.trouble.note();
                    drop(running);
                    if Instant::now() >= deadline {
                        return Err(error);
                    }
                    sleep(Duration::from_millis(100)).await;
                }
                outcome => return outcome,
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
