//! The words of a review, and the rule for a plan's status.

use serde::{Deserialize, Serialize};

use super::{claims::Claims, login::OwnToken, word_enum};

word_enum! {
    /// Only an `approved` plan can be applied. The first three may still change into each other.
    pub enum PlanStatus { Pending, Denied, Approved, Rejected, Stale, Applying, Applied, PartlyApplied, Deviated }
}

word_enum! {
    pub enum Decision { Approve, Reject }
}

word_enum! {
    /// The sealed objects of a plan.
    pub enum PlanPart { File, Json, Messages }
}

impl PlanPart {
    /// Part of the stored format.
    pub fn tag(self) -> u8 {
        match self {
            Self::File => b'f',
            Self::Json => b'j',
            Self::Messages => b'm',
        }
    }
}

/// What gave an approver its rights. They are looked up again from this until the plan is applied.
#[derive(Serialize, Deserialize)]
pub enum Basis {
    Token(OwnToken),
    Claims(Claims),
}

/// All that a plan's status depends on.
pub struct Circumstances {
    /// Set once it is rejected or used.
    pub fate: Option<PlanStatus>,
    /// The head is its base, and it has not expired.
    pub is_fresh: bool,
    /// By the protections and policies of today.
    pub is_judged: bool,
    pub has_denials: bool,
    pub approvals: usize,
    pub approvals_needed: usize,
}

impl PlanStatus {
    pub fn of(it: &Circumstances) -> Self {
        match it.fate {
            Some(fate) => fate,
            None if !it.is_fresh => Self::Stale,
            None if !it.is_judged => Self::Pending,
            None if it.has_denials => Self::Denied,
            None if it.approvals < it.approvals_needed => Self::Pending,
            None => Self::Approved,
        }
    }

    /// Whether it may yet be applied.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Denied | Self::Approved)
    }

    /// For people.
    pub fn words(self) -> String {
        self.to_string().replace('_', " ")
    }
}
