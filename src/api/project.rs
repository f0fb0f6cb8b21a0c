//! Projects and their settings.

use std::ops::RangeInclusive;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::retention::{DAYS, POSITIVE, Retention};
use crate::domain::{error::Result, text::check_range};

pub const PLAN_LOCK_SECONDS: RangeInclusive<i32> = 1..=604_800;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Project {
    pub name: String,
    pub require_lock: bool,
    pub plan_lock_seconds: i32,
    pub plans_block: bool,
    pub drift_valid_seconds: i32,
    pub purge_after_days: i32,
    /// Without its two `delete_empty` fields, which stand beside it: earlier commands refuse them within it.
    pub retention: Retention,
    pub delete_empty: Option<String>,
    pub delete_empty_after_days: Option<i32>,
    pub created_by: String,
    pub created_at: DateTime<Utc>,
}

impl Project {
    /// All its settings, encoded as a query is.
    pub fn stamp(&self) -> String {
        serde_urlencoded::to_string(ProjectSettings::of(self)).unwrap_or_default()
            + "&"
            + &serde_urlencoded::to_string(self.whole_retention()).unwrap_or_default()
    }

    pub fn whole_retention(&self) -> Retention {
        let Self { delete_empty, delete_empty_after_days, retention, .. } = self;
        Retention {
            delete_empty: delete_empty.clone(),
            delete_empty_after_days: *delete_empty_after_days,
            ..retention.clone()
        }
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewProject {
    #[schema(pattern = "^[a-z0-9][a-z0-9._-]{0,62}$")]
    pub name: String,
}

/// The settings to change. The others stay as they are.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct ProjectSettings {
    /// Refuse writes that are made without a lock.
    #[arg(long, value_name = "BOOL")]
    pub require_lock: Option<bool>,
    /// How long a plan's lock lasts.
    #[arg(long, value_name = "SECONDS")]
    #[schema(minimum = 1, maximum = 604800)]
    pub plan_lock_seconds: Option<i32>,
    /// Whether a plan's lock holds up other runs. Either way, a plan waits for an apply.
    #[arg(long, value_name = "BOOL")]
    pub plans_block: Option<bool>,
    /// How long a drift check counts.
    #[arg(long, value_name = "SECONDS")]
    #[schema(minimum = 1)]
    pub drift_valid_seconds: Option<i32>,
    /// How long a workspace that an admin deleted can be restored. Only a longer time reaches those deleted already.
    #[arg(long, value_name = "DAYS")]
    #[schema(minimum = 1, maximum = 36500)]
    pub purge_after_days: Option<i32>,
    /// Replaces the whole policy.
    #[arg(skip)]
    pub retention: Option<Retention>,
}

impl ProjectSettings {
    /// All but retention.
    pub fn of(project: &Project) -> Self {
        Self {
            require_lock: Some(project.require_lock),
            plan_lock_seconds: Some(project.plan_lock_seconds),
            plans_block: Some(project.plans_block),
            drift_valid_seconds: Some(project.drift_valid_seconds),
            purge_after_days: Some(project.purge_after_days),
            retention: None,
        }
    }

    /// Retention has a check of its own.
    pub fn check(&self) -> Result<()> {
        check_range("plan_lock_seconds", self.plan_lock_seconds, PLAN_LOCK_SECONDS)?;
        check_range("drift_valid_seconds", self.drift_valid_seconds, POSITIVE)?;
        check_range("purge_after_days", self.purge_after_days, DAYS)
    }
}
