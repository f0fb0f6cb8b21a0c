//! `verify`, and the drill of restoring a backup.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use crate::support::{Cli, Client, Database, Server, Stack, stack::data, states::*, with_each_client};

#[tokio::test]
async fn it_names_exactly_what_is_damaged() {
    let server = Server::start().await;
    for name in ["a", "b", "c", "d"] {
        for serial in 1..=4 {
            server.admin.write(name, state(serial, &filler(1, 20_000))).await.expect(200);
        }
    }
    server.admin.write("b", state(1, "stale")).await.expect(409);
    server.admin.rest("DELETE", "c/versions/1", Value::Null).await.expect(200);
    server.admin.delete("c").await.expect(200);
    let cli = Cli::offline(&server.database);
    assert_eq!(
        cli.run(&["verify", "--json"]).await.json(),
        json!({ "versions": 15, "refused_writes": 1, "plans": 0, "damaged": [] })
    );

    let of = |name: &str| format!("workspace_id = (SELECT id FROM workspaces WHERE name = '{name}')");
    let flip = "sealed = set_byte(sealed, 20, get_byte(sealed, 20) # 1)";
    for tampering in [
        format!("UPDATE objects SET {flip} WHERE version = 2 AND {}", of("a")),
        format!("DELETE FROM versions WHERE version = 3 AND {}", of("b")),
        format!("UPDATE refused_writes SET {flip}"),
        format!("DELETE FROM objects WHERE version = 4 AND {}", of("c")),
        format!("DELETE FROM versions WHERE version = 4 AND {}", of("d")),
    ] {
        server.database.execute(&tampering).await;
    }
    let report: Value =
        serde_json::from_str(&cli.run(&["verify", "--json"]).await.failure("found damage").stdout).unwrap();
    let brief = |it: &Value| json!([it["workspace"], it["version"], it["refused_write"].is_string()]);
    assert_eq!(
        report["damaged"].as_array().unwrap().iter().map(brief).collect::<Value>(),
        json!([
            ["acme/a", 2, false],
            ["acme/a", 3, false],
            ["acme/a", 4, false],
            ["acme/b", 3, false],
            ["acme/b", null, true],
            ["acme/c", 4, false],
            ["acme/d", null, false]
        ])
    );
    assert!(cli.run(&["verify"]).await.failure("found damage").stdout.contains("version 4 (current)"));
}

with_each_client!(a_dump_and_the_master_key_restore_into_a_new_cluster);

async fn a_dump_and_the_master_key_restore_into_a_new_cluster(client: &Client) {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let stack = Stack::on(client, &writer, "w").await;
    stack.configure(&data("a", "one")).apply().await;
    let (from, versions) = (server.database.url.clone(), server.database.count("versions").await);

    // The cluster lasts until the script's input closes.
    let script = r#"set -e; . scripts/lib.sh; start_throwaway_postgres -c fsync=off; echo "$database_url"; read -r"#;
    let mut cluster =
        Command::new("bash").args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let url = BufReader::new(cluster.stdout.take().unwrap()).lines().next_line().await.unwrap().expect("a cluster");
    let programs = std::env::var("TEST_POSTGRES_BIN").unwrap();
    let backup = stack.clone().env("BIN", &programs).env("FROM", &from).env("TO", &url);
    backup.shell(r#""$BIN/pg_dump" --format=custom --file=statehouse.dump "$FROM""#).await.succeeds();
    drop(server);
    backup
        .shell(r#""$BIN/pg_restore" --no-owner --single-transaction --dbname="$TO" statehouse.dump"#)
        .await
        .succeeds();

    let database = Database { url };
    assert_eq!(Cli::offline(&database).run(&["verify", "--json"]).await.json()["versions"], versions);
    let restored = Server::on(database, Server::config(&[])).await;
    let stack = stack.address(&format!("{}/state/acme/w", restored.url));
    stack.run("init -reconfigure").await.succeeds();
    stack.expect_clean_plan().await;
    assert!(restored.database.count("locks WHERE body::text LIKE '%OperationTypePlan%'").await > 0);
    drop(cluster.stdin.take());
    cluster.wait().await.unwrap();
}
