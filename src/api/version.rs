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

    pub fn clearance(&self) -> Option<String> {
        clearance(self.plan, &self.approved_by, self.overridden)
    }

    pub fn activity(&self) -> String {
        activity(self.origin, self.pushed, self.surgery, self.source_version, self.lock_operation.as_deref())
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

/// What wrote a version, in a few words.
pub(super) fn activity(
    origin: Origin,
    pushed: bool,
    surgery: Option<Surgery>,
    source_version: Option<i64>,
    lock_operation: Option<&str>,
) -> String {
    match (origin, source_version, surgery) {
        (Origin::Write, ..) if lock_operation == Some(UNNAMED_OPERATION) => "import".into(),
        (Origin::Write, ..) => lock_operation.map_or("unlocked write".into(), operation_word),
        (_, Some(version), _) => format!("rollback to version {version}"),
        (.., Some(surgery)) => surgery.to_string().replace('_', " "),
        _ if pushed => "push".into(),
        _ => origin.to_string(),
    }
}

/// How a version passed the gate, if it did.
pub(super) fn clearance(plan: Option<Uuid>, approved_by: &[String], overridden: bool) -> Option<String> {
    let approvers =
        if approved_by.is_empty() { String::new() } else { format!(", approved by {}", approved_by.join(", ")) };
    plan.map(|id| format!("plan {id}{approvers}")).or_else(|| overridden.then(|| "override".to_owned()))
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams, clap::Args)]
#[into_params(parameter_in = Query)]
pub struct VersionFilter {
    /// Only versions with this serial.
    #[arg(long)]
    pub serial: Option<i64>,
    /// Only the versions of the run that wrote this one.
    #[arg(long, value_name = "VERSION")]
    pub run: Option<i64>,
    /// From this time on: RFC 3339, a date, or a span before now, like `2h`.
    #[arg(long, value_parser = time::parse, value_name = "TIME")]
    #[serde(default, deserialize_with = "time::optional")]
    pub since: Option<DateTime<Utc>>,
    /// Before this time.
    #[arg(long, value_parser = time::parse_end, value_name = "TIME")]
    #[serde(default, deserialize_with = "time::optional_end")]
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
    /// The version that a rollback copied.
    pub source_version: Option<i64>,
    pub lock_operation: Option<String>,
    /// The user name that the client gave. `principal` is what the server verified.
    pub lock_who: Option<String>,
    pub reason: Option<String>,
    /// For a move: its other side, as `PROJECT/WORKSPACE`, if the caller may see that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other_workspace: Option<String>,
    /// What touched the same objects before this version moved them here, from another address or workspace. Newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(no_recursion)]
    pub earlier: Vec<Blame>,
    /// Within `earlier`: the `PROJECT/WORKSPACE` that has this version, if it is another.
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
            _ => activity(self.origin, self.pushed, self.surgery, self.source_version, self.lock_operation.as_deref()),
        }
    }

    /// Itself, and then what came before it at other addresses.
    pub fn with_earlier(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(&self.earlier)
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Touch {
    pub address: String,
    pub action: Action,
    /// For a move within the state: the address that the object here had before, or has afterwards.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<String>,
}

impl Touch {
    /// The address, and for a move its other end.
    pub fn label(&self) -> String {
        let ends = [("from", &self.moved_from), ("to", &self.moved_to)];
        let ends = ends.into_iter().filter_map(|(word, end)| Some(format!(" ({word} {})", end.as_ref()?)));
        format!("{}{}", self.address, ends.collect::<String>())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RefusedWrite {
    pub id: Uuid,
    /// The error code that its latest sender got.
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
    /// A rollback has gone back to before that version.
    #[serde(default)]
    pub rolled_back: bool,
    /// It was sent again after it had become that version, and so waits for a decision again.
    #[serde(default)]
    pub reopened: bool,
    /// Given if someone else has sent the same bytes since, or they were sent again after a merge or a promotion.
    /// `lock_id`, `base_version` and `created_at` are those of this first sending.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_sending: Option<Sending>,
    /// It holds a marker where a secret was.
    #[serde(default)]
    pub redacted: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Sending {
    pub code: String,
    pub detail: String,
    pub principal: String,
    pub principal_name: Option<String>,
}

impl Sending {
    pub fn author(&self) -> String {
        with_name(&self.principal, &self.principal_name)
    }
}

/// In the refusal of a write that holds none of its run's work. Stored refusals are recognised by these very words.
pub const ECHO: &str = "Your client has sent the other run's state in place of its own, as clients do if two runs each \
                        make a workspace's first state. Only errored.tfstate has what this run created: keep that file.";

impl RefusedWrite {
    /// The sending that its lock and its base belong to.
    pub fn first(&self) -> Sending {
        let Self { code, detail, principal, principal_name, first_sending, .. } = self.clone();
        first_sending.unwrap_or(Sending { code, detail, principal, principal_name })
    }

    pub fn is_echo(&self) -> bool {
        self.first().detail.contains(ECHO)
    }

    /// Whether it may be merged or promoted.
    pub fn is_open(&self) -> bool {
        self.promoted_version.is_none() || self.rolled_back || self.reopened
    }

    /// What has become of it, if anything has.
    pub fn fate(&self) -> Option<String> {
        let since = match (self.rolled_back, self.reopened) {
            (true, _) => ", which was rolled back",
            (_, true) => ", and sent again since",
            _ => "",
        };
        self.promoted_version.map(|version| format!("kept in version {version}{since}"))
    }

    /// Only a lock vouches for a base: runs that take none may share a principal. A stale file's base is a guess.
    pub fn exact_base(&self) -> Option<i64> {
        let is_vouched_for = self.lock_id.is_some() && self.first().code != Code::StaleState.to_string();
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
    /// Says if a version that was not asked for is not the one that you would expect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(flatten)]
    pub diff: Diff,
}
