//! One change of a plan, as it is recorded and shown.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{domain::word_enum, tfstate::attributes::ValueDiff};

word_enum! {
    /// In the order of a review. `forget` takes an object out of the state, and leaves it standing.
    pub enum PlannedAction { Delete, Replace, Forget, Create, Update, Import, Move, Read }
}

impl PlannedAction {
    pub fn destroys(self) -> bool {
        matches!(self, Self::Delete | Self::Replace)
    }

    /// As the clients mark it.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Delete => "-",
            Self::Replace => "-/+",
            Self::Forget => ".",
            Self::Create => "+",
            Self::Update => "~",
            Self::Import => "<-",
            Self::Move => "->",
            Self::Read => "<=",
        }
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PlannedChange {
    pub address: String,
    pub action: PlannedAction,
    /// Absent for the root module.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    /// Where a `moved` block takes it from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous_address: Option<String>,
    /// The key of a deposed object, which shares its address with its replacement.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deposed: Option<String>,
    /// It is imported before its action.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub imports: bool,
    /// A replacement with `create_before_destroy`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub creates_first: bool,
    /// The client's `action_reason`, like `delete_because_no_resource_config`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The attributes that force a replacement.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forced_by: Vec<String>,
    /// The attributes that change. Empty for a create or a delete.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// The attributes whose value is known only after the apply. For a create, only with `values=true`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<String>,
    /// Only with `values=true`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<ValueDiff>,
    /// More of it changes than is listed, since the plan is too large.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
}

impl PlannedChange {
    pub fn new(address: String, action: PlannedAction) -> Self {
        Self {
            address,
            action,
            module: None,
            previous_address: None,
            deposed: None,
            imports: false,
            creates_first: false,
            reason: None,
            forced_by: Vec::new(),
            paths: Vec::new(),
            unknown: Vec::new(),
            values: Vec::new(),
            cut: false,
        }
    }

    pub fn symbol(&self) -> &'static str {
        if self.creates_first { "+/-" } else { self.action.symbol() }
    }
}

/// Commands that the apply may run.
#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Provisioner {
    /// The resource block, or one of Terraform's actions.
    pub address: String,
    /// Like `local-exec`, or `action`.
    #[serde(rename = "type")]
    pub kind: String,
    /// Only with `values=true`, and only if it is a constant and holds no known secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The plan holds its command.
    pub is_constant: bool,
    /// What a command that is no constant is made from, like `var.region`. The first ten.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<String>,
}

/// How many instances and outputs change.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct PlanSummary {
    pub create: usize,
    pub update: usize,
    pub replace: usize,
    pub delete: usize,
    pub forget: usize,
    /// These two count an instance that also changes.
    pub import: usize,
    #[serde(rename = "move")]
    pub moves: usize,
    pub outputs: usize,
    /// Instances that changed outside of the configuration, which the apply records in the state.
    pub drifted: usize,
    /// All of the above are 0.
    pub is_empty: bool,
    /// Terraform says that it was made with `-target`. OpenTofu does not say.
    pub is_partial: bool,
}
