//! Rollback, promotion, uploads, freezing, renaming and restoring.

use serde_json::{Value, json};

use crate::support::{Caller, Reply, Server, states::*};

fn estate(serial: u64, ids: &[&str]) -> String {
    document("main", serial, ids.iter().map(|id| resource("t", &id[..1], json!({ "id": id, "serial": 1 }))).collect())
}

async fn roll_back(caller: &Caller, mut request: Value) -> Reply {
    request["reason"] = json!("a test");
    caller.rest("POST", "w/rollback", request).await
}

async fn upload(caller: &Caller, query: &str, file: impl Into<String>) -> Reply {
    caller.send("POST", &format!("/api/v1/projects/acme/workspaces/w/versions?{query}"), file.into()).await
}

#[tokio::test]
async fn a_rollback_appends_the_old_bytes_under_a_new_serial() {
    let server = Server::start().await;
    let admin = &server.admin;
    admin.write("w", estate(1, &["a1", "b1"])).await.expect(200);
    admin.write("w", estate(7, &["b2", "c1"])).await.expect(200);

    let preview = roll_back(admin, json!({ "serial": 1, "dry_run": true })).await.expect(200).json();
    assert_eq!((&preview["forgets"], &preview["reclaims"]), (&json!(["t.b", "t.c"]), &json!(["t.a", "t.b"])));
    admin.rest("POST", "w/rollback", json!({ "serial": 1 })).await.expect(400).saying("reason");
    roll_back(admin, json!({ "serial": 1, "expect_version": 1 })).await.refused(409, "head_moved");
    admin.lock("w", "apply").await.expect(200);
    roll_back(admin, json!({ "serial": 1 })).await.refused(423, "locked");
    admin.unlock("w", "apply").await.expect(200);
    admin.read("w").await.serves(estate(7, &["b2", "c1"]));

    admin.lock_for("w", "plan", "OperationTypePlan").await.expect(200);
    roll_back(admin, json!({ "serial": 1, "expect_version": 2 })).await.expect(200);
    admin.read("w").await.serves(estate(8, &["a1", "b1"]));
    admin.lock("w", "next").await.expect(200);
    admin.unlock("w", "plan").await.expect(200);
    admin.write("w?ID=next", estate(9, &["a1"])).await.expect(200);
    assert_eq!(admin.look("w/versions").await.each("source_version"), json!([null, 1, null, null]));
}

#[tokio::test]
async fn an_envelope_is_rolled_back_unchanged_and_its_serial_becomes_ambiguous() {
    let server = Server::start().await;
    server.admin.write("w", ENCRYPTED_SAMPLE).await.expect(200);
    server.admin.write("w", ENCRYPTED_SAMPLE.replace("\"serial\":2", "\"serial\":3")).await.expect(200);
    let done = roll_back(&server.admin, json!({ "serial": 2 })).await.expect(200).json();
    assert!(done["warnings"][0].as_str().unwrap().contains("stale"));
    server.admin.read("w").await.serves(ENCRYPTED_SAMPLE);
    assert_eq!(
        roll_back(&server.admin, json!({ "serial": 2 })).await.refused(409, "ambiguous_serial").json()["versions"],
        json!([3, 1])
    );
}

#[tokio::test]
async fn an_admin_can_roll_back_past_damage() {
    let server = Server::start_with(&["--cache-size=0"]).await;
    for serial in 1..=3 {
        server.admin.write("w", state(serial, &format!("v{serial}"))).await.expect(200);
    }
    server.database.execute("UPDATE objects SET sealed = '' WHERE version = 2").await;
    server.admin.read("w").await.expect(500);
    assert!(roll_back(&server.admin, json!({ "version": 1 })).await.expect(200).json()["unavailable"].is_string());
    server.admin.read("w").await.serves(state(4, "v1"));
}

#[tokio::test]
async fn a_refused_write_is_promoted_once() {
    let server = Server::start().await;
    server.admin.write("w", estate(5, &["a1"])).await.expect(200);
    server.admin.write("w?ID=gone", estate(3, &["a1", "b1"])).await.expect(409);
    let id = server.admin.look("w/refused-writes").await.each("id")[0].as_str().unwrap().to_owned();
    let promote = async |body| server.admin.rest("POST", &format!("w/refused-writes/{id}/promote"), body).await;
    promote(json!({ "dry_run": true })).await.expect(200);
    assert_eq!(promote(Value::Null).await.expect(200).json()["reclaims"], json!(["t.b"]));
    server.admin.read("w").await.serves(estate(6, &["a1", "b1"]));
    promote(Value::Null).await.refused(409, "already_exists");

    server.admin.write("other", state(1, "x")).await.expect(200);
    server.admin.look(&format!("other/refused-writes/{id}/state")).await.expect(404);
}

#[tokio::test]
async fn an_upload_keeps_its_serial_unless_forced() {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    upload(&writer, "", state(40, "a")).await.expect(201);
    upload(&writer, "", state(40, "a")).await.expect(200);
    upload(&writer, "", state(3, "b")).await.refused(409, "serial_conflict");
    for query in ["force=true", "verbatim=true"] {
        upload(&writer, query, state(3, "b")).await.expect(403);
    }
    upload(&server.admin, "verbatim=true&written_at=2020-01-01", state(3, "b")).await.expect(201);
    writer.read("w").await.serves(state(3, "b"));
    upload(&server.admin, "force=true", state_in("other", 1, "c")).await.expect(201);
    writer.read("w").await.serves(state_in("other", 41, "c"));
    writer.lock_for("w", "p", "OperationTypePlan").await.expect(200);
    upload(&writer, "", state_in("other", 42, "d")).await.refused(423, "locked");
}

#[tokio::test]
async fn a_freeze_stops_new_runs_but_not_repairs() {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    writer.lock("w", "running").await.expect(200);
    server.admin.rest("PUT", "w/freeze", json!({ "reason": "incident 7" })).await.expect(200);
    writer.lock("w", "running").await.expect(200);
    writer.write("w?ID=running", empty_state(1)).await.expect(200);
    writer.unlock("w", "running").await.expect(200);
    for reply in [
        writer.lock("w", "new").await,
        writer.write("w", state(2, "x")).await,
        upload(&writer, "", state(2, "x")).await,
        writer.delete("w").await,
    ] {
        assert_eq!(reply.refused(423, "frozen").json()["Info"], "frozen by admin: incident 7");
    }
    roll_back(&server.admin, json!({ "version": 1 })).await.expect(200);
    server.admin.rest("DELETE", "w/freeze", Value::Null).await.expect(200);
    writer.lock("w", "new").await.expect(200);
}

#[tokio::test]
async fn a_renamed_workspace_keeps_its_history_and_its_old_name_is_409() {
    let server = Server::start_with(&["--cache-size=0"]).await;
    let scoped = server.caller_with("acme", json!({ "name": "x", "role": "admin", "workspaces": "w" })).await;
    let rename = async |caller: &Caller, from: &str, to: &str| {
        caller.rest("POST", &format!("{from}/rename"), json!({ "name": to })).await
    };
    for (name, serial) in [("w", 1), ("w", 2), ("taken", 1)] {
        server.admin.write(name, state(serial, name)).await.expect(200);
    }
    rename(&scoped, "w", "prod/new").await.expect(403);
    rename(&server.admin, "w", "taken").await.refused(409, "already_exists");
    rename(&server.admin, "w", "w").await.refused(409, "already_exists");
    rename(&server.admin, "w", "Taken").await.refused(409, "name_conflict");
    rename(&server.admin, "w", "prod/new").await.expect(200);
    server.admin.look("prod%2Fnew/versions/1/state").await.serves(state(1, "w"));
    for reply in [server.admin.read("w").await, server.admin.lock("w", "a").await, server.admin.delete("w").await] {
        reply.refused(409, "renamed").saying("acme/prod/new");
    }

    rename(&server.admin, "taken", "w").await.refused(409, "already_exists").saying("old name");
    rename(&server.admin, "prod%2Fnew", "w").await.expect(200);
    server.admin.read("w").await.serves(state(2, "w"));
    server.admin.write("prod/new", state(3, "stale address")).await.refused(409, "renamed").saying("kept");
    server.admin.rest("DELETE", "prod%2Fnew?purge=true", Value::Null).await.expect(200);
    server.admin.read("prod/new").await.expect(404);
}

#[tokio::test]
async fn a_deleted_workspace_is_restored_or_purged() {
    let server = Server::start().await;
    let call = async |method, path| server.admin.rest(method, path, Value::Null).await;
    server.admin.write("w", state(1, "x")).await.expect(200);
    call("POST", "w/restore").await.refused(409, "not_deleted");
    call("DELETE", "w?purge=true").await.refused(409, "not_deleted");
    call("DELETE", "w").await.expect(200);
    call("GET", "w/versions/1/state").await.serves(state(1, "x"));
    assert_eq!(call("POST", "w/restore").await.expect(200).json()["purge_at"], Value::Null);
    server.admin.read("w").await.serves(state(1, "x"));
    call("DELETE", "w").await.expect(200);
    call("DELETE", "w?purge=true").await.expect(200);
    assert_eq!((server.database.count("objects").await, server.database.count("data_keys").await), (0, 1));
}
