//! Behind a real PgBouncer, which is told nothing about Statehouse.

use futures_util::future::join_all;
use serde_json::json;

use crate::support::{Cli, Database, Launch, daemon::Daemon, process::path_text, states::*};

/// The pooler, and `database` as seen through it.
async fn pgbouncer(database: &Database, settings: &str) -> Option<(Daemon, Database)> {
    let options = database.options();
    let daemon = Daemon::start("pgbouncer", |dir, address| {
        let (host, port) = address.split_once(':').unwrap();
        let (socket, name) = (options.get_socket().unwrap().display(), options.get_database().unwrap());
        let account = if nix::unistd::geteuid().is_root() { "user = nobody" } else { "" };
        let ini = format!(
            "[databases]\npooled = host={socket} dbname={name} user=postgres\n\
             [pgbouncer]\nlisten_addr = {host}\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n\
             {account}\n{settings}\n"
        );
        std::fs::write(dir.join("pgbouncer.ini"), ini).unwrap();
        vec![path_text(dir.join("pgbouncer.ini"))]
    })
    .await?;
    let url = format!("{}/pooled", daemon.url.replace("http://", "postgres://postgres@"));
    Some((daemon, Database { url }))
}

/// 200 is the default from PgBouncer 1.24 on. The pool is smaller than the servers', so that they must share it.
const BY_TRANSACTION: &str = "pool_mode = transaction\nmax_prepared_statements = 200\ndefault_pool_size = 5";

async fn replicas_migrate_and_serve(settings: &str, database: Database) {
    let Some((_pooler, pooled)) = pgbouncer(&database, settings).await else { return };
    let launch = Launch::on(&pooled).flags(&["--database-connections=6"]);
    let (first, mut second) = tokio::join!(launch.start(), launch.start());
    second.kill().await;
    let second = launch.start().await;
    assert_eq!(database.count("pg_locks l JOIN pg_database d ON d.oid = l.database WHERE locktype = 'advisory' AND datname = current_database()").await, 0);

    first.admin().call("POST", "/api/v1/projects", json!({ "name": "pooled" })).await.expect(201);
    let run = async |name: usize| {
        let path = format!("/state/pooled/w{name}");
        for (serial, server) in (1..).zip([&first, &second, &first]) {
            let (admin, lock) = (server.admin(), lock_body("a", "OperationTypeApply"));
            admin.call("LOCK", &path, lock.clone()).await.expect(200);
            admin.send("POST", &format!("{path}?ID=a"), state(serial, "x")).await.expect(200);
            admin.call("UNLOCK", &path, lock).await.expect(200);
            second.admin().get(&path).await.serves(state(serial, "x"));
        }
    };
    join_all((0..12).map(run)).await;
    first.admin().get("/readyz").await.expect(200);
    for command in [&["verify"][..], &["doctor"], &["migrate", "--finish"]] {
        Cli::offline(&pooled).run(command).await.success();
    }
    let logs = first.logs() + &second.logs();
    assert!(!logs.contains("ERROR"), "{logs}");
}

#[tokio::test]
async fn session_mode_works() {
    replicas_migrate_and_serve("pool_mode = session", Database::create().await).await;
}

#[tokio::test]
async fn transaction_mode_works_on_a_new_database_and_through_an_upgrade() {
    replicas_migrate_and_serve(BY_TRANSACTION, Database::create().await).await;
    replicas_migrate_and_serve(BY_TRANSACTION, Database::of_first_release().await).await;
}

#[tokio::test]
async fn a_pooler_that_mixes_up_prepared_statements_is_named() {
    let database = Database::create().await;
    let settings = "pool_mode = transaction\nmax_prepared_statements = 0";
    let Some((_pooler, pooled)) = pgbouncer(&database, settings).await else { return };
    for _ in 0..2 {
        Launch::on(&pooled).refused("max_prepared_statements above zero").await;
    }
    assert_eq!(database.count("pg_tables WHERE schemaname = 'public'").await, 0);
}
