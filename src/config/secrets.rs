//! Settings that are secret. They are never flags, which every user of a machine can read.

use anyhow::{Result, ensure};
use secrecy::{ExposeSecret, SecretString};

use super::{
    ConfigFile, secret_from_env,
    secret_sources::{KEYS, one_of},
};

#[derive(Clone, Default)]
pub struct SecretSettings {
    pub database_url: Option<SecretString>,
    pub master_key: Option<SecretString>,
    pub other_master_keys: Option<SecretString>,
    pub admin_token: Option<SecretString>,
}

impl SecretSettings {
    pub(super) fn load(file: &ConfigFile) -> Result<Self> {
        let [database_url, master_key, other_master_keys, admin_token] = KEYS.map(|key| load(key, file));
        let secrets = Self {
            database_url: database_url?,
            master_key: master_key?,
            other_master_keys: other_master_keys?,
            admin_token: admin_token?,
        };
        // An unset template variable must not quietly start an embedded cluster in the real database's place.
        ensure!(
            secrets.database_url.as_ref().is_none_or(|url| !url.expose_secret().is_empty()),
            "STATEHOUSE_DATABASE_URL is empty; set it, or unset it for embedded mode"
        );
        let given = |secret: &SecretString| !secret.expose_secret().is_empty();
        let master_key = secrets.master_key.filter(given);
        let admin_token = secrets.admin_token.filter(given);
        let secrets = Self { master_key, admin_token, ..secrets };
        secrets.check()?;
        Ok(secrets)
    }

    pub fn check(&self) -> Result<()> {
        ensure!(
            self.admin_token.as_ref().is_none_or(|token| token.expose_secret().chars().count() >= 32),
            "the admin token (STATEHOUSE_ADMIN_TOKEN) must be 32 characters or more"
        );
        Ok(())
    }
}

fn load(key: &str, file: &ConfigFile) -> Result<Option<SecretString>> {
    if let Some(secret) = secret_from_env(&format!("STATEHOUSE_{}", key.to_uppercase()))? {
        return Ok(Some(secret));
    }
    let twin = format!("{key}_file");
    one_of((key, file.text(key)?), (&twin, file.text(&twin)?))
}
