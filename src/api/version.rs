//! What is recorded about each stored state.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::time;
use crate::{
    domain::{
        actor::{Ci, with_name},
        error::Code,
        version::{Origin, Stored, Surgery},
    },
    tfstate::{Format, changes::Action, diff::Diff},
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct VersionInfo {
    pub version: i64,
    /// The first version written under the same lock.
    pub run: i64,
    pub serial: i64,
    pub lineage: String,
    pub format: Format,
    pub size: i64,
    /// In hex. Someone who may not read the state gets a keyed hash, equal for equal bytes within one workspace.
    pub sha256: String,
    pub client_version: Option<String>,
    pub principal: String,
    /// A person's email or name, as the issuer gave it then.
    pub principal_name: Option<String>,
    pub ci: Option<Ci>,
    pub lock_id: Option<String>,
    pub lock_operation: Option<String>,
    pub lock_who: Option<String>,
    pub created_at: DateTime<Utc>,
    pub origin: Origin,
    /// With the origin `import`: a file that someone pushed, and no copy of another backend's history.
    #[serde(default)]
    pub pushed: bool,
    pub surgery: Option<Surgery>,
    /// It holds a marker where a secret was.
    #[serde(default)]
    pub redacted: bool,
    /// The version that its writer last read or wrote; 0 for no state. Null where that is not known.
    pub base_version: Option<i64>,
    /// The version that a rollback copied.
    pub source_version: Option<i64>,
    pub reason: Option<String>,
    /// The stored plan that its run applied.
    pub plan: Option<Uuid>,
    /// Those who approved that plan.
    #[serde(default)]
    pub approved_by: Vec<String>,
    /// An admin wrote it to a protected workspace without a plan, for `reason`.
    #[serde(default)]
    pub overridden: bool,
    /// Instances. Null, like the counts of changes, where a state cannot be looked into.
    pub resources: Option<i32>,
    pub added: Option<i32>,
    pub changed: Option<i32>,
    pub removed: Option<i32>,
    pub moved: Option<i32>,
}

impl VersionInfo {
    pub fn author(&self) -> String {
        with_name(&self.principal, &self.principal_name)
    }

    /// How it passed the gate, if it did.
    pub fn clearance(&self) -> Option<String> {
        let approvers = if self.approved_by.is_empty() {
            String::new()
        } else {
            format!(", approved by {}", self.approved_by.join(", "))
        };
        self.plan.map(|id| format!("plan {id}{approvers}")).or_else(|| self.overridden.then(|| "override".to_owned()))
    }

    /// What wrote it, in a few words.
    pub fn activity(&self) -> String {
        match (self.origin, self.source_version, &self.lock_operation) {
            (Origin::Write, _, Some(operation)) if operation == UNNAMED_OPERATION => "import".into(),
            (Origin::Write, _, Some(operation)) => operation_word(operation),
            (Origin::Write, _, None) => "unlocked write".into(),
            (_, Some(version), _) => format!("rollback to version {version}"),
            (origin, ..) => origin_word(origin, self.pushed, self.surgery),
        }
    }

    pub fn stored(&self) -> Stored {
        Stored::new(self.version, self.size, &hex::decode(&self.sha256).unwrap_or_default())
    }
}

/// Clients lock both `import` and `console` under this name. Only an import goes on to write.
const UNNAMED_OPERATION: &str = "OperationTypeInvalid";

/// A lock's operation as the command that took it.
pub fn operation_word(operation: &str) -> String {
    match operation {
        UNNAMED_OPERATION => "console or import".into(),
        _ => operation.trim_start_matches("OperationType").to_lowercase(),
    }
}

fn origin_word(origin: Origin, pushed: bool, surgery: Option<Surgery>) -> String {
    match surgery {
        Some(surgery) => surgery.to_string().replace('_', " "),
        None if pushed => "push".into(),
        None => origin.to_string(),
    }
}

/// Groups consecutive versions by run.
pub fn runs(versions: &[VersionInfo]) -> impl Iterator<Item = &[VersionInfo]> {
    versions.chunk_by(|a, b| a.run == b.run)
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams, clap::Args)]
#[into_params(parameter_in = Query)]
pub struct VersionFilter {
    /// Only versions with this serial.
    #[arg(long)]
    pub serial: Option<i64>,
    /// From this time on: RFC 3339, a date, or a span before now, like `2h`.
    #[arg(long, value_parser = time::parse, value_name = "TIME")]
    #[serde(default, deserialize_with = "time::optional")]
    pub since: Option<DateTime<Utc>>,
    /// Before this time.
    #[arg(long, value_parser = time::parse, value_name = "TIME")]
    #[serde(default, deserialize_with = "time::optional")]
    pub until: Option<DateTime<Utc>>,
}

/// A version that touched a resource.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Blame {
    pub version: i64,
    pub serial: i64,
    pub principal: String,
    /// A person's email or name, as the issuer gave it then.
    pub principal_name: Option<String>,
    pub ci: Option<Ci>,
    pub created_at: DateTime<Utc>,
    pub origin: Origin,
    /// With the origin `import`: a file that someone pushed.
    #[serde(default)]
    pub pushed: bool,
    pub surgery: Option<Surgery>,
    /// For a move: its other side, as `PROJECT/WORKSPACE`, if the caller may see that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other_workspace: Option<String>,
    /// For a move in: what touched the same objects before, in other workspaces. Newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(no_recursion)]
    pub earlier: Vec<Blame>,
    /// Within `earlier`: the `PROJECT/WORKSPACE` that has this version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    /// Its state is gone, through a purge or retention.
    pub purged: bool,
    pub changes: Vec<Touch>,
    /// Further changes, for which the answer had no room.
    #[serde(default)]
    pub omitted: i64,
}

impl Blame {
    pub fn author(&self) -> String {
        with_name(&self.principal, &self.principal_name)
    }

    pub fn activity(&self) -> String {
        match (self.surgery, &self.other_workspace) {
            (Some(Surgery::MoveIn), Some(source)) => format!("move from {source}"),
            (Some(Surgery::MoveOut), Some(target)) => format!("move to {target}"),
            _ => origin_word(self.origin, self.pushed, self.surgery),
        }
    }

    /// Itself, and then what came before it in other workspaces.
    pub fn with_earlier(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(&self.earlier)
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Touch {
    pub address: String,
    pub action: Action,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RefusedWrite {
    pub id: Uuid,
    /// The error code that its sender got.
    pub code: String,
    pub detail: String,
    pub serial: i64,
    pub lineage: String,
    pub format: Format,
    pub size: i64,
    /// In hex. Someone who may not read the state gets a keyed hash, equal for equal bytes within one workspace.
    pub sha256: String,
    pub principal: String,
    /// A person's email or name, as the issuer gave it then.
    pub principal_name: Option<String>,
    pub ci: Option<Ci>,
    pub lock_id: Option<String>,
    /// The version that its writer last read or wrote; 0 for no state. Null where that is not known.
    pub base_version: Option<i64>,
    pub created_at: DateTime<Utc>,
    pub last_sent_at: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
    /// The version that it became, or was merged into.
    pub promoted_version: Option<i64>,
    /// It holds a marker where a secret was.
    #[serde(default)]
    pub redacted: bool,
}

/// In the refusal of a write that holds none of its run's work. Stored refusals are recognised by these very words.
pub const ECHO: &str = "Your client has sent the other run's state in place of its own, as clients do if two runs each \
                        make a workspace's first state. Only errored.tfstate has what this run created: keep that file.";

impl RefusedWrite {
    pub fn is_echo(&self) -> bool {
        self.detail.contains(ECHO)
    }

    /// Only a lock vouches for a base: runs that take none may share a principal. A stale file's base is a guess.
    pub fn exact_base(&self) -> Option<i64> {
        let is_vouched_for = self.lock_id.is_some() && self.code != Code::StaleState.to_string();
        // No base can be earlier than none.
        self.base_version.filter(|base| is_vouched_for || *base == 0)
    }

    pub fn author(&self) -> String {
        with_name(&self.principal, &self.principal_name)
    }

    /// Whether someone has written since this write's base, so that pushing it would undo their work.
    pub fn is_overtaken(&self, current_version: i64, written_at: DateTime<Utc>) -> bool {
        self.promoted_version.is_some()
            || self.base_version.map_or(written_at > self.created_at, |base| base < current_version)
    }

    /// Its size and hash. It has no version.
    pub fn stored(&self) -> Stored {
        Stored::new(0, self.size, &hex::decode(&self.sha256).unwrap_or_default())
    }
}

/// A stretch of versions on a chart: the lowest, the highest and the last of each measure.
pub struct Measure {
    pub until: DateTime<Utc>,
    pub sizes: Vec<i64>,
    pub resources: Vec<i64>,
}

/// What a run changed, counting the snapshots that were removed since.
pub struct RunTotal {
    pub run: i64,
    /// The newest version before it that can still be read; 0 for none.
    pub before: i64,
    /// Added, changed, removed and moved. None if a state could not be looked into.
    pub counts: Option<Vec<i64>>,
}

/// The latest version that touched an instance.
pub struct LastTouch {
    pub address: String,
    pub version: i64,
    pub principal: String,
    pub created_at: DateTime<Utc>,
}

#[derive(Serialize, ToSchema)]
pub struct VersionDiff {
    pub from: i64,
    pub to: i64,
    #[serde(flatten)]
    pub diff: Diff,
}
