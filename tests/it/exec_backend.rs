//! `exec`, where the backend's own settings overrule the variables that it sets.

use serde_json::json;

use crate::{
    exec::through_exec,
    support::{
        Client, Server, Stack,
        issuer::{Issuer, now},
        process::PROGRAM,
        with_each_client,
    },
};

with_each_client!(
    a_block_that_names_another_workspace_changes_nothing,
    a_state_can_be_moved_in_from_another_workspace,
    a_saved_password_that_has_lapsed_is_explained,
);

const WITH_EFFECT: &str =
    "resource \"terraform_data\" \"a\" {\n  provisioner \"local-exec\" { command = \"touch made\" }\n}\n";

/// `SETTINGS` may hold `URL`, the address of `acme/prod`.
fn set_backend(stack: &Stack, server: &Server, settings: &str) {
    let settings = settings.replace("URL", &format!("{}/state/acme/prod", server.url)).replace(';', "\n");
    stack.write("backend.tf", format!("terraform {{\n backend \"http\" {{\n{settings}\n}}\n}}\n"));
}

const PROD: &str = r#"address = "URL"; lock_address = "URL/lock"; unlock_address = "URL/lock""#;

async fn a_block_that_names_another_workspace_changes_nothing(client: &Client) {
    let server = Server::start().await;
    let stack = through_exec(client, &server).env("STATEHOUSE_TOKEN", &server.admin.token);
    stack.configure(WITH_EFFECT);
    for settings in [r#"address = "URL""#, &format!(r#"{PROD}; username = "own""#), PROD] {
        set_backend(&stack, &server, settings);
        stack.run("init -reconfigure").await.succeeds();
        let apply = stack.run("apply -auto-approve -lock-timeout=10m").await.fails();
        apply.saying("started for acme/app, but its backend names acme/prod");
        assert!(!stack.path("made").exists(), "{settings}");
    }
    let refusals = server.database.texts("SELECT action || ' ' || refusal FROM audit WHERE refusal IS NOT NULL").await;
    assert_eq!(refusals, ["lock.acquire wrong_workspace"]);

    stack.run("apply -auto-approve -lock=false").await.fails().saying("its backend names acme/prod");
    assert!(!stack.path("made").exists());

    let in_script = format!("'{PROGRAM}' exec acme/app -- sh -c '{} apply -auto-approve -lock=false'", client.name);
    stack.shell(&in_script).await.fails().saying("wrong_workspace");
    assert_eq!(server.database.count("versions").await, 0);
    assert_eq!(server.admin.look("prod/refused-writes").await.each("code")[0], "wrong_workspace");

    set_backend(&stack, &server, &format!(r#"{PROD}; username = "own""#));
    let in_script = format!("'{PROGRAM}' exec acme/app -- sh -c '{} init -reconfigure'", client.name);
    stack.shell(&in_script).await.succeeds().saying("this folder's backend names acme/prod");
}

async fn a_state_can_be_moved_in_from_another_workspace(client: &Client) {
    let server = Server::start().await;
    let old = Stack::new(client).token(&server.admin.token);
    set_backend(&old, &server, PROD);
    old.configure(WITH_EFFECT).init().await;
    old.apply().await;

    let prefix = [PROGRAM, "exec", "acme/app", "--"];
    let new = old.env("STATEHOUSE_URL", &server.url).env("STATEHOUSE_TOKEN", &server.admin.token).prefix(&prefix);
    set_backend(&new, &server, "");
    new.run("init -migrate-state -force-copy").await.succeeds();
    new.expect_clean_plan().await;
    assert_eq!(server.admin.get("/api/v1/locks").await.each("id"), json!([]));
}

async fn a_saved_password_that_has_lapsed_is_explained(client: &Client) {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    let old = server.caller("writer").await;
    let stack = through_exec(client, &server).env("STATEHOUSE_TOKEN", &server.admin.token);
    let init_with = async |password: &str| {
        stack.run(&format!("init -reconfigure -backend-config=username=u -backend-config=password={password}")).await
    };
    stack.configure(WITH_EFFECT);
    init_with(&old.token).await.succeeds();
    stack.run("plan -out=saved").await.succeeds();
    server.database.execute("UPDATE tokens SET expires_at = now() - interval '1 day'; DELETE FROM locks").await;
    stack.run("plan").await.fails().saying("password from the backend's settings").saying("expired at");

    // As in a later job, whose own folder has no password.
    stack.run("init -reconfigure").await.succeeds();
    let failed = stack.run("apply saved").await.fails().saying("password from the saved plan").saying("expired at");
    assert!(!failed.stderr.contains(&old.token));
    stack.run("plan -out=saved").await.succeeds();
    stack.run("apply saved").await.succeeds();

    let settings = json!({ "username": "u", "password": issuer.token(json!({ "exp": now() - 600 })) });
    let mut saved = stack.read_json(".terraform/terraform.tfstate");
    saved["backend"]["config"] = settings;
    stack.write(".terraform/terraform.tfstate", saved.to_string());
    stack.run("plan").await.fails().saying("It expired at");
}
