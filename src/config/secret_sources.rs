//! Where a secret may stand: in a variable, in a file of its own, or under one of these keys.

use std::{env, fs::File, io::Write, path::Path};

use anyhow::{Context, Result, bail};
use secrecy::SecretString;

pub(super) const KEYS: [&str; 4] = ["database_url", "master_key", "other_master_keys", "admin_token"];

pub(super) fn is_key(key: &str) -> bool {
    KEYS.contains(&key.strip_suffix("_file").unwrap_or(key))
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

pub(super) fn one_of(
    (name, value): (&str, Option<&str>),
    (twin, path): (&str, Option<&str>),
) -> Result<Option<SecretString>> {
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
