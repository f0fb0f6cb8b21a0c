//! What lies in embedded mode's folder, and what may be concluded from it.
//!
//! ```text
//! postgres/                          the cluster, with its socket
//! .unfinished-start/                 a cluster that is being made, or was when its command was killed
//! .unfinished-restore/               the same, for a restore
//! postgres.log  server.lock  master-key  admin-token
//! ```

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io::ErrorKind,
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::geteuid;

use super::{
    folder::{Folder, USER},
    programs,
};
use crate::{config::Settings, domain::text::shell_word};

pub(super) const LOG: &str = "postgres.log";
pub(super) const MASTER_KEY: &str = "master-key";
pub(super) const ADMIN_TOKEN: &str = "admin-token";
// Drafts are removed unasked, so they have names that no one would give to a cluster of their own.
pub(super) const FIRST_DRAFT: &str = ".unfinished-start";
pub(super) const RESTORED_DRAFT: &str = ".unfinished-restore";

#[derive(derive_more::Deref)]
pub struct DataDir {
    #[deref]
    path: PathBuf,
    postgres_bin: Option<PathBuf>,
}

fn default_path() -> Result<PathBuf> {
    if geteuid().is_root() {
        return Ok("/var/lib/statehouse".into());
    }
    let data_home = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
    let data_home = data_home.or_else(|| Some(std::env::home_dir()?.join(".local/share")));
    Ok(data_home.context("there is no home folder; pass --data-dir")?.join("statehouse"))
}

impl DataDir {
    pub fn of(settings: &Settings) -> Result<Self> {
        let path = settings.data_dir.as_ref().map_or_else(default_path, |dir| Ok(std::path::absolute(dir)?))?;
        Ok(Self { path, postgres_bin: settings.postgres_bin.clone() })
    }

    /// For a command in a message.
    pub fn flags(&self) -> String {
        let word = |path: &Path| shell_word(&path.to_string_lossy());
        let programs = self.postgres_bin.as_ref().map(|dir| format!(" --postgres-bin {}", word(dir)));
        format!("--data-dir {}{}", word(self), programs.unwrap_or_default())
    }

    pub(super) fn cluster(&self) -> PathBuf {
        self.join("postgres")
    }

    /// A cluster that is closed to this account must not pass for a missing one.
    pub fn has_cluster(&self) -> Result<bool> {
        fs::exists(self.cluster().join("PG_VERSION"))
            .with_context(|| format!("cannot look into {}; does another account own it?", self.cluster().display()))
    }

    /// The programs that can open its cluster, or make one.
    pub(super) fn programs(&self) -> Result<PathBuf> {
        let version = fs::read_to_string(self.cluster().join("PG_VERSION")).ok();
        programs::find(self.postgres_bin.as_deref(), version.and_then(|text| text.trim().parse().ok()))
    }

    /// What root would put in another account's folder, that account's server could not open.
    pub(super) fn check_is_own(&self) -> Result<()> {
        let Ok(owner) = self.metadata().map(|it| it.uid()) else { return Ok(()) };
        ensure!(
            !geteuid().is_root() || owner == 0,
            "{} belongs to the account with ID {owner}; run this as that account, which runs the server",
            self.display()
        );
        Ok(())
    }

    pub(super) fn open_log(&self) -> Result<File> {
        let log = File::options().create(true).append(true).mode(0o600).open(self.join(LOG));
        log.with_context(|| format!("cannot write {}", self.join(LOG).display()))
    }

    /// The lock of whoever runs the cluster. None if another process has it.
    pub(super) fn try_claim(&self) -> Result<Option<File>> {
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&self.path);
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
        let has = |name: &&str| self.join(name).exists();
        // A first start writes its key while its draft exists, and its log only afterwards.
        let key = (!has(&FIRST_DRAFT)).then_some(MASTER_KEY);
        let trace = key.into_iter().chain([LOG]).find(has);
        let (Some(trace), false) = (trace, self.has_cluster()?) else { return Ok(()) };
        let flags = self.flags();
        bail!(
            "the database in {} is missing or incomplete, though {trace} shows that this folder has been used. \
             With an empty database, the next plan would create everything again.\n\
             If the database is on a disk that is not mounted, mount it. Otherwise do one of these:\n  \
             restore a backup:            statehouse restore-backup FILE {flags}\n  \
             start with no state at all:  statehouse migrate --start-afresh {flags}",
            self.cluster().display(),
        )
    }

    /// Makes a cluster under another name, so that an interruption leaves no half-made one in its place.
    pub(super) async fn draft(&self, name: &str, programs: &Path) -> Result<PathBuf> {
        // This removes only an empty folder, and fails on all that the draft could not replace.
        if let Err(error) = fs::remove_dir(self.cluster())
            && error.kind() != ErrorKind::NotFound
        {
            bail!(
                "{} is in the way ({error}), and nothing was changed. Move it away. If it is a disk of its own, pass a \
                 new folder on that disk as --data-dir",
                self.cluster().display()
            );
        }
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
        Ok(File::open(&self.path)?.sync_all()?)
    }
}
