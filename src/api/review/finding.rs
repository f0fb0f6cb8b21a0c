//! What the server has to say about a plan.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::word_enum;

word_enum! {
    pub enum Severity { Deny, Warn }
}

impl Severity {
    pub fn is_deny(self) -> bool {
        self == Self::Deny
    }
}

word_enum! {
    pub enum FindingKind { Policy, Keep, MaxDestroy, State, Moved, SharedObject, Consumer }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PlanFinding {
    pub severity: Severity,
    pub kind: FindingKind,
    /// The policy's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    /// It holds no value.
    pub text: String,
    /// The policy's own words, with known secrets masked. Only for readers, and until the plan expires.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

impl PlanFinding {
    pub fn new(severity: Severity, kind: FindingKind, text: String) -> Self {
        Self { severity, kind, policy: None, text, message: None }
    }

    pub fn without_message(&self) -> Self {
        Self { message: None, ..self.clone() }
    }
}

/// A line for each. Findings that read alike, as a policy's do without their messages, share one.
pub fn finding_lines(findings: &[PlanFinding]) -> Vec<(Severity, String)> {
    let line = |alike: &[PlanFinding]| {
        let PlanFinding { severity, text, message, .. } = &alike[0];
        let message = message.as_ref().map(|message| format!(" {message}")).unwrap_or_default();
        let count = if alike.len() > 1 { format!(" ({} times)", alike.len()) } else { String::new() };
        (*severity, format!("{text}{message}{count}"))
    };
    findings.chunk_by(|a, b| a == b).map(line).collect()
}
