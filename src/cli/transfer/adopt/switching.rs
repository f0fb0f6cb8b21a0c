//! Points the folder at this server, and compares what its client then reads and plans.

use std::{ffi::OsString, fs};

use anyhow::{Result, ensure};

use super::{
    report::Adopted,
    survey::{Survey, fingerprint, leads_here, lent, saved_backend},
};
use crate::{
    api::backend_block::BlockType,
    cli::protocol::exec::{Session, runner::PlanFolder},
    domain::text::some_of,
    transfer::{
        adoption::{
            backend_file::BackendFile,
            destination::{Destination, Transfer},
            planned::PlannedChanges,
            undo::Undo,
        },
        layout::{DEFAULT_WORKSPACE, SET_ASIDE},
        stack::Stack,
    },
};

pub struct Switch<'a> {
    session: &'a Session,
    survey: &'a Survey,
    destination: &'a Destination,
    plan_arguments: &'a [OsString],
}

/// It takes no lock, since a lock is a write to the backend. `old_name` fills in the arguments.
pub async fn plan(stack: &Stack, workspace: &str, old_name: &str, arguments: &[OsString]) -> Result<PlannedChanges> {
    let folder = PlanFolder::new()?;
    let file = folder.file()?;
    let own = ["plan", "-input=false", "-lock=false", &format!("-out={file}")];
    stack.output_of(stack.command(Some(workspace), &own, &Stack::arguments_for(arguments, old_name))).await?;
    let shown = [stack.variables_for(old_name), vec![file.into()]].concat();
    PlannedChanges::of(&stack.output_of(stack.command(Some(workspace), &["show", "-json"], &shown)).await?)
}

impl<'a> Switch<'a> {
    pub fn new(
        session: &'a Session,
        survey: &'a Survey,
        destination: &'a Destination,
        plan_arguments: &'a [OsString],
    ) -> Self {
        Self { session, survey, destination, plan_arguments }
    }

    /// The stack under this server's credential, with the variables of the CLI workspace that was `old_name`.
    fn stack_for(&self, old_name: &str) -> Stack {
        let mut stack = lent(&self.survey.stack, self.session);
        stack.environment.push(("TF_WORKSPACE".into(), None));
        Stack { variables: stack.variables_for(old_name), ..stack }
    }

    pub async fn make_and_prove(
        &self,
        undo: &mut Undo,
        file: &BackendFile,
        block: &[String],
        plans: &[Option<PlannedChanges>],
        adopted: &mut Adopted,
    ) -> Result<()> {
        self.make(undo, file, block).await?;
        for ((it, plan), shown) in self.destination.moves.iter().zip(plans).zip(&mut adopted.workspaces) {
            self.prove(it, plan.as_ref()).await?;
            shown.planned_changes = plan.as_ref().map(PlannedChanges::count);
        }
        Ok(())
    }

    async fn make(&self, undo: &mut Undo, file: &BackendFile, block: &[String]) -> Result<()> {
        let old = &self.survey.stack;
        let moves = &self.destination.moves;
        let selected = moves.iter().find(|it| it.from == old.selected()).unwrap_or(&moves[0]);
        let data = old.data_folder();
        undo.remember(&data)?;
        fs::create_dir_all(&data)?;
        undo.remember(&old.folder.join(".terraform.lock.hcl"))?;
        undo.remember(&data.join("plugin_path"))?;
        let local_states = self.survey.local_states();
        if !local_states.is_empty() {
            undo.move_into(&old.folder.join(SET_ASIDE), &local_states)?;
        }
        undo.write(&file.path, &file.with_block(block))?;
        // A cloud block refuses -reconfigure, which does no more than forget this file.
        undo.remove(&data.join("terraform.tfstate"))?;
        if selected.to == DEFAULT_WORKSPACE {
            undo.remove(&data.join("environment"))?;
        } else {
            undo.write(&data.join("environment"), &selected.to)?;
        }

        let stack = self.stack_for(&selected.from);
        let mut arguments = stack.variables.clone();
        arguments.extend((self.destination.kind != BlockType::Cloud).then(|| "-reconfigure".into()));
        // An `init` without them would forget them, and ask the registry.
        let plugin_folders =
            fs::read(data.join("plugin_path")).ok().and_then(|it| serde_json::from_slice::<Vec<String>>(&it).ok());
        arguments.extend(plugin_folders.into_iter().flatten().map(|folder| format!("-plugin-dir={folder}").into()));
        stack.output_of(stack.command(None, &["init", "-input=false"], &arguments)).await?;
        ensure!(
            saved_backend(&stack).is_some_and(|saved| leads_here(&saved, self.session)),
            "after `init`, the backend is not this server; take -backend-config out of TF_CLI_ARGS_init"
        );
        Ok(())
    }

    async fn prove(&self, it: &Transfer, before: Option<&PlannedChanges>) -> Result<()> {
        let Transfer { from, to, target } = it;
        let stack = self.stack_for(from);
        let is_same = match (self.survey.state_of(from), fingerprint(&stack, to).await?) {
            (None, new) => new.is_none_or(|it| it.is_empty),
            (old, new) => old == new.as_ref(),
        };
        ensure!(is_same, "the client reads another state from {target} than it read from the old backend");
        if let Some(before) = before {
            let after = plan(&stack, to, from, self.plan_arguments).await?;
            let differences = before.differences(&after);
            let advice = if from == to {
                "If no two plans of this stack are alike, pass --skip-plan".to_owned()
            } else {
                format!("terraform.workspace changes from {from} to {to}, so the code must treat the two alike")
            };
            ensure!(
                differences.is_empty(),
                "the plan for {target} differs from the one on the old backend, in {}. {advice}",
                some_of(differences)
            );
        }
        Ok(())
    }
}
