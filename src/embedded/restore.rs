//! Fills a folder that has no cluster from a backup.

use std::{
    fs::{self, File},
    path::Path,
};

use anyhow::{Context, Result, ensure};

use super::{Cluster, DataDir, data_dir::RESTORED_DRAFT, programs, secrets::use_saved_master_key};
use crate::config::{Config, DatabaseAddress};

/// The cluster takes its place only once the whole backup is in it, and `check` has accepted it.
pub async fn restore<T>(
    mut config: Config,
    file: &Path,
    check: impl AsyncFnOnce(Config, DatabaseAddress) -> Result<T>,
) -> Result<T> {
    let dir = DataDir::of(&config.settings)?;
    let check_has_none = || {
        ensure!(
            !dir.has_cluster()?,
            "{} already has a database, and a restore replaces none; pass a new folder as --data-dir",
            dir.display()
        );
        Ok(())
    };
    // Before the claim for its better message, and after it for certainty.
    check_has_none()?;
    dir.check_is_own()?;
    let _claim = dir.claim()?;
    check_has_none()?;
    // The folder now counts as used, so that no server takes a failed restore for a first start.
    dir.open_log()?;
    let backup = File::open(file).with_context(|| format!("cannot read {}", file.display()))?;
    ensure!(!backup.metadata()?.is_dir(), "{} is a folder, not a file from `statehouse backup`", file.display());
    use_saved_master_key(&mut config)?;

    let programs = dir.programs()?;
    let draft = dir.draft(RESTORED_DRAFT, &programs).await?;
    let mut cluster = Cluster::start(&dir, draft.clone(), &programs, &config.settings.limits).await?;
    let outcome = async {
        let mut pg_restore = cluster.folder.client_command(&programs.join("pg_restore"));
        pg_restore.args(["--no-owner", "--no-privileges", "--single-transaction"]).stdin(backup);
        programs::run(&mut pg_restore).await.context(
            "a restore needs a whole file from `statehouse backup`, room on the disk, \
             and a PostgreSQL no older than the backup's",
        )?;
        check(config, cluster.address()).await
    };
    let outcome = outcome.await;
    cluster.stop().await;
    match outcome {
        Ok(_) => dir.adopt(&draft)?,
        Err(_) => fs::remove_dir_all(&draft)?,
    }
    outcome.with_context(|| format!("nothing was restored from {}", file.display()))
}
