//! Stages each incident of docs/history.md, and runs the commands that the page gives for it.

use crate::support::{
    Client, Server, Stack,
    process::PROGRAM,
    stack::{GATE, Outcome, data},
    with_each_client,
};

with_each_client!(
    a_killed_apply,
    a_wrong_state_was_pushed,
    a_refused_write,
    a_stale_push,
    a_leaked_secret,
    splitting_a_state
);

const PAGE: &str = include_str!("../../docs/history.md");

/// `acme/prod` at version 1, and a stack that writes to it.
async fn production(client: &Client) -> (Server, Stack) {
    let server = Server::start().await;
    let stack = Stack::on(client, &server.caller("writer").await, "prod").await;
    stack.configure(&data("a", "one")).apply().await;
    (server, stack)
}

/// Runs the section's commands in a shell, as a project's admin who answers yes.
async fn follow<const N: usize>(heading: &str, server: &Server, stack: &Stack) -> [Outcome; N] {
    const { assert!(N <= 3, "an incident should take at most three commands") };
    let section = PAGE.split("\n## ").find(|section| section.starts_with(heading)).expect(heading);
    let (commands, _) = section.split_once("```sh\n").unwrap().1.split_once("```").unwrap();
    let operator = stack.clone().env("STATEHOUSE_URL", &server.url).env("PROGRAM", PROGRAM);
    let operator = operator.env("STATEHOUSE_TOKEN", &server.caller("admin").await.token);
    let mut outcomes = Vec::new();
    for command in commands.lines() {
        let script = format!("statehouse() {{ \"$PROGRAM\" --yes \"$@\"; }}; {command}");
        outcomes.push(operator.shell(&script).await.succeeds());
    }
    outcomes.try_into().unwrap_or_else(|_| panic!("{heading} should take {N} commands"))
}

async fn a_killed_apply(client: &Client) {
    let (server, stack) = production(client).await;
    stack.configure(&(data("a", "one") + GATE)).apply_until_gate().await.child.kill().await.unwrap();
    stack.open_gate();
    stack.configure(&data("a", "two")).run("plan").await.fails().saying("Error acquiring the state lock");

    let [locks, unlock, show] = follow("A killed apply", &server, &stack).await;
    locks.saying("acme/prod").saying("apply token:acme/writer#");
    unlock.saying("Unlocked acme/prod");
    show.saying("terraform_data.a");
    stack.apply().await.saying("0 added, 1 changed");
}

async fn a_wrong_state_was_pushed(client: &Client) {
    let (server, stack) = production(client).await;
    let mut edited = server.admin.read("prod").await.json();
    edited["serial"] = 7.into();
    edited["resources"][0]["name"] = "it".into();
    edited["resources"][0]["instances"][0]["attributes"]["id"] = "another".into();
    stack.write("edited.tfstate", edited.to_string());
    stack.run("state push edited.tfstate").await.succeeds();
    stack.run("plan").await.succeeds().saying("1 to add, 0 to change, 1 to destroy");

    let [history, diff, rollback] = follow("A wrong state was pushed", &server, &stack).await;
    history.saying("+1 ~0 -1 state-push");
    diff.saying("- terraform_data.a").saying("+ terraform_data.it");
    rollback.saying("by hand. terraform_data.it").saying("creates them. terraform_data.a").saying("Version 3 of");
    stack.expect_clean_plan().await;
    stack.configure(&data("a", "two")).apply().await;
}

async fn a_refused_write(client: &Client) {
    let (server, stack) = production(client).await;
    let run = stack.configure(&(data("a", "one") + GATE)).apply_until_gate().await;
    server.admin.force_unlock("prod").await.expect(200);
    stack.open_gate();
    run.finish().await.fails().saying("Failed to persist state to backend").saying("HTTP error: 409");
    std::fs::remove_file(stack.path("errored.tfstate")).unwrap();
    stack.run("plan").await.succeeds().saying("1 to add");

    let [list, merge] = follow("A refused write", &server, &stack).await;
    list.saying("lock_gone");
    merge.saying("+ terraform_data.gate").saying("Version 2 of acme/prod is current");
    stack.expect_clean_plan().await;
    stack.configure(&(data("a", "two") + GATE)).apply().await.saying("0 added, 1 changed");
}

async fn a_stale_push(client: &Client) {
    let (server, stack) = production(client).await;
    let mut edited = server.admin.read("prod").await.json();
    stack.configure(&(data("a", "one") + &data("later", "two"))).apply().await;
    edited["serial"] = 3.into();
    edited["resources"][0]["name"] = "renamed".into();
    stack.write("edited.tfstate", edited.to_string());
    stack.run("state push edited.tfstate").await.fails().saying("HTTP error: 409");

    let [history, diff, push] = follow("A push was refused as stale", &server, &stack).await;
    history.saying("+1 ~0 -0 apply");
    diff.saying("- terraform_data.later").saying("terraform_data.renamed (moved from terraform_data.a)");
    push.saying("Version 3 of acme/prod is current");
    stack.configure(&data("renamed", "one")).expect_clean_plan().await;
}

async fn a_leaked_secret(client: &Client) {
    let (server, stack) = production(client).await;
    for (a, database) in [("one", "hunter2&co"), ("two", "hunter2&co"), ("two", "from-the-vault")] {
        stack.configure(&(data("a", a) + &data("database", database))).apply().await;
    }
    server.caller("reader").await.look("prod/versions/2/state").await.expect(200);
    stack.write("leaked.txt", "hunter2&co\n");

    let [find, redact, audit] = follow("A leaked secret", &server, &stack).await;
    find.saying("acme/prod, versions 2-3 terraform_data.database: input.value");
    redact.saying("Versions: 2;").saying("No version, refused write or plan of acme holds the secret");
    audit.saying("token:acme/reader#");
    for version in 1..=4 {
        let state = server.admin.look(&format!("prod/versions/{version}/state")).await;
        assert!(!state.expect(200).text().contains("hunter2"));
    }
    stack.expect_clean_plan().await;
}

async fn splitting_a_state(client: &Client) {
    let (server, old) = production(client).await;
    let new = Stack::on(client, &server.caller("writer").await, "network").await;
    let network = "module \"network\" { source = \"./network\" }\n";
    for stack in [&old, &new] {
        stack.write("network/main.tf", data("vpc", "10.0.0.0/16"));
        stack.configure(network).run("get").await.succeeds();
    }
    old.configure(&(data("a", "one") + network)).apply().await;

    let [moved, ..]: [_; 3] = follow("Splitting a state", &server, &old).await;
    moved.saying("module.network.terraform_data.vpc").saying("version 1 of acme/network");
    for stack in [old.configure(&data("a", "one")), &new] {
        stack.apply().await.saying("No changes");
    }
}
