//! Opening and closing the database, and asking whether it is there.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};

use super::keys;
pub use crate::store::{Schema, own_schema};
use crate::{
    authn::Authenticator,
    config::{Config, DatabaseAddress, Limits},
    domain::error,
    engine::keyring::Keyring,
    service::App,
    store::{FIRST_RELEASED_SCHEMA, Store},
};

/// What a command does about a database of an earlier release.
#[derive(Clone, Copy, PartialEq)]
pub enum OlderSchema {
    Migrate,
    /// For a command whose queries work on every released schema.
    Leave,
}

#[derive(Debug, thiserror::Error)]
#[error("no Statehouse server has used this database; check STATEHOUSE_DATABASE_URL or --data-dir")]
pub struct NeverServed;

/// Migrates the database, or gives an empty one its schema, and opens it for serving.
pub async fn prepare(config: Config, database: DatabaseAddress) -> Result<Arc<App>> {
    let keyring = Keyring::new(&config.secrets, &config.settings.vault)?;
    let store = Store::new(database, &config.settings.limits);
    migrate_aloud(&store).await?;
    unlock(config, store, keyring).await
}

/// Opens a database that a server has used. It creates no first schema, and no key.
pub async fn open(config: Config, database: DatabaseAddress, older: OlderSchema) -> Result<Arc<App>> {
    let keyring = Keyring::new(&config.secrets, &config.settings.vault)?;
    let store = Store::new(database, &config.settings.limits);
    let Schema { schema, .. } = served_schema(&store).await?;
    if older == OlderSchema::Migrate {
        migrate_aloud(&store).await?;
    } else {
        ensure!(
            schema >= FIRST_RELEASED_SCHEMA,
            "the database has schema {schema}, which is too old to be read as it is; run `statehouse migrate` first"
        );
    }
    unlock(config, store, keyring).await
}

async fn served_schema(store: &Store) -> Result<Schema> {
    let schema = store.schema().await?;
    ensure!(schema.schema > 0 && store.has_been_served().await?, NeverServed);
    Ok(schema)
}

/// Proves that the keyring holds every master key that the data is sealed under.
async fn unlock(config: Config, store: Store, keyring: Keyring) -> Result<Arc<App>> {
    let Config { settings, secrets, issuers } = config;
    let server_key = store.explaining_standby_waits(store.patiently_aloud(|| keys::open(&store, &keyring))).await;
    let server_key = server_key.map_err(|error| anyhow!(error.report()))?;
    let authenticator = Authenticator::new(store.clone(), secrets.admin_token.as_ref(), issuers)?;
    Ok(Arc::new(App::new(settings, store, authenticator, keyring, &server_key)))
}

/// With `finish`, it also shuts out the releases before this one.
pub async fn migrate(database: DatabaseAddress, limits: &Limits, finish: bool) -> Result<Schema> {
    let store = Store::new(database, limits);
    if finish { store.explaining_standby_waits(store.finish_upgrade()).await } else { migrate_aloud(&store).await }
}

async fn migrate_aloud(store: &Store) -> Result<Schema> {
    store.explaining_standby_waits(store.migrate()).await
}

pub async fn schema(app: &App) -> Result<Schema> {
    app.store.schema().await
}

/// The names of the master keys without which the database cannot be read. It needs no key, and changes nothing.
pub async fn needed_keys(database: DatabaseAddress, limits: &Limits) -> Result<Vec<String>> {
    let store = Store::new(database, limits);
    served_schema(&store).await?;
    let keys = store.master_keys().await?;
    store.close().await;
    Ok(keys.into_iter().filter(|key| key.data_keys > 0).map(|key| key.id).collect())
}

/// Succeeds if the database answers, takes writes, and lets this release serve it.
pub async fn check_ready(app: &App) -> error::Result<()> {
    app.store.check_ready().await
}

pub async fn close(app: &App) {
    app.store.close().await;
}
