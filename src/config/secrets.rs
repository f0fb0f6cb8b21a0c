//! Settings that are secret. They are never flags, which every user of a machine can read.

use std::{env, fs::File, io::Write, path::Path};

use anyhow::{Context, Result, bail, ensure};
use secrecy::{ExposeSecret, SecretString};

use super::ConfigFile;

const KEYS: [&str; 4] = ["database_url", "master_key", "other_master_keys", "admin_token"];

#[derive(Clone, Default)]
pub struct Secrets {
    pub database_url: Option<SecretString>,
    pub master_key: Option<SecretString>,
    pub other_master_keys: Option<SecretString>,
    pub admin_token: Option<SecretString>,
}

pub(super) fn is_key(key: &str) -> bool {
    KEYS.contains(&key.strip_suffix("_file").unwrap_or(key))
}

impl Secrets {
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
        let (master_key, admin_token) = (secrets.master_key.filter(given), secrets.admin_token.filter(given));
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

/// The variable `name`, or the file that `name_FILE` points to.
pub fn secret_from_env(name: &str) -> Result<Option<SecretString>> {
    let read = |name: &str| match env::var(name) {
        Err(env::VarError::NotUnicode(_)) => bail!("{name} is not UTF-8"),
        value => Ok(value.ok()),
    };
    let twin = format!("{name}_FILE");
    one_of((name, read(name)?.as_deref()), (&twin, read(&twin)?.as_deref()))
}

fn one_of((name, value): (&str, Option<&str>), (twin, path): (&str, Option<&str>)) -> Result<Option<SecretString>> {
    match (value, path) {
        (Some(_), Some(_)) => bail!("set {name} or {twin}, not both"),
        (Some(value), None) => Ok(Some(value.trim().into())),
        (None, Some(path)) => read_secret_file(Path::new(path)).context(twin.to_owned()).map(Some),
        (None, None) => Ok(None),
    }
}

pub fn read_secret_file(path: &Path) -> Result<SecretString> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let bytes = crate::tfstate::encoding::to_utf8(bytes.into())?;
    let text = str::from_utf8(&bytes).with_context(|| format!("{} is not text", path.display()))?;
    Ok(text.trim().into())
}

/// Mode 0600 from its first byte, and either whole on disk or absent.
pub fn write_secret_file(path: &Path, text: impl AsRef<[u8]>) -> Result<()> {
    let write = || {
        let dir = path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        file.write_all(text.as_ref())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(dir)?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
