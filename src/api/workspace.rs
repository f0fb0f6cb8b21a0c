//! A workspace as operators see it.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::drift::{Drift, DriftStatus};
use crate::domain::{
    actor::{Ci, with_name},
    error::Result,
    freeze::Freeze,
    lock::{Liveness, Lock},
    tags::Tags,
};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct WorkspaceInfo {
    pub project: String,
    pub name: String,
    /// The current version. Null, like the fields that describe it, when there is no state.
    pub version: Option<i64>,
    pub serial: Option<i64>,
    pub lineage: Option<String>,
    pub size: Option<i64>,
    pub resources: Option<i32>,
    /// The state provably has no resources and no outputs.
    pub is_empty: Option<bool>,
    pub updated_at: Option<DateTime<Utc>>,
    pub updated_by: Option<String>,
    pub lock: Option<LockInfo>,
    pub freeze: Option<Freeze>,
    /// Those that no one has merged, promoted or discarded.
    pub refused_writes: i64,
    pub drift: Drift,
    pub deleted_at: Option<DateTime<Utc>>,
    pub purge_at: Option<DateTime<Utc>>,
    #[serde(default)]
    pub tags: Tags,
    /// It was created by name, and so exists even while it holds no state.
    #[serde(default)]
    pub declared: bool,
    /// It changes only through an approved plan.
    #[serde(default)]
    pub protected: bool,
    /// It is the old name of a renamed workspace, and is listed for the refused writes that were sent to it.
    #[serde(default)]
    pub is_old_name: bool,
    /// It changes with the state, an apply's lock, the freeze and the refused writes. For `Statehouse-Expect`.
    #[serde(default)]
    pub stamp: String,
}

impl WorkspaceInfo {
    /// It exists only because it was created by name.
    pub fn is_stateless(&self) -> bool {
        self.declared && self.version.is_none()
    }

    /// What is unusual about it, in a word or two each.
    pub fn notes(&self) -> Vec<String> {
        let notes = [
            self.is_old_name.then(|| "old name".to_owned()),
            self.lock.as_ref().map(|lock| lock.word().to_owned()),
            self.drift.last_seen_since().map(|_| match self.drift.status {
                DriftStatus::Drifted => "drifted".to_owned(),
                _ => "drifted, not checked since".to_owned(),
            }),
            self.freeze.as_ref().map(|_| "frozen".to_owned()),
            (self.refused_writes > 0).then(|| format!("{} refused", self.refused_writes)),
            self.protected.then(|| "protected".to_owned()),
            self.deleted_at.map(|_| if self.declared { "earlier state deleted" } else { "deleted" }.to_owned()),
        ];
        notes.into_iter().flatten().collect()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WorkspaceFilter {
    pub project: Option<String>,
    /// Only names that start with this.
    pub prefix: Option<String>,
    /// Include deleted workspaces.
    pub deleted: Option<bool>,
    /// Only workspaces that are locked.
    pub locked: Option<bool>,
    /// Only names that hold this text, in any case. It may start with the project's name and a `/`.
    pub search: Option<String>,
    /// Whether `search` may also be a project's name alone. Programs rely on the API's not taking it so.
    #[serde(skip)]
    #[param(ignore)]
    pub finds_projects: bool,
    /// Only workspaces with a stale or silent lock, a refused write, a freeze, or drift at their last check.
    pub attention: Option<bool>,
    /// Only workspaces with all of these tags, like `app,env=prod`. A key alone matches any value.
    pub tag: Option<String>,
}

impl WorkspaceFilter {
    /// Whether it asks for more than a project and a prefix.
    pub fn is_narrowed(&self) -> bool {
        self.locked == Some(true) || self.attention == Some(true) || self.search.is_some() || self.tag.is_some()
    }

    pub fn tags(&self) -> Result<Tags> {
        self.tag.as_deref().unwrap_or_default().parse()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LockInfo {
    pub project: String,
    pub workspace: String,
    pub id: String,
    pub operation: String,
    /// As the client named itself. `principal` is what the server verified.
    pub who: String,
    pub principal: String,
    /// A person's email or name, as the issuer gave it then.
    pub principal_name: Option<String>,
    pub ci: Option<Ci>,
    pub acquired_at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
    pub age_seconds: i64,
    /// Older than the server's `stale_lock_age`.
    pub stale: bool,
    /// By the heartbeats of `statehouse exec`.
    pub liveness: Liveness,
    pub heartbeat_at: Option<DateTime<Utc>>,
    /// When its holder last wrote the state. Null if it has not.
    pub last_written_at: Option<DateTime<Utc>>,
    /// Runs that are queued for it.
    pub waiting: i64,
}

impl LockInfo {
    pub fn of(lock: &Lock, project: &str, workspace: &str, stale_after: Duration, waiting: i64) -> Self {
        Self {
            project: project.to_owned(),
            workspace: workspace.to_owned(),
            id: lock.body.id.clone(),
            operation: lock.body.operation.clone(),
            who: lock.body.who.clone(),
            principal: lock.principal.clone(),
            principal_name: lock.principal_name.clone(),
            ci: lock.ci.clone(),
            acquired_at: lock.acquired_at,
            expires_at: lock.expires_at,
            age_seconds: lock.age().num_seconds(),
            stale: lock.is_older_than(stale_after),
            liveness: lock.liveness(),
            heartbeat_at: lock.heartbeat_at,
            last_written_at: None,
            waiting,
        }
    }

    pub fn holder(&self) -> String {
        with_name(&self.principal, &self.principal_name)
    }

    pub fn word(&self) -> &'static str {
        match (self.liveness, self.stale) {
            (Liveness::Silent, _) => "silent lock",
            (_, true) => "stale lock",
            (_, false) => "locked",
        }
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Heartbeat {
    pub session: uuid::Uuid,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewFreeze {
    /// Shown to everyone whom the freeze stops.
    pub reason: String,
    /// Let plans go on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_plans: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MatchingFreeze {
    /// A glob: `prod/*` for one segment, `prod/**` for any depth.
    pub workspaces: String,
    /// Shown to everyone whom the freeze stops.
    pub reason: String,
    /// Let plans go on.
    #[serde(default)]
    pub allow_plans: bool,
    /// Check, and change nothing.
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MatchingUnfreeze {
    /// A glob: `prod/*` for one segment, `prod/**` for any depth.
    pub workspaces: String,
    /// For the audit trail.
    pub reason: Option<String>,
    /// Check, and change nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// Refuse unless the freezes that match are still those of the dry run that gave this `stamp`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expect_stamp: Option<String>,
}

/// The workspaces that a glob matched, as they were before the change.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct FreezeChange {
    pub changed: Vec<WorkspaceInfo>,
    /// They were frozen already, or were not frozen.
    pub unchanged: Vec<WorkspaceInfo>,
    /// Sums up the freezes of `changed`.
    pub stamp: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rename {
    /// The new name, in the same project.
    #[serde(alias = "to")]
    pub name: String,
    /// Rename it although the new name is less protected. It needs `admin` on the whole project, and is announced.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unprotect: bool,
    /// For whoever reads the history.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Check, and change nothing.
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
pub struct NewWorkspace {
    pub tags: Tags,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
pub struct TagChange {
    /// A tag with an empty value leaves the value of an existing one alone.
    pub add: Tags,
    /// Keys, which are removed before any tag is added.
    pub remove: Vec<String>,
    /// The `project` under which a `cloud` block lists the workspace. It stays as it is unless given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cloud_project: Option<String>,
}
