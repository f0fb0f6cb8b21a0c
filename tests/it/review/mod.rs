//! Reviewed applies.

mod approvals;
mod clients;
mod console;
mod findings;
mod freezing;
mod gate;
mod pipelines;
mod policies;
mod storage;

use serde_json::{Value, json};
use uuid::Uuid;

use crate::support::{Caller, Reply, Server, examples, plans, states::lock_body};

const RULES: &str = "/api/v1/projects/acme";

/// With one approval, unless `settings` say otherwise. Returns its path.
pub async fn protect(server: &Server, mut settings: Value) -> String {
    settings["approvals"] = settings.get("approvals").cloned().unwrap_or(1.into());
    let added = server.admin.call("POST", &format!("{RULES}/protections"), settings).await.expect(201).json();
    format!("{RULES}/protections/{}", added["id"].as_str().unwrap())
}

async fn add_policy(server: &Server, name: &str, rules: &str) -> Reply {
    let policy = json!({ "name": name, "rego": format!("package main\n{rules}") });
    server.admin.call("POST", &format!("{RULES}/policies"), policy).await
}

/// A server on which `w` is protected, and the people who work there.
struct Team {
    server: Server,
    planner: Caller,
    approver: Caller,
    writer: Caller,
}

/// A plan that is stored for `w`.
struct Stored {
    /// Below `/api/v1/projects/acme/workspaces/`.
    path: String,
    json: Value,
    review: Value,
}

impl Team {
    async fn start() -> Self {
        Self::on(Server::start().await).await
    }

    async fn on(server: Server) -> Self {
        protect(&server, json!({ "workspaces": "w" })).await;
        let approver = server.caller_with("acme", json!({ "name": "ann", "role": "reader", "approver": true })).await;
        Self { planner: server.caller("planner").await, writer: server.caller("writer").await, approver, server }
    }

    async fn store_as(&self, author: &Caller, json: Value) -> Stored {
        let head = self.server.admin.look("w").await.json()["version"].as_i64().unwrap_or(0);
        let review = author.rest("POST", "w/plans", plans::upload(head, &json)).await.expect(201).json();
        Stored { path: format!("w/plans/{}", review["id"].as_str().unwrap()), json, review }
    }

    /// Makes the workspace hold the instances that the plan changes, if there are any.
    async fn push_state_before(&self, plan: &Value) {
        let serial = self.server.admin.look("w").await.json()["serial"].as_i64().unwrap_or(0) + 1;
        let state = plans::state_before(plan, serial);
        if state["resources"] != json!([]) {
            let pushed = self.server.admin.rest("POST", "w/versions", state).await;
            assert!(pushed.status < 300, "{}", pushed.text());
        }
    }

    async fn store(&self, changes: Vec<Value>) -> Stored {
        let plan = plans::plan(changes);
        self.push_state_before(&plan).await;
        self.store_as(&self.planner, plan).await
    }

    async fn approved(&self, changes: Vec<Value>) -> Stored {
        let plan = self.store(changes).await;
        assert_eq!(plan.decide(&self.approver, "approve").await.expect(200).json()["status"], "approved");
        plan
    }

    async fn status(&self, plan: &Stored) -> Value {
        self.server.admin.look(&plan.path).await.expect(200).json()["status"].take()
    }
}

impl Stored {
    async fn decide(&self, caller: &Caller, deed: &str) -> Reply {
        caller.rest("POST", &format!("{}/{deed}", self.path), json!({})).await
    }

    async fn verify(&self, caller: &Caller, session: Uuid) -> Reply {
        caller.rest("POST", &format!("{}/verify?session={session}", self.path), self.json.clone()).await
    }

    /// A session that holds the pass for it.
    async fn pass(&self, caller: &Caller) -> Uuid {
        let session = Uuid::new_v4();
        self.verify(caller, session).await.expect(200);
        session
    }
}

async fn lock_in(session: Uuid, caller: &Caller, id: &str) -> Reply {
    caller.call("LOCK", &format!("/state/acme/w?session={session}"), lock_body(id, "OperationTypeApply")).await
}

/// Each as `severity kind: text message`.
fn findings_of(review: &Value) -> Vec<String> {
    let text = |it: &Value, field: &str| it[field].as_str().unwrap_or_default().to_owned();
    let line =
        |it| format!("{} {}: {} {}", text(it, "severity"), text(it, "kind"), text(it, "text"), text(it, "message"));
    review["findings"].as_array().unwrap().iter().map(|it| line(it).trim_end().to_owned()).collect()
}
