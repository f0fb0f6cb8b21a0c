//! A lock as its client describes it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const PLAN: &str = "OperationTypePlan";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "PascalCase", default)]
pub struct LockBody {
    #[serde(rename = "ID")]
    pub id: String,
    pub operation: String,
    pub info: String,
    pub who: String,
    pub version: String,
    /// RFC 3339, by the client's clock.
    pub created: String,
    pub path: String,
}

impl LockBody {
    pub fn is_plan(&self) -> bool {
        self.operation == PLAN
    }

    /// Whether the operation exists to put another state in this one's place.
    pub fn replaces_state(&self) -> bool {
        matches!(self.operation.as_str(), "state-push" | "migration destination state")
    }

    /// `init -migrate-state` locks the state that it copies from, and does not write to it.
    pub fn is_migration_source(&self) -> bool {
        self.operation == "migration source state"
    }

    /// OpenTofu's `force-unlock` sends the typed ID and nothing else.
    pub fn is_bare(&self) -> bool {
        self.operation.is_empty() && self.who.is_empty()
    }
}
