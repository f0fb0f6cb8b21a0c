//! The commands that remove history for good: `purge` and `retention`.

use std::{collections::BTreeSet, ops::RangeInclusive};

use anyhow::{Context as _, Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    api::{
        project::{Project, ProjectSettings},
        repair::Purged,
        retention::{Pruned, Retention, RetentionReport, RetentionRun},
        version::VersionInfo,
        workspace::WorkspaceInfo,
    },
    cli::{
        context::Context,
        output::{or_dash, table, warn},
    },
    client::{Client, Refusal, workspace_path},
    domain::{
        error::Code,
        names::{ProjectName, Target},
        stamp::Stamp,
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Remove versions, or a deleted workspace, for good
    Purge {
        #[arg(value_name = "PROJECT/WORKSPACE")]
        target: Target,
        /// The version that must not be kept, or a range such as 12-15
        #[arg(long, value_parser = version_range, required_unless_present = "all", conflicts_with = "all")]
        version: Option<RangeInclusive<i64>>,
        /// The whole history of a deleted workspace, or the old name of a renamed one
        #[arg(long)]
        all: bool,
        /// Why, for the audit trail
        #[arg(long)]
        reason: Option<String>,
    },
    /// Choose which old versions and unused workspaces a project keeps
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

pub fn pruned(report: &RetentionReport) -> String {
    let row = |it: &Pruned| {
        [it.workspace.clone(), it.versions.len().to_string(), or_dash(it.versions.last()), or_dash(it.versions.first())]
    };
    let heading = if report.dry_run { "Versions that would be removed for good:" } else { "Versions removed:" };
    let versions = table(["WORKSPACE", "VERSIONS", "OLDEST", "NEWEST"], report.workspaces.iter().map(row));
    let verb = if report.dry_run { "that would be deleted" } else { "deleted" };
    let deleted: String = report.deleted.iter().map(|name| format!("\n  {name}")).collect();
    let deleted = if deleted.is_empty() {
        deleted
    } else {
        format!("\nEmpty, idle workspaces {verb}. One without a state cannot be restored:{deleted}")
    };
    format!("{heading}\n{versions}{deleted}")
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
    let look = || run(RetentionRun { dry_run: true, retention: retention.clone() });
    let preview = look().await?;
    preview.warnings.iter().for_each(|warning| warn(warning));
    if dry_run {
        return context.print(&preview, pruned);
    }
    if !preview.is_empty() {
        context.confirm_unchanged(&pruned(&preview), async { Ok(pruned(&look().await?)) }).await?;
    }
    if retention.is_none() {
        return context.print(&run(RetentionRun::default()).await?, pruned);
    }
    let project: Project =
        client.call(Method::PATCH, &path, &ProjectSettings { retention, ..ProjectSettings::default() }).await?;
    context.print(&project, |project| format!("Retention: {}.", project.whole_retention()))
}

fn version_range(text: &str) -> Result<RangeInclusive<i64>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.parse(), last.parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("write a version, or a range from the oldest to the newest, such as 12-15"),
    }
}

/// What goes and what stays, one fact to a line.
fn purge_summary(purged: &[Purged]) -> String {
    let gone: BTreeSet<_> = purged.iter().map(|it| it.version).collect();
    let copies: BTreeSet<_> = purged.iter().flat_map(|it| it.copies.iter().copied()).collect();
    let refused: BTreeSet<_> = purged.iter().flat_map(|it| &it.refused_writes).collect();
    let plans: BTreeSet<_> = purged.iter().flat_map(|it| &it.plans).collect();
    let other_plans: BTreeSet<_> = purged.iter().flat_map(|it| &it.other_plans).collect();
    let lines = [
        ("versions", gone.iter().map(i64::to_string).collect::<Vec<_>>()),
        ("refused writes with the same content", refused.iter().map(ToString::to_string).collect()),
        ("the files and values of these plans", plans.iter().map(ToString::to_string).collect()),
        ("but not these versions with the same content", copies.difference(&gone).map(i64::to_string).collect()),
        (
            "but not these later plans, which `plan purge` empties",
            other_plans.difference(&plans).map(ToString::to_string).collect(),
        ),
    ];
    let filled = lines.iter().filter(|(_, items)| !items.is_empty());
    filled.map(|(label, items)| format!("  {label}: {}", items.join(", "))).collect::<Vec<_>>().join("\n")
}

/// Previews them all first, so that one that must stay stops the whole purge.
async fn purge_versions(
    context: &Context,
    client: &Client,
    target: &Target,
    range: RangeInclusive<i64>,
    reason: Option<String>,
) -> Result<()> {
    let path = format!("{}/versions", workspace_path(target));
    let versions: Vec<_> = if range.start() == range.end() {
        vec![*range.start()]
    } else {
        let stored = client.list::<VersionInfo>(&path, &(), None).await?.items;
        stored.iter().map(|it| it.version).filter(|version| range.contains(version)).collect()
    };
    ensure!(!versions.is_empty(), "{target} has no stored version from {} to {}", range.start(), range.end());
    let pinned = client.pinned_to(target).await?;
    let purge = async |dry_run: bool| {
        let mut purged = Vec::new();
        for version in &versions {
            // Each purge may change the stamp.
            let client = if purged.is_empty() { &pinned } else { client };
            let request = client.request(Method::DELETE, &format!("{path}/{version}?dry_run={dry_run}"));
            let request = request.query(&[("reason", &reason)]);
            purged.push(client.answer::<Purged>(request).await.with_context(|| format!("version {version}"))?);
        }
        anyhow::Ok(purged)
    };
    let preview = async || Ok(format!("This removes from {target}, for good:\n{}", purge_summary(&purge(true).await?)));
    context.confirm_unchanged(&preview().await.context("nothing was purged")?, preview()).await?;
    let purged = purge(false).await.context("the purge stopped; run it again for what is left")?;
    context.print(&json!({ "purged": purged }), |_| {
        format!(
            "Purged from {target}:\n{}\nOther versions and backups may hold the same secret: rotate it.",
            purge_summary(&purged)
        )
    })
}

async fn purge_workspace(context: &Context, client: &Client, target: &Target, reason: Option<String>) -> Result<()> {
    let path = workspace_path(target);
    let is_renamed = |error: &anyhow::Error| {
        error.downcast_ref::<Refusal>().is_some_and(|it| it.0.code == Code::Renamed.to_string())
    };
    let (stamp, refused, is_old_name) = match client.find::<WorkspaceInfo>(&path).await {
        Ok(Some(it)) => (it.stamp, it.refused_writes, it.is_old_name),
        Ok(None) => (Stamp::default().to_string(), 0, false),
        Err(error) if is_renamed(&error) => (Stamp::default().to_string(), 0, true),
        Err(error) => return Err(error),
    };
    let client = client.expecting(target, &stamp);
    let (effect, outcome, fate_of_refused) = if is_old_name {
        (
            format!("{target} was renamed. This frees the old name, which will read as having no state."),
            format!("The name {target} is free. Nothing was purged: the history stays under the new name."),
            "stay under it, and that its readers can then open",
        )
    } else {
        (
            format!("This removes all history under {target} for good, and the name will read as having no state."),
            format!("Purged {target}."),
            "go with it",
        )
    };
    let warning = (refused > 0).then(|| {
        format!(
            "\nRefused writes that {fate_of_refused}: {refused}. Each may be the only record of what an apply created."
        )
    });
    context.confirm(&(effect + &warning.unwrap_or_default()))?;
    let request = client.request(Method::DELETE, &format!("{path}?purge=true")).query(&[("reason", reason)]);
    context.print(&client.answer::<Value>(request).await?, |_| outcome)
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let client = context.client()?;
    match command {
        Command::Purge { target, version: Some(range), reason, .. } => {
            purge_versions(context, &client, &target, range, reason).await
        }
        Command::Purge { target, reason, .. } => purge_workspace(context, &client, &target, reason).await,
        Command::Retention(command) => retention(context, &client, command).await,
    }
}
