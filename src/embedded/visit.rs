//! A command's use of an existing cluster, whether or not a server runs it.

use std::{fs::File, path::Path};

use anyhow::{Context, Result, ensure};

use super::{Cluster, DataDir, folder::Folder, programs};
use crate::config::{DatabaseAddress, Settings};

pub struct Visit {
    folder: Folder,
    dir: DataDir,
    /// The cluster and the folder's lock, if no server had them.
    started: Option<(Cluster, File)>,
    /// Every visit holds a shared lock on it, so that the one which started the cluster can wait for the rest.
    presence: File,
}

impl Visit {
    pub async fn begin(settings: &Settings) -> Result<Self> {
        let dir = DataDir::of(settings)?;
        dir.check_nothing_is_lost()?;
        ensure!(
            dir.has_cluster()?,
            "there is no database in {}: pass --data-dir, or set STATEHOUSE_DATABASE_URL",
            dir.display()
        );
        let presence = File::open(&*dir)?;
        presence.lock_shared()?;
        let started = match dir.try_claim()? {
            Some(claim) => {
                Some((Cluster::start(&dir, dir.cluster(), &dir.programs()?, &settings.limits).await?, claim))
            }
            None => None,
        };
        Ok(Self { folder: Folder::open(dir.cluster())?, dir, started, presence })
    }

    pub fn address(&self) -> DatabaseAddress {
        self.folder.options().into()
    }

    /// Writes the database as it is at one moment to a new file of mode 0600, and returns the file's size. The file
    /// is either whole on disk or absent.
    pub async fn dump(&self, path: &Path) -> Result<u64> {
        ensure!(path != "-", "a backup is written to a file, not to standard output");
        let path = std::path::absolute(path)?;
        let cannot_write = || format!("cannot write {}", path.display());
        ensure!(path.symlink_metadata().is_err(), "{} exists; a backup replaces nothing", path.display());
        let parent = path.parent().with_context(cannot_write)?;
        let draft = tempfile::Builder::new().prefix("statehouse-backup.").suffix(".partial").tempfile_in(parent);
        let draft = draft.with_context(cannot_write)?;
        let mut pg_dump = self.folder.client_command(&self.dir.programs()?.join("pg_dump"));
        programs::run(pg_dump.arg("--format=custom").stdout(draft.reopen()?)).await?;
        draft.as_file().sync_all().with_context(cannot_write)?;
        let file = draft.persist_noclobber(&path).map_err(|failure| failure.error).with_context(cannot_write)?;
        File::open(parent)?.sync_all()?;
        Ok(file.metadata()?.len())
    }

    pub async fn end(self) {
        let Some((mut cluster, _claim)) = self.started else { return };
        if self.presence.try_lock().is_err() {
            tracing::warn!("waiting for another command that uses the database, before stopping it");
            let _ = self.presence.lock();
        }
        cluster.stop().await;
    }
}
