//! Which old versions and unused workspaces a project keeps.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{
    error::{Error, Pointing, Result},
    glob::workspace_pattern,
    text::check_range,
};

pub const DAYS: RangeInclusive<i32> = 1..=36_500;
pub const DAYS_FROM_ZERO: RangeInclusive<i32> = 0..=*DAYS.end();
pub const POSITIVE: RangeInclusive<i32> = 1..=i32::MAX;

/// Empty keeps everything. With both `keep_` fields set, a version goes only when neither keeps it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Retention {
    /// Keep a version for this many days after it is replaced.
    #[arg(long, value_name = "DAYS")]
    #[schema(minimum = 1, maximum = 36500)]
    pub keep_days: Option<i32>,
    /// Keep this many of each workspace's newest versions, and the last version of as many runs.
    #[arg(long, value_name = "N")]
    #[schema(minimum = 1)]
    pub keep_versions: Option<i32>,
    /// After this many days, keep only the last snapshot of a finished run.
    #[arg(long, value_name = "DAYS")]
    #[schema(minimum = 0, maximum = 36500)]
    pub thin_runs_after_days: Option<i32>,
    /// Delete the workspaces that match this glob once they are provably empty, and idle.
    #[arg(long, value_name = "GLOB", requires = "delete_empty_after_days")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delete_empty: Option<String>,
    /// How many days such a workspace must have been idle.
    #[arg(long, value_name = "DAYS", requires = "delete_empty")]
    #[schema(minimum = 1, maximum = 36500)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delete_empty_after_days: Option<i32>,
}

impl Retention {
    /// It leaves the glob as it is stored.
    pub fn check(&mut self) -> Result<()> {
        if self.delete_empty.is_some() != self.delete_empty_after_days.is_some() {
            return Err(Error::invalid("Give delete_empty and delete_empty_after_days together, or neither."));
        }
        self.delete_empty = self.delete_empty.as_deref().map(workspace_pattern).transpose().at("delete_empty")?;
        check_range("delete_empty_after_days", self.delete_empty_after_days, DAYS)?;
        check_range("keep_days", self.keep_days, DAYS)?;
        check_range("keep_versions", self.keep_versions, POSITIVE)?;
        check_range("thin_runs_after_days", self.thin_runs_after_days, DAYS_FROM_ZERO)
    }

    /// The glob and the days.
    pub fn idle_rule(&self) -> Option<(&str, i32)> {
        self.delete_empty.as_deref().zip(self.delete_empty_after_days)
    }
}

impl std::fmt::Display for Retention {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let days = |count: i32| if count == 1 { "1 day".to_owned() } else { format!("{count} days") };
        let kept = [self.keep_days.map(days), self.keep_versions.map(|count| format!("the newest {count} versions"))];
        let kept = kept.into_iter().flatten().reduce(|a, b| format!("{a} and {b}"));
        let all = if self.idle_rule().is_some() { "all versions" } else { "everything" };
        write!(f, "keep {}", kept.as_deref().unwrap_or(all))?;
        if let Some(count) = self.thin_runs_after_days {
            write!(f, ", thinning runs after {}", days(count))?;
        }
        self.idle_rule()
            .map_or(Ok(()), |(glob, count)| write!(f, "; delete {glob} when empty, and idle for {}", days(count)))
    }
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RetentionRun {
    #[serde(default)]
    pub dry_run: bool,
    /// With `dry_run`: a policy to try in place of the project's.
    pub retention: Option<Retention>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RetentionReport {
    pub dry_run: bool,
    pub workspaces: Vec<Pruned>,
    /// The workspaces that were deleted as empty and idle.
    #[serde(default)]
    pub deleted: Vec<String>,
    /// What may not be as it was meant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl RetentionReport {
    pub fn is_empty(&self) -> bool {
        self.workspaces.is_empty() && self.deleted.is_empty()
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Pruned {
    pub workspace: String,
    /// Newest first.
    pub versions: Vec<i64>,
}
