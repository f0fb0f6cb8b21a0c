//! Gives each state of a source its workspace. States that would share one all fail: none may win by chance.

use std::{collections::HashMap, str::FromStr};

use super::{
    report::{Outcome, Report},
    source::{FoundState, Listing},
};
use crate::domain::{
    error::{Error, Result},
    glob,
    names::{ProjectName, Target, WorkspaceName},
};

/// `PROJECT`, or `PROJECT/PREFIX`.
#[derive(Clone)]
pub struct Scope {
    pub project: ProjectName,
    pub prefix: Option<WorkspaceName>,
}

impl FromStr for Scope {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (project, prefix) = text.split_once('/').unwrap_or((text, ""));
        Ok(Self { project: project.parse()?, prefix: (!prefix.is_empty()).then(|| prefix.parse()).transpose()? })
    }
}

impl Scope {
    /// By whole segments: `prod` holds `prod` and `prod/vpc`, but not `production`.
    pub fn holds(&self, workspace: &str) -> bool {
        let below = |prefix: &WorkspaceName| workspace.strip_prefix(prefix.as_str());
        self.prefix.as_ref().is_none_or(|it| below(it).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
    }
}

#[derive(clap::Args)]
pub struct Naming {
    /// The project, and what to put before each workspace's name
    #[arg(value_name = "PROJECT[/PREFIX]")]
    pub into: Scope,
    /// Give the state at PATH, as the report shows it, another name below the prefix
    #[arg(long, value_name = "PATH=NAME", value_parser = path_and_name)]
    name: Vec<(String, WorkspaceName)>,
    /// Leave out the paths that match; * stays within a folder, and ** does not
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
}

fn path_and_name(text: &str) -> Result<(String, WorkspaceName)> {
    let (path, name) = text.rsplit_once('=').ok_or_else(|| Error::invalid("write it as PATH=NAME"))?;
    Ok((path.to_owned(), name.parse()?))
}

pub struct Plan<P> {
    pub moves: Vec<(FoundState<P>, Target)>,
    /// What is already known not to move.
    pub settled: Vec<Report>,
}

impl Naming {
    fn excludes(&self, path: &str) -> bool {
        self.exclude.iter().any(|pattern| glob::matches(pattern, path, b"/"))
    }

    fn target<P>(&self, found: &FoundState<P>, top_name: &str) -> Result<Target> {
        let given = self.name.iter().find(|(path, _)| *path == found.path);
        let name = match (&self.into.prefix, given.map_or(found.name.as_str(), |(_, name)| name)) {
            (None, "") => top_name.to_owned(),
            (None, name) => name.to_owned(),
            (Some(prefix), "") => prefix.to_string(),
            (Some(prefix), name) => format!("{prefix}/{name}"),
        };
        Target::new(&self.into.project, &name)
    }

    pub fn plan<P>(&self, listing: Listing<P>) -> anyhow::Result<Plan<P>> {
        let Listing { states, mut passed_over, top_name } = listing;
        for (path, _) in &self.name {
            anyhow::ensure!(states.iter().any(|found| found.path == *path), "--name: the source has no state {path:?}");
        }
        passed_over.retain(|report| !self.excludes(&report.path));
        let mut plan = Plan { moves: Vec::new(), settled: passed_over };
        let mut claims = HashMap::<_, Vec<_>>::new();
        for found in states.into_iter().filter(|found| !self.excludes(&found.path)) {
            match self.target(&found, top_name.as_deref().unwrap_or("default")) {
                Ok(target) => claims.entry(target.workspace.folded()).or_default().push((found, target)),
                Err(error) => {
                    plan.settled.push(Report::new(found.path, Outcome::Failed, format!("{error} Use --name.")))
                }
            }
        }
        for rivals in claims.into_values() {
            if rivals.len() == 1 {
                plan.moves.extend(rivals);
                continue;
            }
            for (at, (found, target)) in rivals.iter().enumerate() {
                let other = &rivals[(at + 1) % rivals.len()].0.path;
                let why = format!("{other} would get the same name. Use --name or --exclude.");
                let report = Report::new(found.path.clone(), Outcome::Failed, why);
                plan.settled.push(Report { workspace: Some(target.to_string()), ..report });
            }
        }
        plan.moves.sort_by(|a, b| a.1.cmp(&b.1));
        Ok(plan)
    }
}
