//! What is asked and answered across workspaces: search, inventory, shared objects and dependencies.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::changes::Whereabouts;
use crate::{
    domain::{
        error::{Error, Pointing, Result},
        names::Target,
        word_enum,
    },
    tfstate::{changes::Action, diff::Diff},
};

word_enum! {
    pub enum ResourceMode { Managed, Data }
}

/// All that is given must match.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams, clap::Args)]
#[into_params(parameter_in = Query)]
#[group(skip)]
pub struct Search {
    /// An exact `id` or `arn`. It covers the workspaces where you are a reader, and is audited.
    #[arg(long)]
    pub id: Option<String>,
    /// An address. A resource or a module stands for all that is in it. A resource is also found inside modules.
    #[arg(long)]
    pub address: Option<String>,
    /// A resource type, like `aws_vpc`.
    #[arg(long = "type", value_name = "TYPE")]
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// Like `aws` or `hashicorp/aws`.
    #[arg(long)]
    pub provider: Option<String>,
    /// Like `module.net` or `net`, with the modules inside it.
    #[arg(long)]
    pub module: Option<String>,
    /// Only this project, or only its names that start a certain way, as `PROJECT/PREFIX`.
    #[arg(long, value_name = "PROJECT[/PREFIX]")]
    pub project: Option<String>,
    /// An attribute's value, like `acl=public-read`. May be given several times. It covers the workspaces where you
    /// are a reader, and is audited.
    #[arg(long = "where", value_name = "PATH=VALUE")]
    // A query repeats the name, which serde cannot read or write.
    #[serde(skip)]
    pub conditions: Vec<String>,
}

impl Search {
    pub fn place(&self) -> Whereabouts {
        Whereabouts::of(self.project.as_deref())
    }

    pub fn has_terms(&self) -> bool {
        [&self.id, &self.address, &self.kind, &self.provider, &self.module].iter().any(|term| term.is_some())
    }

    pub fn check(&self) -> Result<()> {
        if !self.has_terms() && !self.conditions.is_empty() {
            let detail = "Also give a type, an address, a provider or a module, so that only the states that hold such \
                          instances are opened.";
            return Err(Error::invalid(detail)).at("type");
        }
        if !self.has_terms() {
            return Err(Error::invalid("Say what to look for: an id, address, type, provider or module."));
        }
        Ok(())
    }

    pub fn module_address(&self) -> Option<String> {
        self.module.as_ref().map(|name| format!("module.{}", name.strip_prefix("module.").unwrap_or(name)))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Found {
    pub project: String,
    pub workspace: String,
    pub address: String,
    pub mode: ResourceMode,
    #[serde(rename = "type")]
    pub kind: String,
    pub provider: Option<String>,
    pub deposed: Option<String>,
    /// Its object has another owner, in a workspace that the caller may read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shared: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams, clap::Args)]
#[into_params(parameter_in = Query)]
pub struct InProject {
    /// Only this project, or only its names that start a certain way, as `PROJECT/PREFIX`.
    #[arg(long, value_name = "PROJECT[/PREFIX]")]
    pub project: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams, clap::Args)]
#[into_params(parameter_in = Query)]
pub struct SharedFilter {
    /// Only those with an owner in this project, or in `PROJECT/PREFIX`.
    #[arg(long, value_name = "PROJECT[/PREFIX]")]
    pub project: Option<String>,
    /// List the alarms that were dismissed as false, in place of the others.
    #[arg(long)]
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dismissed: bool,
}

impl SharedFilter {
    pub fn place(&self) -> Whereabouts {
        Whereabouts::of(self.project.as_deref())
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Inventory {
    /// Of managed resources, the most used first.
    pub types: Vec<TypeInUse>,
    /// By the client that wrote each current state.
    pub clients: Vec<ClientInUse>,
    /// Workspaces that no search covers: encrypted, in format 3, too costly to look into, or not indexed yet.
    pub unsearchable: i64,
    /// Why a filter can match nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TypeInUse {
    #[serde(rename = "type")]
    pub kind: String,
    pub provider: Option<String>,
    pub instances: i64,
    pub workspaces: i64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ClientInUse {
    pub version: Option<String>,
    pub workspaces: i64,
}

/// One real object that is managed more than once. A destroy at one owner takes it from the others.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SharedObject {
    #[serde(rename = "type")]
    pub kind: String,
    pub owners: Vec<Owner>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Owner {
    pub project: String,
    pub workspace: String,
    pub address: String,
    /// Only in the list of shared objects, if this owner has called the alarm false.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dismissal: Option<Dismissal>,
}

impl Owner {
    pub fn new(project: String, workspace: String, address: String) -> Self {
        Self { project, workspace, address, dismissal: None }
    }

    pub fn instance(&self) -> (&String, &String, &String) {
        (&self.project, &self.workspace, &self.address)
    }

    pub fn target(&self) -> Result<Target> {
        Target::new(&self.project, &self.workspace)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Dismissal {
    pub by: String,
    pub at: DateTime<Utc>,
    pub reason: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDismissal {
    /// The instance, as the list of shared objects prints it.
    pub address: String,
    /// Why the alarm is false.
    pub reason: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams, clap::Args)]
#[into_params(parameter_in = Query)]
pub struct DependencyFilter {
    /// Only those with an end in this project, or in `PROJECT/PREFIX`.
    #[arg(long, value_name = "PROJECT[/PREFIX]")]
    pub project: Option<String>,
    /// Only the readers of this workspace.
    #[arg(long, value_name = "PROJECT/WORKSPACE")]
    pub producer: Option<String>,
    /// Only what this workspace reads.
    #[arg(long, value_name = "PROJECT/WORKSPACE")]
    pub consumer: Option<String>,
    /// Only those whose producer is gone.
    #[arg(long)]
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub broken: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DeclaredDependencies {
    /// All that the workspace reads through Terragrunt, each as `PROJECT/WORKSPACE`.
    pub producers: Vec<String>,
}

/// One workspace reads another, through a `terraform_remote_state` or through Terragrunt.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Dependency {
    /// `PROJECT/WORKSPACE`, like `producer`.
    pub consumer: String,
    /// The data source, or `terragrunt`.
    pub address: String,
    pub producer: String,
    /// The outputs that it last read. A state does not say which of them are used.
    pub outputs: Vec<String>,
    /// The producer was deleted or renamed, so the consumer's next plan fails.
    pub broken: bool,
    /// It was submitted from Terragrunt's graph. Then `outputs` is empty, and any output may be read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub declared: bool,
}

impl Dependency {
    fn may_read(&self, output: &str) -> bool {
        self.declared || self.outputs.iter().any(|name| name == output)
    }

    pub fn output_list(&self) -> String {
        if self.declared { "any".to_owned() } else { self.outputs.join(", ") }
    }

    /// The end that is not this workspace.
    pub fn other_end(&self, project: &str, workspace: &str) -> &str {
        if self.consumer.split_once('/') == Some((project, workspace)) { &self.producer } else { &self.consumer }
    }
}

/// A consumer, and what a change to its producer does to it.
#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Affected {
    /// `PROJECT/WORKSPACE`.
    pub consumer: String,
    pub address: String,
    /// Outputs that go away.
    pub loses: Vec<String>,
    /// Outputs that get another value.
    pub changes: Vec<String>,
}

impl Affected {
    /// When the producer is deleted or renamed.
    pub fn wholly(it: Dependency) -> Self {
        Self { consumer: it.consumer, address: it.address, loses: it.outputs, changes: Vec::new() }
    }

    /// None if it reads none of the outputs that are `lost`.
    pub fn by_loss(it: &Dependency, lost: &[&str]) -> Option<Self> {
        let loses: Vec<_> = lost.iter().filter(|name| it.may_read(name)).map(|name| name.to_string()).collect();
        let affected = Self { consumer: it.consumer.clone(), address: it.address.clone(), loses, changes: Vec::new() };
        (!affected.loses.is_empty()).then_some(affected)
    }

    /// If the diff cannot be told, any of them may be affected.
    pub fn by(diff: &Diff, consumers: &[Dependency]) -> Vec<Self> {
        let judge = |it: &Dependency| {
            let [loses, changes] = [Action::Delete, Action::Update].map(|action| {
                let read = diff.outputs.iter().filter(|output| output.action == action && it.may_read(&output.name));
                read.map(|output| output.name.clone()).collect::<Vec<_>>()
            });
            let is_affected = !loses.is_empty() || !changes.is_empty() || diff.unavailable.is_some();
            is_affected.then(|| Self { consumer: it.consumer.clone(), address: it.address.clone(), loses, changes })
        };
        consumers.iter().filter_map(judge).collect()
    }

    pub fn effect(&self) -> String {
        let list = |verb: &str, names: &[String]| (!names.is_empty()).then(|| format!("{verb} {}", names.join(", ")));
        let parts = [list("loses", &self.loses), list("gets another value of", &self.changes)];
        parts.into_iter().flatten().reduce(|a, b| format!("{a}; {b}")).unwrap_or_else(|| "reads it".to_owned())
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Reindexed {
    pub instances: usize,
}
