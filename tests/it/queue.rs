//! Waiting for a lock, plans that hold up no one, and heartbeats.

use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    exec::through_exec,
    support::{
        Caller, Cli, Client, Launch, Reply, Server, Stack, eventually,
        stack::{GATE, data},
        states::*,
    },
};

async fn until_waiting(server: &Server, count: i64) {
    eventually(&format!("{count} wait"), async || {
        server.database.count("lock_waiters WHERE NOT is_away").await == count
    })
    .await;
}

/// Returns once it is in the queue.
async fn queue(
    server: &Server,
    caller: &Caller,
    id: &'static str,
    operation: &'static str,
) -> AbortOnDropHandle<Reply> {
    let (caller, ahead) = (caller.clone(), server.database.count("lock_waiters WHERE NOT is_away").await);
    let asking = tokio::spawn(async move { caller.lock_for("w?wait=50", id, operation).await });
    until_waiting(server, ahead + 1).await;
    AbortOnDropHandle::new(asking)
}

const APPLY: &str = "OperationTypeApply";
const PLAN: &str = "OperationTypePlan";

async fn held() -> Server {
    let server = Server::start().await;
    server.admin.write("w", state(1, "x")).await.expect(200);
    server.admin.lock("w", "first").await.expect(200);
    server
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn ten_real_applies_on_two_replicas_run_in_the_order_of_arrival() {
    let (Some(terraform), Some(tofu)) = (Client::find("terraform"), Client::find("tofu")) else { return };
    let server = Server::start().await;
    let replica = server.replica().await;
    server.admin.lock("w", "first").await.expect(200);
    let mut runs = Vec::new();
    for turn in 0..10 {
        let caller = server.caller_with("acme", json!({ "name": format!("run{turn}"), "role": "writer" })).await;
        let caller = caller.via([&server.url, &replica.url][turn % 2]);
        // Some waits end early, so that places must outlast the clients' own retries.
        let address = format!("{}/state/acme/w?wait={}", caller.url, if turn % 3 == 0 { 2 } else { 50 });
        let stack = Stack::on([&terraform, &tofu][turn / 5], &caller, "w").await.env("TF_HTTP_LOCK_ADDRESS", &address);
        runs.push((
            stack.configure(&data("a", &turn.to_string())).spawn("apply -auto-approve -lock-timeout=10m"),
            stack,
        ));
        eventually("it is queued", async || server.database.count("lock_waiters").await == turn as i64 + 1).await;
    }
    server.admin.unlock("w", "first").await.expect(200);
    for (run, _stack) in runs {
        run.finish().await.succeeds();
    }
    let order = server.database.texts("SELECT substring(principal FROM 'run(.)') FROM versions ORDER BY version").await;
    assert_eq!(order.concat(), "0123456789");
    assert_eq!(server.database.count("lock_waiters").await, 0);
}

#[tokio::test]
async fn waiters_hold_no_connection_and_one_that_hangs_up_leaves() {
    let direct = held().await;
    let server = Server::on(direct.database.clone(), Server::config(&["--database-connections=1"])).await;
    let (quitter, next, last) = (
        queue(&server, &server.admin, "a", APPLY).await,
        queue(&server, &server.admin, "b", APPLY).await,
        queue(&server, &server.admin, "c", APPLY).await,
    );
    assert_eq!(server.admin.look("w/lock").await.json()["waiting"], 3);
    drop(quitter);
    until_waiting(&server, 2).await;
    server.admin.unlock("w", "first").await.expect(200);
    server.admin.lock("w", "intruder").await.refused(423, "locked");
    next.await.unwrap().expect(200);
    direct.admin.force_unlock("w").await.expect(200);
    last.await.unwrap().expect(200);
    assert_eq!(server.database.texts("SELECT lock_id FROM locks ORDER BY id").await, ["first", "b", "c"]);
}

#[tokio::test]
async fn a_retry_keeps_its_place_and_a_run_that_gave_up_blocks_no_one() {
    let server = held().await;
    let other = server.caller("writer").await;
    assert_eq!(server.admin.lock("w?wait=1", "early").await.refused(423, "locked").json()["ID"], "first");
    let same_id_of_another = queue(&server, &other, "early", APPLY).await;
    let retry = queue(&server, &server.admin, "early", APPLY).await;
    server.admin.unlock("w", "first").await.expect(200);
    retry.await.unwrap().expect(200);
    server.admin.unlock("w", "early").await.expect(200);
    same_id_of_another.await.unwrap().expect(200);

    server.admin.lock("w?wait=1", "gone").await.refused(423, "locked");
    other.unlock("w", "early").await.expect(200);
    other.lock("w", "plain").await.expect(200);
    other.unlock("w", "plain").await.expect(200);
    other.lock("w?wait=50", "patient").await.expect(200);
    for wait in ["51", "-1", "soon"] {
        other.lock(&format!("w?wait={wait}"), "x").await.refused(400, "invalid_request");
    }
}

#[tokio::test]
async fn a_wait_ends_with_a_revocation_a_freeze_or_its_server() {
    let server = held().await;
    let (mut killed, mut stopped) =
        (Launch::on(&server.database).start().await, Launch::on(&server.database).start().await);
    let _orphan = queue(&server, &killed.admin(), "orphan", APPLY).await;
    let moved = queue(&server, &stopped.admin(), "moved", APPLY).await;
    let revoked = queue(&server, &server.caller("writer").await, "revoked", APPLY).await;
    let frozen_out = queue(&server, &server.admin, "late", APPLY).await;
    let expired = queue(&server, &server.caller("planner").await, "expired", PLAN).await;
    server
        .database
        .execute("UPDATE tokens SET expires_at = now(), revoked_at = CASE WHEN role = 'writer' THEN now() END")
        .await;
    killed.kill().await;
    stopped.stop().await;
    moved.await.unwrap().refused(503, "busy");
    let moved = queue(&server, &server.admin, "moved", APPLY).await;

    server.admin.unlock("w", "first").await.expect(200);
    moved.await.unwrap().expect(200);
    server.admin.rest("PUT", "w/freeze", json!({ "reason": "incident" })).await.expect(200);
    server.admin.unlock("w", "moved").await.expect(200);
    revoked.await.unwrap().refused(401, "credential_revoked");
    frozen_out.await.unwrap().refused(423, "frozen");
    expired.await.unwrap().refused(401, "credential_expired");
}

#[tokio::test]
async fn without_plans_block_a_plan_waits_for_an_apply_and_holds_up_no_one() {
    let server = held().await;
    server.configure(json!({ "plans_block": false })).await;
    let (planner, writer) = (server.caller("planner").await, server.caller("writer").await);
    planner.lock_for("w", "p", PLAN).await.refused(423, "locked");
    let waiting = queue(&server, &planner, "p", PLAN).await;
    server.admin.unlock("w", "first").await.expect(200);
    waiting.await.unwrap().expect(200);

    writer.lock_for("w", "q", PLAN).await.expect(200);
    writer.write("w?ID=q", state(2, "x")).await.refused(409, "lock_gone");
    writer.lock("w", "a").await.expect(200);
    planner.call("UNLOCK", "/state/acme/w", lock_body("p", PLAN)).await.expect(200);
    writer.write("w?ID=a", state(2, "x")).await.expect(200);
}

#[tokio::test]
async fn a_queued_plan_does_not_wait_for_a_run_that_is_away() {
    let server = held().await;
    server.configure(json!({ "plans_block": false })).await;
    server.admin.lock("w?wait=1", "away").await.refused(423, "locked");
    server.database.execute("UPDATE lock_waiters SET holds_until = now() + interval '1 hour'").await;
    let plan = queue(&server, &server.admin, "p", PLAN).await;
    server.admin.unlock("w", "first").await.expect(200);
    plan.await.unwrap().expect(200);
    assert_eq!(server.database.count("lock_waiters WHERE timeouts > 0").await, 1);
}

#[tokio::test]
async fn a_lock_is_not_taken_after_its_request_has_failed() {
    let direct = held().await;
    direct.admin.unlock("w", "first").await.expect(200);
    let server = Server::on(direct.database.clone(), Server::config(&["--database-wait=100ms"])).await;
    let mut rival = direct.database.connect().await;
    sqlx::raw_sql("BEGIN; SELECT FROM workspaces FOR UPDATE").execute(&mut rival).await.unwrap();
    server.admin.lock("w", "late").await.refused(503, "database_unavailable");
    drop(rival);
    direct.admin.lock("w", "next").await.expect(200);
}

#[tokio::test]
async fn heartbeats_tell_a_dead_holder_from_a_slow_one_and_release_nothing() {
    let Some(tofu) = Client::find("tofu") else { return };
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let stack = through_exec(&tofu, &server).env("STATEHOUSE_TOKEN", &writer.token);
    stack.init().await;
    let mut run = stack.configure(GATE).apply_until_gate().await;
    writer.lock("bare", "a").await.expect(200);
    let liveness = async || server.admin.get("/api/v1/locks").await.each("liveness");
    let pass_a_minute = "UPDATE locks SET heartbeat_at = heartbeat_at - interval '1 minute'";
    server.database.execute(&format!("{pass_a_minute}; UPDATE tokens SET expires_at = now()")).await;
    eventually("a heartbeat arrives, although the token has expired", async || {
        liveness().await == json!(["alive", "unknown"])
    })
    .await;

    run.child.kill().await.unwrap();
    server.database.execute(pass_a_minute).await;
    let session = server.database.texts("SELECT session::text FROM locks WHERE session IS NOT NULL").await.remove(0);
    server.admin.call("POST", "/api/v1/heartbeats", json!({ "session": session })).await.expect(200);
    writer.call("POST", "/api/v1/heartbeats", json!({ "session": uuid::Uuid::max() })).await.expect(200);
    Cli::of(&server.admin).run(&["locks"]).await.saying("silent since");
    server.admin.lock("app", "b").await.refused(423, "locked").saying("no heartbeat for 1m");
    stack.open_gate();
}
