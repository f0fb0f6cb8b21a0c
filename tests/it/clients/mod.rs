//! Real Terraform, OpenTofu and Terragrunt against the server.

mod addresses;
mod backend_config;
mod encryption;
mod lifecycle;
mod locking;
mod migration;
mod refusals;
mod repair;
mod stale_push;

use serde_json::Value;

use crate::support::{Caller, Server};

pub const HELD: &str = "locks WHERE ended_at IS NULL";

pub async fn stored(caller: &Caller, workspace: &str) -> Value {
    caller.read(workspace).await.expect(200).json()
}

/// `name=input` for each resource of a state, or just `name` where there is no input.
pub fn contents(state: &Value) -> Vec<String> {
    let describe = |resource: &Value| {
        let name = resource["name"].as_str().unwrap();
        let input = resource["instances"][0]["attributes"]["input"]["value"].as_str();
        input.map_or(name.to_owned(), |input| format!("{name}={input}"))
    };
    state["resources"].as_array().unwrap().iter().map(describe).collect()
}

/// The operation of the lock under which each version was written, oldest first.
pub async fn operations(server: &Server) -> Vec<String> {
    server.database.texts("SELECT coalesce(lock_operation, 'unlocked') FROM versions ORDER BY created_at").await
}
