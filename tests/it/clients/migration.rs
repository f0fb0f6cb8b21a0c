//! `init -migrate-state`, to the server and away from it.

use super::{HELD, contents, operations, stored};
use crate::support::{Caller, Client, Server, Stack, stack::data, with_each_client};

with_each_client!(in_and_out, over_an_emptied_state_only);

const MIGRATE: &str = "init -migrate-state -force-copy";

/// A stack with a local state, whose backend has just been changed to the workspace `w`.
async fn about_to_move_in(client: &Client, caller: &Caller) -> Stack {
    let stack = Stack::empty(client).address(&format!("{}/state/acme/w", caller.url)).token(&caller.token);
    stack.configure(&data("local", "one")).apply().await;
    stack.write("backend.tf", "terraform {\n  backend \"http\" {}\n}\n");
    stack
}

async fn in_and_out(client: &Client) {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let stack = about_to_move_in(client, &writer).await;
    let local = stack.read_json("terraform.tfstate");
    stack.run(MIGRATE).await.succeeds();
    assert_eq!(stored(&writer, "w").await["resources"], local["resources"]);

    stack.configure(&data("local", "two")).apply().await.saying("0 added, 1 changed");
    let remote = stored(&writer, "w").await;
    stack.write("backend.tf", "");
    stack.run(MIGRATE).await.succeeds();
    let local = stack.read_json("terraform.tfstate");
    assert_eq!(contents(&local), ["local=two"]);
    assert_eq!(local["lineage"], remote["lineage"]);
    assert_eq!(operations(&server).await, ["migration destination state", "OperationTypeApply"]);
    assert_eq!(server.database.count(HELD).await, 0);
}

async fn over_an_emptied_state_only(client: &Client) {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let tenant = Stack::on(client, &writer, "w").await;
    tenant.configure(&data("tenant", "one")).apply().await;

    // -force-copy answers the client's only guard, so the server's is what keeps the tenant's state.
    let stack = about_to_move_in(client, &writer).await;
    let local = stack.read_json("terraform.tfstate");
    stack.run(MIGRATE).await.fails().saying("HTTP error: 409");
    assert_eq!(contents(&stored(&writer, "w").await), ["tenant=one"]);

    tenant.run("destroy -auto-approve").await.succeeds();
    stack.run(MIGRATE).await.succeeds();
    let remote = stored(&writer, "w").await;
    assert_eq!((&remote["resources"], &remote["lineage"]), (&local["resources"], &local["lineage"]));
    stack.expect_clean_plan().await;
}
