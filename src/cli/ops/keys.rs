//! `keys`: making, rotating and retiring master keys.

use anyhow::{Result, ensure};
use serde_json::json;

use super::offline::{hide_serving_flags, with_app, with_cause};
use crate::{
    authz::ServerPermit,
    cli::{context::Context, output::table, progress::progress_bar},
    codec::keys::MasterKey,
    config::{Config, ConfigFile, Settings},
    domain::{error::Code, text::printable},
    service::{
        App,
        ops::{
            database::OlderSchema,
            keys::{self, KeyStatus},
        },
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a new master key
    Generate,
    /// Show how many data keys each master key wraps
    #[command(mut_args = hide_serving_flags)]
    Status(Box<Settings>),
    /// Wrap every data key with STATEHOUSE_MASTER_KEY, while servers run
    ///
    /// Every server must have the new key first. STATEHOUSE_OTHER_MASTER_KEYS holds the old one. If this is
    /// interrupted, run it again.
    #[command(mut_args = hide_serving_flags)]
    Rotate {
        /// Also those that it wraps already, as after a key's rotation inside Vault
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        settings: Box<Settings>,
    },
    /// Bar a master key that is no longer in use from being used again
    #[command(mut_args = hide_serving_flags)]
    Retire {
        /// The key's ID, from `keys status`
        id: String,
        #[command(flatten)]
        settings: Box<Settings>,
    },
}

pub async fn run(context: &Context, command: Command, file: &ConfigFile) -> Result<()> {
    let config = |settings: Box<Settings>| Config::new(*settings, file);
    match command {
        Command::Generate => {
            let key = MasterKey::generate();
            context.print(&json!({ "master_key": key }), |_| key.clone())
        }
        Command::Status(settings) => {
            with_app(config(settings)?, OlderSchema::Leave, async |app| status(context, app).await).await
        }
        Command::Rotate { all, settings } => {
            with_app(config(settings)?, OlderSchema::Migrate, async |app| rotate(context, app, all).await).await
        }
        Command::Retire { id, settings } => {
            with_app(config(settings)?, OlderSchema::Migrate, async |app| retire(context, app, &id).await).await
        }
    }
}

async fn status(context: &Context, app: &App) -> Result<()> {
    let keys = keys::status(app, &ServerPermit::system()).await.map_err(with_cause)?;
    let row = |key: &KeyStatus| {
        let state = match key {
            KeyStatus { retired_at: Some(_), .. } => "retired",
            KeyStatus { current: true, .. } => "current",
            KeyStatus { data_keys: 0, .. } => "unused",
            _ => "in use",
        };
        [key.id.clone(), state.to_owned(), key.data_keys.to_string()]
    };
    context.print(&json!({ "keys": keys }), |_| table(["KEY", "STATE", "DATA KEYS"], keys.iter().map(row)))
}

async fn rotate(context: &Context, app: &App, all: bool) -> Result<()> {
    let permit = ServerPermit::system();
    let owners = keys::to_rewrap(app, &permit, all).await.map_err(with_cause)?;
    let bar = progress_bar(owners.len());
    let mut damaged = Vec::new();
    for &owner in &owners {
        match keys::rewrap(app, &permit, owner).await {
            // One damaged key must not keep the rest under the old master key.
            Err(error) if error.code == Code::Damaged => damaged.push(owner),
            outcome => outcome.map_err(with_cause)?,
        }
        bar.inc(1);
    }
    bar.finish_and_clear();

    let rewrapped = owners.len() - damaged.len();
    let left = keys::to_rewrap(app, &permit, false).await?.len();
    let report = json!({ "rewrapped": rewrapped, "left": left, "damaged": damaged });
    context.print(&report, |_| format!("Data keys rewrapped: {rewrapped}. Left under other master keys: {left}."))?;
    ensure!(damaged.is_empty(), "some data keys are damaged; `statehouse verify` names their workspaces");
    ensure!(left == 0, "a server still wraps with another key; give it this STATEHOUSE_MASTER_KEY, and run this again");
    Ok(())
}

async fn retire(context: &Context, app: &App, id: &str) -> Result<()> {
    keys::retire(app, &ServerPermit::system(), id).await.map_err(with_cause)?;
    let advice = "Remove it from the servers' settings, and keep it as long as the backups that were made under it.";
    context.print(&json!({ "retired": id }), |_| format!("Retired {}. {advice}", printable(id)))
}
