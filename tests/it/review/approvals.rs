//! Who may approve, and for how long an approval counts.

use serde_json::{Value, json};

use super::{RULES, Stored, Team, lock_in, protect};
use crate::support::{
    Caller, Cli,
    issuer::Issuer,
    plans::{self, change},
    visitor::Visitor,
};

async fn token_made_by(maker: &Caller) -> Caller {
    let request = json!({ "name": "made", "role": "admin" });
    maker.with_token(
        maker.call("POST", &format!("{RULES}/tokens"), request).await.expect(201).json()["token"].as_str().unwrap(),
    )
}

#[tokio::test]
async fn an_author_cannot_approve_under_any_token_of_its_own_making() {
    let team = Team::start().await;
    let author = team.server.caller("admin").await;
    let plan = team.store_as(&author, plans::plan(Vec::new())).await;
    let child = token_made_by(&author).await;
    let grandchild = token_made_by(&child).await;
    for caller in [&author, &child, &grandchild, &Visitor::sign_in(&grandchild).await.login().await] {
        plan.decide(caller, "approve").await.refused(403, "forbidden").saying("author");
        assert_eq!(caller.get("/api/v1/plans?waiting=true").await.each("id"), json!([]));
    }
    assert_eq!(team.status(&plan).await, "pending");
    assert_eq!(team.approver.get("/api/v1/plans?waiting=true").await.each("id"), json!([plan.review["id"]]));
}

#[tokio::test]
async fn each_approver_counts_once_and_only_within_its_workspaces() {
    let team = Team::start().await;
    protect(&team.server, json!({ "workspaces": "**", "approvals": 2 })).await;
    let plan = team.store(Vec::new()).await;
    let tokens = format!("{RULES}/tokens");
    let blind = json!({ "name": "x", "role": "viewer", "approver": true });
    team.server.admin.call("POST", &tokens, blind).await.refused(400, "invalid_request").saying("reader");
    let elsewhere = json!({ "name": "x", "role": "writer", "approver": true, "workspaces": "other" });
    for caller in [&team.server.caller_with("acme", elsewhere).await, &team.writer] {
        plan.decide(caller, "approve").await.refused(403, "forbidden");
        plan.decide(caller, "reject").await.refused(403, "forbidden");
    }

    let login = Visitor::sign_in(&team.approver).await.login().await;
    for caller in [&team.approver, &team.approver, &login] {
        assert_eq!(plan.decide(caller, "approve").await.expect(200).json()["status"], "pending");
    }
    assert_eq!(team.approver.get("/api/v1/plans?waiting=true").await.each("id"), json!([]));
    assert_eq!(plan.decide(&team.server.admin, "approve").await.json()["status"], "approved");
    team.approver.lock_for("w", "a", "OperationTypePlan").await.expect(403);
}

#[tokio::test]
async fn a_rejection_is_final_and_an_author_may_withdraw() {
    let team = Team::start().await;
    let plan = team.approved(Vec::new()).await;
    let id = plan.review["id"].as_str().unwrap();
    for _ in 0..2 {
        Cli::of(&team.planner)
            .run(&["plan", "reject", "acme/w", id, "--comment=wrong branch"])
            .await
            .saying("is rejected");
    }
    plan.decide(&team.server.admin, "approve").await.refused(409, "plan_closed");
    Cli::of(&team.writer).run(&["plan", "show", "acme/w", id]).await.saying("wrong branch");
    Cli::of(&team.writer).run(&["plan", "apply", "acme/w", id, "--", "false"]).await.failure("nothing was applied");
    Cli::of(&team.writer).run(&["plan", "show", "acme/w", &uuid::Uuid::nil().to_string()]).await.failure("has no plan");
}

#[tokio::test]
async fn an_approval_ends_with_its_right_and_not_with_its_credential() {
    let issuer = Issuer::start().await;
    let team = Team::on(issuer.server("").await).await;
    let admin = &team.server.admin;
    let grant = json!({ "issuer": "ci", "claims": { "sub": "job" }, "role": "reader", "approver": true });
    let add_grant = async || admin.call("POST", &format!("{RULES}/grants"), grant.clone()).await.expect(201).json();
    let person = admin.with_token(&issuer.token(json!({})));
    let is_stopped = async |plan: &Stored, session| {
        lock_in(session, &team.writer, "a").await.refused(409, "plan_not_approved").saying("has lost the right");
        assert_eq!(admin.look(&plan.path).await.json()["approvals"][0]["counts"], false);
    };

    let id = add_grant().await["id"].take();
    let plan = team.store(vec![change("box.a", &["create"])]).await;
    plan.decide(&person.exchanged().await, "approve").await.expect(200);
    team.server.database.execute("DELETE FROM exchanged_tokens").await;
    let session = plan.pass(&team.writer).await;
    admin.call("DELETE", &format!("{RULES}/grants/{}", id.as_str().unwrap()), json!({})).await.expect(200);
    is_stopped(&plan, session).await;

    // Someone who has left still has the claims that the approval recorded.
    add_grant().await;
    assert_eq!(team.status(&plan).await, "approved");
    admin.call("DELETE", &format!("{RULES}/tokens?created_by=oidc:ci:job"), json!({})).await.expect(200);
    is_stopped(&plan, session).await;

    let plan = team.approved(Vec::new()).await;
    team.server.database.execute("UPDATE tokens SET expires_at = now() WHERE approver").await;
    let session = plan.pass(&team.writer).await;
    team.server.database.execute("UPDATE tokens SET revoked_at = now() WHERE approver").await;
    is_stopped(&plan, session).await;

    plan.decide(admin, "approve").await.expect(200);
    lock_in(session, &team.writer, "a").await.expect(200);
    assert_eq!(admin.look(&plan.path).await.json()["run"]["approved_by"], json!(["admin"]));
}

#[tokio::test]
async fn plans_are_found_by_commit_and_status_across_pages() {
    let team = Team::start().await;
    let mut ids = Vec::new();
    for commit in ["AAAA1111", "bbbb2222", "aaaa3333", "aaaa4444"] {
        let mut upload = plans::upload(0, &plans::plan(Vec::new()));
        upload["commit"] = commit.into();
        ids.push(team.planner.rest("POST", "w/plans", upload).await.expect(201).json()["id"].take());
    }
    team.approver.rest("POST", &format!("w/plans/{}/approve", ids[2].as_str().unwrap()), json!({})).await.expect(200);

    let first = team.writer.look("w/plans?commit=aaaa&status=pending&limit=1").await.json();
    let next = format!("w/plans?commit=aaaa&status=pending&limit=1&cursor={}", first["next_cursor"].as_str().unwrap());
    let second = team.writer.look(&next).await.json();
    assert_eq!(
        [&first["items"][0]["id"], &second["items"][0]["id"], &second["next_cursor"]],
        [&ids[3], &ids[0], &Value::Null]
    );

    let cli = Cli::of(&team.writer);
    for place in ["acme", "acme/w"] {
        assert_eq!(
            cli.run(&["plan", "list", place, "--status=approved", "--json"]).await.json()["items"][0]["id"],
            ids[2]
        );
    }
    cli.run(&["plan", "list", "--commit=main"]).await.failure("no branch or tag");
    cli.run(&["plan", "list", "acme/typo"]).await.failure("no workspace");
}
