//! The record of which migrations a database has, and so of which releases may serve it.
//!
//! It is two tables. A server refuses a database if `_sqlx_migrations` lists a migration that it does not know, and has
//! done so since the first release. So an upgrade records its migrations in `added_migrations`, where older servers
//! overlook them, and finishing the upgrade copies them over.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use sqlx::{
    PgConnection,
    migrate::{AppliedMigration, Migrate, Migration, Migrator},
};

static MIGRATOR: Migrator = sqlx::migrate!();

pub(super) const REQUIRED: &str = "_sqlx_migrations";
pub(super) const ADDED: &str = "added_migrations";

/// The schema of the first release. Every later migration only adds.
pub const FIRST_RELEASED_SCHEMA: i64 = 7;

/// The number of this release's last migration.
pub fn own_schema() -> i64 {
    MIGRATOR.migrations.last().expect("there are migrations").version
}

/// Both are 0 in an empty database.
#[derive(Clone, Copy, serde::Serialize)]
pub struct Schema {
    /// The last migration that the database has.
    pub schema: i64,
    /// The schema of the oldest release that may serve it.
    pub oldest_release: i64,
}

pub(super) struct Ledger {
    pub schema: Schema,
    /// This release's migrations that the database lacks.
    pub missing: Vec<&'static Migration>,
}

async fn listed_in(table: &str, db: &mut PgConnection) -> Result<Vec<AppliedMigration>> {
    let exists = sqlx::query_scalar("SELECT to_regclass($1) IS NOT NULL").bind(table).fetch_one(&mut *db).await?;
    Ok(if exists { db.list_applied_migrations(table).await? } else { Vec::new() })
}

impl Ledger {
    /// Fails if this release may not serve the database. It changes nothing, and takes no lock.
    pub async fn read(db: &mut PgConnection) -> Result<Self> {
        let required = listed_in(REQUIRED, db).await?;
        let oldest_release = required.last().map_or(0, |last| last.version);
        ensure!(
            oldest_release <= own_schema(),
            "the database needs a newer release, with schema {oldest_release} or later, and this one has schema {}",
            own_schema()
        );
        let added = listed_in(ADDED, db).await?;
        let checksums: BTreeMap<_, _> = required.into_iter().chain(added).map(|it| (it.version, it.checksum)).collect();
        let mut missing = Vec::new();
        for migration in MIGRATOR.iter() {
            match checksums.get(&migration.version) {
                Some(checksum) => ensure!(
                    *checksum == migration.checksum,
                    "the database's migration {} is not this release's; was it made by a modified build?",
                    migration.version
                ),
                None => missing.push(migration),
            }
        }
        let schema = checksums.keys().last().copied().unwrap_or(0);
        Ok(Self { schema: Schema { schema, oldest_release }, missing })
    }
}
