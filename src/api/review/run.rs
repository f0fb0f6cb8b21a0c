//! The apply of a stored plan, and the passes that let a run through the gate.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    domain::{
        actor::{Ci, with_name},
        review::PlanStatus,
    },
    tfstate::review::expectation::Departures,
};

const ADDRESSES_LISTED: usize = 100;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct PlanRun {
    pub principal: String,
    pub principal_name: Option<String>,
    pub ci: Option<Ci>,
    pub lock_id: String,
    /// Those whose approvals counted when it began.
    pub approved_by: Vec<String>,
    pub started_at: DateTime<Utc>,
    /// When its lock ended.
    pub ended_at: Option<DateTime<Utc>>,
    /// Its lock was forced open.
    pub was_forced: bool,
    /// What the run reported of its client. Null if it never did.
    pub succeeded: Option<bool>,
    /// The last version that it wrote.
    pub version: Option<i64>,
    /// False if a state could not be looked into, as when it is encrypted.
    pub compared: bool,
    /// Addresses that the state gained or lost although the plan did not say so: the first hundred.
    pub unplanned: Vec<String>,
    pub unplanned_count: usize,
    /// Addresses whose planned change did not reach the state: the first hundred.
    pub missing: Vec<String>,
    pub missing_count: usize,
}

impl PlanRun {
    pub fn runner(&self) -> String {
        with_name(&self.principal, &self.principal_name)
    }

    /// No `departures` means that the states could not be compared.
    pub fn note(&mut self, departures: Option<Departures>) {
        self.compared = departures.is_some();
        let Departures { unplanned, mut missing, unseen_updates } = departures.unwrap_or_default();
        if self.succeeded != Some(true) {
            missing.extend(unseen_updates);
        }
        self.unplanned_count = unplanned.len();
        self.unplanned = unplanned.into_iter().take(ADDRESSES_LISTED).collect();
        self.missing_count = missing.len();
        self.missing = missing.into_iter().take(ADDRESSES_LISTED).collect();
    }

    /// A state does not show that a provisioner failed, so the client's own word counts too.
    pub fn status(&self) -> PlanStatus {
        let seems_whole = self.succeeded.unwrap_or(self.compared && !self.was_forced);
        if self.ended_at.is_none() {
            PlanStatus::Applying
        } else if self.unplanned_count > 0 {
            PlanStatus::Deviated
        } else if seems_whole && self.missing_count == 0 {
            PlanStatus::Applied
        } else {
            PlanStatus::PartlyApplied
        }
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RunReport {
    pub session: Uuid,
    /// Whether the client exited with 0.
    pub succeeded: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewOverride {
    /// The session under which the caller will ask for the lock.
    pub session: Uuid,
    pub reason: String,
}
