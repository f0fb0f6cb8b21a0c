//! Which releases may serve a database, and when it is migrated. `scripts/check-upgrade` runs a real older release.

use std::collections::BTreeSet;

use serde_json::json;
use sqlx::{Connection, PgConnection, migrate::Migrator};
use statehouse::service::ops::{database::own_schema, housekeeping::prune_audit};

use crate::support::{Cli, Database, Launch, Server, eventually, states::*};

/// All that a statement of an older release can depend on, or run into. Each line begins with its table.
async fn shape(database: &Database) -> BTreeSet<String> {
    let lines = database.texts(
        "SELECT concat_ws(' ', table_name, 'column', column_name, data_type, column_default,
                          CASE WHEN is_nullable = 'NO' AND column_default IS NULL THEN 'required' END)
         FROM information_schema.columns WHERE table_schema = 'public'
         UNION ALL
         SELECT concat_ws(' ', conrelid::regclass, 'rule', conname, pg_get_constraintdef(oid))
         FROM pg_constraint WHERE connamespace = 'public'::regnamespace AND contype <> 'n'
           AND conname <> 'renew_stamp' -- A trigger that refuses nothing. Only a constraint's can wait for the commit.
         UNION ALL
         SELECT concat_ws(' ', tablename, 'rule', indexdef)
         FROM pg_indexes WHERE schemaname = 'public' AND indexdef LIKE 'CREATE UNIQUE%'",
    );
    lines.await.into_iter().collect()
}

/// What an older release does as it starts: it fails on a migration that it does not know.
async fn first_release_starts(database: &Database) -> bool {
    let all = sqlx::migrate!();
    let released = Migrator::with_migrations(all.iter().filter(|it| it.version <= 7).cloned().collect());
    released.run(&mut database.connect().await).await.is_ok()
}

const OLDER_RELEASES_ENTRY: &str = "INSERT INTO audit (request_id, principal, action, details) VALUES (gen_random_uuid(), 'admin', 'state.read', '{}')";

#[tokio::test]
async fn migrations_since_the_first_release_only_add() {
    let database = Database::of_first_release().await;
    let before = shape(&database).await;
    Cli::offline(&database).run(&["migrate"]).await.success();
    let after = shape(&database).await;

    assert_eq!(Vec::from_iter(before.difference(&after)), [""; 0], "an older release needs these");
    let table = |line: &str| line.split(' ').next().unwrap().to_owned();
    let old_tables: BTreeSet<_> = before.iter().map(|line| table(line)).collect();
    let added: Vec<_> = after.difference(&before).filter(|line| old_tables.contains(&table(line))).collect();
    let obstacles: Vec<_> =
        added.iter().filter(|line| line.ends_with(" required") || line.contains(" rule ")).collect();
    assert!(!added.is_empty() && obstacles.is_empty(), "an older release's writes could fail on {obstacles:?}");
}

#[tokio::test]
async fn checks_read_an_older_schema_and_leave_it() {
    let database = Database::of_first_release().await;
    let (cli, before) = (Cli::offline(&database), shape(&database).await);
    cli.run(&["verify"]).await.saying("Nothing is damaged");
    cli.run(&["doctor"]).await.saying("7: this release migrates it");
    cli.run(&["keys", "status"]).await.saying("current");
    assert_eq!(shape(&database).await, before);

    let empty = Database::create().await;
    for command in ["verify", "doctor"] {
        assert_eq!(Cli::offline(&empty).run(&[command]).await.code, Some(1));
    }
    assert_eq!(shape(&empty).await, BTreeSet::new());
}

#[tokio::test]
async fn an_older_release_may_serve_until_the_upgrade_is_finished() {
    let database = Database::of_first_release().await;
    database.execute(&format!("{OLDER_RELEASES_ENTRY}; UPDATE audit SET at = '2001-01-01'")).await;
    let server = Server::on(database.clone(), Server::config(&["--audit-retention=1d"])).await;
    let cli = Cli::offline(&database);
    assert_eq!(cli.run(&["migrate", "--json"]).await.json(), json!({ "schema": own_schema(), "oldest_release": 7 }));
    cli.run(&["doctor"]).await.saying("migrate --finish");
    assert!(first_release_starts(&database).await);
    database.execute(OLDER_RELEASES_ENTRY).await;
    prune_audit(&server.app).await.unwrap();
    assert_eq!(database.count("audit_horizon").await, 0);

    for _ in 0..2 {
        assert_eq!(cli.run(&["migrate", "--finish", "--json"]).await.json()["oldest_release"], own_schema());
    }
    assert!(!first_release_starts(&database).await);
    assert!(sqlx::raw_sql(OLDER_RELEASES_ENTRY).execute(&mut database.connect().await).await.is_err());
    server.admin.write("w", state(1, "x")).await.expect(200);
    prune_audit(&server.app).await.unwrap();
    assert_eq!(database.count("audit WHERE at < '2002-01-01'").await, 0);
}

#[tokio::test]
async fn a_refused_finish_does_not_migrate_and_an_accepted_one_does() {
    let database = Database::of_first_release().await;
    let (cli, before) = (Cli::offline(&database), shape(&database).await);
    let mut older = PgConnection::connect_with(&database.options().application_name("statehouse")).await.unwrap();
    sqlx::raw_sql("BEGIN").execute(&mut older).await.unwrap();
    cli.run(&["migrate", "--finish"]).await.failure("an older server is still connected");
    assert_eq!(shape(&database).await, before);

    // Left idle, as a pooler leaves the session of a server that has just stopped.
    sqlx::raw_sql("COMMIT").execute(&mut older).await.unwrap();
    let finished = cli.run(&["migrate", "--finish", "--json"]).await.json();
    assert_eq!(finished, json!({ "schema": own_schema(), "oldest_release": own_schema() }));
}

#[tokio::test]
async fn this_release_serves_a_newer_schema_until_that_upgrade_is_finished() {
    let database = Server::start().await.database;
    let next = own_schema() + 1;
    let record = format!("VALUES ({next}, 'next', now(), true, '', 0)");
    database.execute(&format!("ALTER TABLE locks ADD later int; INSERT INTO added_migrations {record}")).await;
    let server = Launch::on(&database).start().await;
    server.admin().write("w", state(1, "x")).await.expect(200);
    Cli::offline(&database).run(&["doctor"]).await.saying("a newer release has migrated it");

    let fence =
        format!("ALTER TABLE audit ADD CONSTRAINT audit_server_is_current CHECK (server_schema >= {next}) NOT VALID");
    database.execute(&format!("INSERT INTO _sqlx_migrations {record}; {fence}")).await;
    for reply in [server.admin().get("/readyz").await, server.admin().write("w", state(2, "x")).await] {
        reply.refused(503, "busy").saying("An upgrade was finished without this server");
    }
    Launch::on(&database).refused(&format!("needs a newer release, with schema {next}")).await;
    assert_eq!(database.count("versions").await, 1);
}

#[tokio::test]
async fn a_start_says_what_it_waits_for() {
    let database = Database::of_first_release().await;
    let mut report = PgConnection::connect_with(&database.options().application_name("report")).await.unwrap();
    sqlx::raw_sql("BEGIN; SELECT FROM webhooks").execute(&mut report).await.unwrap();
    let mut servers = [(); 2].map(|()| Launch::on(&database).spawn());
    for words in ["let go of the tables", "(report)", "waiting for another server to migrate"] {
        eventually(words, async || servers.iter().any(|server| server.logs().contains(words))).await;
    }
    report.close().await.unwrap();
    for server in &mut servers {
        assert!(server.comes_up().await, "{}", server.logs());
    }

    let nowhere = Database { url: "postgres://postgres@localhost/postgres?host=/no/such/folder".into() };
    let waiting = Launch::on(&nowhere).spawn();
    eventually("it says why", async || waiting.logs().contains("waiting for the database")).await;
    assert!(waiting.logs().contains("/no/such/folder"), "{}", waiting.logs());
}
