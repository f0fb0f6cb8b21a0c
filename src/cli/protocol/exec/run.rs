//! A program that runs under a session, and what its command line says about it.

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use crate::{
    cli::protocol::backend_config::Wait,
    domain::{lock_body::Work, names::Target},
};

const WRITING_COMMANDS: [&str; 8] =
    ["apply", "destroy", "force-unlock", "import", "refresh", "state", "taint", "untaint"];
const READING_COMMANDS: [&str; 4] = ["console", "output", "plan", "show"];

pub struct Run<'a> {
    pub program: &'a OsStr,
    pub arguments: &'a [OsString],
    pub target: Option<&'a Target>,
    pub wait: &'a Wait,
    /// What the caller says that it does.
    pub said_work: Option<Work>,
}

/// Where a client with these arguments runs.
pub fn working_folder(arguments: &[OsString]) -> &Path {
    Path::new(arguments.iter().find_map(|word| word.to_str()?.strip_prefix("-chdir=")).unwrap_or(""))
}

pub fn data_folder(arguments: &[OsString]) -> PathBuf {
    working_folder(arguments).join(std::env::var_os("TF_DATA_DIR").unwrap_or(".terraform".into()))
}

/// A client that is refused the lock suggests this flag.
pub fn skips_lock(arguments: &[OsString]) -> bool {
    arguments.iter().any(|word| word == "-lock=false" || word == "--lock=false")
}

impl Run<'_> {
    fn is(&self, name: &str) -> bool {
        Path::new(self.program).file_name().is_some_and(|own| own == name)
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().filter_map(|word| word.to_str())
    }

    fn words_without_flags(&self) -> impl Iterator<Item = &str> {
        self.words().filter(|word| !word.starts_with('-'))
    }

    pub fn is_client(&self) -> bool {
        self.is("terraform") || self.is("tofu")
    }

    /// None for a script, which may run any command in any folder.
    pub fn client_command(&self) -> Option<&str> {
        self.words_without_flags().next().filter(|_| self.is_client())
    }

    pub fn opens_state(&self) -> bool {
        self.client_command().is_some_and(|it| WRITING_COMMANDS.contains(&it) || READING_COMMANDS.contains(&it))
    }

    /// Whether its own words show that it may write.
    pub fn writes(&self) -> bool {
        match self.client_command() {
            Some(command) => WRITING_COMMANDS.contains(&command),
            None => self.is("terragrunt") && self.words().any(|word| WRITING_COMMANDS.contains(&word)),
        }
    }

    pub fn work(&self) -> Option<Work> {
        let is_terragrunt_plan = self.is("terragrunt") && self.words().any(|word| word == "plan") && !self.writes();
        if let Some(work) = self.said_work.or(is_terragrunt_plan.then_some(Work::Plan)) {
            return Some(work);
        }
        match self.client_command()? {
            "plan" => Some(Work::Plan),
            "apply" | "destroy" => Some(Work::Apply),
            "state" if self.words_without_flags().nth(1) == Some("push") => Some(Work::Push),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plan_is_marked_as_one() {
        for (line, expected) in [
            ("tofu -chdir=plan plan -destroy -out apply", true),
            ("/bin/terraform plan", true),
            ("terragrunt run --all -- plan", true),
            ("tofu apply plan", false),
            ("terragrunt --working-dir plan apply", false),
            ("./deploy.sh plan", false),
        ] {
            let words: Vec<OsString> = line.split(' ').map(Into::into).collect();
            let wait = &Wait::default();
            let run = Run { program: &words[0], arguments: &words[1..], target: None, wait, said_work: None };
            assert_eq!(run.work() == Some(Work::Plan), expected, "{line}");
        }
    }
}
