//! Brings a database to this release's schema, and finishes an upgrade.
//!
//! Nothing here outlasts its transaction, so a pooler may stand in between.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use sqlx::{AssertSqlSafe, Connection, PgConnection, PgTransaction, migrate::Migrate};
use tokio::time::sleep;

use super::{
    Store,
    errors::{SERVER_IS_CURRENT, gave_way},
    ledger::{ADDED, FIRST_RELEASED_SCHEMA, Ledger, REQUIRED, Schema, own_schema},
    pool::BEGIN,
    primary,
};
use crate::domain::text::printable;

/// An advisory lock's number: the bytes of "statehse".
const MIGRATION_LOCK: i64 = 0x7374_6174_6568_7365;
/// Requests queue up behind a migration that waits for their table, so it soon gives way. This is longer than
/// PostgreSQL's `deadlock_timeout`, so that in a deadlock it is the request that starts again.
const WAIT_FOR_TABLES: &str = "SET LOCAL lock_timeout = '2s'";
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy)]
enum Change {
    Migrate,
    Finish,
}

impl Store {
    /// Waits for the primary, and checks that it can hold our data.
    async fn connect_alone(&self) -> Result<PgConnection> {
        let connect = || async {
            let found = self.patiently_aloud(|| primary::find(&self.pool, &self.hosts)).await;
            found.map_err(|error| anyhow!("cannot connect to the database: {}", error.causes().unwrap_or(error.detail)))
        };
        let mut first = connect().await?;
        let server = sqlx::query!(
            r#"SELECT current_setting('server_version_num')::int AS "version!", current_setting('server_encoding') AS "encoding!""#
        )
        .fetch_one(&mut first)
        .await?;
        ensure!(server.version >= 140_000, "PostgreSQL 14 or later is needed; this is {}", server.version / 10_000);
        ensure!(server.encoding == "UTF8", "the database's encoding must be UTF8, not {}", server.encoding);
        first.close().await?;
        // If a pooler passes prepared statements around, the next connection finds the one above, and is refused.
        connect().await
    }

    /// Fails if this release may not serve the database. It changes nothing.
    pub async fn schema(&self) -> Result<Schema> {
        let mut connection = self.connect_alone().await?;
        let ledger = Ledger::read(&mut connection).await?;
        connection.close().await?;
        Ok(ledger.schema)
    }

    /// Whether a server has stored its key here.
    pub async fn has_been_served(&self) -> Result<bool> {
        Ok(sqlx::query_scalar!(r#"SELECT EXISTS (SELECT FROM data_keys) AS "it!""#).fetch_one(&self.pool).await?)
    }

    /// Applies all missing migrations or none. It is safe while servers run, and when replicas start together.
    pub async fn migrate(&self) -> Result<Schema> {
        let mut connection = self.connect_alone().await?;
        let mut ledger = Ledger::read(&mut connection).await?;
        if !ledger.missing.is_empty() {
            tracing::info!(from = ledger.schema.schema, to = own_schema(), "migrating the database");
            change(&mut connection, Change::Migrate).await.context("cannot migrate the database")?;
            ledger = Ledger::read(&mut connection).await?;
        }
        connection.close().await?;
        Ok(ledger.schema)
    }

    /// Migrates, and shuts older releases out for good. If one is still running, it changes nothing.
    pub async fn finish_upgrade(&self) -> Result<Schema> {
        let mut connection = self.connect_alone().await?;
        let Ledger { schema, .. } = Ledger::read(&mut connection).await?;
        if schema.oldest_release == own_schema() {
            return Ok(schema);
        }
        if let Some(place) = older_server(&mut connection).await? {
            bail!("an older server is still connected, from {place}; stop or upgrade it, and run this again");
        }
        change(&mut connection, Change::Migrate).await.context("cannot migrate the database")?;
        change(&mut connection, Change::Finish).await.context("cannot finish the upgrade")?;
        let ledger = Ledger::read(&mut connection).await?;
        connection.close().await?;
        Ok(ledger.schema)
    }

    /// Whether every server that may use the database has at least this schema, and so keeps the rules that came
    /// with it.
    pub async fn all_servers_have(&self, schema: i64) -> crate::domain::error::Result<bool> {
        let query = sqlx::query_scalar("SELECT max(version) >= $1 FROM _sqlx_migrations");
        Ok(query.bind(schema).fetch_one(&self.pool).await?)
    }
}

/// Tries until nothing is in the way, and says what is.
async fn change(connection: &mut PgConnection, change: Change) -> Result<()> {
    let mut pause = Duration::from_millis(250);
    loop {
        let mut tx = connection.begin_with(AssertSqlSafe(format!("{BEGIN}; {WAIT_FOR_TABLES}"))).await?;
        let take_turn = sqlx::query_scalar!(r#"SELECT pg_try_advisory_xact_lock($1) AS "it!""#, MIGRATION_LOCK);
        if !take_turn.fetch_one(&mut *tx).await? {
            tx.rollback().await?;
            tracing::warn!("waiting for another server to migrate the database");
        } else {
            let outcome = match change {
                Change::Migrate => apply_missing(&mut tx).await,
                Change::Finish => require_own_schema(&mut tx).await,
            };
            match outcome {
                Ok(()) => return Ok(tx.commit().await?),
                Err(error) if !error.chain().any(|cause| cause.downcast_ref().is_some_and(gave_way)) => {
                    return Err(error);
                }
                Err(_) => tx.rollback().await?,
            }
            let oldest_transaction = oldest_table_user(connection).await?;
            tracing::warn!(oldest_transaction, "waiting for other database sessions to let go of the tables");
        }
        sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

async fn apply_missing(tx: &mut PgTransaction<'_>) -> Result<()> {
    let ledger = Ledger::read(tx).await?;
    tx.ensure_migrations_table(REQUIRED).await?;
    tx.ensure_migrations_table(ADDED).await?;
    // No older release has used a new database.
    let is_new = ledger.schema.schema == 0;
    for migration in ledger.missing {
        let table = if is_new || migration.version <= FIRST_RELEASED_SCHEMA { REQUIRED } else { ADDED };
        tx.apply(table, migration).await?;
    }
    Ok(())
}

/// The ledger keeps older servers from starting, and the constraint stops one that is running after all.
async fn require_own_schema(tx: &mut PgTransaction<'_>) -> Result<()> {
    // Read under the lock, so that this never lowers what a newer release has required meanwhile.
    Ledger::read(tx).await?;
    let schema = own_schema();
    let statements = format!(
        "CALL recover_milestones();
         INSERT INTO {REQUIRED} SELECT * FROM {ADDED} WHERE version <= {schema} ON CONFLICT DO NOTHING;
         ALTER TABLE audit DROP CONSTRAINT IF EXISTS {SERVER_IS_CURRENT},
             ADD CONSTRAINT {SERVER_IS_CURRENT} CHECK (coalesce(server_schema, 0) >= {schema}) NOT VALID"
    );
    sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut **tx).await?;
    Ok(())
}

async fn oldest_table_user(db: &mut PgConnection) -> Result<Option<String>> {
    let query = sqlx::query_scalar!(
        r#"SELECT format('process %s (%s), since %s', pid, application_name, xact_start) AS "it!"
           FROM pg_stat_activity
           WHERE datname = current_database() AND pid <> pg_backend_pid()
             AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'relation' AND granted)
           ORDER BY xact_start NULLS FIRST LIMIT 1"#
    );
    Ok(query.fetch_optional(db).await?.as_deref().map(printable))
}

/// Where an older server connects from. Each asks for webhook deliveries twice a second. Behind a pooler, a session
/// bears the name of its latest client, so this looks many times, and only at sessions that are used meanwhile.
async fn older_server(db: &mut PgConnection) -> Result<Option<String>> {
    let began = sqlx::query_scalar!(r#"SELECT now() AS "it!""#).fetch_one(&mut *db).await?;
    for _ in 0..100 {
        let query = sqlx::query_scalar!(
            r#"SELECT coalesce(host(client_addr), 'the database''s own host') AS "it!" FROM pg_stat_activity
               WHERE datname = current_database()
                 AND (state <> 'idle' OR state_change > $2) IS NOT FALSE
                 AND (application_name = 'statehouse'
                      OR substring(application_name FROM '^statehouse schema (\d{1,9})$')::bigint < $1)
               LIMIT 1"#,
            own_schema(),
            began,
        );
        if let Some(place) = query.fetch_optional(&mut *db).await? {
            return Ok(Some(place));
        }
        sleep(Duration::from_millis(20)).await;
    }
    Ok(None)
}
