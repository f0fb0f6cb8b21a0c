//! Rows as schema 7 wrote them, which the later migrations must give their meaning.

use serde_json::{Value, json};

use crate::support::{Cli, Database, Server, eventually, states::*};

/// The fixture of schema 7, changed by `sql` before it is migrated.
async fn upgraded(sql: &str) -> Server {
    let database = Database::of_first_release().await;
    database.execute(sql).await;
    Server::on(database, Server::config(&[])).await
}

const DELTA: &str = "workspace_id = (SELECT id FROM workspaces WHERE name = 'delta')";

#[tokio::test]
async fn blame_in_the_former_spelling_is_found() {
    let former = r#"terraform_data.it["${x}\u{1b}"]"#;
    let server = upgraded(&format!(
        "UPDATE versions SET touched = jsonb_build_array(jsonb_build_array($a${former}$a$::text, 'create')) WHERE {DELTA} AND version = 1;
         UPDATE instances SET address = $a${former}$a$ WHERE {DELTA}"
    ))
    .await;
    let is_indexed_anew = async || {
        server.database.count(&format!("instances WHERE {DELTA} AND address = 'terraform_data.it'")).await == 1
    };
    eventually("the index is rebuilt", is_indexed_anew).await;

    let mut keyed = resource("terraform_data", "it", json!({ "id": "2" }));
    keyed["instances"][0]["index_key"] = "${x}\u{1b}".into();
    server.admin.write("delta", document("main", 9, vec![keyed])).await.expect(200);
    let address = r#"terraform_data.it["$${x}\u001b"]"#;
    for given in [address, former] {
        let found = Cli::of(&server.admin).run(&["blame", "acme/delta", given, "--json"]).await.json();
        let touches =
            found["items"].as_array().unwrap().iter().map(|it| json!([it["version"], it["changes"][0]["address"]]));
        assert_eq!(touches.collect::<Value>(), json!([[5, address], [1, address]]), "{given}");
    }
}

#[tokio::test]
async fn earlier_pushes_are_told_from_imports() {
    let server = upgraded(&format!(
        "UPDATE versions SET origin = 'import' WHERE {DELTA} AND version IN (1, 2);
         INSERT INTO audit (at, request_id, principal, action, project, workspace, details)
         SELECT created_at, gen_random_uuid(), principal, 'version.upload', 'acme', 'delta',
                jsonb_build_object('version', version, 'serial', serial, 'verbatim', version = 1)
         FROM versions WHERE origin = 'import'"
    ))
    .await;
    assert_eq!(server.admin.look("delta/versions").await.each("pushed"), json!([false, false, true, false]));
    assert_eq!(server.admin.look("delta/versions").await.each("base_version"), json!([null, null, null, null]));
}

#[tokio::test]
async fn a_refused_write_without_a_base_is_overtaken_by_a_later_write() {
    let server = upgraded("").await;
    server.admin.write("delta", state(5, "later")).await.expect(200);
    let push = "/api/v1/projects/acme/workspaces/delta/versions?refuse_stale=true";
    server.admin.send("POST", push, state(6, "stale")).await.refused(409, "stale_state").saying("is refused write");
}

#[tokio::test]
async fn earlier_deletions_renames_and_purges_are_on_the_timeline() {
    let entry = |action: &str, workspace: &str, details: Value| {
        format!(
            "INSERT INTO audit (at, request_id, principal, action, project, workspace, details)
             VALUES (clock_timestamp(), gen_random_uuid(), 'someone', '{action}', 'acme', '{workspace}', '{details}');"
        )
    };
    let earlier = [
        entry("state.delete", "delta-new", json!({ "version": 7 })),
        entry("workspace.purge", "delta-new", json!({})),
        entry("state.delete", "delta-old", json!({ "version": 4 })),
        entry("workspace.restore", "delta-old", json!({ "version": 4 })),
        entry("workspace.rename", "delta-old", json!({ "to": "delta-new" })),
        entry("workspace.rename", "delta-new", json!({ "to": "delta" })),
    ];
    let server = upgraded(&earlier.concat()).await;
    let kinds = server.admin.look("delta/timeline?limit=5").await.each("kind");
    assert_eq!(kinds, json!(["rename", "rename", "restore", "delete", "run"]));
    assert_eq!(server.admin.look("deleted/timeline?limit=1").await.each("kind"), json!(["delete"]));
    assert_eq!(server.admin.get("/api/v1/changes?prefix=delta-").await.each("kind"), json!(["purge"]));

    // What an older server does after the migration is added when the upgrade is finished.
    server.database.execute(&entry("workspace.restore", "deleted", json!({}))).await;
    Cli::offline(&server.database).run(&["migrate", "--finish"]).await.success();
    assert_eq!(server.admin.look("deleted/timeline?limit=3").await.each("kind"), json!(["restore", "delete", "run"]));
}
