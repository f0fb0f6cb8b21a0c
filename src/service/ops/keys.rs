//! The life of master keys: checking them at start, rotating and retiring.

use chrono::{DateTime, Utc};
use serde::Serialize;
use uuid::Uuid;

use crate::{
    authz::ServerPermit,
    codec::keys::{PlainKey, SERVER_KEY_ID},
    domain::error::{Code, Error, Result},
    engine::keyring::Keyring,
    service::App,
    store::{KeyUse, Store},
};

#[derive(Serialize)]
pub struct KeyStatus {
    pub id: String,
    /// How many it wraps.
    pub data_keys: i64,
    /// Whether these settings wrap new data keys with it.
    pub current: bool,
    pub in_keyring: bool,
    pub retired_at: Option<DateTime<Utc>>,
}

/// Refuses a keyring that cannot read everything, and returns the server's own key.
pub async fn open(store: &Store, keyring: &Keyring) -> Result<PlainKey> {
    let known = store.master_keys().await?;
    let current = keyring.current();
    let missing: Vec<_> =
        known.iter().filter(|key| key.data_keys > 0 && !keyring.has(&key.id)).map(|key| key.id.as_str()).collect();
    if !missing.is_empty() {
        return Err(Error::invalid(format!(
            "wrong master key, or one is missing: this database needs {}, and STATEHOUSE_MASTER_KEY (or embedded \
             mode's file master-key) and STATEHOUSE_OTHER_MASTER_KEYS give {}",
            missing.join(" and "),
            keyring.ids().collect::<Vec<_>>().join(", "),
        )));
    }
    if known.iter().any(|key| key.id == current && key.retired_at.is_some()) {
        return Err(Error::invalid(format!(
            "the master key {current} is retired; set STATEHOUSE_MASTER_KEY to another"
        )));
    }
    let candidate = keyring.new_key(SERVER_KEY_ID).await?;
    store.register_master_key(current).await?;
    keyring.unwrap(SERVER_KEY_ID, &store.server_key(&candidate).await?).await
}

/// Every key that the database or the keyring knows.
pub async fn status(app: &App, _: &ServerPermit) -> Result<Vec<KeyStatus>> {
    let mut keys = app.store.patiently(|| app.store.master_keys()).await?;
    for id in app.engine.keyring.ids() {
        if keys.iter().all(|key| key.id != id) {
            keys.push(KeyUse { id: id.to_owned(), data_keys: 0, retired_at: None });
        }
    }
    let describe = |KeyUse { id, data_keys, retired_at }| KeyStatus {
        current: id == app.engine.keyring.current(),
        in_keyring: app.engine.keyring.has(&id),
        id,
        data_keys,
        retired_at,
    };
    Ok(keys.into_iter().map(describe).collect())
}

/// The owners of the data keys that the current master key does not wrap yet, or of `all`.
pub async fn to_rewrap(app: &App, permit: &ServerPermit, all: bool) -> Result<Vec<Uuid>> {
    app.store.patiently(|| app.store.key_owners(permit, (!all).then(|| app.engine.keyring.current()))).await
}

/// The data key itself stays, so requests in flight are not disturbed and no state is sealed again.
pub async fn rewrap(app: &App, permit: &ServerPermit, owner: Uuid) -> Result<()> {
    let attempt = || async {
        let Some(old) = app.store.wrapped_key(permit, owner).await? else { return Ok(()) };
        let new = app.engine.keyring.wrap(owner, &app.engine.keyring.unwrap(owner, &old).await?).await?;
        app.store.replace_key(permit, owner, &old, &new).await
    };
    app.store.patiently(attempt).await
}

/// From then on the database takes no data key that is wrapped by `id`.
pub async fn retire(app: &App, permit: &ServerPermit, id: &str) -> Result<()> {
    if id == app.engine.keyring.current() {
        return Err(Error::invalid(format!("{id} is still in use as STATEHOUSE_MASTER_KEY")));
    }
    // Not quoted, in case it is the key itself.
    if status(app, permit).await?.iter().all(|key| key.id != id) {
        return Err(Error::new(Code::NotFound, "no master key has that ID; `statehouse keys status` lists them"));
    }
    app.store.patiently(|| app.store.register_master_key(id)).await?;
    if app.store.patiently(|| app.store.retire_master_key(permit, id)).await? {
        Ok(())
    } else {
        Err(Error::invalid(format!("{id} is still in use by data keys; run `statehouse keys rotate` first")))
    }
}
