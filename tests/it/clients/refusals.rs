//! What a user sees, and can do next, when the server says no.

use super::{HELD, contents, operations, stored};
use crate::support::{
    Client, Server, Stack,
    stack::{GATE, data},
    states::filler,
    with_each_client,
};

with_each_client!(a_planner_plans_and_cannot_apply, errored_state_is_pushed, an_oversized_state_shows_413);

async fn a_planner_plans_and_cannot_apply(client: &Client) {
    let server = Server::start().await;
    let stack = Stack::on(client, &server.caller("writer").await, "w").await;
    stack.configure(&data("a", "one")).apply().await;
    let before = server.admin.read("w").await.expect(200).body;

    let planner = stack.clone().token(&server.caller("planner").await.token);
    let effect = "resource \"terraform_data\" \"b\" {\n  provisioner \"local-exec\" { command = \"touch made\" }\n}\n";
    planner.configure(&(data("a", "one") + effect)).run("plan -out=saved").await.succeeds().saying("1 to add");
    planner.run("apply -auto-approve").await.fails().saying("Error acquiring the state lock").saying("invalid auth");
    assert!(!stack.path("made").exists() && !stack.path("errored.tfstate").exists());
    server.admin.read("w").await.serves(before);
    assert_eq!(server.database.count(HELD).await, 0);

    stack.run("apply saved").await.succeeds();
    assert!(stack.path("made").exists());
}

async fn errored_state_is_pushed(client: &Client) {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let stack = Stack::on(client, &writer, "w").await;
    stack.configure(&data("a", "one")).apply().await;

    let run = stack.configure(&(data("a", "one") + GATE)).apply_until_gate().await;
    server.admin.force_unlock("w").await.expect(200);
    stack.open_gate();
    run.finish().await.fails().saying("HTTP error: 409").saying("errored.tfstate");
    assert_eq!(contents(&stored(&writer, "w").await), ["a=one"]);
    assert_eq!(server.database.texts("SELECT DISTINCT code FROM refused_writes").await, ["lock_gone"]);

    stack.run("state push errored.tfstate").await.succeeds();
    assert_eq!(contents(&stored(&writer, "w").await), ["a=one", "gate"]);
    assert_eq!(operations(&server).await, ["OperationTypeApply", "state-push"]);
    stack.expect_clean_plan().await;
}

async fn an_oversized_state_shows_413(client: &Client) {
    let server = Server::start_with(&["--max-state-size", "64KiB"]).await;
    let writer = server.caller("writer").await;
    let stack = Stack::on(client, &writer, "w").await;
    stack.configure(&data("a", "one")).apply().await;
    let mut state = stored(&writer, "w").await;

    // More than socket buffers hold, so the client is still sending when it is refused.
    state["outputs"] = serde_json::json!({ "large": { "type": "string", "value": filler(1, 12 << 20) } });
    state["serial"] = 10.into();
    stack.write("large.json", state.to_string());
    stack.run("state push large.json").await.fails().saying("HTTP error: 413");

    stack
        .configure(&data("a", &filler(2, 64 << 10)))
        .run("apply -auto-approve")
        .await
        .fails()
        .saying("HTTP error: 413");
    assert!(stack.path("errored.tfstate").exists());
    assert_eq!(contents(&stored(&writer, "w").await), ["a=one"]);
    assert_eq!(server.database.count(HELD).await, 0);
}
