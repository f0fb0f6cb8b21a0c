//! The short way of a run's usual requests: it asks the database less, and lets nothing more through.

use futures_util::future::join_all;
use serde_json::json;
use sqlx::Connection;

use crate::support::{
    Caller, Database, Proxy, Reply, Server, eventually,
    issuer::{Issuer, SigningKey},
    receiver::ALLOW_LOOPBACK,
    states::*,
};

/// The statement with which a write asks for the objects that it builds on.
const CHAIN: &str = "WITH RECURSIVE chain";

#[tokio::test]
async fn a_cycle_takes_six_statements_and_a_new_credential_one_more() {
    let direct = Server::start_with(&[ALLOW_LOOPBACK]).await;
    direct.admin.call("POST", "/api/v1/projects/acme/webhooks", json!({ "url": "http://127.0.0.1" })).await.expect(201);
    let (proxy, database) = Proxy::to_database(&direct.database).await;
    let server = Server::on(database, Server::config(&[])).await;
    let boxes =
        |serial| document("main", serial, vec![resource("box", &format!("b{serial}"), json!({ "id": serial }))]);
    let cycle = async |writer: &Caller, serial| {
        let id = format!("lock{serial}");
        proxy.count_statements();
        writer.lock("w", &id).await.expect(200);
        writer.read("w").await.serves(boxes(serial - 1));
        writer.write(&format!("w?ID={id}"), boxes(serial)).await.expect(200);
        writer.unlock("w", &id).await.expect(200);
        proxy.count_statements()
    };
    server.admin.write("w", boxes(1)).await.expect(200);

    // The fewest of several, since the server's background work uses the same link.
    let (mut new, mut known) = (Vec::new(), Vec::new());
    for round in 1..=8 {
        let writer = server.caller("writer").await;
        new.push(cycle(&writer, 2 * round).await);
        known.push(cycle(&writer, 2 * round + 1).await);
    }
    assert_eq!((new.iter().min(), known.iter().min()), (Some(&7), Some(&6)), "{new:?} {known:?}");
    assert_eq!(direct.database.texts("SELECT address FROM instances").await, ["box.b17"]);
    assert_eq!(
        direct.database.count("deliveries WHERE event = 'version.created' AND data->>'workspace' = 'w'").await,
        17
    );
    assert_eq!(direct.database.count("audit WHERE workspace = 'w'").await, 1 + 16 * 4);
}

/// A caller, and the request that takes its rights away.
async fn revocable(server: &Server, issuer: &Issuer, kind: &str, name: &str) -> (Caller, String) {
    if kind == "token" {
        let body = json!({ "name": name, "role": "writer" });
        let token = server.admin.call("POST", "/api/v1/projects/acme/tokens", body).await.expect(201).json();
        let path = format!("/api/v1/projects/acme/tokens/{}", token["id"].as_str().unwrap());
        return (server.admin.with_token(token["token"].as_str().unwrap()), path);
    }
    let grant = server.grant("ci", json!({ "sub": name }), "writer").await;
    let jwt = server.admin.with_token(&issuer.token(json!({ "sub": name })));
    match kind {
        "JWT" => (jwt, grant),
        "grant of an exchanged token" => (jwt.exchanged().await, grant),
        "exchanged here" => (jwt.exchanged().await, format!("/api/v1/projects/acme/tokens?created_by=oidc:ci:{name}")),
        _ => (jwt.exchanged().await, format!("/api/v1/tokens?created_by=oidc:ci:{name}")),
    }
}

#[tokio::test]
async fn a_revocation_on_another_replica_stops_the_very_next_step() {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    let replica = Server::on(server.database.clone(), Server::config_with_file(&[], &issuer.toml(""))).await;
    let kinds = ["token", "JWT", "grant of an exchanged token", "exchanged here", "exchanged everywhere"];
    for (number, kind) in kinds.into_iter().enumerate() {
        for stopped_at in 0..4 {
            let name = format!("w{number}{stopped_at}");
            let (caller, revocation) = revocable(&server, &issuer, kind, &name).await;
            caller.write(&name, state(1, "a")).await.expect(200);
            let step = async |step| match step {
                0 => caller.lock(&name, "a").await,
                1 => caller.read(&name).await,
                2 => caller.write(&format!("{name}?ID=a"), state(2, "b")).await,
                _ => caller.unlock(&name, "a").await,
            };
            for earlier in 0..stopped_at {
                step(earlier).await.expect(200);
            }
            let changes = format!("audit WHERE workspace = '{name}' AND refusal IS NULL");
            let before = server.database.count(&changes).await;
            replica.admin.send("DELETE", &revocation, "").await.expect(200);
            let answer = step(stopped_at).await;
            assert!(matches!(answer.status, 401 | 403), "{kind}, step {stopped_at}: {answer:?}");
            assert_eq!(server.database.count(&changes).await, before, "{kind}, step {stopped_at}");
        }
    }
}

#[tokio::test]
async fn a_jwt_that_was_just_accepted_is_refused_once_its_key_is_retired() {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    let (caller, _) = revocable(&server, &issuer, "JWT", "job").await;
    caller.write("w", state(1, "a")).await.expect(200);
    caller.read("w").await.expect(200);
    issuer.publish(Some(json!([SigningKey::ec("second").jwk])));
    statehouse::service::ops::housekeeping::refresh_issuer_keys(&server.app).await.unwrap();
    caller.read("w").await.expect(401);
}

/// Runs `meanwhile` after a write has been judged and its version made, and before it is sent to the database.
async fn overtaken(database: &Database, write: impl Future<Output = Reply>, meanwhile: impl Future) -> Reply {
    let mut holder = database.connect().await;
    let mut pause = holder.begin().await.unwrap();
    sqlx::raw_sql("SELECT pg_advisory_xact_lock(1)").execute(&mut *pause).await.unwrap();
    let waiting = "pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";
    let overtaking = async {
        eventually("the write waits", async || database.count(waiting).await == 1).await;
        meanwhile.await;
        pause.commit().await.unwrap();
    };
    tokio::join!(write, overtaking).0
}

/// The statement has its snapshot by the time that it waits, so this is the hardest moment for it to see a change.
async fn pause_writes(database: &Database) {
    let pause = "ALTER FUNCTION grounds_hold RENAME TO grounds_really_hold;
        CREATE FUNCTION grounds_hold(bytea[], uuid, text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$ BEGIN
            IF starts_with(current_query(), 'WITH admitted') AND cardinality($1) > 0 THEN
                PERFORM pg_advisory_xact_lock_shared(1);
            END IF;
            RETURN grounds_really_hold($1, $2, $3);
        END $$";
    database.execute(pause).await;
}

#[tokio::test]
async fn a_write_sees_what_overtakes_it() {
    let database = Database::migrated().await;
    pause_writes(&database).await;
    let server = Server::on(database.clone(), Server::config(&[])).await;
    server.create_project("acme").await;
    let (writer, admin, cold) = (server.caller("writer").await, &server.admin, Server::config(&["--cache-size=0"]));
    let replica = Server::on(database.clone(), cold).await;
    let with = |serial, name: &str, password: &str| {
        document("main", serial, vec![resource("box", name, json!({ "id": filler(1, 4000), "password": password }))])
    };
    let begin = async |name: &str| {
        for (serial, password) in (1..).zip(["first", "a-leaked-password", "third"]) {
            writer.write(name, with(serial, "old", password)).await.expect(200);
        }
        writer.lock(name, "a").await.expect(200);
    };
    let last = with(4, "new", "a-leaked-password");
    let write = async |name: &str| writer.write(&format!("{name}?ID=a"), &last).await;

    begin("forced").await;
    let next_run = async {
        admin.force_unlock("forced").await.expect(200);
        admin.lock("forced", "b").await.expect(200);
    };
    overtaken(&database, write("forced"), next_run).await.refused(423, "locked").saying("is kept");
    replica.admin.read("forced").await.serves(with(3, "old", "third"));

    // Version 2 is the base of the new version's delta.
    let redaction = json!({ "secret": "a-leaked-password", "workspace": "redacted", "versions": [2] });
    for (name, method, path, body) in [
        ("redacted", "POST", "secrets/redact", redaction),
        ("purged", "DELETE", "workspaces/purged/versions/2", json!({})),
        ("reindexed", "POST", "workspaces/reindexed/reindex", json!({})),
    ] {
        begin(name).await;
        let meanwhile = async { admin.call(method, &format!("/api/v1/projects/acme/{path}"), body).await.expect(200) };
        overtaken(&database, write(name), meanwhile).await.expect(200);
        replica.admin.read(name).await.serves(&last);
        let indexed =
            format!("SELECT address FROM instances i JOIN workspaces w ON w.id = workspace_id WHERE name = '{name}'");
        assert_eq!(database.texts(&indexed).await, ["box.new"]);
    }
}

#[tokio::test]
async fn a_read_never_serves_the_head_that_this_replica_saw_last() {
    let server = Server::start().await;
    let (replica, reader) = (server.replica().await, server.caller("reader").await);
    for serial in 1..=2 {
        replica.admin.write("w", state(serial, "a")).await.expect(200);
        reader.read("w").await.serves(state(serial, "a"));
    }
    replica.admin.rest("POST", "w/rename", json!({ "to": "other" })).await.expect(200);
    reader.read("w").await.refused(409, "renamed");
    reader.read("other").await.serves(state(2, "a"));
    replica.admin.delete("other").await.expect(200);
    reader.read("other").await.refused(404, "no_state");
}

#[tokio::test]
async fn a_damaged_body_is_not_stored_although_its_version_is_made_before_the_checksum_is_known() {
    let server = Server::start().await;
    server.admin.write("w", state(1, "a")).await.expect(200);
    server.admin.lock("w", "a").await.expect(200);
    for (id, size) in [("a", 10), ("a", 3 << 20), ("another", 10)] {
        let request = server.admin.request("POST", &format!("/state/acme/w?ID={id}")).body(state(2, &filler(1, size)));
        Reply::to(request.header("content-md5", "AAAAAAAAAAAAAAAAAAAAAA==")).await.refused(400, "checksum_mismatch");
    }
    assert_eq!((server.database.count("versions").await, server.database.count("refused_writes").await), (1, 0));
}

#[tokio::test]
async fn a_cold_state_is_loaded_once_for_all_who_wait_unless_that_load_stalls() {
    let server = Server::start().await;
    server.admin.write("w", state(1, "a")).await.expect(200);
    let (database, replica) = (&server.database, server.replica().await);
    let mut holder = database.connect().await;
    let mut pause = holder.begin().await.unwrap();
    sqlx::raw_sql("LOCK TABLE objects").execute(&mut *pause).await.unwrap();
    let loads = format!("pg_stat_activity WHERE datname = current_database() AND starts_with(query, '{CHAIN}')");
    let watching = async {
        eventually("each loads by itself", async || database.count(&loads).await == 6).await;
        let first = format!("SELECT min(query_start) FROM {loads}");
        let early = database.count(&format!("{loads} AND query_start < ({first}) + interval '0.5 s'")).await;
        pause.commit().await.unwrap();
        early
    };
    let (replies, early) = tokio::join!(join_all((0..6).map(|_| replica.admin.read("w"))), watching);
    assert_eq!(early, 1);
    replies.into_iter().for_each(|reply| reply.serves(state(1, "a")));
}

#[tokio::test]
async fn an_open_change_to_one_grant_does_not_hold_up_the_removal_of_another() {
    let server = Server::start().await;
    let grant = server.grant("cert", json!({ "sub": "leaving" }), "reader").await;
    server.grant("cert", json!({ "sub": "other" }), "writer").await;
    let mut holder = server.database.connect().await;
    let mut open = holder.begin().await.unwrap();
    sqlx::raw_sql("DELETE FROM grants WHERE role = 'writer'").execute(&mut *open).await.unwrap();
    server.admin.send("DELETE", &grant, "").await.expect(200);
}
