//! Opening and closing the database, and asking whether it is there.

use std::sync::Arc;

use anyhow::anyhow;
use sqlx::postgres::PgConnectOptions;

use super::keys;
use crate::{
    authn::Authenticator,
    config::{Config, Limits},
    engine::keyring::Keyring,
    service::App,
    store::Store,
};

/// Migrates the database, and proves that the keyring holds every master key that its data is sealed under.
pub async fn prepare(config: Config, database: PgConnectOptions) -> anyhow::Result<Arc<App>> {
    let Config { settings, secrets, issuers } = config;
    let keyring = Keyring::new(&secrets, &settings.vault)?;
    let store = Store::new(database, &settings.limits);
    store.migrate().await?;

    let server_key = store.patiently(|| keys::open(&store, &keyring)).await.map_err(|error| anyhow!(error.report()))?;

    let authenticator = Authenticator::new(store.clone(), secrets.admin_token.as_ref(), issuers)?;
    Ok(Arc::new(App::new(settings, store, authenticator, keyring, &server_key)))
}

pub async fn migrate(database: PgConnectOptions, limits: &Limits) -> anyhow::Result<()> {
    Store::new(database, limits).migrate().await
}

/// Whether a server has ever used this database. It changes nothing.
pub async fn has_been_served(database: PgConnectOptions, limits: &Limits) -> anyhow::Result<bool> {
    Store::new(database, limits).has_been_served().await
}

/// Whether the database answers, and takes writes.
pub async fn is_ready(app: &App) -> bool {
    app.store.is_ready().await
}

pub async fn close(app: &App) {
    app.store.close().await;
}
