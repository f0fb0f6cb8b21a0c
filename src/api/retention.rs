//! Which old versions a project keeps.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{error::Result, text::check_range};

/// Empty keeps everything. With both `keep_` fields set, a version goes only when neither keeps it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema, clap::Args)]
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
}

impl Retention {
    pub fn check(&self) -> Result<()> {
        check_range("keep_days", self.keep_days, 1..=36_500)?;
        check_range("keep_versions", self.keep_versions, 1..=i32::MAX)?;
        check_range("thin_runs_after_days", self.thin_runs_after_days, 0..=36_500)
    }
}

impl std::fmt::Display for Retention {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kept = [
            self.keep_days.map(|days| format!("{days} days")),
            self.keep_versions.map(|count| format!("the newest {count} versions")),
        ];
        let kept = kept.into_iter().flatten().reduce(|a, b| format!("{a} and {b}"));
        write!(f, "keep {}", kept.as_deref().unwrap_or("everything"))?;
        self.thin_runs_after_days.map_or(Ok(()), |days| write!(f, ", thinning runs after {days} days"))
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
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Pruned {
    pub workspace: String,
    /// Newest first.
    pub versions: Vec<i64>,
}
