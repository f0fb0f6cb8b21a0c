//! `drift`. A plan holds secrets, so it is read here, and only addresses, actions and paths are sent.

mod check;
mod reports;
mod submitted;

use std::{ffi::OsString, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Context as _, Result};
use reqwest::Method;

use super::search::live_workspaces;
use crate::{
    api::{drift::DriftReport, workspace::WorkspaceInfo},
    cli::{
        context::Context,
        output::{or_dash, read_input, table, time_or_dash, warn},
        plan_view,
        protocol::exec::Session,
    },
    client::{Client, workspace_path},
    config::span,
    domain::{
        backend::target_of,
        names::{ProjectName, Target},
        text::moment,
    },
    tfstate::drift::NewDriftReport,
};

const DRIFTED: u8 = 2;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a refresh-only plan and report what it finds. Exits with 0 if clean, 2 if drifted, 1 on an error
    Check(Check),
    /// Report the drift in the output of `show -json PLAN_FILE`. Exits as check does
    #[command(allow_missing_positional = true)]
    Submit {
        /// [default: the workspace in TF_HTTP_ADDRESS, as under exec]
        #[arg(value_name = "PROJECT/WORKSPACE")]
        target: Option<Target>,
        /// A file, or - for standard input
        file: PathBuf,
    },
    /// Show which workspaces are clean, drifted or unchecked
    #[command(alias = "ls", alias = "list")]
    Status { project: Option<ProjectName> },
    /// Show a workspace's latest report
    Show {
        #[arg(value_name = "PROJECT/WORKSPACE")]
        target: Target,
    },
}

#[derive(clap::Args)]
pub struct Check {
    #[arg(value_name = "PROJECT/WORKSPACE")]
    target: Target,
    /// How long an exchanged token lasts: 2h unless given, and 12h at most
    #[arg(long, value_parser = span, value_name = "SPAN")]
    expires_in: Option<Duration>,
    /// The program, then any arguments for its plan, such as -var-file
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

fn listed(report: &DriftReport) -> String {
    let blocks: String = report.blocks().map(plan_view::block).collect();
    match report.omitted() {
        0 => blocks,
        count => format!("{blocks}    and {count} more\n"),
    }
}

fn describe(target: &Target, report: &DriftReport) -> String {
    let Some(since) = report.drifted_since else {
        return format!(
            "{target} is clean: version {} matched the infrastructure at {}.",
            report.version,
            moment(report.checked_at)
        );
    };
    format!(
        "{target} has drifted, since {}. Changed outside of it:\n\n{}\n\
         To undo the changes, apply the code again.\nTo adopt them, change the code to match, and run `apply -refresh-only`.",
        moment(since),
        listed(report)
    )
}

async fn submit(context: &Context, client: &Client, target: &Target, new: &NewDriftReport) -> Result<ExitCode> {
    let report: DriftReport = client.call(Method::POST, &reports::path(target), new).await?;
    let current: WorkspaceInfo = client.get(&workspace_path(target)).await?;
    if current.version != Some(report.version) {
        warn(&format!("{target} was written after this plan was made, so it counts as unchecked"));
    } else if current.drift.checked_at.is_some_and(|latest| latest > report.checked_at) {
        warn(&format!("a later check of {target} outranks this plan: it is {}", current.drift.describe()));
    }
    // A reader that has left must not turn drift into a success.
    let _ = context.print(&report, |report| describe(target, report));
    Ok(if report.drifted > 0 { DRIFTED.into() } else { ExitCode::SUCCESS })
}

pub async fn run(context: &Context, command: Command) -> Result<ExitCode> {
    let client = context.client()?;
    match command {
        Command::Check(args) => {
            let mut session = Session::open(&client, args.expires_in).await?;
            let outcome = match check::refresh(&session, &args.target, &args.command).await {
                Ok(report) => submit(context, &session.client, &args.target, &report).await,
                Err(error) => Err(error),
            };
            if outcome.is_err() {
                session.explain_failure(&args.command).await;
            }
            session.close().await;
            return outcome;
        }
        Command::Submit { target, file } => {
            let ambient = || target_of(&std::env::var("TF_HTTP_ADDRESS").ok()?);
            let target = target.or_else(ambient).context("name the workspace: drift submit PROJECT/WORKSPACE FILE")?;
            let report = submitted::report_of(&client, &target, read_input(&file)?).await;
            let report = report.with_context(|| file.display().to_string())?;
            return submit(context, &client, &target, &report).await;
        }
        Command::Status { project } => {
            let all = live_workspaces(&client, project).await?;
            let row = |it: &WorkspaceInfo| {
                [
                    format!("{}/{}", it.project, it.name),
                    it.drift.describe(),
                    or_dash(it.drift.last_seen_count()),
                    time_or_dash(it.drift.checked_at),
                ]
            };
            context.print(&serde_json::json!({ "items": all }), |_| {
                table(["WORKSPACE", "DRIFT", "INSTANCES", "CHECKED"], all.iter().map(row))
            })?;
        }
        Command::Show { target } => {
            let workspace: WorkspaceInfo = client.get(&workspace_path(&target)).await?;
            let report = reports::latest(&client, &target).await?;
            context.print(&serde_json::json!({ "drift": workspace.drift, "report": report }), |_| match &report {
                Some(report) if workspace.drift.reason.is_none() => describe(&target, report),
                outdated => {
                    let status = workspace.drift.describe();
                    let found = outdated.as_ref().filter(|it| it.drifted > 0);
                    let found = found.map(|it| {
                        format!("\n\nAt {}, version {} differed:\n\n{}", moment(it.checked_at), it.version, listed(it))
                    });
                    format!(
                        "{target} is {status}. Run: statehouse drift check {target} -- tofu{}",
                        found.unwrap_or_default()
                    )
                }
            })?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
