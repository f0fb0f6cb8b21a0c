//! An admin's order that a workspace stay as it is.

use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    error::{Code, Error},
    lock_body::LockBody,
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Freeze {
    pub reason: String,
    pub by: String,
    pub at: DateTime<Utc>,
    /// Plans may still take their locks.
    #[serde(default)]
    pub allow_plans: bool,
}

impl Freeze {
    /// Tells one freeze from another, and from none.
    pub fn stamp(freeze: &Option<Self>) -> String {
        freeze.as_ref().map_or(0, |it| it.at.timestamp_micros()).to_string()
    }

    pub fn exception(&self) -> &'static str {
        if self.allow_plans { ", except for plans" } else { "" }
    }

    /// Shaped as a lock, which is the only text that clients show.
    pub fn refusal(&self) -> Error {
        let info = format!("frozen by {}{}: {}", self.by, self.exception(), self.reason);
        let error =
            Error::new(Code::Frozen, format!("The workspace is {info}. An admin can run `statehouse unfreeze`."));
        let created = self.at.to_rfc3339_opts(SecondsFormat::AutoSi, true);
        error.held_by(LockBody {
            id: "frozen".into(),
            operation: "freeze".into(),
            info,
            who: self.by.clone(),
            created,
            ..LockBody::default()
        })
    }
}
