//! An answer that covers less than one would assume says so.

use serde_json::{Value, json};

use crate::support::{Cli, Server, states::*, visitor::Visitor};

#[tokio::test]
async fn a_search_says_what_it_did_not_look_at() {
    let server = Server::start().await;
    server.admin.write("w", state(1, "hunter2")).await.expect(200);
    let (reader, viewer) = (server.caller("reader").await, server.caller("viewer").await);
    Cli::of(&reader)
        .run(&["search", "hunter2"])
        .await
        .saying("nor is a password or any other value")
        .saying("current states only");
    Cli::of(&viewer).run(&["search", "1"]).await.saying("Nothing was searched");
    Cli::of(&viewer).run(&["shared-objects"]).await.saying("Nothing was searched");
    assert!(
        viewer.get("/api/v1/search?id=1").await.expect(200).json()["notes"][0].as_str().unwrap().contains("reader")
    );
    let page = Visitor::sign_in(&reader).await.get("/ui/search?id=hunter2").await.text();
    assert!(page.contains("nor is a password or any other value"), "{page}");
}

#[tokio::test]
async fn a_mistyped_name_is_not_an_empty_list() {
    let server = Server::start().await;
    server.admin.write("w", state(1, "a")).await.expect(200);
    let cli = Cli::of(&server.admin);
    for line in [
        "locks acne",
        "search --type t --project acne",
        "inventory --project acne",
        "shared-objects --project acne",
        "dependencies --project acne",
    ] {
        cli.run(&line.split(' ').collect::<Vec<_>>()).await.saying("There is no project acne");
    }
    cli.run(&["dependencies", "--producer", "acme/x"]).await.saying("There is no workspace acme/x");
    cli.run(&["ls", "acme/acme/"]).await.saying("No name within its project starts with acme/");
    cli.run(&["history", "acme/w", "--since", "1h", "--until", "2h"]).await.saying("The time range is empty");
    cli.run(&["audit", "--since", "1h", "--until", "2h"]).await.saying("The time range is empty");
    let outputs_only = Cli::of(&server.caller("outputs").await);
    for line in [&["ls"][..], &["locks"], &["search", "--type", "terraform_data"]] {
        outputs_only.run(line).await.saying("You may see no workspace");
    }
    assert_eq!(cli.run(&["locks", "acme"]).await.success().stdout, "None.\n");
}

#[tokio::test]
async fn history_never_shows_a_run_in_part() {
    let server = Server::start().await;
    server.admin.lock("w", "run").await.expect(200);
    for serial in 1..=3 {
        server.admin.write("w?ID=run", state(serial, &serial.to_string())).await.expect(200);
    }
    let cli = Cli::of(&server.admin);
    cli.run(&["history", "acme/w", "-n", "1"]).await.saying("1-3");
}

#[tokio::test]
async fn blame_and_outputs_say_what_they_cannot_show() {
    let server = Server::start().await;
    server.admin.write("w", ENCRYPTED_SAMPLE).await.expect(200);
    let plain = with_outputs(9, json!({ "secret": "x" }), Vec::new());
    server.admin.send("POST", "/api/v1/projects/acme/workspaces/w/versions?force=true", plain).await.expect(201);
    Cli::of(&server.admin).run(&["blame", "acme/w", "output.secret"]).await.saying("encrypted or in format 3: 2.");
    let outputs = Cli::of(&server.caller("outputs").await).run(&["outputs", "acme/w"]).await.success();
    assert!(outputs.stderr.contains("sensitive outputs are left out"), "{outputs:?}");
    assert_eq!(Cli::of(&server.caller("reader").await).run(&["outputs", "acme/w"]).await.success().stderr, "");
}

#[tokio::test]
async fn an_export_names_what_it_leaves_out() {
    let server = Server::start().await;
    server.admin.write("gone", state(1, "a")).await.expect(200);
    server.admin.delete("gone").await.expect(200);
    let cli = Cli::of(&server.admin);
    cli.run(&["export", "none"]).await.failure("the deleted workspaces acme/gone");
    server.admin.write("w", state(1, "a")).await.expect(200);
    server.admin.write("w", state(2, "b")).await.expect(200);
    server.admin.write("w", state(2, "c")).await.expect(409);
    let said = cli.run(&["export", "out"]).await;
    said.saying("1 exported")
        .saying("deleted workspaces acme/gone.")
        .saying("refused writes of acme/w.")
        .saying("--history");
    assert_eq!(cli.run(&["export", "all", "--history", "--json"]).await.json()["notes"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn a_parameter_that_is_ignored_is_named() {
    let server = Server::start().await;
    server.admin.write("w", state(1, "a")).await.expect(200);
    let reply = server.admin.get("/api/v1/workspaces?prefx=x&limit=5&%0A%22=1").await.expect(200);
    assert_eq!(reply.headers["statehouse-ignored-parameters"], "%5Cn%22, prefx");
    assert_eq!(reply.json()["ignored_parameters"], json!(["\\n\"", "prefx"]));
    assert_eq!(reply.each("name"), json!(["w"]));

    let empty_object = server.admin.rest("DELETE", "w/freeze?raeson=x", Value::Null).await.expect(200);
    assert_eq!(empty_object.json(), json!({ "ignored_parameters": ["raeson"] }));
    let state_file = server.admin.look("w/versions/1/state?x=1").await;
    assert_eq!(state_file.headers["statehouse-ignored-parameters"], "x");
    state_file.serves(state(1, "a"));
    for path in ["projects/acme/workspaces?search=w&locked=false", "locks?prefix=w", "audit?kind=read&format=json"] {
        assert_eq!(
            server.admin.get(&format!("/api/v1/{path}")).await.expect(200).json()["ignored_parameters"],
            Value::Null
        );
    }
}

#[tokio::test]
async fn latest_is_the_current_version() {
    let server = Server::start().await;
    server.admin.write("w", state(1, "a")).await.expect(200);
    server.admin.write("w", state(2, "b")).await.expect(200);
    assert_eq!(server.admin.look("w/versions/latest").await.expect(200).json()["version"], 2);
    server.admin.look("w/versions/latest/state").await.serves(state(2, "b"));
    assert_eq!(server.admin.look("w/versions/latest/resources").await.each("address"), json!(["terraform_data.it"]));
    server.admin.look("w/versions/newest").await.refused(400, "invalid_request");
    server.admin.delete("w").await.expect(200);
    server.admin.look("w/versions/latest/state").await.refused(404, "no_state");
}

#[tokio::test]
async fn with_json_errors_are_json() {
    let server = Server::start().await;
    let cli = Cli::of(&server.admin);
    for (line, exit, code) in [
        ("show acme/absent --json", 1, "not_found"),
        ("--json push acme/w absent.tfstate", 1, "failed"),
        ("show --json", 2, "usage"),
        ("drift submit --json", 1, "usage"),
    ] {
        let output = cli.run(&line.split(' ').collect::<Vec<_>>()).await;
        let error: Value = serde_json::from_str(&output.stderr).unwrap_or_else(|_| panic!("{output:?}"));
        assert_eq!((output.code, &*output.stdout, &error["code"]), (Some(exit), "", &json!(code)), "{line}");
        assert!(error["detail"].is_string(), "{error}");
    }
}

#[tokio::test]
async fn purging_a_former_name_says_that_the_history_stays() {
    let server = Server::start().await;
    server.admin.write("old", state(1, "a")).await.expect(200);
    let cli = Cli::of(&server.admin);
    cli.run(&["rename", "acme/old", "acme/new", "-y"]).await.success();
    cli.run(&["purge", "acme/old", "--all", "-y"]).await.saying("Nothing was purged");
    server.admin.read("new").await.serves(state(1, "a"));
}

#[tokio::test]
async fn a_write_to_a_former_name_is_for_admins_who_are_told_how_to_move_it() {
    let server = Server::start().await;
    let reader = server.caller_with("acme", json!({ "name": "x", "role": "reader", "workspaces": "old" })).await;
    server.admin.write("old", state(1, "a")).await.expect(200);
    let cli = Cli::of(&server.admin);
    cli.run(&["rename", "acme/old", "acme/new", "-y"]).await.success();
    server.admin.write("old", state(2, "late")).await.refused(409, "renamed");
    let listed = reader.look("old/refused-writes").await.each("id");
    let id = listed[0].as_str().unwrap();

    for view in ["state", "diff?values=true"] {
        reader.look(&format!("old/refused-writes/{id}/{view}")).await.refused(403, "forbidden");
    }
    for verb in ["merge", "promote"] {
        let refusal = server.admin.rest("POST", &format!("old/refused-writes/{id}/{verb}"), json!({})).await;
        refusal.refused(409, "renamed").saying(&format!("refused pull acme/old {id} >")).saying("push acme/new");
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, cli.run(&["refused", "pull", "acme/old", id]).await.stdout).unwrap();
    cli.run(&["push", "acme/new", file.path().to_str().unwrap()]).await.success();
    server.admin.read("new").await.serves(state(2, "late"));

    cli.run(&["ls"]).await.saying("old name");
    let purge = ["purge", "acme/old", "--all", "-y"];
    for (outcome, warning) in
        [("Nothing was purged", "its readers can then open: 1."), ("Purged acme/old", "go with it: 1.")]
    {
        let output = cli.run(&purge).await.saying(outcome);
        assert!(output.stderr.contains(warning), "{output:?}");
    }
    assert_eq!(server.database.count("refused_writes").await, 0);
}

#[tokio::test]
async fn a_repeated_command_says_what_it_found() {
    let server = Server::start().await;
    server.admin.write("w", state(1, "a")).await.expect(200);
    let cli = Cli::of(&server.admin);
    let run = async |line: &str| cli.run(&line.split(' ').collect::<Vec<_>>()).await;
    run("freeze acme/w --reason incident").await.success();
    run("freeze acme/w --allow-plans --reason holiday").await.saying("replaces").saying("frozen by admin: incident");
    run("unfreeze acme/w").await.saying("is now unfrozen");
    run("unfreeze acme/w").await.saying("was not frozen");
    run("delete acme/w -y").await.saying("Deleted acme/w");
    run("delete acme/w -y").await.saying("was deleted already");
    assert_eq!(run("inventory").await.stdout.trim(), "None.");

    let issued = run("token create acme --name ci --role reader --json").await.stdout;
    let revoke =
        format!("token revoke acme {} -y", serde_json::from_str::<Value>(&issued).unwrap()["id"].as_str().unwrap());
    for is_repeat in [false, true] {
        assert_eq!(run(&revoke).await.success().stderr.contains("was revoked already"), is_repeat);
    }
    run("token revoke acme --created-by oidc:corp:ann -y").await.saying("no longer work in acme");
}
