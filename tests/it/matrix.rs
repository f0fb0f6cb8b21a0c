//! Every operation in `openapi.yaml`, crossed with every kind of caller. A new operation fails until it is listed.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Caller, Server, states::*};

const ROLES: [&str; 6] = ["outputs", "viewer", "reader", "planner", "writer", "admin"];

#[derive(Clone, Copy, PartialEq)]
enum Needs {
    Nothing,
    /// Any valid credential. The answer must not name what the caller cannot see.
    Credential,
    /// This role or a later one, on the workspace.
    Workspace(&'static str),
    /// `viewer` or more on any part of the project.
    PartOfProject,
    ProjectAdmin,
    ServerAdmin,
}

/// What each operation needs, with a query string and a body that get past its parser.
fn rule(operation: &str) -> Option<(Needs, &'static str, Value)> {
    use Needs::*;
    let plain = |needs| (needs, "", Value::Null);
    let sending = |needs, body| (needs, "", body);
    Some(match operation {
        "server.health" | "server.ready" | "server.metrics" | "server.openapi" => plain(Nothing),
        "oauth.issuers" | "oauth.exchange" | "oauth.revoke" => plain(Nothing),
        "identity.read" | "project.list" => plain(Credential),
        "state.read" => plain(Workspace("reader")),
        "state.write" => sending(Workspace("writer"), serde_json::from_str(&empty_state(9)).unwrap()),
        "state.delete" => plain(Workspace("writer")),
        "lock.acquire" | "lock.release" => sending(Workspace("planner"), lock_body("a", "OperationTypePlan")),
        "project.read" => plain(PartOfProject),
        "project.update" => sending(ProjectAdmin, json!({})),
        "token.create" => sending(ProjectAdmin, json!({ "name": "x", "role": "viewer" })),
        "token.revoke_by_creator" => (ProjectAdmin, "?created_by=nobody", Value::Null),
        "grant.create" => sending(ProjectAdmin, json!({ "issuer": "cert", "claims": { "cn": "x" }, "role": "viewer" })),
        "project.delete" | "token.list" | "token.revoke" | "grant.list" | "grant.delete" => plain(ProjectAdmin),
        "audit.list" => (ProjectAdmin, "?project=acme", Value::Null),
        "project.create" => sending(ServerAdmin, json!({ "name": "new" })),
        "token.list_exchanged" | "token.revoke_exchanged" => plain(ServerAdmin),
        "token.revoke_everywhere" => (ServerAdmin, "?created_by=nobody", Value::Null),
        "workspace.list_all" | "lock.list" => plain(Credential),
        "workspace.list" => plain(PartOfProject),
        "workspace.read" | "lock.read" | "refused.list" | "refused.diff" => plain(Workspace("viewer")),
        "version.list" | "version.read" | "version.resources" | "version.diff" => plain(Workspace("viewer")),
        "version.blame" => (Workspace("viewer"), "?address=a.b", Value::Null),
        "version.state" | "refused.state" => plain(Workspace("reader")),
        "lock.force_release" => (Workspace("planner"), "?id=a", Value::Null),
        "workspace.delete" => plain(Workspace("writer")),
        "version.upload" => sending(Workspace("writer"), serde_json::from_str(&empty_state(9)).unwrap()),
        "workspace.restore" | "workspace.unfreeze" | "version.purge" | "refused.promote" | "refused.discard" => {
            plain(Workspace("admin"))
        }
        "workspace.rename" => sending(Workspace("admin"), json!({ "name": "prod/renamed", "dry_run": true })),
        "workspace.freeze" => sending(Workspace("admin"), json!({ "reason": "x" })),
        "workspace.rollback" => sending(Workspace("admin"), json!({ "version": 1, "reason": "x" })),
        "outputs.read" => plain(Workspace("outputs")),
        "outputs.list" | "drift.list" => plain(Workspace("viewer")),
        "drift.submit" => sending(Workspace("planner"), json!({ "changes": [] })),
        "workspace.reindex" => plain(Workspace("admin")),
        "estate.search" => (Credential, "?type=terraform_data", Value::Null),
        "estate.inventory" | "estate.shared_objects" | "estate.dependencies" => plain(Credential),
        "lock.heartbeat" => sending(Credential, json!({ "session": uuid::Uuid::max() })),
        "webhook.create" => sending(ProjectAdmin, json!({ "url": "http://127.0.0.1", "events": ["webhook.test"] })),
        "webhook.list" | "webhook.delete" | "webhook.test" | "webhook.deliveries" => plain(ProjectAdmin),
        "retention.run" => plain(ProjectAdmin),
        _ => return None,
    })
}

/// Each operation's ID, method and path, with the verbs that only an extension can describe.
fn operations() -> Vec<(String, String, String)> {
    let document: Value = yaml_serde::from_str(include_str!("../../openapi.yaml")).unwrap();
    let mut all = Vec::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        let usual = item.as_object().unwrap().iter().filter_map(|(method, it)| Some((method, it.get("operationId")?)));
        for (method, id) in usual.chain(item["x-other-methods"].as_object().into_iter().flatten()) {
            all.push((id.as_str().unwrap().to_owned(), method.to_uppercase(), path.clone()));
        }
    }
    all
}

struct Party {
    name: String,
    caller: Caller,
    may: Box<dyn Fn(Needs) -> bool>,
}

async fn parties(server: &Server) -> Vec<Party> {
    use Needs::*;
    let rank = |role: &str| ROLES.iter().position(|it| *it == role).unwrap();
    let party = |name: &str, caller, may: Box<dyn Fn(Needs) -> bool>| Party { name: name.to_owned(), caller, may };
    let admin_of = async |project, workspaces: Option<&str>| {
        server.caller_with(project, json!({ "name": "x", "role": "admin", "workspaces": workspaces })).await
    };
    let mut all = vec![
        party("no credential", server.admin.with_token(""), Box::new(|_| false)),
        party("another project's admin", admin_of("other", None).await, Box::new(|_| false)),
        party(
            "an admin outside the glob",
            admin_of("acme", Some("dev/**")).await,
            Box::new(|needs| needs == PartOfProject),
        ),
        party(
            "an admin inside the glob",
            admin_of("acme", Some("prod/*")).await,
            Box::new(|needs| matches!(needs, PartOfProject | Workspace(_))),
        ),
        party("a server admin", server.admin.clone(), Box::new(|_| true)),
    ];
    for role in ROLES {
        let may = move |needs| match needs {
            // A viewer sees no values, and so no outputs.
            Workspace("outputs") => role != "viewer",
            Workspace(needed) => rank(role) >= rank(needed),
            PartOfProject => role != "outputs",
            ProjectAdmin => role == "admin",
            _ => false,
        };
        all.push(party(role, server.caller(role).await, Box::new(may)));
    }
    all
}

#[tokio::test]
async fn every_operation_answers_exactly_those_who_may_use_it() {
    let missing: BTreeSet<_> = operations().into_iter().map(|(id, ..)| id).filter(|id| rule(id).is_none()).collect();
    assert!(missing.is_empty(), "add these to `rule`: {missing:?}");

    let server = Server::start_with(&["--webhook-networks=127.0.0.1"]).await;
    server.create_project("other").await;
    server.admin.write("prod/guarded", state(1, "keeps the project, and is there to be found")).await.expect(200);
    let parties = parties(&server).await;
    for (id, method, template) in operations() {
        let (needs, query, body) = rule(&id).unwrap();
        for Party { name, caller, may } in &parties {
            // A workspace each, so that one caller's success cannot refuse the next.
            let workspace = format!("prod%2Fguarded-{}", uuid::Uuid::new_v4().simple());
            if matches!(needs, Needs::Workspace(_)) {
                server.admin.write(&workspace, empty_state(1)).await.expect(200);
            }
            let path =
                template.replace("{project}", "acme").replace("{workspace}", &workspace).replace("{version}", "1");
            let path = path.replace("{id}", &uuid::Uuid::max().to_string()) + query;
            let reply = if body.is_null() {
                caller.send(&method, &path, "").await
            } else {
                caller.call(&method, &path, body.clone()).await
            };

            let context = format!("{method} {template} by {name}: {} {}", reply.status, reply.text());
            match needs {
                Needs::Nothing => assert!(reply.status == 200 || reply.status == 400, "{context}"),
                _ if caller.token.is_empty() => assert_eq!(reply.status, 401, "{context}"),
                Needs::Credential => {
                    assert_eq!(reply.status, 200, "{context}");
                    // A caller's own refusals repeat the names that it asked for.
                    let blind = !may(Needs::Workspace("viewer")) && id != "identity.read";
                    assert!(!blind || !reply.text().contains("guarded"), "{context}");
                }
                _ if may(needs) => assert!(matches!(reply.status, 200 | 201 | 404 | 409), "{context}"),
                _ => assert_eq!(reply.status, 403, "{context}"),
            }
        }
    }
}
