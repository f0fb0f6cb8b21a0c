//! Runs several commands of the user's own client in its folder, under one session.

use std::{
    ffi::OsString,
    io::{Read, Seek},
    os::unix::fs::PermissionsExt,
    process::{ExitStatus, Stdio},
};

use anyhow::{Context as _, Result, bail, ensure};
use bytes::Bytes;
use tempfile::TempDir;

use super::{
    child::supervise,
    run::{Run, data_folder},
    session::Session,
};
use crate::{
    cli::protocol::backend_config::Wait,
    domain::{lock_body::Work, names::Target},
};

pub struct Runner<'a> {
    pub session: &'a Session,
    pub target: &'a Target,
    program: &'a OsString,
    pub chdir: &'a [OsString],
    /// What the user gave for the client's main command.
    pub arguments: &'a [OsString],
    /// Their `-var` and `-var-file`, once the client is known to take them for its other commands too.
    pub variables: Vec<OsString>,
    /// What a failure means, like "nothing was reported".
    consequence: &'static str,
}

/// A place for a plan file, which holds secrets. It is removed when this is dropped.
pub struct PlanFolder(TempDir);

impl PlanFolder {
    pub fn new() -> Result<Self> {
        Ok(Self(tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o700)).tempdir()?))
    }

    pub fn file(&self) -> Result<String> {
        Ok(self.0.path().join("plan").to_str().context("the temporary folder's name is not UTF-8")?.to_owned())
    }
}

/// `-var` and `-var-file`, each as one word with its value, which follows `=` or is the next word.
pub fn variable_arguments(arguments: &[OsString]) -> Vec<OsString> {
    let mut found = Vec::new();
    let mut words = arguments.iter().peekable();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        let name = text.split('=').next().unwrap_or_default();
        if ["-var", "--var", "-var-file", "--var-file"].contains(&name) {
            let mut joined = word.clone();
            if let Some(value) = words.next_if(|_| name == text) {
                joined.push("=");
                joined.push(value);
            }
            found.push(joined);
        }
    }
    found
}

impl<'a> Runner<'a> {
    /// `command` is the program, perhaps `-chdir`, and then arguments for its command `main`, which may be named too.
    pub fn new(
        session: &'a Session,
        target: &'a Target,
        command: &'a [OsString],
        main: &str,
        consequence: &'static str,
    ) -> Self {
        let (program, rest) = command.split_first().expect("clap requires a command");
        let has_chdir = rest.first().is_some_and(|word| word.to_string_lossy().starts_with("-chdir="));
        let (chdir, rest) = rest.split_at(usize::from(has_chdir));
        let arguments = &rest[usize::from(rest.first().is_some_and(|word| word == main))..];
        Self { session, target, program, chdir, arguments, variables: Vec::new(), consequence }
    }

    /// OpenTofu needs the variables wherever it opens a state or a plan, since they may feed its encryption.
    /// Terraform refuses them there.
    pub async fn sort_out_variables(&mut self) -> Result<()> {
        let variables = variable_arguments(self.arguments);
        if !variables.is_empty() && String::from_utf8_lossy(&self.run(&["version"], &[]).await?).contains("OpenTofu") {
            self.variables = variables;
        }
        Ok(())
    }

    pub async fn init_if_new(&self) -> Result<()> {
        if !data_folder(self.chdir).exists() {
            self.run(&["init", "-input=false"], &self.variables).await?;
        }
        Ok(())
    }

    pub async fn run_to(&self, stdout: Stdio, work: Work, words: &[&str], more: &[OsString]) -> Result<ExitStatus> {
        let arguments = &[self.chdir, &words.iter().map(OsString::from).collect::<Vec<_>>(), more].concat();
        let wait = &Wait::default();
        let run = Run { program: self.program, arguments, target: Some(self.target), wait, said_work: Some(work) };
        let mut command = self.session.command(&run);
        command.stdin(Stdio::null()).stdout(stdout);
        supervise(&mut command).await.with_context(|| format!("cannot run {}", self.program.display()))
    }

    pub fn check_succeeded(&self, command: &str, status: ExitStatus) -> Result<()> {
        ensure!(status.success(), "`{} {command}` failed ({status}), so {}", self.program.display(), self.consequence);
        Ok(())
    }

    /// For a command that writes no state. Returns what it printed, which holds values and so is not shown. Its errors
    /// are.
    pub async fn run(&self, words: &[&str], more: &[OsString]) -> Result<Bytes> {
        let mut printed = tempfile::tempfile()?;
        self.check_succeeded(words[0], self.run_to(printed.try_clone()?.into(), Work::Plan, words, more).await?)?;
        let mut bytes = Vec::new();
        printed.rewind()?;
        printed.read_to_end(&mut bytes)?;
        Ok(bytes.into())
    }

    /// For a command that prints one JSON document, or nothing.
    pub async fn run_for_json(&self, words: &[&str], more: &[OsString]) -> Result<Bytes> {
        let printed = self.run(words, more).await?;
        if !printed.trim_ascii().is_empty() && serde_json::from_slice::<serde::de::IgnoredAny>(&printed).is_err() {
            bail!(
                "`{} {}` printed something beside its JSON, so {}. If it is a wrapper that adds output, run the \
                 client itself (on GitHub Actions, set terraform_wrapper or tofu_wrapper to false)",
                self.program.display(),
                words.join(" "),
                self.consequence,
            );
        }
        Ok(printed)
    }

    pub async fn show_json(&self, plan_file: &str) -> Result<Bytes> {
        self.run_for_json(&["show", "-json"], &[&self.variables[..], &[plan_file.into()]].concat()).await
    }
}
