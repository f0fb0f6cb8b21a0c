//! Opens the database for a command that works with no server running.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use sqlx::postgres::PgConnectOptions;

use crate::{
    authn::new_token,
    config::Config,
    domain::{error::Error, text::printable},
    embedded::{Cluster, Embedded, data_dir},
    server,
    service::{App, ops::database},
};

/// For `#[command(mut_args = …)]`: such a command takes all of `serve`'s settings, so that one file serves both,
/// but its help shows only those that find the database.
pub fn hide_serving_flags(arg: clap::Arg) -> clap::Arg {
    let finds_database = matches!(arg.get_id().as_str(), "config" | "data_dir" | "postgres_bin")
        || arg.get_id().as_str().starts_with("vault_");
    if arg.get_env().is_some() && !finds_database { arg.hide(true) } else { arg }
}

/// Runs `work` on the database that `serve` would use. It creates no cluster, no key and no first schema.
pub async fn with_app<T>(mut config: Config, work: impl AsyncFnOnce(&Arc<App>) -> Result<T>) -> Result<T> {
    if let Some(database) = server::database_options(&config)? {
        return on_database(config, database, work).await;
    }
    let dir = data_dir(&config)?;
    ensure!(
        Cluster::exists_in(&dir),
        "there is no database in {}: pass --data-dir, or set STATEHOUSE_DATABASE_URL",
        dir.display()
    );
    // Nothing is served, and without a token embedded mode would save a new one.
    config.secrets.admin_token = Some(new_token().into());
    let mut embedded = Embedded::start(&mut config).await?;
    let outcome = on_database(config, embedded.cluster.options(), work).await;
    embedded.cluster.stop().await;
    outcome
}

/// There is no server's log to look in, so the operator is shown the cause.
pub fn with_cause(error: Error) -> anyhow::Error {
    anyhow!(printable(&error.report()))
}

async fn on_database<T>(
    config: Config,
    database: PgConnectOptions,
    work: impl AsyncFnOnce(&Arc<App>) -> Result<T>,
) -> Result<T> {
    ensure!(
        database::has_been_served(database.clone(), &config.settings.limits).await?,
        "no Statehouse server has used this database; check STATEHOUSE_DATABASE_URL"
    );
    let app = database::prepare(config, database).await?;
    let outcome = work(&app).await;
    database::close(&app).await;
    outcome
}
