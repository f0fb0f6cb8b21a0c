//! `dependencies submit`: tells the server what Terragrunt's units read, which their states do not record.

use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use reqwest::Method;
use serde::{Deserialize, Serialize};

use crate::{
    api::estate::DeclaredDependencies,
    cli::{
        context::Context,
        output::{read_text, table},
    },
    client::{Client, Refusal, workspace_path},
    domain::{names::Target, text::excerpt},
    transfer::naming::Scope,
};

#[derive(clap::Args)]
pub struct Submit {
    /// The name that the folder in which Terragrunt ran stands for. Each unit's path is put after it
    #[arg(value_name = "PROJECT[/PREFIX]")]
    root: Scope,
    /// The output of `terragrunt find --json --dependencies`, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
}

#[derive(Deserialize)]
struct Unit {
    #[serde(rename = "type")]
    kind: String,
    path: String,
    #[serde(default)]
    dependencies: Vec<String>,
}

#[derive(Serialize)]
struct Submitted {
    workspace: String,
    producers: Vec<String>,
    /// Why they were not recorded.
    problem: Option<String>,
}

/// A path may lead up out of the prefix, but not out of the project.
fn target_at(root: &Scope, path: &str) -> Result<Target> {
    let mut segments: Vec<_> = root.prefix.iter().flat_map(|prefix| prefix.split('/')).collect();
    for segment in path.split('/') {
        match segment {
            "." => {}
            ".." if segments.pop().is_some() => {}
            ".." => bail!("it is outside the project; run Terragrunt in the folder that has root.hcl"),
            _ => segments.push(segment),
        }
    }
    Ok(Target::new(&root.project, &segments.join("/"))?)
}

pub async fn submit(context: &Context, client: &Client, args: Submit) -> Result<()> {
    let units: Vec<Unit> = serde_json::from_str(&read_text(&args.file)?).map_err(|error| {
        anyhow!("this is not the output of `terragrunt find --json --dependencies` (line {})", error.line())
    })?;
    let named = |path: &String| target_at(&args.root, path).with_context(|| format!("the path {}", excerpt(path, 200)));
    let mut graph = Vec::new();
    for unit in units.iter().filter(|unit| unit.kind == "unit") {
        let producers = unit.dependencies.iter().map(|path| Ok(named(path)?.to_string())).collect::<Result<_>>()?;
        graph.push((named(&unit.path)?, DeclaredDependencies { producers }));
    }
    ensure!(!graph.is_empty(), "Terragrunt found no unit");
    // Terragrunt prints the same for units without dependencies as it does without the flag.
    if graph.iter().all(|(_, declared)| declared.producers.is_empty()) {
        context.confirm_after_input(
            "No unit has a dependency, so this removes all that they have declared. Was --dependencies left out?",
        )?;
    }

    let mut all = Vec::new();
    for (target, declared) in graph {
        let path = format!("{}/dependencies", workspace_path(&target));
        let problem = match client.call::<DeclaredDependencies>(Method::PUT, &path, &declared).await {
            Err(error)
                if error.downcast_ref().is_some_and(|Refusal(problem)| matches!(problem.status, 403 | 404 | 409)) =>
            {
                Some(error.to_string())
            }
            outcome => outcome.map(|_| None)?,
        };
        all.push(Submitted { workspace: target.to_string(), producers: declared.producers, problem });
    }
    context.print(&all, |all| {
        let row = |it: &Submitted| {
            [it.workspace.clone(), it.producers.join(", "), it.problem.clone().unwrap_or_else(|| "recorded".to_owned())]
        };
        table(["WORKSPACE", "READS", "OUTCOME"], all.iter().map(row))
    })?;
    let failed = all.iter().filter(|it| it.problem.is_some()).count();
    ensure!(failed == 0, "the dependencies of {failed} of {} units were not recorded", all.len());
    Ok(())
}
