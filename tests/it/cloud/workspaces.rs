//! Several workspaces for one configuration.

use serde_json::{Value, json};

use crate::{
    clients::{contents, stored},
    support::{
        Caller, Client, Server, Stack,
        native::{Native, with_each_block},
        stack::data,
        with_each_client,
    },
};

with_each_block!(are_made_listed_selected_and_deleted);
with_each_client!(a_project_narrows_the_list_and_gives_no_access);

async fn create(caller: &Caller, name: &str, tags: Value) {
    caller.rest("PUT", name, json!({ "tags": tags })).await.expect(200);
}

async fn listed(stack: &Stack) -> Vec<String> {
    stack
        .run("workspace list")
        .await
        .succeeds()
        .stdout
        .split_whitespace()
        .filter(|it| *it != "*")
        .map(str::to_owned)
        .collect()
}

async fn are_made_listed_selected_and_deleted(native: &Native) {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    for number in 0..23 {
        create(&writer, &format!("net%2F{number:02}"), json!({ "net": "", "eu": "yes" })).await;
    }
    create(&writer, "subnet%2Fother", json!({ "net": "" })).await;
    let (selection, shown) =
        if native.is_cloud { (r#"tags = ["net", "eu"]"#, "net~") } else { (r#"prefix = "net~""#, "") };
    let stack = native.stack(&writer, selection);
    stack.typing("1\n").init().await;

    assert_eq!(listed(&stack).await, (0..23).map(|number| format!("{shown}{number:02}")).collect::<Vec<_>>());
    stack.run(&format!("workspace new {shown}prod")).await.succeeds();
    stack.configure(&data("a", "${terraform.workspace}")).apply().await;
    assert_eq!(contents(&stored(&writer, "net/prod").await), [format!("a={shown}prod")]);
    let tags = if native.is_cloud { json!({ "eu": "", "net": "" }) } else { json!({}) };
    assert_eq!(writer.look("net%2Fprod").await.json()["tags"], tags);

    stack.run(&format!("workspace select {shown}22")).await.succeeds();
    stack.run(&format!("workspace delete {shown}00")).await.succeeds();
    writer.look("net%2F00").await.expect(404);
    stack.run(&format!("workspace delete -force {shown}prod")).await.fails().saying("only an admin");
    stack.clone().used_by(&server.admin).run(&format!("workspace delete -force {shown}prod")).await.succeeds();
    assert_eq!(listed(&stack).await.len(), 22);
    server.admin.rest("POST", "net%2Fprod/restore", Value::Null).await.expect(200);
    assert!(listed(&stack).await.contains(&format!("{shown}prod")));
}

#[tokio::test]
async fn terraform_selects_by_keys_with_values() {
    let Some(client) = Client::find("terraform") else { return };
    let server = Server::start().await;
    create(&server.admin, "a", json!({ "env": "prod", "more": "" })).await;
    create(&server.admin, "b", json!({ "env": "dev" })).await;
    create(&server.admin, "untagged", json!({})).await;
    let stack = Native { client, is_cloud: true }.stack(&server.admin, r#"tags = { env = "prod" }"#);
    stack.typing("1\n").init().await;

    stack.run("workspace new c").await.succeeds();
    stack.run("workspace new untagged").await.succeeds();
    stack.run("workspace new b").await.fails().saying("with the tag env=dev");

    assert_eq!(listed(&stack).await, ["a", "c", "untagged"]);
    assert_eq!(server.admin.get("/api/v1/workspaces?tag=env=prod").await.each("name"), json!(["a", "c", "untagged"]));
}

async fn a_project_narrows_the_list_and_gives_no_access(client: &Client) {
    let server = Server::start().await;
    let native = Native { client: client.clone(), is_cloud: true };
    create(&server.admin, "moved-in", json!({ "app": "" })).await;
    let stacks = ["One", "Two words"]
        .map(|name| native.stack(&server.admin, &format!("tags = [\"app\"]\nproject = \"{name}\"")));
    for (stack, name) in stacks.iter().zip(["one", "two"]) {
        stack.typing("1\n").init().await;
        stack.run(&format!("workspace new {name}")).await.succeeds();
    }

    assert_eq!(listed(&stacks[1]).await, ["moved-in", "two"]);
    let narrow = server.caller_with("acme", json!({ "name": "x", "role": "writer", "workspaces": "two" })).await;
    assert_eq!(listed(&stacks[1].clone().used_by(&narrow)).await, ["two"]);
}
