//! The commands that look across workspaces.

use anyhow::{Result, ensure};
use reqwest::Method;
use serde_json::json;

use super::{sharing, terragrunt};
use crate::{
    api::{
        estate::*,
        workspace::{WorkspaceFilter, WorkspaceInfo},
    },
    cli::{
        context::Context,
        output::{or_dash, table},
        progress::progress_bar,
    },
    client::{Client, with_query, workspace_path},
    domain::{
        names::{ProjectName, Target},
        text::printable,
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find instances in the current states
    Search {
        /// The same as --id
        #[arg(value_name = "ID", conflicts_with = "id")]
        identifier: Option<String>,
        #[command(flatten)]
        search: Search,
    },
    /// Count the resource types and client versions in use
    Inventory(InProject),
    /// List real objects that are managed more than once
    #[command(alias = "shared")]
    SharedObjects(sharing::Args),
    /// List which workspaces read which
    #[command(alias = "deps")]
    #[command(args_conflicts_with_subcommands = true)]
    Dependencies {
        #[command(flatten)]
        filter: DependencyFilter,
        #[command(subcommand)]
        command: Option<DependencyCommand>,
    },
    /// Rebuild the search index, as an admin
    Reindex { project: Option<ProjectName> },
}

#[derive(clap::Subcommand)]
pub enum DependencyCommand {
    /// Record what Terragrunt's units read, from the output of `terragrunt find --json --dependencies`
    Submit(terragrunt::Submit),
}

pub async fn consumers(client: &Client, producer: &Target) -> Result<Vec<Dependency>> {
    Ok(client.list("/dependencies", &[("producer", producer.to_string())], None).await?.items)
}

/// Those that hold a state.
pub async fn live_workspaces(client: &Client, project: Option<ProjectName>) -> Result<Vec<WorkspaceInfo>> {
    let path = project.map_or("/workspaces".into(), |it| format!("/projects/{it}/workspaces"));
    let all = client.list::<WorkspaceInfo>(&path, &WorkspaceFilter::default(), None).await?.items;
    Ok(all.into_iter().filter(|it| it.version.is_some()).collect())
}

fn found_table(found: &[Found]) -> String {
    let row = |it: &Found| {
        let deposed = it.deposed.as_ref().map(|key| format!(" (deposed object {key})")).unwrap_or_default();
        [
            format!("{}/{}", it.project, it.workspace),
            format!("{}{deposed}{}", it.address, if it.shared { " (shared)" } else { "" }),
            it.mode.to_string(),
            or_dash(it.provider.as_ref()),
        ]
    };
    table(["WORKSPACE", "ADDRESS", "MODE", "PROVIDER"], found.iter().map(row))
}

fn inventory_tables(it: &Inventory) -> String {
    let types = it.types.iter().map(|it| {
        [it.kind.clone(), or_dash(it.provider.as_ref()), it.instances.to_string(), it.workspaces.to_string()]
    });
    let clients = it.clients.iter().map(|it| [or_dash(it.version.as_ref()), it.workspaces.to_string()]);
    let parts = [
        Some(table(["TYPE", "PROVIDER", "INSTANCES", "WORKSPACES"], types)),
        (!it.clients.is_empty()).then(|| table(["CLIENT VERSION", "WORKSPACES"], clients)),
        (it.unsearchable > 0).then(|| format!("Workspaces that cannot be looked into: {}.", it.unsearchable)),
    ];
    parts.into_iter().flatten().chain(it.notes.iter().map(|note| printable(note))).collect::<Vec<_>>().join("\n\n")
}

async fn reindex(context: &Context, client: &Client, project: Option<ProjectName>) -> Result<()> {
    let all = live_workspaces(client, project).await?;
    let bar = progress_bar(all.len());
    let mut instances = 0;
    let mut failed = 0;
    for workspace in &all {
        let target = Target::new(&workspace.project, &workspace.name)?;
        match client.call::<Reindexed>(Method::POST, &format!("{}/reindex", workspace_path(&target)), &json!({})).await
        {
            Ok(done) => instances += done.instances,
            Err(error) => {
                bar.suspend(|| eprintln!("{target}: {error:#}"));
                failed += 1;
            }
        }
        bar.inc(1);
    }
    bar.finish_and_clear();
    let workspaces = all.len() - failed;
    context.print(&json!({ "workspaces": workspaces, "instances": instances }), |_| {
        format!("Workspaces indexed: {workspaces}. Instances: {instances}.")
    })?;
    ensure!(failed == 0, "workspaces that were not indexed: {failed}");
    Ok(())
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let client = context.client()?;
    match command {
        Command::Search { identifier, search } => {
            let search = Search { id: identifier.or(search.id), ..search };
            let conditions: Vec<_> = search.conditions.iter().map(|condition| ("where", condition)).collect();
            let path = with_query("/search", &conditions)?;
            context.print_page(&client.list(&path, &search, None).await?, |page| found_table(&page.items))
        }
        Command::Inventory(filter) => context
            .print(&client.answer(client.request(Method::GET, "/inventory").query(&filter)).await?, inventory_tables),
        Command::SharedObjects(args) => sharing::run(context, &client, args).await,
        Command::Dependencies { command: Some(DependencyCommand::Submit(args)), .. } => {
            terragrunt::submit(context, &client, args).await
        }
        Command::Dependencies { filter, command: None } => {
            context.print_page(&client.list::<Dependency>("/dependencies", &filter, None).await?, |page| {
                let row = |it: &Dependency| {
                    let producer = format!("{}{}", it.producer, if it.broken { " (gone)" } else { "" });
                    [it.consumer.clone(), producer, it.address.clone(), it.output_list()]
                };
                table(["CONSUMER", "READS", "THROUGH", "OUTPUTS"], page.items.iter().map(row))
            })
        }
        Command::Reindex { project } => reindex(context, &client, project).await,
    }
}
