//! What `adopt` did, or would do.

use serde::Serialize;

use super::{args::Args, survey::Survey};
use crate::{
    cli::{output::table, plan_view::DRY_RUN},
    domain::text::{printable, shell_word},
    transfer::{
        adoption::{backend_file::BackendFile, destination::Destination},
        layout::SET_ASIDE,
        report::Outcome,
    },
};

#[derive(Default, Serialize)]
pub struct Adopted {
    dry_run: bool,
    /// The folder used this server before, and nothing was done.
    already_adopted: bool,
    /// The file with the new block.
    file: Option<String>,
    block: Option<String>,
    /// The folder into which local states were moved.
    set_aside: Option<String>,
    pub workspaces: Vec<AdoptedWorkspace>,
    notes: Vec<String>,
    #[serde(skip)]
    client: String,
}

#[derive(Serialize)]
pub struct AdoptedWorkspace {
    cli_workspace: String,
    new_cli_workspace: String,
    workspace: String,
    /// `skipped` if it holds no state.
    pub outcome: Outcome,
    /// How many changes the plan has, on both backends alike. None if no plan was made.
    pub planned_changes: Option<usize>,
}

impl Adopted {
    pub fn already(args: &Args) -> Self {
        Self { dry_run: args.dry_run, already_adopted: true, ..Self::default() }
    }

    pub fn new(args: &Args, survey: &Survey, destination: &Destination, file: &BackendFile, block: &[String]) -> Self {
        let workspaces = destination.moves.iter().map(|it| AdoptedWorkspace {
            cli_workspace: it.from.clone(),
            new_cli_workspace: it.to.clone(),
            workspace: it.target.to_string(),
            outcome: Outcome::Skipped,
            planned_changes: None,
        });
        let mut notes = Vec::new();
        if let Some((file, name)) = survey.wishes(args).asks_for_name.zip(args.default_as.as_ref()) {
            notes.push(format!("{file} uses terraform.workspace, which is now {name} where it was default."));
        }
        Self {
            dry_run: args.dry_run,
            already_adopted: false,
            file: Some(file.path.display().to_string()),
            block: Some(block.join("\n")),
            set_aside: survey.local_states().first().map(|_| args.folder.join(SET_ASIDE).display().to_string()),
            workspaces: workspaces.collect(),
            notes,
            client: shell_word(&survey.stack.program.to_string_lossy()),
        }
    }

    pub fn describe(&self) -> String {
        let (Some(file), Some(block)) = (&self.file, &self.block) else {
            return "The folder already uses this server. Nothing was changed or compared.".to_owned();
        };
        let row = |it: &AdoptedWorkspace| {
            let state = if it.outcome == Outcome::Skipped { "none".to_owned() } else { it.outcome.to_string() };
            let plan = match it.planned_changes {
                None => "not compared".to_owned(),
                Some(0) => "the same: no changes".to_owned(),
                Some(count) => format!("the same: {count} to change"),
            };
            [it.cli_workspace.clone(), it.new_cli_workspace.clone(), it.workspace.clone(), state, plan]
        };
        let header = ["CLI WORKSPACE", "BECOMES", "WORKSPACE", "STATE", "PLAN"];
        let (has, are) = if self.dry_run { ("would get", "would be") } else { ("now has", "were") };
        let mut parts = vec![
            table(header, self.workspaces.iter().map(row)) + "\n",
            format!("{} {has} this block:\n\n{block}\n", printable(file)),
        ];
        let aside = |folder| {
            format!("The local states {are} moved into {}. They hold secrets: keep them out of git.", printable(folder))
        };
        parts.extend(self.set_aside.as_deref().map(aside));
        parts.extend(self.notes.iter().cloned());
        parts.push(if self.dry_run {
            DRY_RUN.to_owned()
        } else {
            format!(
                "Commit {}, and take any -backend-config out of your pipelines. From now on, run the client as in \
                 `statehouse exec -- {} plan`. Every other checkout uses the old backend until it has the change. It must then remove \
                 .terraform/ and run `init`, without -migrate-state.",
                printable(file),
                printable(&self.client)
            )
        });
        parts.join("\n")
    }
}
