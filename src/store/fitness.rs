//! Whether a connection that works may also be used. The checks are plain queries, so that they prepare nothing.

use sqlx::{PgConnection, Row};

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Unfit {
    /// It may lag, and would answer "no state" for one that exists.
    #[error("it is a standby")]
    Standby,
    #[error("it is read-only, which some hosted services make a database whose disk is full")]
    ReadOnly,
    /// Statements are known by number, so one could be run in place of another.
    #[error(
        "a pooler hands one client's prepared statements to another; use session mode, \
         or PgBouncer 1.21 or later with max_prepared_statements above zero"
    )]
    SharedStatements,
}

impl From<Unfit> for sqlx::Error {
    fn from(unfit: Unfit) -> Self {
        Self::Configuration(unfit.into())
    }
}

pub(super) async fn check_takes_writes(connection: &mut PgConnection) -> sqlx::Result<()> {
    let query = sqlx::raw_sql("SELECT pg_is_in_recovery(), current_setting('transaction_read_only')::bool");
    let row = query.fetch_one(connection).await?;
    match (row.try_get(0)?, row.try_get(1)?) {
        (true, _) => Err(Unfit::Standby.into()),
        (_, true) => Err(Unfit::ReadOnly.into()),
        (false, false) => Ok(()),
    }
}

pub(super) async fn check_new(connection: &mut PgConnection) -> sqlx::Result<()> {
    check_takes_writes(connection).await?;
    let query = sqlx::raw_sql("SELECT FROM pg_prepared_statements WHERE starts_with(name, 'sqlx_')");
    if query.fetch_all(connection).await?.is_empty() { Ok(()) } else { Err(Unfit::SharedStatements.into()) }
}
