//! Roles, tokens, projects and the audit trail.

use serde_json::{Value, json};

use crate::support::{Caller, Reply, Server, states::*};

#[tokio::test]
async fn each_role_reaches_exactly_as_far_as_it_should() {
    let server = Server::start().await;
    for (role, expected) in [
        ("outputs", [403, 403, 403, 403, 403]),
        ("viewer", [403, 403, 403, 403, 403]),
        ("reader", [200, 403, 403, 403, 403]),
        ("planner", [200, 200, 403, 403, 403]),
        ("writer", [200, 200, 200, 200, 403]),
        ("admin", [200, 200, 200, 200, 200]),
    ] {
        server.admin.write(role, state(1, "x")).await.expect(200);
        let it = server.caller(role).await;
        let plan = it.lock_for("plan", "p", "OperationTypePlan").await;
        server.admin.force_unlock("plan").await.expect(200);
        let replies = [
            it.read(role).await,
            plan,
            it.lock(&format!("{role}2"), "a").await,
            it.write(role, state(2, "x")).await,
            it.delete(role).await,
        ];
        assert_eq!(replies.map(|reply| reply.status), expected, "{role}");
    }
}

#[tokio::test]
async fn no_access_is_403_whether_or_not_the_thing_exists() {
    let server = Server::start().await;
    server.create_project("other").await;
    server.admin.send("POST", "/state/other/w", state(1, "x")).await.expect(200);
    server.admin.write("dev/w", state(1, "x")).await.expect(200);
    let scoped = server.caller_with("acme", json!({ "name": "prod", "role": "admin", "workspaces": "prod/*" })).await;
    for path in [
        "other/w",
        "other/none",
        "nowhere/w",
        "acme/dev/w",
        "acme/dev/none",
        "acme/prod",
        "acme/prod/a/b",
        "acme/Prod/a",
    ] {
        scoped.get(&format!("/state/{path}")).await.refused(403, "forbidden");
    }
    scoped.read("prod/a").await.refused(404, "no_state");
    scoped
        .call("POST", "/api/v1/projects/acme/tokens", json!({ "name": "wider", "role": "admin" }))
        .await
        .refused(403, "forbidden");
    let projects = scoped.get("/api/v1/projects").await.json();
    assert_eq!((projects["items"].as_array().unwrap().len(), &projects["items"][0]["name"]), (1, &json!("acme")));
}

#[tokio::test]
async fn a_401_says_what_is_wrong() {
    let server = Server::start().await;
    let whoami = async |token: &str| Caller::new(&server.url, token).get("/api/v1/whoami").await;
    whoami("").await.refused(401, "unauthenticated").saying("TF_HTTP_USERNAME");
    whoami("sth_0000").await.refused(401, "unauthenticated").saying("did not issue");
    let reader = server.caller("reader").await;
    Reply::to(Caller::new(&server.url, "").request("GET", "/api/v1/whoami").bearer_auth(&reader.token))
        .await
        .expect(200);
    server.database.execute("UPDATE tokens SET expires_at = expires_at - interval '90 days'").await;
    whoami(&reader.token).await.refused(401, "credential_expired");
    reader.read("w").await.refused(401, "credential_expired");
}

#[tokio::test]
async fn a_revocation_holds_on_every_replica_and_can_follow_the_creator() {
    let server = Server::start().await;
    let (replica, tokens) = (server.replica().await, "/api/v1/projects/acme/tokens");
    let issue = async |by: &Caller| -> (Caller, Value) {
        let issued = by.call("POST", tokens, json!({ "name": "ci", "role": "admin" })).await.expect(201).json();
        (Caller::new(&replica.url, issued["token"].as_str().unwrap()), issued)
    };
    let (leaked, details) = issue(&server.admin).await;
    let (child, _) = issue(&leaked).await;
    let ((grandchild, _), (bystander, _)) = (issue(&child).await, issue(&server.admin).await);

    server.admin.send("DELETE", &format!("{tokens}/{}", details["id"].as_str().unwrap()), "").await.expect(200);
    leaked.read("w").await.refused(401, "credential_revoked");
    child.read("w").await.expect(404);
    Reply::to(server.admin.request("DELETE", tokens).query(&[("created_by", &details["principal"])])).await.expect(200);
    child.read("w").await.refused(401, "credential_revoked");
    grandchild.read("w").await.refused(401, "credential_revoked");
    bystander.read("w").await.expect(404);

    let first = server.admin.get(&format!("{tokens}?limit=3")).await.json();
    let last = server.admin.get(&format!("{tokens}?cursor={}", first["next_cursor"].as_str().unwrap())).await;
    assert_eq!((&last.json()["items"][0]["id"], &last.json()["next_cursor"]), (&details["id"], &Value::Null));
    assert!(last.json()["items"][0]["last_used_at"].is_string() && !last.text().contains("sth_"));
}

#[tokio::test]
async fn only_an_empty_project_is_deleted_and_its_tokens_go_with_it() {
    let server = Server::start().await;
    let admin = server.caller("admin").await;
    admin.lock("w", "a").await.expect(200);
    admin.send("DELETE", "/api/v1/projects/acme", "").await.refused(409, "project_not_empty");
    admin.unlock("w", "a").await.expect(200);
    admin.send("DELETE", "/api/v1/projects/acme", "").await.expect(200);
    server.create_project("acme").await;
    admin.read("w").await.expect(401);

    server.admin.write("w", state(1, "x")).await.expect(200);
    server.admin.delete("w").await.expect(200);
    server.admin.send("DELETE", "/api/v1/projects/acme", "").await.refused(409, "project_not_empty");
}

#[tokio::test]
async fn changes_reads_and_refusals_are_audited() {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    writer.write("w", state(2, "x")).await.expect(200);
    writer.read("w").await.expect(200);
    writer.write("w", state(1, "x")).await.expect(409);
    writer.write("w", "{").await.expect(400);
    writer.get("/api/v1/projects/acme/tokens").await.expect(403);
    let trail = "SELECT concat_ws(' ', action, project, workspace, refusal) FROM audit WHERE principal LIKE 'token:%' ORDER BY id";
    let expected = [
        "state.write acme w",
        "state.read acme w",
        "state.write acme w serial_conflict",
        "state.write acme w invalid_state",
        "token.list acme forbidden",
    ];
    assert_eq!(server.database.texts(trail).await, expected);

    let me = writer.get("/api/v1/whoami").await.json();
    assert_eq!((&me["roles"][0]["role"], &me["refusals"][2]["refusal"]), (&json!("writer"), &json!("serial_conflict")));
    assert_eq!(server.admin.get("/api/v1/whoami").await.json()["refusals"], json!([]));
}

#[tokio::test]
async fn what_cannot_be_audited_does_not_happen() {
    let server = Server::start().await;
    server.admin.write("w", state(1, "s3cr3t")).await.expect(200);
    server.database.execute("ALTER TABLE audit ADD CHECK (false) NOT VALID").await;
    assert!(!server.admin.read("w").await.expect(500).text().contains("s3cr3t"));
    server.admin.write("w", state(2, "x")).await.expect(500);
    server.admin.lock("w", "a").await.expect(500);
    assert_eq!((server.database.count("versions").await, server.database.count("locks").await), (1, 0));
}
