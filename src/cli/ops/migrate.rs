//! `migrate`: changes the schema without serving.

use anyhow::{Result, ensure};

use super::offline::with_cluster;
use crate::{
    cli::context::Context,
    config::{Config, ConfigFile, Settings},
    embedded::{DataDir, Embedded, IfLost},
    service::ops::database::{self, Schema, own_schema},
    telemetry::start_logging,
};

#[derive(clap::Args)]
pub struct Args {
    /// End an upgrade: older releases can never serve this database again
    #[arg(long)]
    finish: bool,
    /// In embedded mode, make an empty database in the place of one that is lost
    #[arg(long)]
    start_afresh: bool,
    #[command(flatten)]
    settings: Settings,
}

pub async fn run(context: &Context, args: Args, file: &ConfigFile) -> Result<()> {
    let Args { finish, start_afresh, settings } = args;
    start_logging(settings.log_format, settings.log_level);
    let limits = settings.limits.clone();
    let migrate = |address| database::migrate(address, &limits, finish);
    let mut config = Config::new(settings, file)?;

    let schema = if let Some(address) = config.database()? {
        ensure!(!start_afresh, "--start-afresh is for embedded mode, and STATEHOUSE_DATABASE_URL is set");
        migrate(address).await?
    } else if let dir = DataDir::of(&config.settings)?
        && dir.has_cluster()?
    {
        ensure!(!start_afresh, "{} has a database, and --start-afresh replaces none", dir.display());
        with_cluster(&config.settings, async |visit| migrate(visit.address()).await).await?
    } else {
        let if_lost = if start_afresh { IfLost::StartAfresh } else { IfLost::Refuse };
        let mut embedded = Embedded::start(&mut config, if_lost).await?;
        let outcome = migrate(embedded.cluster.address()).await;
        embedded.cluster.stop().await;
        outcome?
    };
    context.print(&schema, |&Schema { oldest_release, .. }| {
        let more = if start_afresh {
            "The database is empty: every plan will create everything, until its state is pushed or imported.".into()
        } else if oldest_release < own_schema() {
            format!(
                "Releases from schema {oldest_release} on can still serve it. \
                 When you no longer need them, run `statehouse migrate --finish`."
            )
        } else {
            "No older release can serve it.".to_owned()
        };
        format!("The schema is up to date.\n{more}")
    })
}
