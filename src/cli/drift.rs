//! `drift`. A plan holds secrets, so it is read here, and only addresses, actions and paths are sent.

use std::{
    ffi::OsString,
    io::{Read, Seek},
    path::PathBuf,
    process::{ExitCode, Stdio},
    time::Duration,
};

use anyhow::{Context as _, Result, ensure};
use bytes::Bytes;
use reqwest::Method;

use super::{
    Context,
    backend_config::Wait,
    estate::live_workspaces,
    exec::{Session, supervise},
    output::{or_dash, read_input, table, time_or_dash},
    plan_view,
};
use crate::{
    client::{Client, workspace_path},
    config::span,
    domain::{
        backend::target_of,
        drift::{DriftReport, NewDriftReport},
        names::{ProjectName, Target},
        state::{Document, plan::drift_report},
        text::moment,
        workspace::WorkspaceInfo,
    },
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

/// Runs the client's commands in the workspace's folder.
struct Runner<'a> {
    session: &'a Session,
    target: &'a Target,
    program: &'a OsString,
    chdir: Option<&'a OsString>,
}

impl Runner<'_> {
    /// Returns what it printed, which holds values and so is not shown. Its errors are.
    async fn run(&self, words: &[&str], more: &[OsString]) -> Result<Bytes> {
        let (mut printed, program) = (tempfile::tempfile()?, self.program.display());
        let mut command = self.session.command(self.program, Some(self.target), &Wait::default());
        command.args(self.chdir).args(words).args(more).stdin(Stdio::null()).stdout(printed.try_clone()?);
        let status = supervise(&mut command).await.with_context(|| format!("cannot run {program}"))?;
        ensure!(status.success(), "`{program} {}` failed ({status}), so nothing was reported", words[0]);
        let mut bytes = Vec::new();
        printed.rewind()?;
        printed.read_to_end(&mut bytes)?;
        Ok(bytes.into())
    }

    fn data_dir(&self) -> PathBuf {
        let folder = self.chdir.and_then(|word| word.to_str()?.strip_prefix("-chdir=")).unwrap_or(".");
        PathBuf::from(folder).join(std::env::var_os("TF_DATA_DIR").unwrap_or(".terraform".into()))
    }

    /// A copy in the backend that it was imported from has the same lineage, and may have the same serial.
    fn has_another_backend(&self) -> bool {
        let saved = std::fs::read(self.data_dir().join("terraform.tfstate")).unwrap_or_default();
        serde_json::from_slice::<serde_json::Value>(&saved).is_ok_and(|saved| {
            let (kind, address) = (&saved["backend"]["type"], saved["backend"]["config"]["address"].as_str());
            kind != "http" || address.is_some_and(|address| target_of(address).as_ref() != Some(self.target))
        })
    }

    /// The version that the configuration reads. Asked before the plan, so a write in between makes the report outdated.
    async fn checked_version(&self) -> Result<i64> {
        let (target, path) = (self.target, workspace_path(self.target));
        let before: WorkspaceInfo = self.session.client.get(&path).await?;
        ensure!(before.version.is_some(), "{target} holds no state");
        if !self.data_dir().exists() {
            self.run(&["init", "-input=false"], &[]).await?;
        }
        let pulled =
            Document::parse_stored(self.run(&["state", "pull"], &[]).await?).ok().map(|it| (it.lineage, it.serial));
        let after = self.session.client.get(&path).await?;
        let same = [before, after]
            .into_iter()
            .find(|it| it.lineage.clone().zip(it.serial) == pulled && !self.has_another_backend());
        same.and_then(|it| it.version)
            .with_context(|| format!("this configuration's state is not {target}'s; check its backend block"))
    }
}

/// Whether a plan with these arguments, or those in the environment, would leave something out.
fn is_partial(arguments: &[OsString]) -> bool {
    let given =
        arguments.iter().cloned().chain(["TF_CLI_ARGS", "TF_CLI_ARGS_plan"].into_iter().filter_map(std::env::var_os));
    let narrows = |word: &str| {
        let flag = word.trim_start_matches(['"', '\'']).strip_prefix('-').unwrap_or_default().trim_start_matches('-');
        ["target", "exclude", "refresh="].iter().any(|it| flag.starts_with(it))
    };
    given.into_iter().any(|words| words.to_string_lossy().split_whitespace().any(narrows))
}

async fn refresh(session: &Session, args: &Check) -> Result<NewDriftReport> {
    let (target, (program, rest)) = (&args.target, args.command.split_first().expect("clap requires a command"));
    let (chdir, plan_args) =
        rest.split_at(rest.iter().take(1).filter(|word| word.to_string_lossy().starts_with("-chdir=")).count());
    ensure!(!is_partial(plan_args), "a check must look at everything: leave out -target, -exclude and -refresh");
    let runner = Runner { session, target, program, chdir: chdir.first() };
    let version = runner.checked_version().await?;

    let folder = tempfile::Builder::new().permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700)).tempdir()?;
    let file = folder.path().join("plan").to_str().context("the temporary folder's name is not UTF-8")?.to_owned();
    runner
        .run(&["plan", "-refresh-only", "-input=false", "-lock-timeout=10m", &format!("-out={file}")], plan_args)
        .await?;
    let report = drift_report(runner.run(&["show", "-json", &file], &[]).await?)?;
    Ok(NewDriftReport { version: Some(version), checked_at: None, ..report })
}

fn describe(target: &Target, report: &DriftReport) -> String {
    let Some(since) = report.drifted_since else {
        return format!(
            "{target} is clean: version {} matched the infrastructure at {}.",
            report.version,
            moment(report.checked_at)
        );
    };
    let listed: String = report.blocks().map(plan_view::block).collect();
    let more = Some(report.omitted())
        .filter(|count| *count > 0)
        .map(|count| format!("    and {count} more\n"))
        .unwrap_or_default();
    format!(
        "{target} has drifted, since {}. Changed outside of it:\n\n{listed}{more}\n\
         To undo the changes, apply the code again.\nTo adopt them, change the code to match, and run `apply -refresh-only`.",
        moment(since)
    )
}

fn reports_path(target: &Target) -> String {
    format!("{}/drift-reports", workspace_path(target))
}

async fn submit(context: &Context, client: &Client, target: &Target, new: &NewDriftReport) -> Result<ExitCode> {
    let report: DriftReport = client.call(Method::POST, &reports_path(target), new).await?;
    let current: WorkspaceInfo = client.get(&workspace_path(target)).await?;
    if current.version != Some(report.version) {
        eprintln!("warning: {target} was written after this plan was made, so it counts as unchecked");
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
            let outcome =
                async { submit(context, &session.client, &args.target, &refresh(&session, &args).await?).await }.await;
            if outcome.is_err() {
                session.explain_failure(&args.command).await;
            }
            session.close().await;
            return outcome;
        }
        Command::Submit { target, file } => {
            let ambient = || target_of(&std::env::var("TF_HTTP_ADDRESS").ok()?);
            let target = target.or_else(ambient).context("name the workspace: drift submit PROJECT/WORKSPACE FILE")?;
            let report = drift_report(read_input(&file)?).with_context(|| file.display().to_string())?;
            return submit(context, &client, &target, &report).await;
        }
        Command::Status { project } => {
            let all = live_workspaces(&client, project).await?;
            let row = |it: &WorkspaceInfo| {
                [
                    format!("{}/{}", it.project, it.name),
                    it.drift.describe(),
                    or_dash(it.drift.drifted),
                    time_or_dash(it.drift.checked_at),
                ]
            };
            context.print(&serde_json::json!({ "items": all }), |_| {
                table(["WORKSPACE", "DRIFT", "INSTANCES", "CHECKED"], all.iter().map(row))
            })?;
        }
        Command::Show { target } => {
            let workspace: WorkspaceInfo = client.get(&workspace_path(&target)).await?;
            let report = client.list::<DriftReport>(&reports_path(&target), &(), Some(1)).await?.items.pop();
            context.print(&serde_json::json!({ "drift": workspace.drift, "report": report }), |_| match &report {
                Some(report) if workspace.drift.reason.is_none() => describe(&target, report),
                _ => {
                    format!("{target} is {}. Run: statehouse drift check {target} -- tofu", workspace.drift.describe())
                }
            })?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
