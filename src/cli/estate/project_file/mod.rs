//! `project export` and `project apply`.

mod reading;

use std::path::PathBuf;

use anyhow::Result;
use reqwest::Method;

use self::reading::Source;
use crate::{
    api::{
        definition::{
            AppliedDefinition, ApplyDefinition, Definition, DefinitionAction, DefinitionChange, DefinitionPart,
        },
        project_file::as_toml,
        retention::{RetentionReport, RetentionRun},
    },
    cli::{
        context::Context,
        history::prune::pruned,
        output::{emit, warn},
        plan_view::DRY_RUN,
    },
    client::{Client, Refusal},
    domain::{names::ProjectName, text::printable},
};

#[derive(clap::Args)]
pub struct Apply {
    /// The project's TOML file, or - for standard input
    file: PathBuf,
    /// Show the difference, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Remove the grants, protections, policies, webhooks and retention that the file does not have
    #[arg(long)]
    prune: bool,
}

pub async fn export(context: &Context, client: &Client, project: &ProjectName) -> Result<()> {
    let definition: Definition = client.get(&format!("/projects/{project}/definition")).await?;
    if context.json {
        context.print(&definition, |_| String::new())
    } else {
        emit(as_toml(project, definition).as_bytes())
    }
}

fn lines(changes: &[DefinitionChange]) -> String {
    let line = |it: &DefinitionChange| {
        let sign = match it.action {
            DefinitionAction::Add => '+',
            DefinitionAction::Change => '~',
            DefinitionAction::Remove => '-',
            DefinitionAction::Keep => ' ',
        };
        format!("{sign} {:<10} {}\n", it.part.to_string(), printable(&it.description))
    };
    changes.iter().map(line).collect()
}

fn describe(project: &ProjectName, applied: &AppliedDefinition, losses: &[String]) -> String {
    let mut text = lines(&applied.changes);
    text.extend(losses.iter().map(|loss| format!("{loss}\n")));
    if !applied.unlisted.is_empty() {
        text += &format!(
            "These are not in the file, and stay in force. --prune removes them:\n{}",
            lines(&applied.unlisted)
        );
    }
    text + &match (applied.changes.len(), applied.dry_run) {
        (0, _) => format!("Nothing to change in project {project}."),
        (_, true) => DRY_RUN.to_owned(),
        (count, false) => format!("Changes made to project {project}: {count}."),
    }
}

/// What a new retention policy would remove, if anything.
async fn losses(
    client: &Client,
    project: &ProjectName,
    definition: &Definition,
    preview: &AppliedDefinition,
) -> Result<Vec<String>> {
    let has = |part| preview.changes.iter().any(|it| it.part == part);
    if !has(DefinitionPart::Retention) || has(DefinitionPart::Project) || definition.retention.is_none() {
        return Ok(Vec::new());
    }
    let run = RetentionRun { dry_run: true, retention: definition.retention.clone() };
    match client.call::<RetentionReport>(Method::POST, &format!("/projects/{project}/retention"), &run).await {
        Ok(report) => Ok(Vec::from_iter((!report.is_empty()).then(|| pruned(&report)))),
        Err(error) if error.downcast_ref().is_some_and(|Refusal(problem)| problem.status == 403) => {
            Ok(vec!["Only an admin is shown what this retention would remove.".to_owned()])
        }
        Err(error) => Err(error),
    }
}

pub async fn apply(context: &Context, client: &Client, args: Apply) -> Result<()> {
    let source = Source::read(&args.file)?;
    let (project, definition) = source.definition()?;
    let path = format!("/projects/{project}/definition");
    let send = async |request: &ApplyDefinition| {
        client.call::<AppliedDefinition>(Method::PUT, &path, request).await.map_err(|error| source.blame(error))
    };
    let mut request = ApplyDefinition { definition, dry_run: true, prune: args.prune };
    let mut applied = send(&request).await?;
    let mut losses = losses(client, &project, &request.definition, &applied).await?;
    let unprotects =
        applied.changes.iter().any(|it| (it.action, it.part) == (DefinitionAction::Remove, DefinitionPart::Protection));
    if unprotects && request.definition.retention.as_ref().is_some_and(|it| it.idle_rule().is_some()) {
        losses.push("Retention may also delete empty, idle workspaces that lose their protection here.".to_owned());
    }
    if !args.dry_run {
        if !losses.is_empty() || applied.changes.iter().any(|it| it.action == DefinitionAction::Remove) {
            context.confirm_after_input((lines(&applied.changes) + &losses.join("\n")).trim_end())?;
        }
        losses.clear();
        request.dry_run = false;
        applied = send(&request).await?;
    }
    if context.json {
        applied.warnings.append(&mut losses);
    } else {
        applied.warnings.iter().for_each(|warning| warn(warning));
    }
    context.print(&applied, |applied| describe(&project, applied, &losses))
}
