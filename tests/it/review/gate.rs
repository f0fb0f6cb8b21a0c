//! What the gate lets through, request by request.

use serde_json::{Value, json};
use uuid::Uuid;

use super::{RULES, Team, add_policy, lock_in, protect};
use crate::support::{
    Cli, Database, Server, eventually,
    plans::{self, change},
    receiver::{ALLOW_LOOPBACK, Receiver},
    states::*,
};

fn creating(name: &str) -> Vec<Value> {
    vec![change(&format!("box.{name}"), &["create"])]
}

/// A state with these boxes, each written `name` or `name=id`.
fn boxes(serial: u64, names: &str) -> String {
    let one = |word: &str| {
        let (name, id) = word.split_once('=').unwrap_or((word, word));
        resource("box", name, json!({ "id": format!("box.{id}") }))
    };
    document("main", serial, names.split_whitespace().map(one).collect())
}

#[tokio::test]
async fn without_a_plan_only_plans_and_admins_repairs_go_on() {
    let server = Server::start().await;
    for name in ["w", "free"] {
        server.admin.write(name, empty_state(1)).await.expect(200);
    }
    let Team { server, writer, .. } = Team::on(server).await;
    for caller in [&writer, &server.admin] {
        let refusal = caller.lock("w", "a").await.refused(409, "protected").saying("statehouse plan new acme/w");
        assert_eq!(refusal.json()["ID"], "", "with an ID, a client would wait out its lock timeout");
        caller.write("w", state(2, "unlocked")).await.refused(409, "protected").saying("is kept");
    }
    // The same ID for another purpose.
    writer.lock_for("w", "a", "OperationTypePlan").await.expect(200);
    writer.lock("w", "a").await.refused(409, "protected");
    writer.write("w?ID=a", state(2, "under a plan's lock")).await.refused(423, "plan_lock");
    writer.force_unlock("w").await.expect(200);

    let push = "/api/v1/projects/acme/workspaces/w/versions";
    writer.send("POST", push, state(2, "pushed")).await.refused(409, "protected").saying("is kept");
    writer.delete("w").await.refused(409, "protected");
    let native = server.admin.cloud_path("w").await;
    writer.cloud_action(&native, "lock").await.cloud_error(422, "under `statehouse exec`");
    writer.cloud_write(&native, &state(2, "native")).await.cloud_error(422, "is kept");
    server.admin.read("w").await.serves(empty_state(1));
    assert_eq!(writer.look("w").await.json()["refused_writes"], 4);

    assert!(server.admin.send("POST", push, state(9, "by an admin")).await.status < 300);
    server.admin.rest("POST", "w/rollback", json!({ "version": 1, "reason": "x" })).await.expect(200);
    writer.lock("free", "a").await.expect(200);
    writer.write("free?ID=a", state(2, "as ever")).await.expect(200);
}

#[tokio::test]
async fn a_run_that_locked_before_the_protection_may_finish_and_a_removed_protection_opens() {
    let server = Server::start().await;
    server.admin.lock("w", "early").await.expect(200);
    let protection = protect(&server, json!({ "workspaces": "**" })).await;
    server.admin.write("w?ID=early", state(1, "x")).await.expect(200);
    server.admin.unlock("w", "early").await.expect(200);
    server.admin.lock("w", "late").await.refused(409, "protected");
    server.admin.call("DELETE", &protection, json!({})).await.expect(200);
    server.admin.lock("w", "late").await.expect(200);
}

#[tokio::test]
async fn a_pass_is_for_one_credential_and_one_apply_of_what_was_reviewed() {
    let team = Team::start().await;
    let mut plan = team.store(creating("a")).await;
    plan.verify(&team.writer, Uuid::new_v4()).await.refused(409, "plan_not_approved").saying("0 of the 1");
    plan.decide(&team.approver, "approve").await.expect(200);
    let session = plan.pass(&team.writer).await;

    lock_in(session, &team.server.caller("writer").await, "a").await.refused(409, "protected");
    let removal = lock_body("a", "state-rm");
    team.writer.call("LOCK", &format!("/state/acme/w?session={session}"), removal).await.refused(409, "protected");

    plan.json = plans::plan(creating("b"));
    let other = Uuid::new_v4();
    plan.verify(&team.writer, other).await.refused(409, "plan_mismatch").saying("planned_values, resource_changes");
    lock_in(other, &team.writer, "a").await.refused(409, "protected");

    // A request whose answer was lost is repeated.
    for _ in 0..2 {
        lock_in(session, &team.writer, "a").await.expect(200);
    }
    team.writer.unlock("w", "a").await.expect(200);
    lock_in(session, &team.writer, "b").await.refused(409, "plan_not_approved");
}

#[tokio::test]
async fn of_many_runners_on_two_replicas_one_applies_the_plan() {
    let team = Team::start().await;
    let replica = team.server.replica().await;
    let plan = team.approved(creating("a")).await;
    let mut runners = Vec::new();
    for url in [&team.server.url, &replica.url].repeat(4) {
        runners.push((plan.pass(&team.writer).await, team.writer.via(url)));
    }
    let race =
        runners.iter().map(async |(session, runner)| lock_in(*session, runner, &session.to_string()).await.status);
    let mut answers = futures_util::future::join_all(race).await;
    answers.sort_unstable();
    assert_eq!(answers, [200, 409, 409, 409, 409, 409, 409, 409]);
}

#[tokio::test]
async fn a_plan_is_stale_after_another_apply_a_rollback_or_its_lifetime() {
    let team = Team::start().await;
    let [first, overtaken] = [team.approved(creating("a")).await, team.approved(creating("b")).await];
    let late = overtaken.pass(&team.writer).await;
    lock_in(first.pass(&team.writer).await, &team.writer, "a").await.expect(200);
    team.writer.write("w?ID=a", boxes(1, "a")).await.expect(200);
    team.writer.unlock("w", "a").await.expect(200);
    lock_in(late, &team.writer, "b").await.refused(409, "plan_not_approved").saying("has changed since version 0");
    overtaken.decide(&team.server.admin, "approve").await.refused(409, "plan_closed");
    team.planner.rest("POST", "w/plans", plans::upload(0, &first.json)).await.refused(409, "head_moved");

    let rolled_over = team.approved(creating("b")).await;
    team.server.admin.rest("POST", "w/rollback", json!({ "version": 1, "reason": "x" })).await.expect(200);
    let expired = team.approved(creating("b")).await;
    let session = expired.pass(&team.writer).await;
    team.server.database.execute("UPDATE plans SET expires_at = now() WHERE base_version = 2").await;
    lock_in(session, &team.writer, "b").await.refused(409, "plan_not_approved").saying("expired");
    assert_eq!(team.status(&rolled_over).await, "stale");
    assert_eq!(team.writer.look("w/plans").await.each("status"), json!(["stale", "stale", "stale", "applied"]));
}

#[tokio::test]
async fn a_policy_or_a_protection_that_comes_after_the_approval_holds() {
    let team = Team::start().await;
    let plan = team.approved(creating("a")).await;
    let session = plan.pass(&team.writer).await;

    add_policy(&team.server, "none", r#"deny contains "no boxes" if input.resource_changes[_].type == "box""#)
        .await
        .expect(201);
    lock_in(session, &team.writer, "a").await.refused(409, "plan_not_approved");
    plan.verify(&team.writer, session).await.refused(409, "plan_not_approved").saying("is denied");
    team.server.admin.call("DELETE", &format!("{RULES}/policies/none"), json!({})).await.expect(200);
    statehouse::service::review::standing::judge_outdated(&team.server.app).await.unwrap();
    assert_eq!(team.writer.look("w/plans").await.each("status"), json!(["approved"]));

    protect(&team.server, json!({ "workspaces": "*", "approvals": 2 })).await;
    plan.verify(&team.writer, session).await.refused(409, "plan_not_approved").saying("1 of the 2");
    lock_in(session, &team.writer, "a").await.refused(409, "plan_not_approved");
    plan.decide(&team.server.admin, "approve").await.expect(200);
    lock_in(session, &team.writer, "a").await.expect(200);
}

#[tokio::test]
async fn a_plan_that_is_rejected_while_its_run_waits_in_line_does_not_get_the_lock() {
    let team = Team::start().await;
    let plan = team.approved(creating("a")).await;
    let path = format!("/state/acme/w?wait=50&session={}", plan.pass(&team.writer).await);
    team.planner.lock_for("w", "p", "OperationTypePlan").await.expect(200);
    let reject = async {
        eventually("the run waits", async || team.server.database.count("lock_waiters").await == 1).await;
        plan.decide(&team.approver, "reject").await.expect(200);
        team.planner.force_unlock("w").await.expect(200);
    };
    let (answer, ()) = tokio::join!(team.writer.call("LOCK", &path, lock_body("a", "OperationTypeApply")), reject);
    answer.refused(409, "plan_not_approved").saying("rejected");
}

#[tokio::test]
async fn the_run_is_compared_with_its_plan() {
    let mut moved = change("box.to", &["no-op"]);
    moved["previous_address"] = "box.from".into();
    let planned = [
        change("box.new", &["create"]),
        change("box.old", &["delete"]),
        change("box.swap", &["delete", "create"]),
        change("box.stays", &["no-op"]),
        moved,
    ];
    // The refresh found `vanished` gone, so the plan does not list it.
    let before = "old swap stays from vanished";
    for (snapshots, succeeded, expected) in [
        ("new swap=2 stays to=from", None, json!(["applied", [], []])),
        ("old stays to=from; new swap=2 stays to=from", Some(true), json!(["applied", [], []])),
        ("new swap stays to=from", Some(true), json!(["applied", [], []])),
        ("new swap=2 stays to=from", Some(false), json!(["partly_applied", [], []])),
        ("stays to=from", None, json!(["partly_applied", [], ["box.new", "box.swap"]])),
        ("new swap=2 stays to=from extra", Some(true), json!(["deviated", ["box.extra"], []])),
        ("new swap=2 to=from", None, json!(["deviated", ["box.stays"], []])),
        ("new swap=2 stays=2 to=from", None, json!(["deviated", ["box.stays"], []])),
        ("new swap=2 elsewhere=stays to=from", None, json!(["deviated", ["box.elsewhere", "box.stays"], []])),
    ] {
        let server = Server::start().await;
        server.admin.write("w", boxes(1, before)).await.expect(200);
        let team = Team::on(server).await;
        let plan = team.store_as(&team.planner, plans::plan(planned.to_vec())).await;
        plan.decide(&team.approver, "approve").await.expect(200);
        let session = plan.pass(&team.writer).await;
        lock_in(session, &team.writer, "a").await.expect(200);
        for (serial, names) in (2..).zip(snapshots.split(';')) {
            team.writer.write("w?ID=a", boxes(serial, names)).await.expect(200);
        }
        assert_eq!(team.status(&plan).await, "applying");
        team.writer.unlock("w", "a").await.expect(200);

        let finish = format!("{}/finish", plan.path);
        team.writer.rest("POST", &finish, json!({ "session": Uuid::nil(), "succeeded": false })).await.expect(200);
        if let Some(succeeded) = succeeded {
            team.writer.rest("POST", &finish, json!({ "session": session, "succeeded": succeeded })).await.expect(200);
        }
        let it = team.writer.look(&plan.path).await.json();
        assert_eq!(json!([it["status"], it["run"]["unplanned"], it["run"]["missing"]]), expected, "{snapshots}");
    }
}

#[tokio::test]
async fn webhooks_hear_of_a_plan_that_waits_is_approved_deviates_or_is_overridden() {
    let team = Team::on(Server::start_with(&[ALLOW_LOOPBACK, "--public-url=https://state.example"]).await).await;
    let receiver = Receiver::start().await;
    let events = ["plan.pending", "plan.approved", "plan.deviated", "protection.overridden"];
    let webhook = receiver.subscribe(&team.server.admin, json!({ "events": events })).await;

    let plan = team.approved(creating("a")).await;
    plan.decide(&team.approver, "approve").await.expect(200);
    let session = plan.pass(&team.writer).await;
    lock_in(session, &team.writer, "a").await.expect(200);
    team.writer.write("w?ID=a", boxes(1, "a b")).await.expect(200);
    team.writer.unlock("w", "a").await.expect(200);
    team.writer.rest("POST", &format!("{}/finish", plan.path), json!({ "session": session, "succeeded": true })).await;
    let admin = &team.server.admin;
    admin.rest("POST", "w/overrides", json!({ "session": session, "reason": "INC-1" })).await.expect(200);
    lock_in(session, admin, "b").await.expect(200);

    let heard: Vec<_> = receiver.calls(4).await.iter().map(|call| call.verified(&webhook)).collect();
    assert_eq!(heard.iter().map(|it| it["type"].clone()).collect::<Value>(), json!(events));
    assert_eq!(heard[0]["data"]["url"], format!("https://state.example/ui/projects/acme/workspaces/{}", plan.path));
    assert_eq!((&heard[2]["data"]["addresses"], &heard[3]["data"]["reason"]), (&json!(["box.b"]), &json!("INC-1")));
    assert_eq!(team.server.database.count("deliveries").await, 4);
}

#[tokio::test]
async fn a_rename_does_not_shed_a_protection_unnoticed() {
    let server = Server::start().await;
    server.admin.write("prod/db", state(1, "x")).await.expect(200);
    protect(&server, json!({ "workspaces": "prod/**", "keep": ["module.db.*"] })).await;
    protect(&server, json!({ "workspaces": "lax/**" })).await;
    let partial =
        Cli::of(&server.caller_with("acme", json!({ "name": "x", "role": "admin", "workspaces": "**" })).await);

    for name in ["acme/dev/db", "acme/lax/db"] {
        partial.run(&["rename", "acme/prod/db", name, "--yes"]).await.failure("less protected");
    }
    partial.run(&["rename", "acme/prod/db", "acme/dev/db", "--yes", "--unprotect"]).await.failure("whole of project");
    partial.run(&["rename", "acme/prod/db", "acme/prod/main", "--yes"]).await.success();
    assert_eq!(server.database.count("audit WHERE action = 'override.use'").await, 0);

    Cli::of(&server.admin).run(&["rename", "acme/prod/main", "acme/dev/db", "--yes", "--unprotect"]).await.success();
    assert_eq!(server.database.count("audit WHERE action = 'override.use'").await, 1);
    server.admin.lock("dev/db", "a").await.expect(200);
}

#[tokio::test]
async fn nothing_is_protected_while_an_older_server_could_let_applies_through() {
    let server = Server::on(Database::of_first_release().await, Server::config(&[])).await;
    let add = ["protect", "add", "acme", "--workspaces=**"];
    Cli::of(&server.admin).run(&add).await.failure("migrate --finish");
    server
        .admin
        .rest("POST", "new/plans", plans::upload(0, &plans::plan(Vec::new())))
        .await
        .refused(409, "upgrade_unfinished");
    Cli::offline(&server.database).run(&["migrate", "--finish"]).await.success();
    Cli::of(&server.admin).run(&add).await.success();
}
