//! The commands that act on a workspace as a whole, or remove history.

use anyhow::{Context as _, Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    Context,
    browse::lock_facts,
    output::{or_dash, table, time_or_dash},
};
use crate::{
    client::{Client, workspace_path},
    domain::{
        names::{ProjectName, Target},
        project::{Project, ProjectSettings},
        repair::Purged,
        retention::{Pruned, Retention, RetentionReport, RetentionRun},
        workspace::{LockInfo, NewFreeze, Rename, WorkspaceInfo},
    },
};

#[derive(clap::Args)]
pub struct On {
    #[arg(value_name = "PROJECT/WORKSPACE")]
    target: Target,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Force a dead run's lock open
    Unlock {
        #[command(flatten)]
        on: On,
        /// Only if this is the lock's ID
        #[arg(long)]
        id: Option<String>,
    },
    /// Stop new runs during an incident. Repairs still work
    Freeze {
        #[command(flatten)]
        on: On,
        /// Shown to everyone whom the freeze stops
        #[arg(long)]
        reason: String,
    },
    /// End a freeze
    Unfreeze(On),
    /// Rename a workspace within its project, with its history
    Rename {
        #[command(flatten)]
        on: On,
        #[arg(value_name = "PROJECT/NEW_NAME")]
        to: Target,
    },
    /// Delete a workspace's state, keeping its history for a while
    Delete(On),
    /// Restore a deleted workspace
    Restore(On),
    /// Remove a version, or a deleted workspace, for good
    Purge {
        #[command(flatten)]
        on: On,
        /// The version that must not be kept
        #[arg(long, required_unless_present = "all", conflicts_with = "all")]
        version: Option<i64>,
        /// The whole history of a deleted workspace, or the old name of a renamed one
        #[arg(long)]
        all: bool,
    },
    /// Choose which old versions a project keeps
    #[command(subcommand)]
    Retention(RetentionCommand),
}

#[derive(clap::Subcommand)]
pub enum RetentionCommand {
    /// Replace the policy; with no option, keep everything. Servers apply it every ten minutes
    Set {
        project: ProjectName,
        #[command(flatten)]
        policy: Retention,
        /// Only show what it would remove
        #[arg(long)]
        dry_run: bool,
    },
    /// Apply the policy now
    Run {
        project: ProjectName,
        /// Only show what it would remove
        #[arg(long)]
        dry_run: bool,
    },
}

fn pruned(report: &RetentionReport) -> String {
    let row = |it: &Pruned| {
        [it.workspace.clone(), it.versions.len().to_string(), or_dash(it.versions.last()), or_dash(it.versions.first())]
    };
    let heading = if report.dry_run { "Versions that would be removed for good:" } else { "Versions removed:" };
    format!("{heading}\n{}", table(["WORKSPACE", "VERSIONS", "OLDEST", "NEWEST"], report.workspaces.iter().map(row)))
}

async fn retention(context: &Context, client: &Client, command: RetentionCommand) -> Result<()> {
    let (project, retention, dry_run) = match command {
        RetentionCommand::Set { project, policy, dry_run } => (project, Some(policy), dry_run),
        RetentionCommand::Run { project, dry_run } => (project, None, dry_run),
    };
    let path = format!("/projects/{project}");
    let run = async |run: RetentionRun| {
        client.call::<RetentionReport>(Method::POST, &format!("{path}/retention"), &run).await
    };
    let preview = run(RetentionRun { dry_run: true, retention }).await?;
    if dry_run {
        return context.print(&preview, pruned);
    }
    if !preview.workspaces.is_empty() {
        context.confirm(&pruned(&preview))?;
    }
    if retention.is_none() {
        return context.print(&run(RetentionRun::default()).await?, pruned);
    }
    let project: Project =
        client.call(Method::PATCH, &path, &ProjectSettings { retention, ..ProjectSettings::default() }).await?;
    context.print(&project, |project| format!("Retention: {}.", project.retention))
}

async fn purge_version(context: &Context, client: &Client, target: &Target, version: i64) -> Result<()> {
    let purge =
        async |dry_run: bool| {
            client
                .answer::<Purged>(client.request(
                    Method::DELETE,
                    &format!("{}/versions/{version}?dry_run={dry_run}", workspace_path(target)),
                ))
                .await
        };
    let copies = |it: &Purged| {
        if it.copies.is_empty() {
            String::new()
        } else {
            format!(" Versions {:?} have the same content, and remain.", it.copies)
        }
    };
    let preview = purge(true).await?;
    context.confirm(&format!(
        "This removes version {version} of {target} for good, with {} refused writes of the same content.{}",
        preview.refused_writes.len(),
        copies(&preview)
    ))?;
    context.print(&purge(false).await?, |it| {
        format!(
            "Purged version {version}.{} Other versions and backups may hold the same secret: rotate it.",
            copies(it)
        )
    })
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let client = context.client()?;
    let remove = async |path: String| client.answer::<Value>(client.request(Method::DELETE, &path)).await;
    match command {
        Command::Unlock { on: On { target }, id } => {
            let path = format!("{}/lock", workspace_path(&target));
            let lock: LockInfo = client.get(&path).await?;
            ensure!(id.is_none_or(|id| id == lock.id), "the lock is another: {}", lock_facts(&lock));
            context.confirm(&format!(
                "This releases lock {}.\nIf its run is still alive, its writes will be refused and kept.",
                lock_facts(&lock)
            ))?;
            let _: Value = client.answer(client.request(Method::DELETE, &path).query(&[("id", &lock.id)])).await?;
            context.print(&lock, |_| format!("Unlocked {target}. What the run made after its last snapshot is not in the state: read the next plan with care."))
        }
        Command::Freeze { on: On { target }, reason } => {
            let frozen: WorkspaceInfo =
                client.call(Method::PUT, &format!("{}/freeze", workspace_path(&target)), &NewFreeze { reason }).await?;
            let running = frozen
                .lock
                .as_ref()
                .map(|lock| format!(" A run still holds the lock, and may finish: {}.", lock_facts(lock)));
            context.print(&frozen, |_| format!("Froze {target}.{}", running.unwrap_or_default()))
        }
        Command::Unfreeze(On { target }) => context
            .print(&remove(format!("{}/freeze", workspace_path(&target))).await?, |_| {
                format!("{target} is not frozen.")
            }),
        Command::Rename { on: On { target }, to } => {
            ensure!(
                to.project == target.project,
                "a workspace stays in its project: write the new name as {}/NAME",
                target.project
            );
            let rename = async |dry_run| {
                client
                    .call::<WorkspaceInfo>(
                        Method::POST,
                        &format!("{}/rename", workspace_path(&target)),
                        &Rename { name: to.workspace.to_string(), dry_run },
                    )
                    .await
            };
            rename(true).await?;
            context.confirm(&format!("Runs that use {target} will get 409 until their address is {to}. Access follows the globs that match the new name."))?;
            context.print(&rename(false).await?, |_| {
                format!("Renamed to {to}. Change the backend's address, and run `init -reconfigure`.")
            })
        }
        Command::Delete(On { target }) => {
            let path = workspace_path(&target);
            let workspace: WorkspaceInfo = client.get(&path).await?;
            let count = workspace.resources.map_or("its".to_owned(), |count| format!("its {count}"));
            context.confirm(&format!("{target} will read as having no state, and the next plan will create everything. No one will manage {count} instances."))?;
            remove(path.clone()).await?;
            context.print(&client.get::<WorkspaceInfo>(&path).await?, |it| {
                format!(
                    "Deleted {target}. `statehouse restore` brings it back until its purge: {}.",
                    time_or_dash(it.purge_at)
                )
            })
        }
        Command::Restore(On { target }) => {
            let restored: WorkspaceInfo =
                client.call(Method::POST, &format!("{}/restore", workspace_path(&target)), &json!({})).await?;
            context.print(&restored, |it| format!("Restored {target} at version {}.", or_dash(it.version)))
        }
        Command::Purge { on: On { target }, version: Some(version), .. } => {
            purge_version(context, &client, &target, version).await
        }
        Command::Purge { on: On { target }, .. } => {
            context.confirm(&format!(
                "This removes all history under {target} for good, and the name will read as having no state."
            ))?;
            context.print(
                &remove(format!("{}?purge=true", workspace_path(&target))).await.context("nothing was purged")?,
                |_| format!("Purged {target}."),
            )
        }
        Command::Retention(command) => retention(context, &client, command).await,
    }
}
