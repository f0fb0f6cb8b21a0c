//! What lies in embedded mode's folder, and what may be concluded from it.
//!
//! ```text
//! postgres/                           the cluster, with its socket
//! postgres.new/  postgres.restoring/  a cluster that is being made, or was when its command was killed
//! postgres.log  server.lock  master-key  admin-token
//! ```

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

use super::{
    folder::{Folder, USER},
    programs,
};
use crate::{config::Settings, domain::text::shell_word};

pub(super) const LOG: &str = "postgres.log";
pub(super) const MASTER_KEY: &str = "master-key";
pub(super) const ADMIN_TOKEN: &str = "admin-token";
pub(super) const FIRST_DRAFT: &str = "postgres.new";
pub(super) const RESTORED_DRAFT: &str = "postgres.restoring";

#[derive(derive_more::Deref)]
pub struct DataDir(PathBuf);

impl DataDir {
    pub fn of(settings: &Settings) -> Result<Self> {
        if let Some(dir) = &settings.data_dir {
            return Ok(Self(std::path::absolute(dir)?));
        }
        if nix::unistd::geteuid().is_root() {
            return Ok(Self("/var/lib/statehouse".into()));
        }
        let data_home = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
        let data_home = data_home.or_else(|| Some(std::env::home_dir()?.join(".local/share")));
        Ok(Self(data_home.context("there is no home folder; pass --data-dir")?.join("statehouse")))
    }

    /// For a command in a message.
    pub fn flag(&self) -> String {
        format!("--data-dir {}", shell_word(&self.to_string_lossy()))
    }

    pub(super) fn cluster(&self) -> PathBuf {
        self.join("postgres")
    }

    pub fn has_cluster(&self) -> bool {
        self.cluster().join("PG_VERSION").exists()
    }

    /// The programs that can open its cluster, or make one.
    pub(super) fn programs(&self, settings: &Settings) -> Result<PathBuf> {
        let version = fs::read_to_string(self.cluster().join("PG_VERSION")).ok();
        programs::find(settings.postgres_bin.as_deref(), version.and_then(|text| text.trim().parse().ok()))
    }

    /// The lock of whoever runs the cluster. None if another process has it.
    pub(super) fn try_claim(&self) -> Result<Option<File>> {
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&self.0);
        created.with_context(|| format!("cannot create {}", self.display()))?;
        let claim = File::create(self.join("server.lock"));
        let claim = claim.with_context(|| format!("cannot write in {}", self.display()))?;
        match claim.try_lock() {
            Ok(()) => Ok(Some(claim)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub(super) fn claim(&self) -> Result<File> {
        let in_use = || format!("another server is using {}, or a command such as `backup` is", self.display());
        self.try_claim()?.with_context(in_use)
    }

    /// An empty database in the place of a lost one would tell every plan to create everything again.
    pub(super) fn check_nothing_is_lost(&self) -> Result<()> {
        let trace = [MASTER_KEY, ADMIN_TOKEN, LOG].into_iter().find(|name| self.join(name).exists());
        // A first start writes its secrets while its draft exists.
        let Some(trace) = trace.filter(|_| !self.has_cluster() && !self.join(FIRST_DRAFT).exists()) else {
            return Ok(());
        };
        let flag = self.flag();
        bail!(
            "the database in {} is missing, though {trace} shows that this folder has been used. With an empty \
             database, the next plan would create everything again.\n\
             If the database is on a disk that is not mounted, mount it. Otherwise do one of these:\n  \
             restore a backup:            statehouse restore-backup FILE {flag}\n  \
             start with no state at all:  statehouse migrate --start-afresh {flag}",
            self.cluster().display(),
        )
    }

    /// Makes a cluster under another name, so that an interruption leaves no half-made one in its place.
    pub(super) async fn draft(&self, name: &str, programs: &Path) -> Result<PathBuf> {
        let cluster = self.cluster();
        ensure!(
            fs::read_dir(&cluster).map_or(true, |mut entries| entries.next().is_none()),
            "{} holds files, but no whole database; nothing was changed. To make room, move it away",
            cluster.display()
        );
        for earlier in [RESTORED_DRAFT, FIRST_DRAFT].map(|name| self.join(name)) {
            if earlier.exists() {
                fs::remove_dir_all(&Folder::claim(earlier).await?.path)?;
            }
        }
        let draft = self.join(name);
        DirBuilder::new().mode(0o700).create(&draft)?;
        let folder = Folder::claim(draft).await?;
        let flags = ["--username", USER, "--auth=trust", "--encoding=UTF8", "--locale=C", "--data-checksums"];
        programs::run(folder.owner_command(&programs.join("initdb"))?.args(flags)).await?;
        Ok(folder.path)
    }

    pub(super) fn adopt(&self, draft: &Path) -> Result<()> {
        let cluster = self.cluster();
        fs::rename(draft, &cluster).with_context(|| format!("cannot create {}", cluster.display()))?;
        Ok(File::open(&self.0)?.sync_all()?)
    }
}
