//! Embedded mode: a private PostgreSQL cluster and the server's secrets, under one folder.

mod cluster;
mod data_dir;
mod folder;
mod programs;
mod restore;
mod secrets;
mod visit;

use std::{fs::File, path::PathBuf};

use anyhow::Result;
pub use cluster::Cluster;
pub use data_dir::DataDir;
pub use restore::restore;
pub use secrets::use_saved_master_key;
pub use visit::Visit;

use self::{
    data_dir::{ADMIN_TOKEN, FIRST_DRAFT, MASTER_KEY},
    secrets::saved_secret,
};
use crate::{authn::new_token, codec::keys::MasterKey, config::Config};

pub struct Embedded {
    pub cluster: Cluster,
    /// Where the admin token is, unless the configuration gave one.
    pub admin_token_file: Option<PathBuf>,
    /// Keeps a second server out of the folder.
    _claim: File,
}

/// What to do in a folder that has been used, and has no cluster.
#[derive(Clone, Copy, PartialEq)]
pub enum IfLost {
    Refuse,
    StartAfresh,
}

impl Embedded {
    /// Starts the cluster, creating it if need be, and fills in the secrets that `config` lacks.
    pub async fn start(config: &mut Config, if_lost: IfLost) -> Result<Self> {
        let dir = DataDir::of(&config.settings)?;
        if if_lost == IfLost::StartAfresh {
            dir.check_is_own()?;
        }
        let claim = dir.claim()?;
        if if_lost == IfLost::Refuse {
            dir.check_nothing_is_lost()?;
        }
        let programs = dir.programs()?;
        if !dir.has_cluster()? {
            let draft = dir.draft(FIRST_DRAFT, &programs).await?;
            let path = dir.join(MASTER_KEY);
            if config.secrets.master_key.is_none() && !path.exists() {
                saved_secret(&path, MasterKey::generate)?;
                tracing::warn!(file = %path.display(), "made a master key. Back it up: no state can be read without it");
            }
            dir.adopt(&draft)?;
        }
        use_saved_master_key(config)?;
        let admin_token_file = config.secrets.admin_token.is_none().then(|| dir.join(ADMIN_TOKEN));
        if let Some(path) = &admin_token_file {
            config.secrets.admin_token = Some(saved_secret(path, new_token)?);
            config.secrets.check()?;
        }
        let cluster = Cluster::start(&dir, dir.cluster(), &programs, &config.settings.limits).await?;
        Ok(Self { cluster, admin_token_file, _claim: claim })
    }
}
