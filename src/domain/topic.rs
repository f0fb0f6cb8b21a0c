//! What a webhook can be told of.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, strum::VariantArray)]
pub enum Topic {
    #[serde(rename = "version.created")]
    VersionCreated,
    #[serde(rename = "version.mass_removal")]
    MassRemoval,
    #[serde(rename = "write.refused")]
    WriteRefused,
    #[serde(rename = "workspace.rolled_back")]
    RolledBack,
    #[serde(rename = "lock.forced")]
    LockForced,
    #[serde(rename = "lock.stale")]
    LockStale,
    #[serde(rename = "drift.found")]
    DriftFound,
    #[serde(rename = "drift.cleared")]
    DriftCleared,
    #[serde(rename = "plan.pending")]
    PlanPending,
    #[serde(rename = "plan.approved")]
    PlanApproved,
    #[serde(rename = "plan.deviated")]
    PlanDeviated,
    #[serde(rename = "protection.overridden")]
    ProtectionOverridden,
    #[serde(rename = "webhook.test")]
    Test,
}

impl std::fmt::Display for Topic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl std::str::FromStr for Topic {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(name))
    }
}
