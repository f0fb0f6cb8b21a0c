//! What a refresh found, as a client reports it.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::changes::Action;
use crate::domain::{
    error::{Code, Error, Result},
    text::check_line,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DriftChange {
    pub address: String,
    pub action: Action,
    /// The attributes that differ. Never their values.
    #[serde(default)]
    pub paths: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDriftReport {
    /// Empty for a clean check.
    pub changes: Vec<DriftChange>,
    /// Further drifted instances, which did not fit.
    #[serde(default)]
    #[schema(maximum = 100000000)]
    pub omitted: u32,
    /// The version that was checked. Unless given, the one that was current at `checked_at`.
    pub version: Option<i64>,
    /// When the plan was made. Now unless given.
    pub checked_at: Option<DateTime<Utc>>,
}

impl NewDriftReport {
    /// Returns how many instances drifted.
    pub fn check(&self) -> Result<i32> {
        for change in &self.changes {
            if change.address.is_empty() {
                return Err(Error::invalid("A change's address is empty."));
            }
            check_line(Code::InvalidRequest, "address", &change.address, 8192)?;
            change.paths.iter().try_for_each(|path| check_line(Code::InvalidRequest, "A path", path, 8192))?;
        }
        if self.omitted > 100_000_000 {
            return Err(Error::invalid("omitted must be 100000000 at most."));
        }
        if self.checked_at.is_some_and(|at| at < DateTime::UNIX_EPOCH) {
            return Err(Error::invalid("checked_at is before 1970."));
        }
        Ok(self.changes.len() as i32 + self.omitted as i32)
    }
}
