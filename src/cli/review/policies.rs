//! `policy`.

use std::{collections::BTreeMap, path::PathBuf, process::ExitCode};

use anyhow::{Context as _, Result};
use reqwest::Method;

use super::{
    plans::{EXIT_DENIED, Which},
    view,
};
use crate::{
    api::review::rules::{AddedPolicy, NewPolicy, Policy, PolicyDraft, PolicyTrial},
    cli::{
        context::Context,
        output::{read_text, table, warn},
    },
    client::Client,
    domain::{
        backend::encoded,
        names::ProjectName,
        text::{moment, printable},
    },
};

#[derive(clap::Args)]
pub struct Files {
    /// The policy's Rego file, or - for standard input
    file: PathBuf,
    /// Further files that belong to it, such as libraries that it imports
    #[arg(value_name = "FILE")]
    more: Vec<PathBuf>,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a Rego policy that judges stored plans, or replace the one of that name
    #[command(alias = "create")]
    Add {
        project: ProjectName,
        #[arg(long)]
        name: String,
        /// Only these workspaces: prod/* for one segment, prod/** for any depth
        #[arg(long, value_name = "GLOB")]
        workspaces: Option<String>,
        #[command(flatten)]
        files: Files,
    },
    /// Show what a policy would say of a stored plan, without adding it. It exits with 3 if it would deny
    Try {
        #[command(flatten)]
        plan: Which,
        #[command(flatten)]
        files: Files,
    },
    /// List a project's policies
    #[command(alias = "ls")]
    List { project: ProjectName },
    /// Print a policy's text
    Show { project: ProjectName, name: String },
    /// Remove a policy
    #[command(alias = "rm")]
    Remove { project: ProjectName, name: String },
}

impl Files {
    fn read(&self) -> Result<PolicyDraft> {
        let named = |file: &PathBuf| Ok((file.display().to_string(), read_text(file)?));
        Ok(PolicyDraft {
            rego: read_text(&self.file)?,
            modules: self.more.iter().map(named).collect::<Result<BTreeMap<_, _>>>()?,
        })
    }
}

fn describe<'a>(policies: impl IntoIterator<Item = &'a Policy>) -> String {
    let row = |it: &Policy| {
        let workspaces = it.workspaces.clone().unwrap_or("all".into());
        [it.name.clone(), workspaces, (1 + it.modules.len()).to_string(), moment(it.created_at), it.created_by.clone()]
    };
    table(["NAME", "WORKSPACES", "FILES", "ADDED", "BY"], policies.into_iter().map(row))
}

fn text_of(policy: &Policy) -> String {
    let modules = policy.modules.iter().map(|(name, text)| format!("\n# {name}\n{text}"));
    let whole: String = [policy.rego.clone()].into_iter().chain(modules).collect();
    let line = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
    whole.lines().map(line).collect::<Vec<_>>().join("\n")
}

fn all(project: &ProjectName) -> String {
    format!("/projects/{project}/policies")
}

async fn find(client: &Client, project: &ProjectName, name: &str) -> Result<Policy> {
    let found = client.list::<Policy>(&all(project), &(), None).await?.items.into_iter().find(|it| it.name == name);
    found.with_context(|| format!("project {project} has no policy named {}", printable(name)))
}

pub async fn run(context: &Context, command: Command) -> Result<ExitCode> {
    let client = context.client()?;
    match command {
        Command::Add { project, name, workspaces, files } => {
            let PolicyDraft { rego, modules } = files.read()?;
            let added: AddedPolicy =
                client.call(Method::POST, &all(&project), &NewPolicy { name, rego, modules, workspaces }).await?;
            added.warnings.iter().for_each(|warning| warn(warning));
            context.print(&added, |it| {
                describe([&it.policy]) + if it.replaced { "\n\nIt replaces the earlier one." } else { "" }
            })?;
        }
        Command::Try { plan, files } => {
            let trial: PolicyTrial =
                client.call(Method::POST, &format!("{}/try-policy", plan.path()), &files.read()?).await?;
            context
                .print(&trial, |it| view::findings(&it.findings).unwrap_or("It would neither deny nor warn.".into()))?;
            if trial.denied {
                return Ok(EXIT_DENIED.into());
            }
        }
        Command::List { project } => {
            context.print(&client.list::<Policy>(&all(&project), &(), None).await?, |page| describe(&page.items))?;
        }
        Command::Show { project, name } => context.print(&find(&client, &project, &name).await?, text_of)?,
        Command::Remove { project, name } => {
            let policy = find(&client, &project, &name).await?;
            context.confirm(&format!(
                "Plans that only this policy denies can then be applied:\n{}",
                describe([&policy])
            ))?;
            let request = client.request(Method::DELETE, &format!("{}/{}", all(&project), encoded(&name)));
            context.print(&client.answer::<Policy>(request).await?, |it| format!("Removed policy {}.", it.name))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
