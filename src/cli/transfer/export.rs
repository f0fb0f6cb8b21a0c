//! `export`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use chrono::{DateTime, Utc};
use serde_json::json;

use crate::{
    api::{changes::PastTime, page::Page, time, workspace::WorkspaceInfo},
    cli::{context::Context, ops::offline, progress::Progress},
    config::{Config, ConfigFile, Settings},
    domain::text::printable,
    service::ops::database::OlderSchema,
    transfer::{
        export::{Export, Reader, Wanted},
        naming::Scope,
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// A new or empty folder
    dir: PathBuf,
    /// What to export [default: all that you can see]
    #[arg(value_name = "PROJECT[/PREFIX]")]
    scope: Option<Scope>,
    /// Write every version, beside the current one
    #[arg(long)]
    history: bool,
    /// Write the states that were current at this time: RFC 3339, a date, or a span before now, like 7d
    #[arg(long, value_parser = time::parse_end, value_name = "TIME")]
    at: Option<DateTime<Utc>>,
    /// Use no server: read the database that `serve` would, with its master key
    #[arg(long)]
    offline: bool,
    #[command(flatten, next_help_heading = "With --offline")]
    settings: Settings,
}

pub async fn run(context: &Context, args: Args, file: &ConfigFile) -> Result<()> {
    if !args.offline {
        return export(context, Reader::Server(&context.client()?), &args).await;
    }
    let config = Config::new(args.settings.clone(), file)?;
    offline::with_app(config, OlderSchema::Migrate, async |app| export(context, Reader::Database(app), &args).await)
        .await
}

/// What is stored within the export's scope, and is not in its files.
fn left_out(workspaces: &[WorkspaceInfo], with_history: bool) -> Vec<String> {
    let names = |applies: fn(&&WorkspaceInfo) -> bool| {
        let found = workspaces.iter().filter(applies).map(|it| format!("{}/{}", it.project, it.name));
        found.reduce(|all, name| format!("{all}, {name}"))
    };
    let has_history = workspaces.iter().any(|it| it.version > Some(1));
    let notes = [
        names(|it| it.deleted_at.is_some())
            .map(|names| format!("Left out: the deleted workspaces {names}. `statehouse pull --version` reads them.")),
        names(|it| it.refused_writes > 0)
            .map(|names| format!("Left out: the refused writes of {names}. `statehouse refused pull` reads them.")),
        (has_history && !with_history).then(|| "Left out: earlier versions. --history adds them.".to_owned()),
    ];
    notes.into_iter().flatten().collect()
}

/// With notes on what is left out.
async fn choose(reader: &Reader<'_>, args: &Args) -> Result<(Vec<Wanted>, Vec<String>)> {
    if let Some(at) = args.at {
        let Page { items, notes, .. } = reader.past_workspaces(args.scope.as_ref(), PastTime { at }).await?;
        let wanted = items.into_iter().map(|it| Wanted { project: it.project, name: it.name, version: it.version });
        return Ok((wanted.collect(), notes));
    }
    let workspaces = reader.workspaces(args.scope.as_ref()).await?;
    let notes = left_out(&workspaces, args.history);
    let current = |it: WorkspaceInfo| Some(Wanted { project: it.project, name: it.name, version: it.version? });
    Ok((workspaces.into_iter().filter_map(current).collect(), notes))
}

async fn export(context: &Context, reader: Reader<'_>, args: &Args) -> Result<()> {
    let (workspaces, notes) = choose(&reader, args).await?;
    ensure!(
        !workspaces.is_empty(),
        ["there is no state to export.".to_owned(), notes.join(" ")].join(" ").trim().to_owned()
    );
    let export = Export::new(reader, args.dir.clone(), args.history)?;
    let reports =
        Progress::new(context, workspaces.len(), "workspaces").collect(export.run(workspaces), String::new).await;

    let failed = reports.iter().filter(|report| !report.errors.is_empty()).count();
    context.print(&json!({ "workspaces": reports, "notes": notes }), |_| {
        let errors = reports.iter().flat_map(|it| it.errors.iter().map(move |why| format!("{}: {why}", it.workspace)));
        let summary = format!(
            "{} exported, {failed} failed. The files in {} hold the states' secrets, unencrypted.",
            reports.len() - failed,
            args.dir.display()
        );
        errors.chain([summary]).chain(notes.iter().cloned()).map(|line| printable(&line)).collect::<Vec<_>>().join("\n")
    })?;
    ensure!(failed == 0, "the export is not complete (workspaces failed: {failed})");
    Ok(())
}
