//! `freeze` and `unfreeze`, of one workspace or of all that match a glob.

use anyhow::{Result, ensure};
use reqwest::Method;
use serde::Serialize;
use serde_json::Value;

use super::places::Places;
use crate::{
    api::workspace::{FreezeChange, MatchingFreeze, MatchingUnfreeze, NewFreeze, WorkspaceInfo},
    cli::{context::Context, history::browse::lock_facts},
    client::{Client, workspace_path},
    domain::{
        names::{ProjectName, Target},
        text::printable,
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Stop new runs during an incident. Repairs still work
    Freeze {
        /// A workspace, or a glob in quotes, like 'acme/prod/**'
        #[arg(value_name = "PROJECT/WORKSPACE")]
        places: Places,
        /// Shown to everyone whom the freeze stops
        #[arg(long)]
        reason: String,
        /// Let plans go on
        #[arg(long)]
        allow_plans: bool,
    },
    /// End a freeze
    Unfreeze {
        /// A workspace, or a glob in quotes, like 'acme/prod/**'
        #[arg(value_name = "PROJECT/WORKSPACE")]
        places: Places,
        /// Why, for the audit trail
        #[arg(long)]
        reason: Option<String>,
    },
}

fn still_running(workspace: &WorkspaceInfo) -> String {
    let running = workspace
        .lock
        .as_ref()
        .map(|lock| format!(" A run still holds the lock, and may finish: {}.", lock_facts(lock)));
    running.unwrap_or_default()
}

fn with_its_freeze(it: &WorkspaceInfo) -> String {
    let freeze =
        it.freeze.iter().map(|freeze| format!(", frozen by {}{}: {}", freeze.by, freeze.exception(), freeze.reason));
    format!("\n  {}/{}{}", it.project, it.name, printable(&freeze.collect::<String>()))
}

async fn if_frozen(client: &Client, target: &Target) -> Result<Option<WorkspaceInfo>> {
    Ok(client.find::<WorkspaceInfo>(&workspace_path(target)).await?.filter(|it| it.freeze.is_some()))
}

async fn change_matching(
    client: &Client,
    project: &ProjectName,
    verb: &str,
    request: &impl Serialize,
) -> Result<FreezeChange> {
    let change: FreezeChange = client.call(Method::POST, &format!("/projects/{project}/{verb}"), request).await?;
    ensure!(
        change.changed.len() + change.unchanged.len() > 0,
        "no workspace that you may see matches; nothing was changed"
    );
    Ok(change)
}

fn froze(change: &FreezeChange) -> String {
    let frozen = change.changed.iter().map(|it| format!("Froze {}/{}.{}\n", it.project, it.name, still_running(it)));
    let kept: String = change.unchanged.iter().map(with_its_freeze).collect();
    let kept = if kept.is_empty() { kept } else { format!("These keep the freeze that they had:{kept}\n") };
    format!("{}{kept}A workspace that is created later is not frozen.", frozen.collect::<String>())
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let client = context.client()?;
    let path = |target: &Target| format!("{}/freeze", workspace_path(target));
    match command {
        Command::Freeze { places: Places::One(target), reason, allow_plans } => {
            let before = if_frozen(&client, &target).await?;
            let frozen: WorkspaceInfo =
                client.call(Method::PUT, &path(&target), &NewFreeze { reason, allow_plans }).await?;
            let replaced = before.map(|it| format!("\nThis replaces the freeze of:{}", with_its_freeze(&it)));
            context.print(&frozen, |it| format!("Froze {target}.{}{}", still_running(it), replaced.unwrap_or_default()))
        }
        Command::Freeze { places: Places::Matching(project, workspaces), reason, allow_plans } => {
            let request = MatchingFreeze { workspaces, reason, allow_plans, dry_run: false };
            context.print(&change_matching(&client, &project, "freeze", &request).await?, froze)
        }
        Command::Unfreeze { places: Places::One(target), reason } => {
            let before = if_frozen(&client, &target).await?;
            let outcome = if before.is_some() { "is now unfrozen" } else { "was not frozen" };
            let request = client.request(Method::DELETE, &path(&target)).query(&[("reason", reason)]);
            context.print(&client.answer::<Value>(request).await?, |_| format!("{target} {outcome}."))
        }
        Command::Unfreeze { places: Places::Matching(project, workspaces), reason } => {
            let mut request = MatchingUnfreeze { workspaces, reason, dry_run: true, expect_stamp: None };
            let FreezeChange { changed: frozen, stamp, .. } =
                change_matching(&client, &project, "unfreeze", &request).await?;
            // Someone else may have frozen one of them, for another incident.
            if !frozen.is_empty() {
                context.confirm(&format!(
                    "This ends these freezes:{}",
                    frozen.iter().map(with_its_freeze).collect::<String>()
                ))?;
            }
            request.dry_run = false;
            request.expect_stamp = stamp;
            let change = change_matching(&client, &project, "unfreeze", &request).await?;
            context.print(&change, |it| format!("Freezes ended: {}.", it.changed.len()))
        }
    }
}
