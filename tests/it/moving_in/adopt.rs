//! `statehouse adopt`, with real clients.

use std::fs;

use serde_json::json;

use super::{files_below, history};
use crate::support::{
    Client, Database, Server, Stack,
    native::Native,
    process::PROGRAM,
    stack::{Outcome, data, encryption, statehouse},
    states::state_in,
    with_each_client,
};

with_each_client!(
    a_stack_moves_with_its_pending_changes_and_the_old_backend_is_untouched,
    cli_workspaces_keep_their_names_and_their_variables,
    a_failure_puts_the_folder_back,
);

const OLD_BLOCK: &str = "# Ours.\r\nterraform {\r\n    required_version  =  \">= 1\"\r\n    backend \"pg\" {\r\n        \
                         # It is in the old database.\r\n        schema_name = \"old\"\r\n    }\r\n}\r\n";

async fn adopt(stack: &Stack, server: &Server, words: &str) -> Outcome {
    statehouse(stack, &server.admin, &format!("adopt . {words}")).await
}

async fn a_stack_moves_with_its_pending_changes_and_the_old_backend_is_untouched(client: &Client) {
    let (server, old) = (Server::start().await, Database::create().await);
    let stack = Stack::empty(client).env("PG_CONN_STR", &old.conn_str());
    stack.write("versions.tf", OLD_BLOCK);
    stack.init().await;
    stack.configure(&data("it", "one")).apply().await;
    stack.configure(&data("it", "two"));
    let rows = async || old.texts("SELECT xmin::text || name || data FROM old.states").await;
    let (files, old_rows) = (files_below(&stack.path("")), rows().await);
    let name = client.name;

    adopt(&stack, &server, &format!("acme/net --dry-run -- {name}")).await.succeeds().saying("would get this block");
    adopt(&stack, &server, &format!("nowhere/net -- {name}")).await.fails().saying("no project nowhere");
    assert!(files_below(&stack.path("")) == files && server.database.count("workspaces").await == 0);

    statehouse(&stack, &server.admin, &format!("import . acme/vpc --via {name}")).await.succeeds();
    adopt(&stack, &server, &format!("acme/net -- {name}")).await.fails().saying("acme/vpc already holds the lineage");
    adopt(&stack, &server, &format!("acme/vpc -- {name}")).await.succeeds().saying("unchanged the same: 1 to change");
    let text = fs::read_to_string(stack.path("versions.tf")).unwrap();
    let (before, after) = OLD_BLOCK.split_once("        schema_name = \"old\"\r\n").unwrap();
    assert!(
        text.starts_with(&before.replace("pg", "http")) && text.ends_with(&format!("\"DELETE\"\r\n{after}")),
        "{text}"
    );

    adopt(&stack, &server, &format!("acme/vpc -- {name}")).await.succeeds().saying("already uses this server");
    adopt(&stack, &server, &format!("acme/net -- {name}")).await.fails().saying("already uses acme/vpc");
    stack.under_exec(&server.admin, "").apply().await.saying("0 added, 1 changed");
    assert_eq!(rows().await, old_rows);

    // A colleague's checkout, from before the change.
    files.iter().for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
    adopt(&stack, &server, &format!("acme/vpc -- {name}")).await.fails().saying("written in Statehouse since");
    assert_eq!(history(&server, "vpc", "origin").await.as_array().unwrap().len(), 2);
}

async fn cli_workspaces_keep_their_names_and_their_variables(client: &Client) {
    let (server, stack) = (Server::start().await, Stack::empty(client));
    stack.configure(&(data("it", "${terraform.workspace == \"dev\"} ${var.size}") + "variable \"size\" {}\n"));
    for (workspace, size) in [("default", "large"), ("dev", "small")] {
        stack.write(&format!("{workspace}.tfvars"), format!("size = \"{size}\"\n"));
        stack.run(&format!("workspace select -or-create {workspace}")).await.succeeds();
        stack.run(&format!("apply -auto-approve -var-file={workspace}.tfvars")).await.succeeds();
    }
    stack.run("workspace new unused").await.succeeds();
    stack.run("workspace select dev").await.succeeds();
    let state = fs::read(stack.path("terraform.tfstate")).unwrap();
    let command = format!("-- {} -var-file={{workspace}}.tfvars", client.name);

    adopt(&stack, &server, &format!("acme/net {command}")).await.fails().saying("uses terraform.workspace");
    let named = format!("acme/net --default-as main {command}");
    adopt(&stack, &server, &named).await.fails().saying("statehouse cli-config");
    let stack = stack.used_by(&server.admin);
    adopt(&stack, &server, &format!("--skip-plan {named}")).await.fails().saying("leave out --skip-plan");
    server.admin.write("nested/vpc", state_in("another", 1, "theirs")).await.expect(200);
    adopt(&stack, &server, &named.replace("net", "nested")).await.fails().saying("acme/nested/vpc is below");
    adopt(&stack, &server, &named).await.succeeds().saying("prefix = \"net~\"");
    adopt(&stack, &server, &named).await.succeeds().saying("already uses this server");
    adopt(&stack, &server, &named.replace("net", "other")).await.fails().saying("already uses acme/net/dev");
    stack.run("workspace list").await.succeeds().saying("* dev main unused");
    stack.run("plan -detailed-exitcode -var-file=dev.tfvars").await.succeeds();
    server.admin.read("net/main").await.holding("false large");
    assert_eq!(fs::read(stack.path("terraform.tfstate.before-statehouse/terraform.tfstate")).unwrap(), state);

    fs::remove_dir_all(stack.path(".terraform")).unwrap();
    stack.env("TF_WORKSPACE", "dev").run("init -input=false").await.succeeds();
}

async fn a_failure_puts_the_folder_back(client: &Client) {
    let (server, stack) = (Server::start().await, Stack::empty(client));
    stack.configure(&data("it", "${fileexists(\"backend.tf\")}")).apply().await;
    // It stands still in `init`, until the test has interrupted it.
    stack.write(
        "slow",
        format!("#!/bin/sh\n[ $1 = init ] && kill -INT $PPID && exec sleep 60\nexec {} \"$@\"\n", client.name),
    );
    stack.shell("chmod +x slow").await.succeeds();
    let files = files_below(&stack.path(""));
    let command = format!("acme/net -- {}", client.name);

    let failed = adopt(&stack, &server, &command).await.fails();
    failed.saying("differs from the one on the old backend, in terraform_data.it").saying("The folder is as it was");
    assert!(files_below(&stack.path("")) == files && !stack.path(".terraform").exists());
    let interrupted = stack.clone().env("STATEHOUSE_URL", &server.url).env("STATEHOUSE_TOKEN", &server.admin.token);
    interrupted.shell(&format!("exec '{PROGRAM}' adopt . acme/net -- ./slow")).await.fails().saying("interrupted");
    assert!(files_below(&stack.path("")) == files);

    server.admin.write("taken", state_in("another", 1, "theirs")).await.expect(200);
    let taken = format!("acme/taken --allow-copy -- {}", client.name);
    adopt(&stack, &server, &taken).await.fails().saying("already has a state");
    assert!(files_below(&stack.path("")) == files);
    adopt(&stack, &server, &format!("--skip-plan {command}")).await.succeeds().saying("not compared");

    fs::remove_file(stack.path("backend.tf")).unwrap();
    adopt(&stack, &server, &command).await.fails().saying("initialization required");
    fs::remove_dir_all(stack.path(".terraform")).unwrap();
    adopt(&stack, &server, &command.replace("net", "clone")).await.fails().saying("This stack has no state");
}

#[tokio::test]
async fn an_encrypted_state_reaches_the_server_only_encrypted() {
    let Some(tofu) = Client::find("tofu") else { return };
    let server = Server::start().await;
    let stack = Stack::empty(&tofu);
    stack.write("encryption.tf", encryption("aes_gcm", "aes_gcm"));
    stack.configure(&data("it", "${fileexists(\"backend.tf\")}")).apply().await;
    adopt(&stack, &server, "acme/net -- tofu").await.fails().saying("differs from the one");
    stack.configure(&data("it", "hunter2")).apply().await;
    let old = stack.read_json("terraform.tfstate");
    adopt(&stack, &server, "acme/net -- tofu").await.succeeds().saying("the same: no changes");
    assert_eq!(history(&server, "net", "format").await, json!(["encrypted", "encrypted"]));
    assert_eq!(history(&server, "net", "lineage").await[1], old["lineage"]);

    let ours = stack.under_exec(&server.admin, "");
    ours.configure(&data("it", "ours")).apply().await;
    let last_import = "import terraform.tfstate.before-statehouse acme/net";
    statehouse(&stack, &server.admin, last_import).await.succeeds().saying("1 ahead");

    // A colleague applies on the old backend, gets the new block, and follows the client's advice.
    let colleague = Stack::empty(&tofu);
    colleague.write("encryption.tf", encryption("aes_gcm", "aes_gcm"));
    colleague.write("terraform.tfstate", old.to_string());
    colleague.configure(&data("it", "theirs")).apply().await;
    adopt(&colleague, &server, "acme/net -- tofu").await.fails().saying("the source has changed too");
    colleague.write("backend.tf", fs::read(stack.path("backend.tf")).unwrap());
    let migration = colleague.under_exec(&server.admin, "").run("init -migrate-state -force-copy").await;
    migration.fails().saying("Do not migrate again").saying("statehouse refused pull acme/net");
    ours.expect_clean_plan().await;

    let other = Stack::empty(&tofu).used_by(&server.admin);
    other.write("encryption.tf", encryption("aes_gcm", "aes_gcm"));
    other.configure(&data("it", "hunter3")).apply().await;
    adopt(&other, &server, "acme/net --dry-run -- tofu").await.fails().saying("It is left alone");
    other.run("workspace new dev").await.succeeds();
    adopt(&other, &server, "acme/other -- tofu").await.fails().saying("in plaintext");
}

#[tokio::test]
async fn a_cloud_block_elsewhere_becomes_one_here() {
    let Some(client) = Client::find("terraform") else { return };
    let (old, server) = (Server::start().await, Server::start().await);
    let stack = Native { client, is_cloud: true }.on(&old.admin, "net").await;
    stack.configure(&data("it", "${terraform.workspace}")).apply().await;
    stack.write(".terraform.d/new.tfrc", statehouse::api::backend_block::host_block(&server.url, "new.localhost"));
    adopt(&stack, &server, "acme/other -- terraform").await.fails().saying("Adopt it as acme/net");
    adopt(&stack, &server, "acme/net -- terraform").await.succeeds().saying("hostname = \"new.localhost\"");
    assert_eq!(history(&server, "net", "lineage").await, history(&old, "net", "lineage").await);
}
