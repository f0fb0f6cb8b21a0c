//! Reading the audit trail.

use serde_json::{Value, json};

use crate::support::{Caller, Server, states::*};

async fn actions(caller: &Caller, query: &str) -> Vec<String> {
    let page = caller.get(&format!("/api/v1/audit?{query}")).await.expect(200).json();
    page["items"].as_array().unwrap().iter().map(|entry| entry["action"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn the_trail_is_filtered_paged_and_exported() {
    let server = Server::start().await;
    let admin = server.caller("admin").await;
    server.create_project("other").await;
    server.admin.lock("a/b", "l").await.expect(200);
    admin.write("a/b", state(1, "x")).await.expect(423);
    admin.write("c", state(1, "x")).await.expect(200);

    let all = ["state.write", "state.write", "lock.acquire", "token.create", "project.create"];
    assert_eq!(actions(&admin, "").await, all);
    assert_eq!(actions(&server.admin, "project=other").await, ["project.create"]);
    assert_eq!(actions(&admin, "workspace=a/b&principal=admin").await, ["lock.acquire"]);
    assert_eq!(actions(&admin, "action=state&refused=false").await, ["state.write"]);
    assert_eq!(actions(&admin, "since=1h&action=lock.acquire").await, ["lock.acquire"]);
    assert_eq!(actions(&admin, "until=2020-01-01T00:00:00+01:00").await, [""; 0]);

    let lines = admin.get("/api/v1/audit?format=jsonl&limit=2").await.expect(200).text();
    let exported: Vec<_> =
        lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["action"].clone()).collect();
    assert_eq!(exported, all);
    admin.get("/api/v1/audit?project=other").await.expect(403);
    admin.get("/api/v1/audit?since=soon").await.expect(400).saying("write a time");
}

#[tokio::test]
async fn a_reused_project_name_does_not_inherit_the_trail() {
    let server = Server::start().await;
    server.configure(json!({ "require_lock": true })).await;
    server.admin.send("DELETE", "/api/v1/projects/acme", "").await.expect(200);
    server.create_project("acme").await;
    assert_eq!(actions(&server.caller("admin").await, "").await, ["token.create", "project.create"]);
    assert_eq!(actions(&server.admin, "action=project").await.len(), 4);
}
