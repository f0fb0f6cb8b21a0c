//! `backup` and `restore-backup`, for embedded mode.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use bytesize::ByteSize;
use serde_json::json;

use super::{
    offline::{log_warnings, on_database, with_cause, with_cluster},
    signals::until_interrupted,
};
use crate::{
    authz::ServerPermit,
    cli::context::Context,
    config::{Config, ConfigFile, Settings},
    domain::text::printable,
    embedded::{self, DataDir},
    service::ops::{
        database::{self, NeverServed, OlderSchema},
        verify,
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// The backup's file
    file: PathBuf,
    #[command(flatten)]
    settings: Settings,
}

fn embedded_config(settings: Settings, file: &ConfigFile, instead: &str) -> Result<Config> {
    log_warnings(&settings);
    let config = Config::new(settings, file)?;
    ensure!(
        config.database()?.is_none(),
        "this command is for embedded mode, and STATEHOUSE_DATABASE_URL is set. For that database, use {instead}"
    );
    Ok(config)
}

pub async fn backup(context: &Context, args: Args, file: &ConfigFile) -> Result<()> {
    let Config { settings, .. } = embedded_config(args.settings, file, "`pg_dump --format=custom`")?;
    let (keys, size) = with_cluster(&settings, async |visit| {
        Ok((database::needed_keys(visit.address(), &settings.limits).await?, visit.dump(&args.file).await?))
    })
    .await?;

    let name = args.file.to_string_lossy();
    context.print(&json!({ "file": name, "size": size, "master_keys": keys }), |_| {
        format!(
            "Wrote {} ({}).\nIt holds no master key, and cannot be read without {}. \
             Keep a copy of each key that it needs in another place.",
            printable(&name),
            ByteSize(size),
            printable(&keys.join(" and ")),
        )
    })
}

pub async fn restore(context: &Context, args: Args, file: &ConfigFile) -> Result<()> {
    let config = embedded_config(args.settings, file, "`pg_restore`")?;
    let dir = DataDir::of(&config.settings)?;
    // Opening the database proves that it is a server's, that this release can serve it, and that the keys are there.
    let count_workspaces = async |config, address| {
        on_database(config, address, OlderSchema::Leave, async |app| {
            Ok(verify::workspace_ids(app, &ServerPermit::system()).await.map_err(with_cause)?.len())
        })
        .await
        .map_err(|error| if error.is::<NeverServed>() { anyhow!("it is not a backup of Statehouse") } else { error })
    };
    let workspaces = until_interrupted(embedded::restore(config, &args.file, count_workspaces)).await?;

    context.print(&json!({ "data_dir": dir.to_string_lossy(), "workspaces": workspaces }), |_| {
        let flags = dir.flags();
        format!(
            "Restored. Workspaces, with deleted ones: {workspaces}. Next:\n  \
             statehouse verify {flags}\n  statehouse serve {flags}\n\
             States, locks and tokens are as they were at the backup. Release old locks, revoke again what was revoked \
             since, and run a plan before any apply."
        )
    })
}
