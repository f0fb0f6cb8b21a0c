//! Opens the database for a command that needs no server.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use tracing::Level;

use super::signals::until_interrupted;
use crate::{
    config::{Config, DatabaseAddress, Settings},
    domain::{error::Error, text::printable},
    embedded::{Visit, use_saved_master_key},
    service::{
        App,
        ops::database::{self, OlderSchema},
    },
    telemetry::start_logging,
};

/// For `#[command(mut_args = …)]`: such a command takes all of `serve`'s settings, so that one file serves both,
/// but its help shows only those that find the database.
pub fn hide_serving_flags(arg: clap::Arg) -> clap::Arg {
    let finds_database = matches!(arg.get_id().as_str(), "config" | "data_dir" | "postgres_bin")
        || arg.get_id().as_str().starts_with("vault_");
    if arg.get_env().is_some() && !finds_database { arg.hide(true) } else { arg }
}

/// So that a command that waits says what for.
pub fn log_warnings(settings: &Settings) {
    start_logging(settings.log_format, settings.log_level.min(Level::WARN));
}

/// Runs `work` on the database that `serve` would use. It creates no cluster, no key and no first schema.
pub async fn with_app<T>(
    mut config: Config,
    older: OlderSchema,
    work: impl AsyncFnOnce(&Arc<App>) -> Result<T>,
) -> Result<T> {
    log_warnings(&config.settings);
    if let Some(database) = config.database()? {
        return on_database(config, database, older, work).await;
    }
    let settings = config.settings.clone();
    with_cluster(&settings, async |visit| {
        use_saved_master_key(&mut config)?;
        on_database(config, visit.address(), older, work).await
    })
    .await
}

/// Runs `work` on embedded mode's cluster, and leaves it running or stopped as it was.
pub async fn with_cluster<T>(settings: &Settings, work: impl AsyncFnOnce(&Visit) -> Result<T>) -> Result<T> {
    let mut visit = None;
    let outcome = until_interrupted(async { work(visit.insert(Visit::begin(settings).await?)).await }).await;
    if let Some(visit) = visit {
        visit.end().await;
    }
    outcome
}

/// There is no server's log to look in, so the operator is shown the cause.
pub fn with_cause(error: Error) -> anyhow::Error {
    anyhow!(printable(&error.report()))
}

pub async fn on_database<T>(
    config: Config,
    database: DatabaseAddress,
    older: OlderSchema,
    work: impl AsyncFnOnce(&Arc<App>) -> Result<T>,
) -> Result<T> {
    let app = database::open(config, database, older).await?;
    let outcome = work(&app).await;
    database::close(&app).await;
    outcome
}
