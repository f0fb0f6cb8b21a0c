//! The commands that act on a workspace as a whole.

use anyhow::{Context as _, Result, ensure};
use reqwest::Method;
use serde_json::Value;

use crate::{
    api::{
        estate::Affected,
        repair::Restore,
        workspace::{LockInfo, Rename, WorkspaceInfo},
    },
    cli::{context::Context, estate::search::consumers, history::browse::lock_facts, output::or_dash, plan_view},
    client::{Client, workspace_path},
    domain::{cloud::cloud_name, names::Target},
};

#[derive(clap::Args)]
pub struct On {
    #[arg(value_name = "PROJECT/WORKSPACE")]
    target: Target,
}

#[derive(clap::Args, serde::Serialize)]
pub struct Explained {
    #[command(flatten)]
    #[serde(skip)]
    on: On,
    /// Why, for the audit trail
    #[arg(long)]
    reason: Option<String>,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Force a dead run's lock open
    Unlock {
        #[command(flatten)]
        why: Explained,
        /// Only if this is the lock's ID
        #[arg(long)]
        id: Option<String>,
    },
    /// Rename a workspace within its project, with its history
    Rename {
        #[command(flatten)]
        on: On,
        #[arg(value_name = "PROJECT/NEW_NAME")]
        to: Target,
        /// Rename it although the new name is less protected. This is audited and announced
        #[arg(long)]
        unprotect: bool,
        /// Why, for whoever reads the history
        #[arg(long)]
        reason: Option<String>,
    },
    /// Restore a deleted workspace
    Restore {
        #[command(flatten)]
        on: On,
        #[command(flatten)]
        request: Restore,
    },
}

/// The consumers that can no longer read `target` once it is renamed or deleted.
pub async fn cut_off(client: &Client, target: &Target) -> Result<String> {
    let affected: Vec<_> = consumers(client, target).await?.into_iter().map(Affected::wholly).collect();
    Ok(plan_view::consumers(&affected))
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let client = context.client()?;
    match command {
        Command::Unlock { why, id } => {
            let target = &why.on.target;
            let path = format!("{}/lock", workspace_path(target));
            let client = client.pinned_to(target).await?;
            let lock: LockInfo = client.get(&path).await?;
            ensure!(id.is_none_or(|id| id == lock.id), "nothing was changed; the lock is now {}", lock_facts(&lock));
            context.confirm(&format!(
                "This releases lock {}.\nIf its run is still alive, its writes will be refused, and kept for `statehouse refused` \
                 unless its access was revoked.",
                lock_facts(&lock)
            ))?;
            // The stamp leaves out a plan's lock.
            let now: LockInfo = client.get(&path).await.context("nothing was changed")?;
            ensure!(now.id == lock.id, "nothing was changed; the lock is now {}", lock_facts(&now));
            let _: Value =
                client.answer(client.request(Method::DELETE, &path).query(&[("id", &lock.id)]).query(&why)).await?;
            context.print(&lock, |_| format!("Unlocked {target}. What the run made after its last snapshot is not in the state: read the next plan with care."))
        }
        Command::Rename { on: On { target }, to, unprotect, reason } => {
            ensure!(
                to.project == target.project,
                "a workspace stays in its project: write the new name as {}/NAME",
                target.project
            );
            let client = client.pinned_to(&target).await?;
            let rename = async |dry_run| {
                client
                    .call::<WorkspaceInfo>(
                        Method::POST,
                        &format!("{}/rename", workspace_path(&target)),
                        &Rename { name: to.workspace.to_string(), unprotect, reason: reason.clone(), dry_run },
                    )
                    .await
            };
            rename(true).await?;
            let effects = async || {
                let readers = cut_off(&client, &target).await?;
                Ok(format!(
                    "Runs that use {target} will be refused until their backend names {to}. Access follows the globs that \
                     match the new name.{readers}"
                ))
            };
            context.confirm_unchanged(&effects().await?, effects()).await?;
            context.print(&rename(false).await?, |_| {
                format!(
                    "Renamed to {to}. Change the backend's address, and run `init -reconfigure`. \
                     A cloud or remote block calls it {}; change that, remove .terraform, and run `init`.",
                    cloud_name(&to.workspace)
                )
            })
        }
        Command::Restore { on: On { target }, request } => {
            let restored: WorkspaceInfo = client
                .answer(client.request(Method::POST, &format!("{}/restore", workspace_path(&target))).query(&request))
                .await?;
            context.print(&restored, |it| format!("Restored {target} at version {}.", or_dash(it.version)))
        }
    }
}
