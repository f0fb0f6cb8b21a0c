//! An initialised configuration, and the client that reads its backend.

use std::{
    env,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use tokio::process::Command;

use super::{configuration::root_module, layout::DEFAULT_WORKSPACE, template::WORKSPACE};
use crate::{domain::text::excerpt, tfstate::Document};

#[derive(Clone)]
pub struct Stack {
    pub folder: PathBuf,
    pub program: OsString,
    /// The `-var` and `-var-file` that OpenTofu needs wherever it opens a state, each as one word.
    pub variables: Vec<OsString>,
    /// Changes to the client's environment. None removes a variable.
    pub environment: Vec<(OsString, Option<OsString>)>,
}

/// Arguments can name a file for each CLI workspace, as in `-var-file={workspace}.tfvars`.
fn filled_in(word: &OsStr, workspace: &str) -> OsString {
    word.to_str().map_or_else(|| word.to_owned(), |text| text.replace(WORKSPACE, workspace).into())
}

/// The lines of a client's error as one, without their frame.
fn complaint(stderr: &[u8]) -> String {
    let text = String::from_utf8_lossy(stderr);
    let plain = console::strip_ansi_codes(&text);
    let words = plain.split_whitespace().filter(|word| !matches!(*word, "╷" | "│" | "╵"));
    let line = words.collect::<Vec<_>>().join(" ");
    excerpt(&line[line.find("Error").unwrap_or(0)..], 600)
}

/// A client prints its warnings around the list, and a name holds no space.
fn listed_names(printed: &str) -> Vec<String> {
    let names = printed.lines().filter_map(|line| line.strip_prefix("* ").or_else(|| line.strip_prefix("  ")));
    names.filter(|name| !name.is_empty() && !name.contains(' ')).map(str::to_owned).collect()
}

impl Stack {
    pub fn new(folder: &Path, program: &OsStr) -> Result<Self> {
        ensure!(
            Path::new(program).file_stem().is_none_or(|name| name != "terragrunt"),
            "name the client itself, tofu or terraform; a Terragrunt repository moves in through its bucket or folder"
        );
        ensure!(
            !folder.join("terragrunt.hcl").exists() || folder.join(".terraform").exists(),
            "{} is a Terragrunt unit, whose backend the client does not see; see the manual's page on Terragrunt",
            folder.display()
        );
        ensure!(!root_module(folder).is_empty(), "{} is not a folder with a configuration in it", folder.display());
        // The client runs in the folder, where a relative path would lead elsewhere.
        let is_path = Path::new(program).components().count() > 1;
        let program = if is_path { std::path::absolute(program)?.into() } else { program.to_owned() };
        Ok(Self { folder: folder.to_owned(), program, variables: Vec::new(), environment: Vec::new() })
    }

    /// `arguments` with their placeholder filled in.
    pub fn arguments_for(arguments: &[OsString], workspace: &str) -> Vec<OsString> {
        arguments.iter().map(|word| filled_in(word, workspace)).collect()
    }

    /// Without the file of a workspace that has none, such as an unused default one.
    pub fn variables_for(&self, workspace: &str) -> Vec<OsString> {
        let is_absent = |word: &OsString| {
            let file = word.to_str().and_then(|it| it.strip_prefix("-var-file=")).filter(|it| it.contains(WORKSPACE));
            file.is_some_and(|file| !self.folder.join(file.replace(WORKSPACE, workspace)).exists())
        };
        self.variables.iter().filter(|word| !is_absent(word)).map(|word| filled_in(word, workspace)).collect()
    }

    pub fn data_folder(&self) -> PathBuf {
        self.folder.join(env::var_os("TF_DATA_DIR").unwrap_or(".terraform".into()))
    }

    /// The CLI workspace that the client uses unless it is told another.
    pub fn selected(&self) -> String {
        let on_disk = || std::fs::read_to_string(self.data_folder().join("environment")).ok();
        let named = env::var("TF_WORKSPACE").ok().filter(|name| !name.is_empty()).or_else(on_disk);
        named.map_or(DEFAULT_WORKSPACE.to_owned(), |name| name.trim().to_owned())
    }

    /// A workspace is chosen by a variable, so that the folder's own selection stays as it is.
    pub fn command(&self, workspace: Option<&str>, words: &[&str], more: &[OsString]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(words).args(more).current_dir(&self.folder).stdin(Stdio::null()).kill_on_drop(true);
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.envs(workspace.map(|name| ("TF_WORKSPACE", name)));
        command
    }

    /// What the command printed. It may hold values, and so only its errors are shown.
    pub async fn output_of(&self, mut command: Command) -> Result<Bytes> {
        let program = Path::new(&self.program).file_name().unwrap_or_default().display();
        let words = command.as_std().get_args().map(OsStr::to_string_lossy).take_while(|word| !word.starts_with('-'));
        let shown = format!("{program} {}", words.collect::<Vec<_>>().join(" "));
        let output = command.output().await.with_context(|| format!("cannot run {program}"))?;
        if !output.status.success() {
            bail!("`{shown}` failed ({}): {}", output.status, complaint(&output.stderr));
        }
        Ok(output.stdout.into())
    }

    pub async fn workspaces(&self) -> Result<Vec<String>> {
        let variables = self.variables_for(&self.selected());
        match self.output_of(self.command(None, &["workspace", "list"], &variables)).await {
            Ok(printed) => {
                let names = listed_names(&console::strip_ansi_codes(&String::from_utf8_lossy(&printed)));
                ensure!(!names.is_empty(), "`workspace list` names no workspace in {}", self.folder.display());
                Ok(names)
            }
            // The http backend has only the default workspace.
            Err(error) if error.to_string().contains("workspaces not supported") => Ok(vec![DEFAULT_WORKSPACE.into()]),
            Err(error) => Err(error),
        }
    }

    /// None if the workspace holds no state.
    pub async fn pull(&self, workspace: &str) -> Result<Option<Bytes>> {
        let variables = self.variables_for(workspace);
        let printed = self.output_of(self.command(Some(workspace), &["state", "pull"], &variables)).await?;
        // The client adds a line break to the state's own.
        let length = printed.trim_ascii_end().len();
        // For most backends, it makes up a blank state where there is none.
        let is_made_up =
            length < 1000 && Document::parse_stored(printed.clone()).is_ok_and(|it| it.is_empty && it.serial == 0);
        Ok((length > 0 && !is_made_up).then(|| printed.slice(..printed.len().min(length + 1))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warnings_are_not_taken_for_workspaces() {
        let printed = "\nWarning: Deprecated\n\n  on main.tf line 3:\n   3:   x = 1\n\n  default\n* dev\n\nA note.\n";
        assert_eq!(listed_names(printed), ["default", "dev"]);
    }
}
