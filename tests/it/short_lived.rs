//! Deleting many workspaces: by a glob, and through retention.

use serde_json::{Value, json};

use crate::support::{Cli, Server, states::*, visitor::Visitor};

const LIVE: &str = "SELECT name FROM workspaces WHERE live OR declared ORDER BY name";

async fn let_ten_days_pass(server: &Server) {
    let aged = [("audit", "at"), ("versions", "created_at"), ("workspaces", "created_at")]
        .map(|(table, column)| format!("UPDATE {table} SET {column} = {column} - interval '10 days';"));
    server.database.execute(&aged.concat()).await;
}

#[tokio::test]
async fn a_glob_is_previewed_and_each_workspace_keeps_its_guards() {
    let server = Server::start().await;
    let (cli, admin) = (Cli::of(&server.admin), &server.admin);
    for name in ["pr/empty", "pr/locked", "pr/deeper/empty", "prod"] {
        admin.write(name, empty_state(1)).await.expect(200);
    }
    admin.write("pr/used", state(1, "a")).await.expect(200);
    admin.write("pr/unused-but-read", with_outputs(1, json!({ "a": "b" }), Vec::new())).await.expect(200);
    admin.rest("PUT", "pr%2Fnamed", json!({})).await.expect(200);
    admin.lock("pr/locked", "run").await.expect(200);

    cli.run(&["delete", "acme/pr/*", "--dry-run"]).await.saying("orphaned, not destroyed: 1");
    cli.run(&["delete", "acme/pr/*"]).await.failure("pass --yes");
    cli.run(&["delete", "acme/acme/pr/*", "-y"]).await.failure("did you mean pr/*");
    assert_eq!(server.database.texts(LIVE).await.len(), 7);

    let output = cli.run(&["delete", "acme/pr/*", "--only-empty", "-y", "--json"]).await.failure("1 of 3");
    let report: Value = output.stdout.parse().unwrap();
    assert_eq!(
        (&report["deleted"], &report["left"]),
        (&json!(["acme/pr/empty", "acme/pr/named"]), &json!(["acme/pr/unused-but-read", "acme/pr/used"]))
    );
    Cli::of(&server.caller("writer").await).run(&["delete", "acme/pr/u*", "-y"]).await.failure("2 of 2");
    cli.run(&["delete", "acme/pr/u*", "-y"]).await.saying("Workspaces deleted: 2");
    assert_eq!(server.database.texts(LIVE).await, ["pr/deeper/empty", "pr/locked", "prod"]);
    cli.run(&["restore", "acme/pr/used"]).await.success();
}

#[tokio::test]
async fn a_state_written_since_the_preview_is_not_deleted() {
    let server = Server::start().await;
    for (serial, seen) in [(1, 0), (2, 1)] {
        server.admin.write("w", state(serial, "new")).await.expect(200);
        server.admin.rest("DELETE", &format!("w?expect_version={seen}"), Value::Null).await.refused(409, "head_moved");
    }
    server.admin.rest("DELETE", "w?expect_version=2", Value::Null).await.expect(200);
}

#[tokio::test]
async fn retention_deletes_only_what_is_empty_idle_and_unguarded() {
    let server = Server::start().await;
    let (cli, admin) = (Cli::of(&server.admin), &server.admin);
    let empty = "idle exported read planned locked frozen protected refused ../outside";
    for name in empty.split(' ').map(|name| format!("pr/{name}").replace("pr/../", "")) {
        admin.write(&name, empty_state(1)).await.expect(200);
    }
    admin.write("pr/used", state(1, "a")).await.expect(200);
    admin.write("pr/outputs", with_outputs(1, json!({ "a": "b" }), Vec::new())).await.expect(200);
    admin.write("pr/encrypted", ENCRYPTED_SAMPLE).await.expect(200);
    admin.rest("PUT", "pr%2Fnamed", json!({})).await.expect(200);
    admin.lock("pr/locked", "run").await.expect(200);
    admin.rest("PUT", "pr%2Ffrozen/freeze", json!({ "reason": "x" })).await.expect(200);
    cli.run(&["protect", "add", "acme", "--workspaces", "pr/protected"]).await.success();
    admin.write("pr/refused?ID=gone", state(2, "made")).await.refused(409, "lock_gone");
    let_ten_days_pass(&server).await;
    admin.look("pr%2Fexported/versions/1/state").await.expect(200);
    admin.read("pr/read").await.expect(200);
    admin.lock_for("pr/planned", "plan", "OperationTypePlan").await.expect(200);
    admin.unlock("pr/planned", "plan").await.expect(200);
    let import = "pr%2Fimported/versions?verbatim=true&written_at=2020-01-01T00:00:00Z";
    admin.rest("POST", import, empty_state(1).parse().unwrap()).await.expect(201);

    let set = "statehouse retention set acme --delete-empty pr/* --delete-empty-after-days";
    assert_eq!(cli.follow(set, &["11", "--dry-run", "--json"]).await.json()["deleted"], json!([]));
    let due = json!(["pr/exported", "pr/idle", "pr/named"]);
    assert_eq!(cli.follow(set, &["9", "--dry-run", "--json"]).await.json()["deleted"], due);
    cli.follow(set, &["9"]).await.failure("pass --yes");
    let visitor = Visitor::sign_in(admin).await;
    let settings = visitor.form("/ui/projects/acme/settings").await.with("delete_empty", "pr/*");
    visitor.send(&settings).await.expect(400).shows("Give both the glob and the days");
    let preview = visitor.send(&settings.with("delete_empty_after_days", "9")).await.shows("pr/idle");
    visitor.send(&preview.form("/retention")).await.expect(200).shows("Saved.");

    let run = async || cli.run(&["retention", "run", "acme", "-y", "--json"]).await.json()["deleted"].take();
    assert_eq!((run().await, server.database.texts(LIVE).await.len()), (due, 11));
    assert!(admin.look("pr%2Fidle").await.json()["purge_at"].is_string());
    cli.run(&["restore", "acme/pr/idle"]).await.success();
    assert_eq!(run().await, json!([]));
}

#[tokio::test]
async fn the_rule_is_shown_where_older_commands_do_not_refuse_it() {
    let server = Server::start().await;
    server.configure(json!({ "retention": { "delete_empty": "pr/*", "delete_empty_after_days": 1 } })).await;
    server.configure(json!({ "require_lock": true })).await;
    Cli::of(&server.admin).run(&["project", "show", "acme"]).await.saying("delete pr/* when empty, and idle for 1 day");
    let retention = server.admin.get("/api/v1/projects/acme").await.json()["retention"].take();
    assert_eq!(retention, json!({ "keep_days": null, "keep_versions": null, "thin_runs_after_days": null }));
}
