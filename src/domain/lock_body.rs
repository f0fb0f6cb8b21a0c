//! A lock as its client describes it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

const PLAN: &str = "OperationTypePlan";
/// The path of a `cloud` or `remote` block's lock.
pub const CLOUD_PATH: &str = "/api/v2";
/// The operation of a `cloud` or `remote` block's lock. The client does not say what it is for.
pub const CLOUD_RUN: &str = "cloud run";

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
    /// A `cloud` or `remote` block sends no body, so the server makes one.
    pub fn of_cloud(id: Uuid, is_plan: bool, who: String, info: String) -> Self {
        let operation = if is_plan { PLAN } else { CLOUD_RUN }.to_owned();
        Self { id: id.to_string(), operation, who, info, path: CLOUD_PATH.to_owned(), ..Self::default() }
    }

    /// What stays the same when its client asks again. Each request of a `cloud` or `remote` block may get a new ID.
    pub fn asker(&self) -> &str {
        if self.path == CLOUD_PATH { &self.who } else { &self.id }
    }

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
