//! Two runs on one workspace.

use serde_json::json;

use super::{HELD, contents, stored};
use crate::support::{
    Client, Server, Stack,
    stack::{GATE, data},
    with_each_client,
};

with_each_client!(a_second_run_is_shown_the_holder_or_waits, a_killed_run_is_force_unlocked);

async fn held(server: &Server, column: &str) -> String {
    server.database.texts(&format!("SELECT {column} FROM {HELD}")).await.pop().expect("no lock is held")
}

async fn a_second_run_is_shown_the_holder_or_waits(client: &Client) {
    let server = Server::start().await;
    let deployer = server.caller_with("acme", json!({ "name": "deployer", "role": "writer" })).await;
    let first = Stack::on(client, &deployer, "w").await;
    let second = Stack::on(client, &server.caller("writer").await, "w").await;
    let holding = first.configure(GATE).apply_until_gate().await;

    second.configure(&(data("a", "one") + r#"resource "terraform_data" "gate" {}"#));
    second
        .run("apply -auto-approve")
        .await
        .fails()
        .saying("Error acquiring the state lock")
        .saying(&format!("ID: {}", held(&server, "lock_id").await))
        .saying(&format!("Who: {}", held(&server, "body->>'Who'").await))
        .saying("Info: held by token:acme/deployer#");
    server.admin.read("w").await.expect(404);

    let mut waiting = second.clone().env("TF_LOG", "debug").spawn("apply -auto-approve -lock-timeout=5m");
    waiting.wait_until("it asks for the lock again", |log| log.matches("[DEBUG] LOCK http").count() >= 2).await;
    first.open_gate();
    holding.finish().await.succeeds();
    // Only one: it planned from the state that the first run left.
    waiting.finish().await.succeeds().saying("Resources: 1 added");
    assert_eq!(contents(&stored(&deployer, "w").await), ["a=one", "gate"]);
    assert_eq!(server.database.count(HELD).await, 0);
}

async fn a_killed_run_is_force_unlocked(client: &Client) {
    let server = Server::start().await;
    let stack = Stack::on(client, &server.caller("writer").await, "w").await;
    stack.configure(GATE).apply_until_gate().await.child.kill().await.unwrap();
    stack.open_gate();
    let id = held(&server, "lock_id").await;
    let force_unlock = format!("force-unlock -force {id}");

    stack.clone().token(&server.caller("writer").await.token).run(&force_unlock).await.fails().saying("403");
    assert_eq!(held(&server, "lock_id").await, id);
    stack.clone().token(&server.caller("admin").await.token).run(&force_unlock).await.succeeds();

    stack.configure(&data("a", "one")).apply().await;
    assert_eq!(server.database.texts("SELECT ending FROM locks ORDER BY id").await, ["forced", "released"]);
}
