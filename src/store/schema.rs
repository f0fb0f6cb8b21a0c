//! Brings a database to this release's schema, or says why it cannot be served.

use anyhow::{Context, Result, bail, ensure};
use sqlx::{Connection, migrate::MigrateError};

use super::Store;
use crate::domain::error::Error;

impl Store {
    /// Not from the pool, which hides why a connection failed, and would keep the migrator's lock after an error.
    async fn connect_alone(&self) -> Result<sqlx::PgConnection> {
        let options = self.pool.connect_options();
        let connect = || async { Ok::<_, Error>(sqlx::PgConnection::connect_with(&options).await?) };
        match self.patiently(connect).await {
            Ok(connection) => Ok(connection),
            Err(error) => bail!("cannot connect to the database: {}", error.causes().unwrap_or(error.detail)),
        }
    }

    /// Whether a server has stored its key here. It changes nothing.
    pub async fn has_been_served(&self) -> Result<bool> {
        let mut connection = self.connect_alone().await?;
        let mut ask = async |sql: &'static str| sqlx::query_scalar::<_, bool>(sql).fetch_one(&mut connection).await;
        let served = ask("SELECT to_regclass('data_keys') IS NOT NULL").await?
            && ask("SELECT EXISTS (SELECT FROM data_keys)").await?;
        connection.close().await?;
        Ok(served)
    }

    /// Safe when replicas start together: the migrator holds an advisory lock.
    pub async fn migrate(&self) -> Result<()> {
        let mut connection = self.connect_alone().await?;
        let server = sqlx::query!(
            r#"SELECT current_setting('server_version_num')::int AS "version!", current_setting('server_encoding') AS "encoding!""#
        )
        .fetch_one(&mut connection)
        .await?;
        ensure!(server.version >= 140_000, "PostgreSQL 14 or later is needed; this is {}", server.version / 10_000);
        ensure!(server.encoding == "UTF8", "the database's encoding must be UTF8, not {}", server.encoding);

        match sqlx::migrate!().run_direct(None, &mut connection, false).await {
            Err(MigrateError::VersionMissing(version)) => {
                bail!("the database has migration {version}, from a newer release; upgrade this server")
            }
            outcome => outcome.context("cannot migrate the database")?,
        }
        Ok(connection.close().await?)
    }
}
