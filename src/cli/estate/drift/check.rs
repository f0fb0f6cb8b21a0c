//! `drift check`: runs a refresh-only plan with the user's own client.

use std::{
    ffi::OsString,
    io::{Read, Seek},
    process::Stdio,
};

use anyhow::{Context as _, Result, bail, ensure};
use bytes::Bytes;

use crate::{
    api::workspace::WorkspaceInfo,
    cli::protocol::{
        backend_config::Wait,
        exec::{
            Session,
            run::{Run, data_folder},
            saved_backend::SavedBackend,
            supervise,
        },
    },
    client::workspace_path,
    domain::names::Target,
    tfstate::{Document, drift::NewDriftReport, plan::drift_report},
};

/// Runs the client's commands in the workspace's folder.
struct Runner<'a> {
    session: &'a Session,
    target: &'a Target,
    program: &'a OsString,
    chdir: &'a [OsString],
    /// The plan's `-var` and `-var-file`, if the client's other commands take them.
    variables: Vec<OsString>,
}

impl Runner<'_> {
    /// Returns what it printed, which holds values and so is not shown. Its errors are.
    async fn run(&self, words: &[&str], more: &[OsString]) -> Result<Bytes> {
        let mut printed = tempfile::tempfile()?;
        let program = self.program.display();
        let arguments = &[self.chdir, &words.iter().map(OsString::from).collect::<Vec<_>>(), more].concat();
        let wait = &Wait::default();
        let mut command = self.session.command(&Run {
            program: self.program,
            arguments,
            target: Some(self.target),
            wait,
            is_called_a_plan: true,
        });
        command.stdin(Stdio::null()).stdout(printed.try_clone()?);
        let status = supervise(&mut command).await.with_context(|| format!("cannot run {program}"))?;
        ensure!(status.success(), "`{program} {}` failed ({status}), so nothing was reported", words[0]);
        let mut bytes = Vec::new();
        printed.rewind()?;
        printed.read_to_end(&mut bytes)?;
        Ok(bytes.into())
    }

    /// For a command that prints one JSON document, or nothing.
    async fn run_for_json(&self, words: &[&str], more: &[OsString]) -> Result<Bytes> {
        let printed = self.run(words, more).await?;
        if !printed.trim_ascii().is_empty() && serde_json::from_slice::<serde::de::IgnoredAny>(&printed).is_err() {
            bail!(
                "`{} {}` printed something beside its JSON, so nothing was reported. If it is a wrapper that adds \
                 output, run the client itself (on GitHub Actions, set terraform_wrapper or tofu_wrapper to false)",
                self.program.display(),
                words.join(" "),
            );
        }
        Ok(printed)
    }

    /// A copy in the backend that it was imported from has the same lineage, and may have the same serial.
    fn has_another_backend(&self) -> bool {
        SavedBackend::of_folder(self.chdir).is_some_and(|saved| match (saved.http, saved.native) {
            (Some(http), _) => http.other_than(self.target).is_some(),
            (_, Some(native)) => native.other_than(self.target, &self.session.hosts).is_some(),
            _ => true,
        })
    }

    /// The version that the configuration reads. Asked before the plan, so a write in between makes the report outdated.
    async fn checked_version(&self) -> Result<i64> {
        let target = self.target;
        let path = workspace_path(self.target);
        let before: WorkspaceInfo = self.session.client.get(&path).await?;
        ensure!(before.version.is_some(), "{target} holds no state");
        if !data_folder(self.chdir).exists() {
            self.run(&["init", "-input=false"], &self.variables).await?;
        }
        let pulled = self.run_for_json(&["state", "pull"], &self.variables).await?;
        let pulled = Document::parse_stored(pulled).ok().map(|it| (it.lineage, it.serial));
        let after = self.session.client.get(&path).await?;
        let same = [before, after]
            .into_iter()
            .find(|it| it.lineage.clone().zip(it.serial) == pulled && !self.has_another_backend());
        same.and_then(|it| it.version).with_context(|| {
            format!(
                "this configuration's state is not {target}'s; check its backend block, and which workspace is selected"
            )
        })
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

/// `-var` and `-var-file`, each with its value, which follows `=` or is the next word.
fn variable_arguments(arguments: &[OsString]) -> Vec<OsString> {
    let mut found = Vec::new();
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        let name = text.split('=').next().unwrap_or_default();
        if ["-var", "--var", "-var-file", "--var-file"].contains(&name) {
            found.push(word.clone());
            if name == text {
                found.extend(words.next().cloned());
            }
        }
    }
    found
}

/// `command` is the program, perhaps `-chdir`, and then arguments for its plan.
pub async fn refresh(session: &Session, target: &Target, command: &[OsString]) -> Result<NewDriftReport> {
    let (program, rest) = command.split_first().expect("clap requires a command");
    let (chdir, plan_args) =
        rest.split_at(rest.iter().take(1).filter(|word| word.to_string_lossy().starts_with("-chdir=")).count());
    ensure!(!is_partial(plan_args), "a check must look at everything: leave out -target, -exclude and -refresh");
    let mut runner = Runner { session, target, program, chdir, variables: Vec::new() };
    // OpenTofu needs them wherever it opens a state, since they may feed its encryption. Terraform refuses them there.
    let variables = variable_arguments(plan_args);
    if !variables.is_empty() && String::from_utf8_lossy(&runner.run(&["version"], &[]).await?).contains("OpenTofu") {
        runner.variables = variables;
    }
    let version = runner.checked_version().await?;

    let folder = tempfile::Builder::new().permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700)).tempdir()?;
    let file = folder.path().join("plan").to_str().context("the temporary folder's name is not UTF-8")?.to_owned();
    runner
        .run(&["plan", "-refresh-only", "-input=false", "-lock-timeout=10m", &format!("-out={file}")], plan_args)
        .await?;
    let shown = runner.run_for_json(&["show", "-json"], &[&runner.variables[..], &[file.into()]].concat()).await?;
    let (report, _) = drift_report(shown)?;
    Ok(NewDriftReport { version: Some(version), checked_at: None, ..report })
}
