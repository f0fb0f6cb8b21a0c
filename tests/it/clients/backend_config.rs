//! What `statehouse backend-config` prints works as it stands.

use super::{HELD, contents, operations, stored};
use crate::support::{Caller, Client, Server, Stack, stack::data, with_each_client};

with_each_client!(as_a_block, as_exports);

fn with_cli(client: &Client, caller: &Caller) -> Stack {
    Stack::new(client)
        .env("CLI", env!("CARGO_BIN_EXE_statehouse"))
        .env("STATEHOUSE_URL", &caller.url)
        .env("STATEHOUSE_TOKEN", &caller.token)
}

async fn applies_under_a_lock(server: &Server, stack: &Stack, token: &str) {
    stack.init().await;
    stack.configure(&data("a", "one")).apply().await;
    assert_eq!(contents(&stored(&server.admin, "eu/prod").await), ["a=one"]);
    assert_eq!(operations(server).await, ["OperationTypeApply"]);
    assert_eq!(server.database.count(HELD).await, 0);
    assert!(!stack.read_json(".terraform/terraform.tfstate").to_string().contains(token));
}

async fn as_a_block(client: &Client) {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let stack = with_cli(client, &writer).token(&writer.token);
    stack.shell(r#""$CLI" backend-config acme/eu/prod > backend.tf"#).await.succeeds();
    stack.run("fmt -check backend.tf").await.succeeds();
    applies_under_a_lock(&server, &stack, &writer.token).await;
}

async fn as_exports(client: &Client) {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let script = r#"eval "$("$CLI" backend-config acme/eu/prod --env)"; exec "$@""#;
    let stack = with_cli(client, &writer).prefix(&["sh", "-ec", script, "sh"]);
    applies_under_a_lock(&server, &stack, &writer.token).await;
}
