//! `drift check`: runs a refresh-only plan with the user's own client.

use std::ffi::OsString;

use anyhow::{Context as _, Result, ensure};

use crate::{
    api::workspace::WorkspaceInfo,
    cli::protocol::exec::{
        Session,
        runner::{PlanFolder, Runner},
        saved_backend::SavedBackend,
    },
    client::workspace_path,
    domain::names::Target,
    tfstate::{Document, drift::NewDriftReport, plan::drift_report},
};

/// A copy in the backend that it was imported from has the same lineage, and may have the same serial.
fn has_another_backend(runner: &Runner) -> bool {
    SavedBackend::of_folder(runner.chdir).is_some_and(|saved| match (saved.http, saved.native) {
        (Some(http), _) => http.other_than(runner.target).is_some(),
        (_, Some(native)) => native.other_than(runner.target, &runner.session.hosts).is_some(),
        _ => true,
    })
}

/// The version that the configuration reads. Asked before the plan, so a write in between makes the report outdated.
async fn checked_version(runner: &Runner<'_>) -> Result<i64> {
    let target = runner.target;
    let path = workspace_path(target);
    let before: WorkspaceInfo = runner.session.client.get(&path).await?;
    ensure!(before.version.is_some(), "{target} holds no state");
    runner.init_if_new().await?;
    let pulled = runner.run_for_json(&["state", "pull"], &runner.variables).await?;
    let pulled = Document::parse_stored(pulled).ok().map(|it| (it.lineage, it.serial));
    let after = runner.session.client.get(&path).await?;
    let same = [before, after]
        .into_iter()
        .find(|it| it.lineage.clone().zip(it.serial) == pulled && !has_another_backend(runner));
    same.and_then(|it| it.version).with_context(|| {
        format!(
            "this configuration's state is not {target}'s; check its backend block, and which workspace is selected"
        )
    })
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

/// `command` is the program, perhaps `-chdir`, and then arguments for its plan.
pub async fn refresh(session: &Session, target: &Target, command: &[OsString]) -> Result<NewDriftReport> {
    let mut runner = Runner::new(session, target, command, "plan", "nothing was reported");
    ensure!(!is_partial(runner.arguments), "a check must look at everything: leave out -target, -exclude and -refresh");
    runner.sort_out_variables().await?;
    let version = checked_version(&runner).await?;

    let folder = PlanFolder::new()?;
    let file = folder.file()?;
    let words = ["plan", "-refresh-only", "-input=false", "-lock-timeout=10m", &format!("-out={file}")];
    runner.run(&words, runner.arguments).await?;
    let (report, _) = drift_report(runner.show_json(&file).await?)?;
    Ok(NewDriftReport { version: Some(version), checked_at: None, ..report })
}
