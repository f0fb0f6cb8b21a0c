//! Requests that meet a held row, a full memory budget or a purge. Each case hurts only the request that it must.

use futures_util::{StreamExt, future::join_all, stream};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, PgConnection};
use statehouse::{
    api::workspace::NewFreeze, authz::ServerPermit, domain::event::Event, service::ops::housekeeping, store::Store,
};
use tokio::io::AsyncWriteExt;

use crate::{
    floods::{LARGE_LANE, stall, stall_near_end},
    monitoring::metric,
    support::{Caller, Database, Reply, Server, eventually, states::*},
};

const WAITING: &str = "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";

/// Another session, such as an operator's psql, that has run `sql` in a transaction and keeps it open.
async fn rival(database: &Database, sql: &str) -> PgConnection {
    let mut session = database.connect().await;
    sqlx::raw_sql(AssertSqlSafe(format!("BEGIN; {sql}"))).execute(&mut session).await.unwrap();
    session
}

fn of_size(serial: u64, mebibytes: usize) -> String {
    state(serial, &"x".repeat(mebibytes << 20))
}

async fn write_chunked(caller: &Caller, workspace: &str, text: String) -> Reply {
    let body = reqwest::Body::wrap_stream(stream::iter([std::io::Result::Ok(text)]));
    caller.send("POST", &format!("/state/acme/{workspace}"), body).await
}

#[tokio::test]
async fn held_rows_stop_only_their_own_workspaces() {
    let server = Server::start_with(&["--database-connections=8", "--database-wait=1h"]).await;
    let writer = server.caller("writer").await;
    let held: Vec<_> = (0..12).map(|n| format!("held{n}")).collect();
    for name in &held {
        server.admin.write(name, state(1, "x")).await.expect(200);
    }
    let session = rival(&server.database, "SELECT FROM workspaces FOR UPDATE").await;

    let ids: Vec<_> = (0..20).map(|n| n.to_string()).collect();
    let locks_of_one = join_all(ids.iter().map(|id| writer.lock(&held[0], id)));
    let locks_of_each = join_all(held[4..].iter().map(|name| writer.lock(name, "a")));
    let large_writes = join_all(held[1..4].iter().map(|name| writer.write(name, of_size(2, 5))));
    let reads = join_all(held.iter().map(|name| writer.read(name)));
    let others = async {
        eventually("requests wait for the rows", async || server.database.count(WAITING).await > 0).await;
        eventually("the large writes have arrived", async || metric(&writer, LARGE_LANE).await >= 60 << 20).await;
        writer.lock("free", "a").await.expect(200);
        writer.write("free?ID=a", of_size(1, 5)).await.expect(200);
        writer.get("/api/v1/whoami").await.expect(200);
        writer.get("/readyz").await.expect(200);
        assert!(server.database.count(WAITING).await <= 2);
        drop(session);
    };
    let (locks_of_one, locks_of_each, large_writes, reads, ()) =
        tokio::join!(locks_of_one, locks_of_each, large_writes, reads, others);

    let mut statuses: Vec<_> = locks_of_one.iter().map(|reply| reply.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [[200].as_slice(), &[423; 19]].concat());
    for reply in locks_of_each.into_iter().chain(large_writes).chain(reads) {
        reply.expect(200);
    }
}

#[tokio::test]
async fn statements_end_with_the_requests_that_gave_up_on_them() {
    let server = Server::start_with(&["--database-wait=300ms"]).await;
    let writer = server.caller("writer").await;
    writer.write("w", state(1, "x")).await.expect(200);
    for obstacle in ["SELECT FROM workspaces FOR UPDATE", "LOCK TABLE tokens"] {
        let _session = rival(&server.database, obstacle).await;
        for reply in join_all((0..5).map(|_| writer.lock("w", "a"))).await {
            reply.refused(503, "database_unavailable");
        }
        eventually("no session waits", async || server.database.count(WAITING).await == 0).await;
    }
}

#[tokio::test]
async fn a_write_never_waits_for_its_own_memory() {
    let server = Server::start_with(&["--memory-budget=32MiB", "--memory-wait=5s"]).await;
    for workspace in ["declared", "chunked", "tiny"] {
        server.admin.write(workspace, of_size(1, 12)).await.expect(200);
    }
    server.admin.write("declared", of_size(2, 5)).await.expect(200);
    write_chunked(&server.admin, "chunked", of_size(2, 5)).await.expect(200);
    server.admin.write("tiny", state(2, "x")).await.expect(200);
    server.admin.read("chunked").await.serves(of_size(2, 5));

    // A push is compared with the larger version before the head, and a refused write is kept.
    server.admin.lock_for("tiny", "push", "state-push").await.expect(200);
    server.admin.write("tiny?ID=push", state(3, "edited")).await.expect(200);
    server.admin.write("declared", state(1, "late")).await.refused(409, "serial_conflict").saying("is kept");
}

#[tokio::test]
async fn a_repair_reserves_for_the_states_that_it_loads_and_no_others() {
    let server = Server::start_with(&["--memory-budget=64MiB", "--memory-wait=200ms", "--client-timeout=1h"]).await;
    for text in [of_size(1, 12), state(2, "a"), state(3, "b")] {
        server.admin.write("w", text).await.expect(200);
    }
    let roll_back =
        |version: i64| server.admin.rest("POST", "w/rollback", json!({ "version": version, "reason": "x" }));
    let hog = stall_near_end(&server.caller("writer").await, 12 << 20).await;
    eventually("the large lane is taken", async || metric(&server.admin, LARGE_LANE).await == 48 << 20).await;
    roll_back(2).await.expect(200);
    roll_back(1).await.refused(503, "busy");

    drop(hog);
    eventually("the memory is free", async || metric(&server.admin, LARGE_LANE).await == 0).await;
    roll_back(1).await.expect(200);
    server.admin.read("w").await.serves(of_size(5, 12));
    server.admin.write("w", state(6, "c")).await.expect(200);
    server.admin.rest("DELETE", "w/versions/4", Value::Null).await.expect(200);
}

#[tokio::test]
async fn an_edit_whose_connection_is_gone_does_not_hold_up_the_next() {
    let server = Server::start().await;
    let store = Store::new(server.database.address(), server.app.limits());
    let permit = ServerPermit::system().on("acme/w".parse().unwrap());
    let _stalled = store.edit(&permit).await.unwrap();
    let sessions = "pg_stat_activity WHERE datname = current_database() AND backend_xid IS NOT NULL";
    server.database.execute(&format!("SELECT pg_terminate_backend(pid) FROM {sessions}")).await;
    store.edit(&permit).await.unwrap().commit(Event::WorkspaceFreeName {}).await.unwrap();
}

#[tokio::test]
async fn uploads_that_outgrow_the_budget_together_are_all_stored() {
    let server = Server::start_with(&["--memory-budget=48MiB", "--memory-wait=1h"]).await;
    let upload = async |n: usize| {
        let writer = server.caller("writer").await;
        let workspace = format!("w{n}");
        writer.write(&workspace, of_size(1, 11)).await.expect(200);
        write_chunked(&writer, &workspace, of_size(2, 5)).await.expect(200);
    };
    join_all((0..4).map(upload)).await;
    eventually("the memory is free", async || metric(&server.admin, LARGE_LANE).await == 0).await;
}

#[tokio::test]
async fn a_paused_upload_holds_memory_for_what_has_arrived() {
    let server = Server::start_with(&["--memory-wait=5s", "--client-timeout=1h"]).await;
    let slow = server.caller("writer").await;
    let start = bytes::Bytes::from(vec![b' '; 5 << 20]);

    let chunks = stream::iter([std::io::Result::Ok(start.clone())]).chain(stream::pending());
    let chunked = slow.request("POST", "/state/acme/a").body(reqwest::Body::wrap_stream(chunks));
    let _chunked = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(chunked.send()));
    eventually("it has arrived", async || metric(&slow, LARGE_LANE).await == 32 << 20).await;
    let mut declared = stall(&server.caller("writer").await, "POST", "/state/acme/b", 200 << 20).await;
    declared.write_all(&start).await.unwrap();
    eventually("it has arrived", async || metric(&slow, LARGE_LANE).await == 64 << 20).await;

    server.admin.write("large", of_size(1, 90)).await.expect(200);
}

/// Holds up the next load of a version's objects, and purges version 1 as it would be purged meanwhile.
async fn purge_during(server: &Server, new_head: Option<i64>, read: impl Future<Output = Reply>) -> Reply {
    let mut session = rival(&server.database, "LOCK TABLE objects").await;
    let purge = async {
        eventually("the read waits", async || server.database.count(WAITING).await == 1).await;
        let head = new_head.map_or(String::new(), |version| format!("UPDATE workspaces SET head = {version};"));
        let sql = format!(
            "{head} DELETE FROM objects WHERE version = 1; UPDATE versions SET purged_at = now() WHERE version = 1; COMMIT"
        );
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut session).await.unwrap();
    };
    tokio::join!(read, purge).0
}

/// Two versions, of which neither is built on the other, on a server that has neither in its cache.
async fn two_keyframes() -> Server {
    let setup = Server::start().await;
    setup.admin.write("w", of_size(1, 1)).await.expect(200);
    setup.admin.write("w", state(2, "x")).await.expect(200);
    let server = setup.replica().await;
    // A late first round would meet what the test changes, and wait for its locks.
    for job in ["expiry", "purge", "index", "retention"] {
        let rounds = format!(r#"job_rounds_total{{name="{job}",outcome="ok"}}"#);
        eventually("its first jobs are done", async || metric(&server.admin, &rounds).await == 1).await;
    }
    server
}

#[tokio::test]
async fn a_version_that_is_pruned_during_its_read_is_purged_and_not_damaged() {
    let server = two_keyframes().await;
    purge_during(&server, None, server.admin.look("w/versions/1/state")).await.refused(404, "version_purged");
}

#[tokio::test]
async fn a_head_that_is_replaced_and_pruned_during_its_read_is_never_404() {
    let server = two_keyframes().await;
    server.database.execute("UPDATE workspaces SET head = 1").await;
    purge_during(&server, Some(2), server.admin.read("w")).await.serves(state(2, "x"));
}

#[tokio::test]
async fn retention_goes_on_past_a_workspace_that_fails() {
    let server = Server::start_with(&["--database-wait=300ms"]).await;
    for (workspace, serial) in [("a", 1), ("a", 2), ("b", 1), ("b", 2)] {
        server.admin.write(workspace, state(serial, "x")).await.expect(200);
    }
    server.configure(json!({ "retention": { "keep_versions": 1 } })).await;
    let _session = rival(&server.database, "SELECT FROM workspaces WHERE name = 'a' FOR UPDATE").await;

    assert!(housekeeping::apply_retention(&server.app).await.unwrap_err().detail.contains("acme/a"));
    assert_eq!(server.admin.look("a/versions").await.each("version"), json!([2, 1]));
    assert_eq!(server.admin.look("b/versions").await.each("version"), json!([2]));
    let asked = server.admin.call("POST", "/api/v1/projects/acme/retention", json!({})).await;
    asked.refused(503, "database_unavailable").saying("failed for acme/a,");

    let replica = Server::on(server.database.clone(), Server::config(&["--database-wait=300ms"])).await;
    let rounds = async |labels: &str| metric(&replica.admin, &format!("job_rounds_total{{{labels}}}")).await;
    eventually("the job has failed", async || rounds(r#"name="retention",outcome="failed""#).await == 1).await;
    eventually("others go on", async || rounds(r#"name="webhooks",outcome="ok""#).await > 1).await;
}

#[tokio::test]
async fn one_transaction_changes_two_workspaces_or_neither_in_any_order() {
    let server = Server::start().await;
    let system = ServerPermit::system();
    let [a, b] = ["acme/a", "acme/b"].map(|name| system.on(name.parse().unwrap()));
    let freeze_both = async |first, second, reason: String, commits: bool| {
        // A store of its own stands for another replica.
        let store = Store::new(server.database.address(), server.app.limits());
        let mut workspace = store.edit_together(first, &[second]).await.unwrap();
        let freeze = NewFreeze { reason: reason.clone(), allow_plans: false };
        workspace.set_freeze(Some(&freeze)).await.unwrap();
        workspace.record(Event::WorkspaceFreeze { reason: reason.clone(), allow_plans: false }).await.unwrap();
        workspace.turn_to(second);
        workspace.set_freeze(Some(&freeze)).await.unwrap();
        if commits {
            workspace.commit(Event::WorkspaceFreeze { reason, allow_plans: false }).await.unwrap();
        }
    };
    freeze_both(&a, &b, "dropped".into(), false).await;
    assert_eq!(server.database.count("workspaces").await, 0);

    let opposite = |n: usize| if n.is_multiple_of(2) { (&a, &b) } else { (&b, &a) };
    join_all((0..10).map(|n| freeze_both(opposite(n).0, opposite(n).1, n.to_string(), true))).await;
    let reasons = server.database.texts("SELECT frozen->>'reason' FROM workspaces").await;
    assert!(reasons.len() == 2 && reasons[0] == reasons[1], "{reasons:?}");
    for name in ["a", "b"] {
        let entries = format!("audit WHERE action = 'workspace.freeze' AND workspace = '{name}'");
        assert_eq!(server.database.count(&entries).await, 10);
    }
}

#[tokio::test]
async fn opposite_renames_at_once_are_both_refused() {
    let server = Server::start().await;
    let replica = server.replica().await;
    for name in ["a", "b"] {
        server.admin.write(name, state(1, name)).await.expect(200);
    }
    let rename = |n: usize| {
        let (caller, path, to) =
            if n.is_multiple_of(2) { (&server.admin, "a/rename", "b") } else { (&replica.admin, "b/rename", "a") };
        caller.rest("POST", path, Value::from_iter([("name", to)]))
    };
    for reply in join_all((0..20).map(rename)).await {
        reply.refused(409, "already_exists");
    }
}
