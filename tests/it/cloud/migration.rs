//! Changing a configuration's backend to a `cloud` or `remote` block.

use crate::{
    clients::{HELD, contents, stored},
    support::{
        Server, Stack,
        native::{HOSTNAME, Native, with_each_block},
        stack::data,
    },
};

with_each_block!(from_local_workspaces, from_the_http_backend);

/// `cloud` takes no flag for it, and asks. `remote` fails its own version check while a prefix has no workspace.
async fn migrate(native: &Native, stack: &Stack, workspaces: &str, answers: &str) {
    stack.write("backend.tf", native.block(HOSTNAME, workspaces));
    let command = if native.is_cloud { "init" } else { "init -migrate-state -force-copy -ignore-remote-version" };
    stack.typing(answers).run(command).await.succeeds();
}

async fn from_local_workspaces(native: &Native) {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let stack = Stack::empty(&native.client).used_by(&writer);
    stack.configure(&data("a", "${terraform.workspace}"));
    let shown = if native.is_cloud { "app~" } else { "" };
    for name in ["dev", "prod"] {
        stack.run(&format!("workspace new {shown}{name}")).await.succeeds();
        stack.apply().await;
    }

    let selection = if native.is_cloud { r#"tags = ["app"]"# } else { r#"prefix = "app~""# };
    migrate(native, &stack, selection, "2\n").await;

    for name in ["dev", "prod"] {
        assert_eq!(contents(&stored(&writer, &format!("app/{name}")).await), [format!("a={shown}{name}")]);
    }
    assert_eq!(stack.run("state list").await.succeeds().stdout, "terraform_data.a\n");
}

async fn from_the_http_backend(native: &Native) {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let stack = Stack::on(&native.client, &writer, "old").await.used_by(&writer);
    stack.configure(&data("a", "one")).apply().await;

    migrate(native, &stack, r#"name = "new""#, "yes\n").await;

    assert_eq!(contents(&stored(&writer, "new").await), ["a=one"]);
    // The workspace that the http backend used needs no migration.
    stack.write("backend.tf", native.block(HOSTNAME, r#"name = "old""#));
    std::fs::remove_file(stack.path(".terraform/terraform.tfstate")).unwrap();
    stack.init().await;
    stack.expect_clean_plan().await;
    assert_eq!((server.database.count("versions").await, server.database.count(HELD).await), (2, 0));
}
