//! Locks, over HTTP.

use serde_json::json;

use crate::support::{Cli, Server, issuer::Issuer, states::*};

#[tokio::test]
async fn a_contender_is_shown_the_holder() {
    let server = Server::start().await;
    let (holder, other) = (server.caller("writer").await, server.caller("writer").await);
    holder.lock("w", "a").await.expect(200);
    holder.lock("w", "a").await.expect(200);
    for (caller, id) in [(&holder, "b"), (&other, "a"), (&other, "b")] {
        let shown = caller.lock("w", id).await.refused(423, "locked").json();
        for field in ["ID", "Operation", "Who", "Version", "Created", "Path"] {
            assert_eq!(shown[field], lock_body("a", "OperationTypeApply")[field]);
        }
        assert!(shown["Info"].as_str().unwrap().starts_with("held by token:acme/writer#"), "{shown}");
    }
}

#[tokio::test]
async fn only_the_holder_writes_under_a_lock() {
    let server = Server::start().await;
    let (holder, other) = (server.caller("writer").await, server.caller("writer").await);
    holder.lock("w", "a").await.expect(200);
    for (caller, address) in [(&holder, "w"), (&holder, "w?ID=b"), (&other, "w?ID=a"), (&server.admin, "w?ID=a")] {
        assert_eq!(caller.write(address, state(1, "x")).await.refused(423, "locked").json()["ID"], "a");
    }
    holder.write("w?ID=a", state(1, "x")).await.expect(200);
    holder.unlock("w", "a").await.expect(200);
    holder.write("w?ID=a", state(2, "x")).await.refused(409, "lock_gone");
    holder.lock_for("w", "p", "OperationTypePlan").await.expect(200);
    holder.write("w?ID=p", state(2, "x")).await.refused(423, "plan_lock");
}

#[tokio::test]
async fn knowing_the_id_does_not_release_a_lock() {
    let server = Server::start().await;
    let (holder, other, admin) =
        (server.caller("writer").await, server.caller("writer").await, server.caller("admin").await);
    holder.unlock("w", "a").await.expect(200);
    holder.lock("w", "a").await.expect(200);
    assert_eq!(holder.unlock("w", "b").await.refused(409, "lock_mismatch").json()["ID"], "a");
    other.unlock("w", "a").await.refused(403, "not_lock_holder");
    other.force_unlock("w").await.refused(403, "not_lock_holder");
    admin.unlock("w", "a").await.expect(200);

    other.lock("w", "b").await.expect(200);
    holder.unlock("w", "a").await.expect(200);
    holder.lock("w", "c").await.refused(423, "locked");
    other.force_unlock("w").await.expect(200);
    holder.lock("w", "c").await.expect(200);
    assert_eq!(server.database.count("audit WHERE action = 'lock.force_release' AND refusal IS NULL").await, 2);
}

#[tokio::test]
async fn a_planner_takes_only_plan_locks_and_they_expire() {
    let server = Server::start().await;
    server.configure(json!({ "plan_lock_seconds": 600 })).await;
    let (planner, writer) = (server.caller("planner").await, server.caller("writer").await);
    planner.lock("w", "p").await.refused(403, "forbidden");
    planner.lock_for("w", "p", "OperationTypePlan").await.expect(200);
    writer.lock("w", "a").await.refused(423, "locked");

    let pass_ten_minutes = "UPDATE locks SET expires_at = expires_at - interval '600 seconds'";
    server.database.execute(pass_ten_minutes).await;
    writer.lock("w", "a").await.expect(200);
    planner.unlock("w", "p").await.expect(200);
    server.database.execute(pass_ten_minutes).await;
    planner.lock_for("w", "q", "OperationTypePlan").await.refused(423, "locked");
}

#[tokio::test]
async fn the_lock_address_takes_ordinary_verbs() {
    let server = Server::start().await;
    let body = || lock_body("a", "OperationTypeApply");
    server.admin.write("x/y", state(1, "x")).await.expect(200);
    for (lock, unlock) in [("POST", "DELETE"), ("PUT", "UNLOCK"), ("LOCK", "DELETE")] {
        server.admin.call(lock, "/state/acme/x/y/lock", body()).await.expect(200);
        server.admin.lock("x/y", "b").await.refused(423, "locked");
        server.admin.call(unlock, "/state/acme/x/y/lock/", body()).await.expect(200);
    }
    server.admin.lock("x/y", "b").await.expect(200);
    server.admin.read("x/y").await.serves(state(1, "x"));
}

#[tokio::test]
async fn a_planner_of_the_same_run_cannot_end_an_apply_by_locking_again() {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    server.grant("ci", json!({ "job": "apply" }), "writer").await;
    server.grant("ci", json!({ "job": "plan" }), "planner").await;
    let job = |name: &str| server.admin.with_token(&issuer.token(json!({ "job": name, "run_id": "7" })));
    job("apply").lock("w", "public").await.expect(200);
    job("plan").lock_for("w", "public", "OperationTypePlan").await.refused(423, "locked");
    job("plan").call("UNLOCK", "/state/acme/w", lock_body("public", "OperationTypePlan")).await.expect(403);
    job("apply").write("w?ID=public", state(1, "a")).await.expect(200);

    // Its owner may, and that is on record.
    job("apply").lock_for("w", "public", "OperationTypePlan").await.expect(200);
    assert_eq!(server.database.count("locks WHERE ended_at IS NOT NULL").await, 1);
    assert_eq!(server.database.count("audit WHERE action = 'lock.release' AND refusal IS NULL").await, 1);
}

#[tokio::test]
async fn a_contender_is_advised_to_unlock_by_id() {
    let server = Server::start().await;
    server.admin.lock_for("w", "it's", "OperationTypeInvalid").await.expect(200);
    let shown = server.admin.lock("w", "b").await.refused(423, "locked").json();
    assert!(shown["Info"].as_str().unwrap().contains(r"`statehouse unlock --id='it'\''s' acme/w`"), "{shown}");
    let cli = Cli::of(&server.admin);
    cli.run(&["locks"]).await.saying("console or import");
    cli.run(&["unlock", "--id=it's", "acme/w", "--yes"]).await.saying("Unlocked");
}
