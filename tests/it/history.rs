//! Lists, versions and blame.

use serde_json::{Value, json};

use crate::support::{Server, states::*};

#[tokio::test]
async fn lists_show_only_what_the_caller_may_see() {
    let server = Server::start().await;
    server.create_project("acme.b").await;
    server.admin.send("POST", "/state/acme.b/prod/x", state(1, "x")).await.expect(200);
    for name in ["prod", "prod/a", "prod/a/b", "prod/é", "prodx/a", "a.b", "axb", "gone"] {
        server.admin.write(name, state(1, "x")).await.expect(200);
        server.admin.lock(name, "l").await.expect(200);
    }
    server.admin.force_unlock("gone").await.expect(200);
    server.admin.delete("gone").await.expect(200);
    for (glob, expected) in [
        ("prod/*", json!(["prod/a", "prod/é"])),
        ("prod/**", json!(["prod/a", "prod/a/b", "prod/é"])),
        ("a.b", json!(["a.b"])),
        ("g*", json!([])),
    ] {
        let viewer = server.caller_with("acme", json!({ "name": "v", "role": "viewer", "workspaces": glob })).await;
        assert_eq!(viewer.get("/api/v1/workspaces").await.each("name"), expected);
        assert_eq!(viewer.get("/api/v1/locks").await.each("workspace"), expected);
    }
    let list = "/api/v1/projects/acme/workspaces";
    assert_eq!(server.admin.get(&format!("{list}?prefix=g&deleted=true")).await.each("version"), json!([null]));
    let cursor = server.admin.get(&format!("{list}?limit=5")).await.json()["next_cursor"].as_str().unwrap().to_owned();
    assert_eq!(server.admin.get(&format!("{list}?cursor={cursor}")).await.each("name"), json!(["prod/é", "prodx/a"]));
    assert_eq!(server.admin.look("prod").await.json()["name"], "prod");
    server.admin.look("nothing").await.refused(404, "not_found");
}

#[tokio::test]
async fn history_and_blame_open_no_state() {
    let server = Server::start_with(&["--cache-size=0", "--stale-lock-age=1ms"]).await;
    let estate = |serial, names: &[(&str, u8)]| {
        document(
            "main",
            serial,
            names.iter().map(|(name, size)| resource("t", name, json!({ "id": name, "size": size }))).collect(),
        )
    };
    server.admin.lock("w", "same").await.expect(200);
    server.admin.write("w?ID=same", estate(1, &[("db", 1)])).await.expect(200);
    server.admin.write("w?ID=same", estate(2, &[("db", 1), ("db2", 1)])).await.expect(200);
    server.admin.unlock("w", "same").await.expect(200);
    server.admin.lock("w", "same").await.expect(200);
    server.admin.write("w?ID=same", estate(5, &[("db", 2)])).await.expect(200);
    server.database.execute("UPDATE objects SET sealed = ''").await;

    let viewer = server.caller("viewer").await;
    for (field, expected) in [
        ("run", [3, 1, 1]),
        ("serial", [5, 2, 1]),
        ("resources", [1, 2, 1]),
        ("added", [0, 1, 1]),
        ("removed", [1, 0, 0]),
    ] {
        assert_eq!(viewer.look("w/versions").await.each(field), json!(expected), "{field}");
    }
    assert_eq!(viewer.look("w/versions?serial=2").await.each("version"), json!([2]));
    assert_eq!(viewer.look("w/versions?until=1h").await.each("version"), json!([]));
    let blamed = json!([[{ "address": "t.db", "action": "update" }], [{ "address": "t.db", "action": "create" }]]);
    assert_eq!(viewer.look("w/blame?address=t.db").await.each("changes"), blamed);
    assert_eq!(viewer.look("w/lock").await.json()["stale"], true);
    viewer.look("w/versions/4").await.refused(404, "not_found");
}

#[tokio::test]
async fn values_need_a_reader_and_are_audited() {
    let server = Server::start().await;
    server.admin.write("w", TERRAFORM_SAMPLE).await.expect(200);
    server.admin.write("w", state(1, "refused")).await.expect(409);
    let id = server.admin.look("w/refused-writes").await.each("id")[0].as_str().unwrap().to_owned();
    let (viewer, reader) = (server.caller("viewer").await, server.caller("reader").await);
    let paths = ["w/diff".to_owned(), "w/versions/1/resources".to_owned(), format!("w/refused-writes/{id}/diff")];
    for path in &paths {
        let shapes = viewer.look(path).await.expect(200).text();
        assert!(!shapes.contains("\"values\"") && !shapes.contains("\"id\":"), "{shapes}");
        viewer.look(&format!("{path}?values=true")).await.expect(403);
        assert!(!reader.look(&format!("{path}?values=true")).await.expect(200).text().contains("sample-secret"));
    }
    reader.look("w/versions/1/state").await.serves(TERRAFORM_SAMPLE);
    reader.look(&format!("w/refused-writes/{id}/state")).await.serves(state(1, "refused"));
    let audited = server
        .database
        .texts("SELECT action FROM audit WHERE principal LIKE 'token:%' AND refusal IS NULL ORDER BY id")
        .await;
    assert_eq!(audited, ["version.diff", "version.resources", "refused.diff", "version.state", "refused.state"]);

    let all = reader.look("w/versions/1/resources").await.each("address");
    let cursor = reader.look("w/versions/1/resources?limit=2").await.json()["next_cursor"].as_str().unwrap().to_owned();
    let rest = reader.look(&format!("w/versions/1/resources?cursor={cursor}")).await.each("address");
    assert_eq!(rest, Value::from(&all.as_array().unwrap()[2..]));
}
