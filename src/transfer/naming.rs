//! Gives each state of a source its workspace. States that would share one all fail: none may win by chance.

use std::{collections::HashMap, str::FromStr};

use super::{
    report::{Outcome, Report},
    source::{FoundState, Listing},
    template::{Rule, Template},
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
    /// Name the states at PATH, as the report shows it. With * or ** in PATH, NAME can use {1}, {2} and so on
    #[arg(long, value_name = "PATH=NAME")]
    name: Vec<Rule>,
    /// Name all other states from their {path} and CLI {workspace} [default: {path}/{workspace}]
    #[arg(long, value_name = "TEMPLATE")]
    name_template: Option<Template>,
    /// Leave out the paths that match; * stays within a folder, and ** does not
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
}

pub struct Plan<P> {
    pub moves: Vec<(FoundState<P>, Target)>,
    /// What is already known not to move.
    pub settled: Vec<Report>,
    pub notes: Vec<String>,
}

impl Naming {
    fn excludes(&self, path: &str) -> bool {
        self.exclude.iter().any(|pattern| glob::matches(pattern, path, b"/"))
    }

    fn target<P>(&self, found: &FoundState<P>, top_name: &str) -> Result<Target> {
        let exact = self.name.iter().filter(|rule| rule.pattern == found.path);
        let by_rule = exact.chain(&self.name).find_map(|rule| rule.name_for(&found.path, &found.name));
        let by_template = || Some(self.name_template.as_ref()?.fill(&found.name, &[]));
        let name = by_rule.or_else(by_template).unwrap_or_else(|| found.name.joined());
        let name = match (&self.into.prefix, name.as_str()) {
            (None, "") => top_name.to_owned(),
            (None, name) => name.to_owned(),
            (Some(prefix), "") => prefix.to_string(),
            (Some(prefix), name) => format!("{prefix}/{name}"),
        };
        Target::new(&self.into.project, &name)
    }

    pub fn plan<P>(&self, listing: Listing<P>) -> anyhow::Result<Plan<P>> {
        let Listing { states, mut passed_over, top_name, mut notes } = listing;
        for rule in &self.name {
            let is_used = states.iter().any(|found| rule.name_for(&found.path, &found.name).is_some());
            anyhow::ensure!(is_used, "--name: the source has no state {:?}", rule.pattern);
            if rule.template.starts_with(&self.into.project) {
                notes.push(format!(
                    "The name for {} starts with the project's own. A name stands below the project.",
                    rule.pattern
                ));
            }
        }
        let paths = || states.iter().map(|found| &found.path).chain(passed_over.iter().map(|report| &report.path));
        for pattern in self.exclude.iter().filter(|pattern| !paths().any(|path| glob::matches(pattern, path, b"/"))) {
            notes.push(format!("--exclude {pattern} matches no path. For a folder, write FOLDER/**."));
        }
        passed_over.retain(|report| !self.excludes(&report.path));
        let mut plan = Plan { moves: Vec::new(), settled: passed_over, notes };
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
