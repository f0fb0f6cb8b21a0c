//! Drift, with the real `local` provider.

use serde_json::{Value, json};

use crate::support::{
    Cli, Client, Server, Stack, programs,
    receiver::{ALLOW_LOOPBACK, Receiver},
    stack::{data, statehouse},
    states::*,
    visitor::Visitor,
    with_each_client,
};

with_each_client!(
    an_edited_file_is_drift_until_it_is_applied_again,
    a_check_is_of_the_named_workspace_or_fails,
    only_a_whole_plan_of_this_workspace_is_clean,
    a_check_takes_variables_and_names_a_noisy_wrapper,
);

const MANAGED_FILE: &str = r#"
terraform {
  required_providers {
    local = { source = "registry.terraform.io/hashicorp/local" }
  }
}
resource "local_file" "motd" {
  filename = "motd.txt"
  content  = "file-secret"
}
"#;

async fn drift(server: &Server) -> Value {
    server.admin.look("w").await.expect(200).json()["drift"].clone()
}

async fn an_edited_file_is_drift_until_it_is_applied_again(client: &Client) {
    let plugins = std::env::var("TEST_PLUGIN_DIR").unwrap();
    if !std::path::Path::new(&plugins).exists() {
        return programs::skip("the local provider is not installed");
    }
    let (server, receiver) = (Server::start_with(&[ALLOW_LOOPBACK]).await, Receiver::start().await);
    let webhook = receiver.subscribe(&server.admin, json!({ "events": ["drift.found", "drift.cleared"] })).await;
    let stack = Stack::new(client).address(&format!("{}/state/acme/w", server.url)).token(&server.admin.token);
    stack.configure(MANAGED_FILE).run(&format!("init -plugin-dir={plugins}")).await.succeeds();
    stack.apply().await;
    let planner = server.caller("planner").await;
    let check = async || statehouse(&stack, &planner, &format!("drift check acme/w -- {}", client.name)).await;
    assert_eq!(drift(&server).await["reason"], "never");
    check().await.succeeds().saying("is clean");
    assert_eq!(drift(&server).await["status"], "clean");

    stack.write("motd.txt", "edited by hand");
    let drifted = check().await.saying("- local_file.motd").saying("apply the code again").saying("-refresh-only");
    assert_eq!((drifted.status.code(), &drift(&server).await["status"]), (Some(2), &json!("drifted")));
    let found = receiver.calls(1).await[0].verified(&webhook);
    assert_eq!((&found["type"], &found["data"]["addresses"]), (&json!("drift.found"), &json!(["local_file.motd"])));

    let since = drift(&server).await["since"].clone();
    stack.shell(&format!("{0} plan -out=plan && {0} show -json plan > plan.json", client.name)).await.succeeds();
    assert_eq!(statehouse(&stack, &planner, "drift submit plan.json").await.status.code(), Some(2));
    assert_eq!(drift(&server).await["since"], since);
    assert!(!server.database.dump().contains("file-secret") && !drifted.stdout.contains("file-secret"));

    stack.apply().await;
    if server.admin.look("w/versions").await.each("version") != json!([1]) {
        assert_eq!(drift(&server).await["reason"], "written_since");
    }
    check().await.succeeds();
    assert_eq!(drift(&server).await["status"], "clean");
    assert_eq!(receiver.calls(2).await[1].verified(&webhook)["type"], "drift.cleared");
    assert_eq!(server.database.count("deliveries").await, 2);
}

async fn a_check_is_of_the_named_workspace_or_fails(client: &Client) {
    let server = Server::start().await;
    Stack::on(client, &server.admin, "w").await.configure(&data("a", "one")).apply().await;
    server.admin.write("copy", server.admin.read("w").await.body).await.expect(200);
    let copy = Stack::empty(client);
    copy.write(
        "backend.tf",
        format!("terraform {{\n backend \"http\" {{ address = \"{}/state/acme/copy\" }}\n}}", server.url),
    );
    let check = async |stack: &Stack, rest: &str| {
        stack.configure(&data("a", "one"));
        statehouse(stack, &server.admin, &format!("drift check acme/w -- {} {rest}", client.name)).await
    };
    for (outcome, words) in [
        (check(&Stack::empty(client), "").await, "is not acme/w's"),
        (check(&Stack::new(client), "-target=a.b").await, "leave out -target"),
        (check(&Stack::new(client).env("TF_CLI_ARGS_plan", "-lock=true -target=a.b"), "").await, "leave out -target"),
        (check(&copy, "").await, "is not acme/w's"),
        (check(&Stack::new(client), "-no-such-flag").await, "nothing was reported"),
        (statehouse(&Stack::new(client), &server.admin, "drift check acme/w").await, "required"),
    ] {
        assert_eq!(outcome.saying(words).status.code(), Some(1));
    }
    assert_eq!(drift(&server).await["reason"], "never");
    check(&Stack::new(client), "").await.succeeds();
}

async fn only_a_whole_plan_of_this_workspace_is_clean(client: &Client) {
    let plugins = std::env::var("TEST_PLUGIN_DIR").unwrap();
    if !std::path::Path::new(&plugins).exists() {
        return programs::skip("the local provider is not installed");
    }
    let server = Server::start().await;
    let planner = server.caller("planner").await;
    let code = format!("{MANAGED_FILE}{}output \"o\" {{ value = local_file.motd.id }}\n", data("a", "one"));
    let applied = async |workspace: &str| {
        let stack =
            Stack::new(client).address(&format!("{}/state/acme/{workspace}", server.url)).token(&server.admin.token);
        stack.configure(&code).run(&format!("init -plugin-dir={plugins}")).await.succeeds();
        stack.apply().await;
        stack
    };
    let (stack, twin) = (applied("w").await, applied("twin").await);
    let submit = async |stack: &Stack, flags: &str| {
        stack
            .shell(&format!("{0} plan {flags} -out=plan && {0} show -json plan > plan.json", client.name))
            .await
            .succeeds();
        statehouse(stack, &planner, "drift submit acme/w plan.json").await
    };
    submit(&stack, "").await.succeeds().saying("is clean").saying("-refresh=false");

    std::fs::remove_file(stack.path("motd.txt")).unwrap();
    assert_eq!(submit(&stack, "-refresh-only").await.status.code(), Some(2));
    for (stack, flags, words) in [
        (&stack, "-destroy", "destroy plan"),
        (&stack, "-refresh=false", "does not show that it refreshed"),
        (&stack, "-target=terraform_data.a", "partial"),
        (&stack, "-refresh-only -target=terraform_data.a", "partial"),
        (&twin, "-refresh-only", "another state"),
    ] {
        assert_eq!(submit(stack, flags).await.saying(words).status.code(), Some(1), "{flags}");
        assert_eq!(drift(&server).await["status"], "drifted", "{flags}");
    }

    stack.run("taint terraform_data.a").await.succeeds();
    submit(&stack, "-refresh=false").await.fails().saying("does not show that it refreshed");
    assert_eq!(drift(&server).await["last_check"]["drifted"], 1);

    stack.write("motd.txt", "file-secret");
    submit(&stack, "-refresh-only").await.succeeds();
    assert_eq!(drift(&server).await["status"], "clean");
}

const ENCRYPTED_BY_VARIABLE: &str = r#"
terraform {
  encryption {
    key_provider "pbkdf2" "a" { passphrase = "${var.first}${var.second}" }
    method "aes_gcm" "a" { keys = key_provider.pbkdf2.a }
    state { method = method.aes_gcm.a }
    plan { method = method.aes_gcm.a }
  }
}
"#;

async fn a_check_takes_variables_and_names_a_noisy_wrapper(client: &Client) {
    let server = Server::start().await;
    let encryption = if client.name == "tofu" { ENCRYPTED_BY_VARIABLE } else { "" };
    let new_stack = || {
        let stack = Stack::new(client).address(&format!("{}/state/acme/w", server.url)).token(&server.admin.token);
        stack
            .configure(&format!("variable \"first\" {{}}\nvariable \"second\" {{}}\n{encryption}{}", data("a", "one")));
        stack.write("second.tfvars", r#"second = "of-the-passphrase""#);
        stack
    };
    let variables = "-var first=the-start- -var-file=second.tfvars";
    new_stack()
        .shell(&format!("{0} init {variables} && {0} apply -auto-approve {variables}", client.name))
        .await
        .succeeds();

    let stack = new_stack();
    let check = async |program: &str| {
        statehouse(&stack, &server.admin, &format!("drift check acme/w -- {program} {variables}")).await
    };
    check(client.name).await.succeeds().saying("is clean");
    stack.write("wrap", format!("#!/bin/sh\necho \"[command] $*\"\nexec {} \"$@\"\n", client.name));
    stack.shell("chmod +x wrap").await.succeeds();
    check("./wrap").await.fails().saying("`./wrap state pull` printed something beside its JSON");
}

#[tokio::test]
async fn drift_stays_in_sight_after_a_write() {
    let server = Server::start().await;
    server.admin.write("w", state(1, "a")).await.expect(200);
    let report = json!({ "changes": [{ "address": "box.a", "action": "update", "paths": ["size"] }] });
    server.admin.rest("POST", "w/drift-reports", report).await.expect(201);
    server.admin.write("w", state(2, "b")).await.expect(200);

    let drift = drift(&server).await;
    assert_eq!((&drift["status"], &drift["last_check"]["drifted"]), (&json!("unchecked"), &json!(1)));
    assert_eq!(server.admin.get("/api/v1/workspaces?attention=true").await.each("name"), json!(["w"]));
    let cli = Cli::of(&server.admin);
    cli.run(&["drift", "show", "acme/w"]).await.saying("drifted before a write, not checked since").saying("~ size");
    cli.run(&["ls"]).await.saying("drifted, not checked since");
    let page = Visitor::sign_in(&server.admin).await.get("/ui/projects/acme/workspaces/w/drift").await.text();
    assert!(page.contains("not checked since") && page.contains("box.a"), "{page}");
}

#[tokio::test]
async fn a_report_counts_until_it_is_old_or_the_state_is_written() {
    let server = Server::start().await;
    let submit = async |report: Value| server.admin.rest("POST", "w/drift-reports", report).await;
    let change = json!([{ "address": "box.a", "action": "update", "paths": ["size"] }]);
    submit(json!({ "changes": [] })).await.refused(404, "not_found");
    server.admin.write("w", state(1, "a")).await.expect(200);
    submit(json!({ "changes": change })).await.expect(201);
    let cli = Cli::of(&server.caller("viewer").await);
    cli.run(&["drift", "status"]).await.saying("drifted since");
    cli.run(&["drift", "show", "acme/w"]).await.saying("~ size");
    assert_eq!(server.admin.get("/api/v1/workspaces?attention=true").await.each("name"), json!(["w"]));

    let older_plan = submit(json!({ "changes": [], "checked_at": "2020-01-01T00:00:00Z" })).await.expect(201).json();
    assert_eq!((&older_plan["version"], &drift(&server).await["status"]), (&json!(0), &json!("drifted")));
    server.database.execute("UPDATE drift_reports SET checked_at = checked_at - interval '8 days'").await;
    assert_eq!(drift(&server).await["reason"], "too_long_ago");
    server.configure(json!({ "drift_valid_seconds": 9 * 86_400 })).await;
    assert_eq!(drift(&server).await["status"], "drifted");
    server.admin.write("w", state(2, "b")).await.expect(200);
    submit(json!({ "changes": [], "version": 1 })).await.expect(201);
    assert_eq!(drift(&server).await["reason"], "written_since");

    for bad in [
        json!({}),
        json!({ "changes": [], "version": 3 }),
        json!({ "changes": [{ "address": "a.b", "action": "update", "after": "a value" }] }),
        json!({ "changes": [{ "address": "a\u{1b}[2J", "action": "delete" }] }),
    ] {
        submit(bad).await.refused(400, "invalid_request");
    }
    assert_eq!(server.admin.look("w/drift-reports").await.each("drifted"), json!([0, 1, 0]));
}
