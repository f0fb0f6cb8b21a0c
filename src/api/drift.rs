//! Drift: where the infrastructure differs from its state. The server holds no cloud credentials, so clients report it.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::phrasing::Block;
use crate::{
    domain::{actor::Ci, text::moment, word_enum},
    tfstate::{changes::Action, drift::DriftChange},
};

const GONE: &str = " (it no longer exists, so the next apply creates it again)";

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DriftReport {
    pub id: i64,
    /// The version that was checked; 0 if the plan is older than all.
    pub version: i64,
    pub checked_at: DateTime<Utc>,
    /// The first check of an unbroken series that found drift. Null if this one is clean.
    pub drifted_since: Option<DateTime<Utc>>,
    /// Instances, counting those that `changes` omits.
    pub drifted: i32,
    pub principal: String,
    pub ci: Option<Ci>,
    pub changes: Vec<DriftChange>,
}

impl DriftReport {
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        self.changes.iter().map(|it| {
            let notes = if it.action == Action::Delete { GONE.to_owned() } else { String::new() };
            Block { notes, ..Block::of_paths(it.action, &it.address, &it.paths) }
        })
    }

    pub fn omitted(&self) -> usize {
        (self.drifted as usize).saturating_sub(self.changes.len())
    }
}

word_enum! {
    pub enum DriftStatus { Clean, Drifted, Unchecked }
}

word_enum! {
    pub enum UncheckedReason { Never, TooLongAgo, WrittenSince }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Drift {
    pub status: DriftStatus,
    /// Why it is unchecked.
    pub reason: Option<UncheckedReason>,
    pub checked_at: Option<DateTime<Utc>>,
    /// If it is drifted: since when, and how many instances.
    pub since: Option<DateTime<Utc>>,
    pub drifted: Option<i32>,
    /// If it is unchecked: what the last check found, which no longer counts.
    pub last_check: Option<Finding>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    /// Instances; 0 if it was clean.
    pub drifted: i32,
    pub since: Option<DateTime<Utc>>,
}

/// A workspace's latest report, without its changes.
#[derive(Debug, Deserialize)]
pub struct LatestCheck {
    is_of_head: bool,
    is_recent: bool,
    checked_at: DateTime<Utc>,
    drifted_since: Option<DateTime<Utc>>,
    drifted: i32,
}

impl Drift {
    pub fn of(latest: Option<LatestCheck>) -> Self {
        let checked_at = latest.as_ref().map(|it| it.checked_at);
        let clean =
            Self { status: DriftStatus::Clean, reason: None, checked_at, since: None, drifted: None, last_check: None };
        let last_check = latest.as_ref().map(|it| Finding { drifted: it.drifted, since: it.drifted_since });
        let unchecked =
            |reason| Self { status: DriftStatus::Unchecked, reason: Some(reason), last_check, ..clean.clone() };
        match latest {
            None => unchecked(UncheckedReason::Never),
            Some(it) if !it.is_of_head => unchecked(UncheckedReason::WrittenSince),
            Some(it) if !it.is_recent => unchecked(UncheckedReason::TooLongAgo),
            Some(it) if it.drifted == 0 => clean,
            Some(it) => {
                Self { status: DriftStatus::Drifted, since: it.drifted_since, drifted: Some(it.drifted), ..clean }
            }
        }
    }

    /// Since when it is drifted, or was at a last check that no longer counts.
    pub fn last_seen_since(&self) -> Option<DateTime<Utc>> {
        self.since.or(self.last_check.as_ref().and_then(|it| it.since))
    }

    /// How many instances are drifted, or were at a last check that no longer counts.
    pub fn last_seen_count(&self) -> Option<i32> {
        self.drifted.or(self.last_check.as_ref().map(|it| it.drifted).filter(|count| *count > 0))
    }

    pub fn describe(&self) -> String {
        let found = if self.last_seen_since().is_some() { "drifted" } else { "clean" };
        match (self.reason, self.since) {
            (Some(UncheckedReason::Never), _) => "unchecked: never checked".into(),
            (Some(UncheckedReason::TooLongAgo), _) => format!("unchecked: {found} too long ago, not checked since"),
            (Some(UncheckedReason::WrittenSince), _) => format!("unchecked: {found} before a write, not checked since"),
            (None, Some(since)) => format!("drifted since {}", moment(since)),
            (None, None) => "clean".into(),
        }
    }
}
