//! `protect`.

use anyhow::{Context as _, Result};
use reqwest::Method;
use uuid::Uuid;

use crate::{
    api::review::rules::{AddedProtection, NewProtection, Protection},
    cli::{
        context::Context,
        output::{or_dash, table, warn},
    },
    domain::names::ProjectName,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Let workspaces change only through an approved plan
    #[command(alias = "create")]
    Add {
        project: ProjectName,
        #[command(flatten)]
        new: NewProtection,
    },
    /// List a project's protections. Where several match a workspace, all of them hold
    #[command(alias = "ls")]
    List { project: ProjectName },
    /// Remove a protection
    #[command(alias = "rm")]
    Remove { project: ProjectName, id: Uuid },
}

fn describe<'a>(protections: impl IntoIterator<Item = &'a Protection>) -> String {
    let row = |it: &Protection| {
        let keep = or_dash(Some(it.keep.join(" ")).filter(|keep| !keep.is_empty()));
        [it.id.to_string(), it.workspaces.clone(), it.approvals.to_string(), or_dash(it.max_destroy), keep]
    };
    table(["ID", "WORKSPACES", "APPROVALS", "MAX DESTROY", "KEEP"], protections.into_iter().map(row))
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let client = context.client()?;
    let all = |project: &ProjectName| format!("/projects/{project}/protections");
    match command {
        Command::Add { project, new } => {
            let added: AddedProtection = client.call(Method::POST, &all(&project), &new).await?;
            added.warnings.iter().for_each(|warning| warn(warning));
            context.print(&added, |it| {
                describe([&it.protection]) + if it.existed { "\n\nIt was there already." } else { "" }
            })
        }
        Command::List { project } => {
            context.print(&client.list::<Protection>(&all(&project), &(), None).await?, |page| describe(&page.items))
        }
        Command::Remove { project, id } => {
            let found =
                client.list::<Protection>(&all(&project), &(), None).await?.items.into_iter().find(|it| it.id == id);
            let protection = found.with_context(|| format!("project {project} has no protection {id}"))?;
            context.confirm(&format!(
                "Unless another protection covers them, any writer can then change these workspaces:\n{}",
                describe([&protection])
            ))?;
            let removed: Protection =
                client.answer(client.request(Method::DELETE, &format!("{}/{id}", all(&project)))).await?;
            context.print(&removed, |_| format!("Removed protection {id}."))
        }
    }
}
