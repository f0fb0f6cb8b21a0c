//! What real clients make of repairs, and what diffs make of real clients' states.

use super::{contents, stored};
use crate::support::{
    Cli, Client, Server, Stack,
    stack::{data, encryption},
    with_each_client,
};

with_each_client!(
    a_rollback_makes_saved_plans_stale,
    a_moved_block_shows_as_a_move,
    a_sensitive_input_is_in_no_diff,
    a_freeze_shows_its_reason,
    a_renamed_workspace_needs_its_new_address,
);

const ROLLBACK: &[&str] = &["rollback", "acme/w", "--version", "1", "--reason", "a bad change", "--yes"];

async fn start(client: &Client) -> (Server, Stack, Cli) {
    let server = Server::start().await;
    let stack = Stack::on(client, &server.caller("writer").await, "w").await;
    let cli = Cli::of(&server.caller("admin").await);
    (server, stack, cli)
}

async fn apply_each(stack: &Stack, inputs: &[&str]) {
    for input in inputs {
        stack.configure(&data("a", input)).apply().await.saying(input);
    }
}

async fn a_rollback_makes_saved_plans_stale(client: &Client) {
    let (server, stack, cli) = start(client).await;
    apply_each(&stack, &["one"]).await;
    // Made from the very content that comes back, so only the serial can tell.
    stack.configure(&data("a", "early")).run("plan -out=early").await.succeeds();
    apply_each(&stack, &["two", "three"]).await;
    stack.configure(&data("a", "late")).run("plan -out=late").await.succeeds();

    cli.run(ROLLBACK).await.saying("Version 4 of acme/w is current");
    for plan in ["early", "late"] {
        stack.run(&format!("apply {plan}")).await.fails().saying("Saved plan is stale");
    }
    stack.configure(&data("a", "one")).expect_clean_plan().await;
    apply_each(&stack, &["four", "five"]).await;
    assert_eq!(contents(&stored(&server.admin, "w").await), ["a=five"]);
}

#[tokio::test]
async fn an_encrypted_state_is_rolled_back_unchanged() {
    let Some(tofu) = Client::find("tofu") else { return };
    let (server, stack, cli) = start(&tofu).await;
    stack.write("encryption.tf", encryption("aes_gcm", "unencrypted"));
    apply_each(&stack, &["one"]).await;
    let first = server.admin.read("w").await.expect(200).body;
    apply_each(&stack, &["two", "three"]).await;
    stack.configure(&data("a", "late")).run("plan -out=late").await.succeeds();
    cli.run(&["diff", "acme/w"]).await.saying("encrypted");
    cli.run(&["show", "acme/w"]).await.saying("encrypted");
    cli.run(&["blame", "acme/w", "terraform_data.a"]).await.failure("encrypted");

    let preview = cli.run(ROLLBACK).await.success().stderr;
    assert!(preview.contains("may not be detected as stale"), "{preview}");
    server.admin.read("w").await.serves(first);
    stack.run("apply late").await.fails().saying("Saved plan is stale");
    stack.configure(&data("a", "one")).expect_clean_plan().await;
    apply_each(&stack, &["four", "five"]).await;
    stack.expect_clean_plan().await;
}

async fn a_moved_block_shows_as_a_move(client: &Client) {
    let (_server, stack, cli) = start(client).await;
    stack.configure(&(data("old", "kept") + &data("gone", "twin"))).apply().await;
    let moved = "moved {\n  from = terraform_data.old\n  to = terraform_data.new\n}\n";
    stack.configure(&(data("new", "kept") + &data("fresh", "twin") + moved)).apply().await;
    cli.run(&["diff", "acme/w", "--from", "1"])
        .await
        .saying("-> terraform_data.new (moved from terraform_data.old)")
        .saying("1 added, 0 changed, 0 replaced, 1 moved, 1 removed.");
    cli.run(&["history", "acme/w"]).await.saying("+1 ~0 -1 >1");
}

async fn a_sensitive_input_is_in_no_diff(client: &Client) {
    let (server, stack, cli) = start(client).await;
    for (user, password) in [("ann", "hunter2-first"), ("bob", "hunter2-second")] {
        let input = format!(r#"{{ user = "{user}", password = sensitive("{password}") }}"#);
        let whole = format!("resource \"terraform_data\" \"whole\" {{ input = sensitive(\"{password}-whole\") }}\n");
        stack.configure(&format!("{whole}resource \"terraform_data\" \"part\" {{ input = {input} }}\n")).apply().await;
    }
    assert!(stored(&server.admin, "w").await.to_string().contains("hunter2-second"));
    stack.run("destroy -auto-approve").await.succeeds();

    for to in ["1", "2", "3"] {
        for flags in [&[][..], &["--json"], &["--values"], &["--values", "--json"]] {
            let diff = cli.run(&[&["diff", "acme/w", "--to", to], flags].concat()).await.saying("terraform_data.whole");
            assert!(!diff.stdout.contains("hunter2"), "{diff:?}");
        }
    }
    cli.run(&["diff", "acme/w", "--to", "2", "--values"])
        .await
        .saying(r#"~ input.user = "ann" -> "bob""#)
        .saying("~ output.password = (sensitive value)");
    cli.run(&["diff", "acme/w", "--to", "1", "--values"]).await.saying("+ input.password = (sensitive value)");
}

async fn a_freeze_shows_its_reason(client: &Client) {
    let (_server, stack, cli) = start(client).await;
    apply_each(&stack, &["one"]).await;
    cli.run(&["freeze", "acme/w", "--reason", "the database is being restored"]).await.success();
    let stopped = stack.configure(&data("a", "two")).run("apply -auto-approve").await.fails();
    stopped.saying("frozen by token:acme/admin#").saying("the database is being restored");
    cli.run(&["unfreeze", "acme/w"]).await.success();
    stack.apply().await.saying("1 changed");
}

async fn a_renamed_workspace_needs_its_new_address(client: &Client) {
    let (server, stack, cli) = start(client).await;
    let point_at = |workspace: &str| {
        let address = format!("{}/state/acme/{workspace}", server.url);
        let settings = ["address", "lock_address", "unlock_address"].map(|key| format!("{key} = \"{address}\"\n"));
        stack.write("backend.tf", format!("terraform {{\nbackend \"http\" {{\n{}}}\n}}\n", settings.concat()));
    };
    point_at("w");
    stack.run("init -reconfigure").await.succeeds();
    apply_each(&stack, &["one"]).await;

    cli.run(&["rename", "acme/w", "acme/prod/w", "--yes"]).await.saying("init -reconfigure");
    stack.run("plan -lock=false").await.fails().saying("409");
    // Terraform reads before it locks, and shows only a read's status.
    let reason = if client.name == "tofu" { "Info: acme/w was renamed" } else { "409" };
    stack.run("apply -auto-approve").await.fails().saying(reason);
    point_at("prod/w");
    stack.run("init -reconfigure").await.succeeds();
    stack.expect_clean_plan().await;
    apply_each(&stack, &["two"]).await;
    assert_eq!(contents(&stored(&server.admin, "prod/w").await), ["a=two"]);
}
