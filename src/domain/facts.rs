//! The details that several events share.

use serde::Serialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    error::{Code, Error},
    lock_body::LockBody,
    review::PlanStatus,
    text::excerpt,
    topic::Topic,
    version::{Origin, Surgery},
};

/// A token, a grant, a webhook or a project's settings, as the API shows them.
#[derive(Clone, Debug, Serialize)]
pub struct Record(Value);

impl Record {
    pub fn of(shown: &impl Serialize) -> Self {
        Self(json!(shown))
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct LockFacts {
    lock_id: String,
    operation: String,
    holder: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl LockFacts {
    pub fn new(body: &LockBody, holder: &str, reason: Option<&str>) -> Self {
        Self {
            lock_id: body.id.clone(),
            operation: body.operation.clone(),
            holder: holder.to_owned(),
            reason: reason.map(str::to_owned),
        }
    }
}

/// A version that was just stored.
#[derive(Clone, Debug, Serialize)]
pub struct Appended {
    pub version: i64,
    pub serial: i64,
    /// For webhooks. The audit trail leaves it to the history.
    #[serde(skip)]
    pub effect: Effect,
}

/// What a version did to the state's instances. A count is None where a state cannot be looked into.
#[derive(Clone, Debug, Serialize)]
pub struct Effect {
    pub origin: Origin,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub surgery: Option<Surgery>,
    pub resources_before: Option<i32>,
    pub resources: Option<i32>,
    pub added: Option<i32>,
    pub changed: Option<i32>,
    pub removed: Option<i32>,
    pub moved: Option<i32>,
}

impl Appended {
    pub(super) fn announcements(&self) -> Vec<(Topic, Value)> {
        let mut data = json!(self.effect);
        data["version"] = self.version.into();
        data["serial"] = self.serial.into();
        let mut all = vec![(Topic::VersionCreated, data.clone())];
        if let (Some(removed), Some(before)) = (self.effect.removed, self.effect.resources_before)
            && removed > before / 2
            && self.effect.surgery != Some(Surgery::MoveOut)
        {
            all.push((Topic::MassRemoval, data));
        }
        all
    }
}

/// One side of a move.
#[derive(Clone, Debug, Serialize)]
pub struct MoveFacts {
    #[serde(flatten)]
    pub appended: Appended,
    pub other_workspace: String,
    pub other_version: i64,
    /// Instances and outputs.
    pub count: usize,
    pub reason: Option<String>,
}

/// What one transaction of a redaction changed.
#[derive(Clone, Debug, Default, Serialize)]
pub struct RedactionFacts {
    pub marker: String,
    pub versions: Vec<i64>,
    pub refused_writes: Vec<Uuid>,
    pub plans: Vec<Uuid>,
    pub records: usize,
    pub reason: Option<String>,
}

/// A plan, and what has just become of it.
#[derive(Clone, Debug, Serialize)]
pub struct PlanFacts {
    pub plan: Uuid,
    pub status: PlanStatus,
    pub author: String,
    /// Its counts, in a sentence.
    pub summary: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Its page, if the server knows its own address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// It had another status until now. Webhooks hear only of that.
    #[serde(skip)]
    pub is_news: bool,
}

impl PlanFacts {
    pub(super) fn announcement(&self) -> Option<(Topic, Value)> {
        let topic = match self.status {
            PlanStatus::Pending => Topic::PlanPending,
            PlanStatus::Approved => Topic::PlanApproved,
            _ => return None,
        };
        self.is_news.then(|| (topic, json!(self)))
    }
}

/// A request that was refused.
#[derive(Clone, Debug, Serialize)]
pub struct RefusalFacts {
    /// What was asked for, which may be any operation.
    #[serde(skip)]
    pub action: String,
    #[serde(skip)]
    pub code: Code,
    pub detail: String,
    /// Where the state that it carried is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused_write: Option<Uuid>,
    /// That state's serial, if it had not been kept before. Webhooks hear only of such a one.
    #[serde(skip)]
    pub new_serial: Option<i64>,
    /// It is the last refusal of an outsider's allowance.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allowance_spent: bool,
}

const WITHHELD: &str = "The reason concerns another workspace too, so only the caller was told.";

impl RefusalFacts {
    pub fn new(action: &str, error: &Error) -> Self {
        Self {
            action: action.to_owned(),
            code: error.code,
            detail: if error.is_confidential { WITHHELD.to_owned() } else { excerpt(&error.detail, 2000) },
            refused_write: None,
            new_serial: None,
            allowance_spent: false,
        }
    }
}
