//! Embedded mode: a private PostgreSQL cluster and the server's secrets, under one folder.
//!
//! ```text
//! DATA_DIR/postgres/      the cluster, with its socket
//! DATA_DIR/postgres.log
//! DATA_DIR/master-key     DATA_DIR/admin-token
//! ```

mod cluster;
mod programs;

use std::{
    fs::{DirBuilder, File, TryLockError},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
pub use cluster::Cluster;
use secrecy::SecretString;

use crate::{
    authn::new_token,
    codec::keys::MasterKey,
    config::{Config, read_secret_file, write_secret_file},
};

pub struct Embedded {
    pub cluster: Cluster,
    /// Where the admin token is, unless the configuration gave one.
    pub admin_token_file: Option<PathBuf>,
    /// Keeps a second server out of the folder.
    _claim: File,
}

pub fn data_dir(config: &Config) -> Result<PathBuf> {
    if let Some(dir) = &config.settings.data_dir {
        return Ok(std::path::absolute(dir)?);
    }
    if nix::unistd::geteuid().is_root() {
        return Ok("/var/lib/statehouse".into());
    }
    let data_home = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
    let data_home = data_home.or_else(|| Some(std::env::home_dir()?.join(".local/share")));
    Ok(data_home.context("there is no home folder; pass --data-dir")?.join("statehouse"))
}

impl Embedded {
    /// Starts the cluster, creating it if need be, and fills in the secrets that `config` lacks.
    pub async fn start(config: &mut Config) -> Result<Self> {
        let dir = data_dir(config)?;
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&dir)
            .with_context(|| format!("cannot create {}", dir.display()))?;
        let claim =
            File::create(dir.join("server.lock")).with_context(|| format!("cannot write in {}", dir.display()))?;
        match claim.try_lock() {
            Err(TryLockError::WouldBlock) => bail!("another server is using {}", dir.display()),
            outcome => outcome?,
        }

        if config.secrets.master_key.is_none() {
            let path = dir.join("master-key");
            let is_new = !path.exists();
            ensure!(
                !is_new || !Cluster::exists_in(&dir),
                "{} is missing, and no state can be read without it: restore it, or set STATEHOUSE_MASTER_KEY",
                path.display()
            );
            config.secrets.master_key = Some(saved_secret(&path, MasterKey::generate)?);
            if is_new {
                tracing::warn!(file = %path.display(), "made a master key. Back it up: no state can be read without it");
            }
        }
        let admin_token_file = config.secrets.admin_token.is_none().then(|| dir.join("admin-token"));
        if let Some(path) = &admin_token_file {
            config.secrets.admin_token = Some(saved_secret(path, new_token)?);
            config.secrets.check()?;
        }
        let cluster = Cluster::start(&dir, &config.settings).await?;
        Ok(Self { cluster, admin_token_file, _claim: claim })
    }
}

fn saved_secret(path: &Path, generate: fn() -> String) -> Result<SecretString> {
    if !path.exists() {
        write_secret_file(path, format!("{}\n", generate()))?;
    }
    read_secret_file(path)
}
