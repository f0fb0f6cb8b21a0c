//! A lock as its client describes it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

const PLAN: &str = "OperationTypePlan";
const APPLY: &str = "OperationTypeApply";
const PUSH: &str = "state-push";
/// The path of a lock that was taken below `/api/v2` by no run of a client.
pub const TOOL_PATH: &str = "/api/v2";
/// The operation of a `cloud` or `remote` block's lock. The client does not say what it is for.
pub const CLOUD_RUN: &str = "cloud run";

/// What `exec` knows a client to be doing.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Work {
    Plan,
    Apply,
    Push,
}

/// What tells a holder from others with the same credential, below `/api/v2`, where no request names a lock.
#[derive(Clone, Copy)]
pub struct CloudHolder {
    /// One command of Terraform or OpenTofu. None for any other tool.
    pub run: Option<Uuid>,
    /// The `exec` that it runs under.
    pub session: Option<Uuid>,
}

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
    pub fn of_cloud(run: Option<Uuid>, work: Option<Work>, who: String, info: String) -> Self {
        let operation = match work {
            Some(Work::Plan) => PLAN,
            Some(Work::Apply) => APPLY,
            Some(Work::Push) => PUSH,
            None => CLOUD_RUN,
        };
        let (id, path) = run.map_or_else(|| (Uuid::new_v4(), TOOL_PATH), |run| (run, ""));
        Self { id: id.to_string(), operation: operation.into(), who, info, path: path.into(), ..Self::default() }
    }

    /// What stays the same when its client asks again. Each request of a tool gets a new ID.
    pub fn asker(&self) -> &str {
        if self.path == TOOL_PATH { &self.who } else { &self.id }
    }

    pub fn is_plan(&self) -> bool {
        self.operation == PLAN
    }

    pub fn is_apply(&self) -> bool {
        self.operation == APPLY
    }

    /// Whether the operation exists to put another state in this one's place.
    pub fn replaces_state(&self) -> bool {
        self.operation == PUSH || self.is_migration_destination()
    }

    pub fn is_migration_destination(&self) -> bool {
        self.operation == "migration destination state"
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
