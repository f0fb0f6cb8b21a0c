//! `project`.

use anyhow::Result;
use reqwest::Method;
use serde_json::Value;

use super::project_file;
use crate::{
    api::project::{NewProject, Project, ProjectSettings},
    cli::{
        context::Context,
        output::{facts, table},
    },
    domain::{names::ProjectName, text::moment},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create a project
    Create { project: ProjectName },
    /// List the projects that you may browse
    #[command(alias = "ls")]
    List,
    /// Show a project's settings
    Show { project: ProjectName },
    /// Change a project's settings
    #[command(alias = "update")]
    Set {
        project: ProjectName,
        #[command(flatten)]
        settings: ProjectSettings,
    },
    /// Print a project's settings, grants, protections, policies and webhooks as TOML
    Export { project: ProjectName },
    /// Make a project match its file, in one transaction
    Apply(project_file::Apply),
    /// Delete an empty project
    Delete { project: ProjectName },
}

fn describe(project: &Project) -> String {
    facts([
        ("project", project.name.clone()),
        ("require_lock", project.require_lock.to_string()),
        ("plan_lock_seconds", project.plan_lock_seconds.to_string()),
        ("plans_block", project.plans_block.to_string()),
        ("drift_valid_seconds", project.drift_valid_seconds.to_string()),
        ("purge_after_days", project.purge_after_days.to_string()),
        ("retention", project.whole_retention().to_string()),
        ("created", format!("{} by {}", moment(project.created_at), project.created_by)),
    ])
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let client = context.client()?;
    match command {
        Command::Create { project } => {
            let created: Project =
                client.call(Method::POST, "/projects", &NewProject { name: project.to_string() }).await?;
            context.print(&created, |_| {
                format!("Created project {project}. Next: statehouse token create {project} --name ci --role writer")
            })
        }
        Command::List => context.print(&client.list::<Project>("/projects", &(), None).await?, |page| {
            let row = |it: &Project| {
                [it.name.clone(), it.require_lock.to_string(), moment(it.created_at), it.created_by.clone()]
            };
            table(["PROJECT", "REQUIRE LOCK", "CREATED", "BY"], page.items.iter().map(row))
        }),
        Command::Show { project } => context.print(&client.get(&format!("/projects/{project}")).await?, describe),
        Command::Set { project, settings } => {
            context.print(&client.call(Method::PATCH, &format!("/projects/{project}"), &settings).await?, describe)
        }
        Command::Export { project } => project_file::export(context, &client, &project).await,
        Command::Apply(args) => project_file::apply(context, &client, args).await,
        Command::Delete { project } => {
            context
                .confirm(&format!("This deletes project {project}, if it is empty, and everyone's access to it."))?;
            let done: Value = client.answer(client.request(Method::DELETE, &format!("/projects/{project}"))).await?;
            context.print(&done, |_| format!("Deleted project {project}."))
        }
    }
}
