//! What happened to workspaces, and how they stood at a past time.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::{
    time,
    version::{activity, clearance},
};
use crate::domain::{
    actor::{Ci, with_name},
    version::{Origin, Surgery},
    word_enum,
};

word_enum! {
    /// A `run` is the versions written under one lock, or a single version that no lock covers, such as a repair.
    pub enum ChangeKind { Run, Delete, Restore, Rename, Purge }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct WorkspaceChange {
    pub project: String,
    /// Its name of today.
    pub workspace: String,
    /// For a run, the time of its latest version.
    pub at: DateTime<Utc>,
    pub kind: ChangeKind,
    /// The workspace's last version afterwards; 0 for none.
    pub version: i64,
    pub principal: String,
    /// A person's email or name, as the issuer gave it then.
    pub principal_name: Option<String>,
    pub ci: Option<Ci>,
    pub reason: Option<String>,
    /// For a rename: the name that it gave up, if the caller has a role on that name.
    pub former_name: Option<String>,
    pub run: Option<RunSummary>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RunSummary {
    pub first_version: i64,
    pub first_serial: i64,
    pub serial: i64,
    /// The version that it started from; 0 for no state, as after a deletion.
    pub base_version: i64,
    /// Whether that version, or the run's own last one, can no longer be read.
    pub base_purged: bool,
    pub purged: bool,
    /// One of its versions holds a marker where a secret was.
    pub redacted: bool,
    pub origin: Origin,
    /// With the origin `import`: a file that someone pushed.
    pub pushed: bool,
    pub surgery: Option<Surgery>,
    /// The version that a rollback copied.
    pub source_version: Option<i64>,
    pub lock_operation: Option<String>,
    /// The user name that the client gave. `principal` is what the server verified.
    pub lock_who: Option<String>,
    /// The stored plan that it applied.
    pub plan: Option<Uuid>,
    pub approved_by: Vec<String>,
    /// An admin wrote it to a protected workspace without a plan.
    pub overridden: bool,
    /// Of instances, summed over its versions. Null where a state cannot be looked into.
    pub counts: Option<ChangeCounts>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct ChangeCounts {
    pub added: i64,
    pub changed: i64,
    pub removed: i64,
    pub moved: i64,
}

impl std::fmt::Display for ChangeCounts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "+{} ~{} -{}", self.added, self.changed, self.removed)?;
        if self.moved > 0 { write!(f, " >{}", self.moved) } else { Ok(()) }
    }
}

impl RunSummary {
    pub fn clearance(&self) -> Option<String> {
        clearance(self.plan, &self.approved_by, self.overridden)
    }
}

impl WorkspaceChange {
    pub fn place(&self) -> String {
        format!("{}/{}", self.project, self.workspace)
    }

    pub fn author(&self) -> String {
        with_name(&self.principal, &self.principal_name)
    }

    /// What happened, in a few words.
    pub fn activity(&self) -> String {
        match (self.kind, &self.run) {
            (_, Some(run)) => {
                activity(run.origin, run.pushed, run.surgery, run.source_version, run.lock_operation.as_deref())
            }
            (ChangeKind::Rename, _) => {
                self.former_name.as_ref().map_or("renamed".into(), |it| format!("renamed from {it}"))
            }
            (ChangeKind::Restore, _) => "restored".into(),
            (ChangeKind::Purge, _) => "purged, with its history".into(),
            _ => "deleted".into(),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Whereabouts {
    /// Only this project.
    pub project: Option<String>,
    /// Only names that start with this.
    pub prefix: Option<String>,
}

impl Whereabouts {
    /// From `PROJECT`, or `PROJECT/PREFIX`, which may be a workspace's full name.
    pub fn of(place: Option<&str>) -> Self {
        let (project, prefix) = place.map(|place| place.split_once('/').unwrap_or((place, ""))).unzip();
        Self { project: project.map(str::to_owned), prefix: prefix.filter(|it| !it.is_empty()).map(str::to_owned) }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams, clap::Args)]
#[into_params(parameter_in = Query)]
pub struct Period {
    /// From this time on: RFC 3339, a date, or a span before now, like `1d`.
    #[arg(long, value_parser = time::parse, value_name = "TIME")]
    #[serde(default, deserialize_with = "time::optional")]
    pub since: Option<DateTime<Utc>>,
    /// Before this time.
    #[arg(long, value_parser = time::parse_end, value_name = "TIME")]
    #[serde(default, deserialize_with = "time::optional_end")]
    pub until: Option<DateTime<Utc>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PastTime {
    /// RFC 3339, a date, or a span before now, like `7d`.
    #[serde(deserialize_with = "time::end")]
    pub at: DateTime<Utc>,
}

impl PastTime {
    /// Times are printed to the second, and a version's printed time must find that version.
    pub fn end(self) -> DateTime<Utc> {
        let is_whole = self.at.timestamp_subsec_nanos() == 0;
        self.at + if is_whole { chrono::Duration::seconds(1) } else { chrono::Duration::microseconds(1) }
    }
}

/// A workspace, with the version that was current at a past time.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PastWorkspace {
    pub project: String,
    /// Its name of today.
    pub name: String,
    pub version: i64,
    pub serial: i64,
    pub lineage: String,
    pub size: i64,
    pub resources: Option<i32>,
    pub updated_at: DateTime<Utc>,
    pub updated_by: String,
    /// That version can no longer be read.
    pub purged: bool,
    /// It holds a marker where a secret was.
    pub redacted: bool,
    /// The version that is current now. Null if the workspace is deleted.
    pub current_version: Option<i64>,
}

impl PastWorkspace {
    /// What has become of it, in a word or two each.
    pub fn notes(&self) -> Vec<String> {
        let today = match self.current_version {
            None => Some("deleted since".to_owned()),
            Some(current) => (current != self.version).then(|| format!("now at version {current}")),
        };
        let notes = [self.purged.then(|| "purged".to_owned()), self.redacted.then(|| "redacted".to_owned()), today];
        notes.into_iter().flatten().collect()
    }
}
