//! Requests that put another state in the head's place, and what they report.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::{
    estate::{Affected, Owner},
    time,
};
use crate::tfstate::diff::Diff;

pub const HOLDS_MARKER: &str = "It holds a marker where a secret was. Clients take that for the real value, so an apply \
                                could replace objects, or set the marker as a password.";
pub const OTHER_LINEAGE: &str = "Its lineage is not the current state's: it may describe other infrastructure.";

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rollback {
    /// Give this or `version`.
    pub serial: Option<i64>,
    pub version: Option<i64>,
    /// Required, unless it is a dry run.
    pub reason: Option<String>,
    #[serde(default)]
    pub dry_run: bool,
    /// Refuse unless this is still the current version; 0 for none.
    pub expect_version: Option<i64>,
    /// Make it the current state although it holds a marker where a secret was.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_redacted: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Repair {
    pub reason: Option<String>,
    #[serde(default)]
    pub dry_run: bool,
    /// Refuse unless this is still the current version; 0 for none.
    pub expect_version: Option<i64>,
    /// Make it the current state although it holds a marker where a secret was.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_redacted: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams, clap::Args)]
#[into_params(parameter_in = Query)]
#[group(skip)]
pub struct Restore {
    /// Why, for the audit trail.
    #[arg(long)]
    pub reason: Option<String>,
    /// Restore it although it holds a marker where a secret was.
    #[arg(long)]
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_redacted: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct UploadOptions {
    /// Admin: replace the state whatever it holds, under a serial above all earlier ones.
    #[serde(default)]
    pub force: bool,
    /// Admin: append these exact bytes whatever their serial and lineage, as an import of history does.
    #[serde(default)]
    pub verbatim: bool,
    /// Refuse a file that was made from an earlier version, and would undo what was written since (`stale_state`).
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub refuse_stale: bool,
    /// Refuse unless this is still the current version; 0 for none.
    pub expect_version: Option<i64>,
    /// With `verbatim`: when the state was first written.
    #[serde(default, deserialize_with = "time::optional")]
    pub written_at: Option<DateTime<Utc>>,
    pub reason: Option<String>,
}

/// What a repair did or, in a dry run, would do.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Repaired {
    pub dry_run: bool,
    /// The version that was current; 0 for none. Pass it as `expect_version`.
    pub previous_version: i64,
    /// The version that a rollback copies.
    pub source_version: Option<i64>,
    /// The new version, and its serial.
    pub version: i64,
    pub serial: i64,
    #[serde(flatten)]
    pub diff: Diff,
    /// Objects that the state will no longer know. They still exist, unmanaged.
    pub forgets: Vec<String>,
    /// Objects that the state will claim again. They may have been destroyed since.
    pub reclaims: Vec<String>,
    /// Only in a dry run: those of `forgets` and `reclaims` that another workspace owns, if the caller may read it.
    #[serde(default)]
    pub owned_elsewhere: Vec<OwnedElsewhere>,
    /// The new state holds a marker where a secret was.
    #[serde(default)]
    pub redacted: bool,
    /// The workspaces that read outputs which change, among those that the caller may see.
    pub consumers: Vec<Affected>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct OwnedElsewhere {
    pub address: String,
    pub owner: Owner,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Purged {
    pub version: i64,
    /// Refused writes with the same content, which went with it.
    pub refused_writes: Vec<Uuid>,
    /// Refused writes that remain. One may differ from it only by serial.
    pub other_refused_writes: Vec<Uuid>,
    /// Other versions with the same content, such as rollbacks to it. They remain.
    pub copies: Vec<i64>,
    /// Plans that were made from it or before it. Their files and values went with it.
    #[serde(default)]
    pub plans: Vec<Uuid>,
    /// Later plans, whose files and values remain.
    #[serde(default)]
    pub other_plans: Vec<Uuid>,
}
