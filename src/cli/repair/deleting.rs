//! `delete`, of one workspace or of all that match a glob.

use anyhow::{Result, ensure};
use reqwest::Method;
use serde::Serialize;
use serde_json::{Value, json};

use super::{lifecycle::cut_off, places::Places};
use crate::{
    api::workspace::{WorkspaceFilter, WorkspaceInfo},
    cli::{
        context::Context,
        output::{table, time_or_dash},
        plan_view::DRY_RUN,
    },
    client::{Client, workspace_path},
    domain::{
        glob::{matches, pattern_warning},
        names::{ProjectName, Target},
        text::{moment, printable},
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// A workspace, or a glob in quotes, like 'acme/preview/*'
    #[arg(value_name = "PROJECT/WORKSPACE")]
    places: Places,
    /// Why, for the audit trail
    #[arg(long)]
    reason: Option<String>,
    /// Leave every workspace that may still have resources or outputs
    #[arg(long)]
    only_empty: bool,
    /// Show what would be deleted, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Failure {
    workspace: String,
    detail: String,
}

fn has_no_instances(workspace: &WorkspaceInfo) -> bool {
    workspace.version.is_none() || workspace.resources == Some(0)
}

fn is_empty(workspace: &WorkspaceInfo) -> bool {
    workspace.version.is_none() || workspace.is_empty == Some(true)
}

/// The server refuses if the workspace has changed since the preview.
async fn remove(client: &Client, target: &Target, seen: &WorkspaceInfo, args: &Args) -> Result<Value> {
    let client = client.expecting(target, &seen.stamp);
    let request = client.request(Method::DELETE, &workspace_path(target)).query(&[("reason", &args.reason)]);
    client.answer(request.query(&[("expect_version", seen.version.unwrap_or(0))])).await
}

async fn delete_one(context: &Context, client: &Client, target: &Target, args: &Args) -> Result<()> {
    let path = workspace_path(target);
    let workspace: WorkspaceInfo = client.get(&path).await?;
    ensure!(!args.only_empty || is_empty(&workspace), "{target} is not provably empty; nothing was changed");
    let orphans = match workspace.resources {
        _ if has_no_instances(&workspace) => String::new(),
        Some(count) => format!(" Instances that will be orphaned, not destroyed: {count}."),
        None => " Its instances will be orphaned, not destroyed.".into(),
    };
    let effects = async || {
        if workspace.is_stateless() {
            return Ok(format!("{target} holds no state. This removes its name and its tags, for good."));
        }
        let readers = cut_off(client, target).await?;
        Ok(format!(
            "{target} will read as having no state, and the next plan will create everything.{orphans}{readers}"
        ))
    };
    let effect = effects().await?;
    if args.dry_run {
        return context.print(&workspace, |_| format!("{effect}\n{DRY_RUN}"));
    }
    context.confirm_unchanged(&effect, effects()).await?;
    let done = remove(client, target, &workspace, args).await?;
    if workspace.is_stateless() {
        return context.print(&done, |_| format!("Deleted {target}."));
    }
    context.print(&client.get::<WorkspaceInfo>(&path).await?, |it| {
        let until = it.purge_at.map(|at| format!(" until {}", moment(at))).unwrap_or_default();
        let deed = if workspace.deleted_at.is_none() {
            format!("Deleted {target}")
        } else {
            format!("{target} was deleted already")
        };
        format!("{deed}. `statehouse restore {target}` brings it back{until}.")
    })
}

async fn preview(client: &Client, doomed: &[(Target, WorkspaceInfo)]) -> Result<String> {
    let row = |(target, it): &(Target, WorkspaceInfo)| {
        let instances = match (it.version, it.resources) {
            (None, _) => "no state".to_owned(),
            (_, Some(0)) if !is_empty(it) => "0, with outputs or data".to_owned(),
            (_, Some(count)) => count.to_string(),
            (_, None) => "unknown".to_owned(),
        };
        [target.to_string(), instances, time_or_dash(it.updated_at), it.notes().join(", ")]
    };
    let mut text = table(["WORKSPACE", "INSTANCES", "WRITTEN", "NOTES"], doomed.iter().map(row));
    for (target, _) in doomed {
        let readers = cut_off(client, target).await?;
        if !readers.is_empty() {
            text += &format!("\n{target}:{readers}");
        }
    }
    text += &format!("\nWorkspaces to delete: {}. Each will read as having no state.", doomed.len());
    if doomed.iter().any(|(_, it)| it.lock.is_some() || it.freeze.is_some()) {
        text += " Those that are locked or frozen will be refused.";
    }
    if doomed.iter().any(|(_, it)| it.version.is_none()) {
        text += " One without a state loses its name and tags for good.";
    }
    let in_use = doomed.iter().filter(|(_, it)| !has_no_instances(it)).count();
    if in_use > 0 {
        text += &format!(" Those whose instances will be orphaned, not destroyed: {in_use}. --only-empty leaves them.");
    }
    Ok(text)
}

async fn delete_matching(
    context: &Context,
    client: &Client,
    project: &ProjectName,
    glob: &str,
    args: &Args,
) -> Result<()> {
    let filter = WorkspaceFilter { prefix: glob.split('*').next().map(str::to_owned), ..WorkspaceFilter::default() };
    let mut matching =
        client.list::<WorkspaceInfo>(&format!("/projects/{project}/workspaces"), &filter, None).await?.items;
    matching.retain(|it| matches(glob, &it.name, b"/") && (it.version.is_some() || it.declared));
    let hint = pattern_warning(project, Some(glob)).map(|hint| format!(". {hint}")).unwrap_or_default();
    ensure!(!matching.is_empty(), "no workspace that you may see matches; nothing was changed{hint}");
    let (mut doomed, mut left) = (Vec::new(), Vec::new());
    for workspace in matching {
        let target = Target::new(project, &workspace.name)?;
        if args.only_empty && !is_empty(&workspace) {
            left.push(target.to_string());
        } else {
            doomed.push((target, workspace));
        }
    }
    let spared: String = left.iter().map(|name| format!("Left {name}, which is not provably empty.\n")).collect();
    let text = preview(client, &doomed).await?;
    if args.dry_run {
        let names: Vec<_> = doomed.iter().map(|(target, _)| target.to_string()).collect();
        let as_json = json!({ "dry_run": true, "deleted": names, "left": left, "failed": [] });
        return context.print(&as_json, |_| format!("{text}\n{spared}{DRY_RUN}"));
    }
    if !doomed.is_empty() {
        context.confirm_unchanged(&text, preview(client, &doomed)).await?;
    }

    let (mut deleted, mut failed) = (Vec::new(), Vec::new());
    for (target, seen) in &doomed {
        match remove(client, target, seen, args).await {
            Ok(_) => deleted.push(target.to_string()),
            Err(error) => failed.push(Failure { workspace: target.to_string(), detail: format!("{error:#}") }),
        }
    }
    context.print(&json!({ "dry_run": false, "deleted": deleted, "left": left, "failed": failed }), |_| {
        let failures = failed.iter().map(|it| format!("Not deleted: {}: {}\n", it.workspace, printable(&it.detail)));
        let failures: String = failures.collect();
        format!("{spared}{failures}Workspaces deleted: {}. `statehouse restore` brings a state back.", deleted.len())
    })?;
    ensure!(failed.is_empty(), "{} of {} workspaces were not deleted", failed.len(), doomed.len());
    Ok(())
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let client = context.client()?;
    match &args.places {
        Places::One(target) => delete_one(context, &client, target, &args).await,
        Places::Matching(project, glob) => delete_matching(context, &client, project, glob, &args).await,
    }
}
