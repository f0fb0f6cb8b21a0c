//! The secrets that embedded mode keeps beside its cluster.

use std::path::Path;

use anyhow::{Result, ensure};
use secrecy::SecretString;

use super::data_dir::{DataDir, MASTER_KEY};
use crate::config::{Config, read_secret_file, write_secret_file};

/// Unless the configuration gives a key.
pub fn use_saved_master_key(config: &mut Config) -> Result<()> {
    if config.secrets.master_key.is_none() {
        let path = DataDir::of(&config.settings)?.join(MASTER_KEY);
        ensure!(
            path.exists(),
            "{} is missing, and no state can be read without it: put your copy there, or set STATEHOUSE_MASTER_KEY",
            path.display()
        );
        config.secrets.master_key = Some(read_secret_file(&path)?);
    }
    Ok(())
}

pub(super) fn saved_secret(path: &Path, generate: fn() -> String) -> Result<SecretString> {
    if !path.exists() {
        write_secret_file(path, format!("{}\n", generate()))?;
    }
    read_secret_file(path)
}
