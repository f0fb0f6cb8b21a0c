//! A state's life, from the first apply to destroy.

use serde_json::{Value, json};

use super::{HELD, contents, operations, stored};
use crate::support::{Client, Server, Stack, stack::data, with_each_client};

with_each_client!(from_init_to_destroy, without_a_lock, with_gitlab_verbs);

async fn from_init_to_destroy(client: &Client) {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let stack = Stack::on(client, &writer, "w").await;
    writer.read("w").await.expect(404);

    stack.configure(&(data("a", "one") + &data("b", "two"))).apply().await;
    let first = stored(&writer, "w").await;
    assert_eq!(contents(&first), ["a=one", "b=two"]);
    stack.expect_clean_plan().await;

    stack.run("state mv terraform_data.b terraform_data.c").await.succeeds();
    stack.run("state rm terraform_data.a").await.succeeds();
    let mut pulled: Value = serde_json::from_str(&stack.run("state pull").await.succeeds().stdout).unwrap();
    assert_eq!(contents(&pulled), ["c=two"]);
    assert_eq!(pulled, stored(&writer, "w").await);

    pulled["serial"] = json!(10);
    pulled["resources"][0]["name"] = json!("d");
    stack.write("edited.json", pulled.to_string());
    stack.run("state push edited.json").await.succeeds();
    assert_eq!(contents(&stored(&writer, "w").await), ["d=two"]);

    stack.run("destroy -auto-approve").await.succeeds().saying("1 destroyed");
    let last = stored(&writer, "w").await;
    assert_eq!((&last["resources"], &last["lineage"]), (&json!([]), &first["lineage"]));
    let apply = "OperationTypeApply";
    assert_eq!(operations(&server).await, [apply, "state-mv", "state-rm", "state-push", apply]);
    assert_eq!(server.database.count(HELD).await, 0);
}

async fn without_a_lock(client: &Client) {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let stack = Stack::on(client, &writer, "w").await;
    let apply = async |input| stack.configure(&data("a", input)).run("apply -auto-approve -lock=false").await;
    apply("one").await.succeeds();
    apply("two").await.succeeds();
    assert_eq!(server.database.count("locks").await, 0);

    server.admin.lock("w", "rival").await.expect(200);
    apply("three").await.fails().saying("HTTP error: 423");
    assert_eq!(contents(&stored(&writer, "w").await), ["a=two"]);
    assert_eq!(operations(&server).await, ["unlocked", "unlocked"]);
}

async fn with_gitlab_verbs(client: &Client) {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let address = format!("{}/state/acme/eu/prod", server.url);
    let stack = Stack::new(client)
        .token(&writer.token)
        .env("TF_HTTP_ADDRESS", &address)
        .env("TF_HTTP_LOCK_ADDRESS", &format!("{address}/lock"))
        .env("TF_HTTP_UNLOCK_ADDRESS", &format!("{address}/lock"))
        .env("TF_HTTP_LOCK_METHOD", "POST")
        .env("TF_HTTP_UNLOCK_METHOD", "DELETE");
    stack.init().await;

    // Both styles of verb meet on one lock.
    writer.lock("eu/prod", "dead-run").await.expect(200);
    stack.configure(&data("a", "one")).run("apply -auto-approve").await.fails().saying("ID: dead-run");
    stack.run("force-unlock -force dead-run").await.succeeds();
    stack.apply().await;
    assert_eq!(contents(&stored(&writer, "eu/prod").await), ["a=one"]);
    assert_eq!(operations(&server).await, ["OperationTypeApply"]);
    assert_eq!(server.database.texts("SELECT ending FROM locks ORDER BY id").await, ["forced", "released"]);
}
