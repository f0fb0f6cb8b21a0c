//! What happened, as the audit trail records it.

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    audit_kind::all_actions,
    error::{Code, Error},
    names::{ProjectName, Target, WorkspaceName},
    text::excerpt,
};

/// Something to record. `details` holds metadata, never a state value or a credential.
#[derive(Debug)]
pub struct Event {
    pub action: String,
    pub refusal: Option<Code>,
    pub details: Value,
}

impl Event {
    pub fn new(action: &str, details: Value) -> Self {
        debug_assert!(all_actions().any(|known| known == action), "{action} has no kind");
        Self { action: action.to_owned(), refusal: None, details }
    }

    pub fn refused(action: &str, error: &Error) -> Self {
        let details = json!({ "detail": excerpt(&error.detail, 2000) });
        Self { action: action.to_owned(), refusal: Some(error.code), details }
    }

    pub fn because(self, reason: Option<&str>) -> Self {
        if reason.is_some() { self.with("reason", reason) } else { self }
    }

    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.details[key] = json!(value);
        self
    }
}

/// What an entry is about.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub project: Option<ProjectName>,
    pub workspace: Option<WorkspaceName>,
}

impl From<&Target> for Scope {
    fn from(target: &Target) -> Self {
        Self { project: Some(target.project.clone()), workspace: Some(target.workspace.clone()) }
    }
}
