//! Every operation in `openapi.yaml`, crossed with every kind of caller. A new operation fails until it is listed.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use statehouse::api::oauth::{EXCHANGE_GRANT, JWT_TYPE};

use crate::support::{Caller, Reply, Server, issuer::Issuer, native::upload, plans, states::*, visitor::Visitor};

const QUIET_POLICY: &str = "package main\ndeny contains \"never\" if false";
const ROLES: [&str; 6] = ["outputs", "viewer", "reader", "planner", "writer", "admin"];

#[derive(Clone, Copy, PartialEq)]
enum Needs {
    Nothing,
    /// Any valid credential. The answer must not name what the caller cannot see.
    Credential,
    /// This role or a later one, on the workspace.
    Workspace(&'static str),
    /// Any role on the workspace, even `outputs`.
    AnyRole,
    /// Any role on any part of the project.
    AnyRoleInProject,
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
        "refused.merge" => sending(Workspace("admin"), json!({ "base": 0 })),
        "workspace.move_out" => {
            sending(Workspace("admin"), json!({ "to": "acme/prod/moved", "all": true, "dry_run": true }))
        }
        "secret.find" | "secret.redact" => sending(ProjectAdmin, json!({ "secret": "is nowhere" })),
        "workspace.rename" => sending(Workspace("admin"), json!({ "name": "prod/renamed", "dry_run": true })),
        "workspace.freeze" => sending(Workspace("admin"), json!({ "reason": "x" })),
        "workspace.rollback" => sending(Workspace("admin"), json!({ "version": 1, "reason": "x" })),
        "outputs.read" => plain(Workspace("outputs")),
        "outputs.list" | "drift.list" => plain(Workspace("viewer")),
        "drift.submit" => sending(Workspace("planner"), json!({ "changes": [] })),
        "workspace.reindex" => plain(Workspace("admin")),
        "estate.search" => (Credential, "?type=terraform_data", Value::Null),
        "estate.changes" => plain(Credential),
        "estate.past" => (Credential, "?at=0s", Value::Null),
        "workspace.timeline" => plain(Workspace("viewer")),
        "shared_object.dismiss" => sending(Workspace("admin"), json!({ "address": "box.a", "reason": "x" })),
        "shared_object.reinstate" => (Workspace("admin"), "?address=box.a", Value::Null),
        "estate.inventory" | "estate.shared_objects" | "estate.dependencies" => plain(Credential),
        "lock.heartbeat" => sending(Credential, json!({ "session": uuid::Uuid::max() })),
        "webhook.create" => sending(ProjectAdmin, json!({ "url": "http://127.0.0.1", "events": ["webhook.test"] })),
        "webhook.list" | "webhook.delete" | "webhook.test" | "webhook.deliveries" => plain(ProjectAdmin),
        "retention.run" | "project.export" => plain(ProjectAdmin),
        "project.apply" => sending(ProjectAdmin, json!({ "definition": {} })),
        "workspace.dependencies" => sending(Workspace("writer"), json!({ "producers": [] })),
        "workspace.create" => sending(Workspace("writer"), json!({})),
        "workspace.tag" => sending(Workspace("writer"), json!({ "add": { "a": "" } })),
        "protection.create" => sending(ProjectAdmin, json!({ "workspaces": "elsewhere", "approvals": 1 })),
        "policy.create" => {
            sending(ProjectAdmin, json!({ "name": "x", "workspaces": "elsewhere", "rego": QUIET_POLICY }))
        }
        "policy.try" => sending(ProjectAdmin, json!({ "rego": QUIET_POLICY })),
        "protection.list" | "protection.delete" | "policy.list" | "policy.delete" => plain(ProjectAdmin),
        "plan.list_all" => plain(Credential),
        "plan.create" => sending(Workspace("planner"), plans::upload(1, &plans::plan(Vec::new()))),
        "plan.list" | "plan.read" => plain(Workspace("viewer")),
        "plan.file" | "plan.json" => plain(Workspace("reader")),
        "plan.verify" => {
            (Workspace("writer"), "?session=ffffffff-ffff-ffff-ffff-ffffffffffff", plans::plan(Vec::new()))
        }
        "plan.finish" => sending(Workspace("writer"), json!({ "session": uuid::Uuid::max(), "succeeded": true })),
        "plan.approve" | "plan.reject" | "plan.purge" => plain(Workspace("admin")),
        "override.create" => sending(Workspace("admin"), json!({ "session": uuid::Uuid::max(), "reason": "x" })),
        // Each workspace that the glob matches needs `admin` too.
        "workspace.freeze_matching" | "workspace.unfreeze_matching" => {
            sending(PartOfProject, json!({ "workspaces": "none/**", "reason": "x" }))
        }
        "server.discovery" | "oauth.device" => plain(Nothing),
        "login.list" | "login.revoke" => plain(Credential),
        _ => return cloud_rule(operation.strip_prefix("cloud.")?.trim_end_matches("_by_id")),
    })
}

fn cloud_rule(operation: &str) -> Option<(Needs, &'static str, Value)> {
    use Needs::*;
    let plain = |needs| (needs, "", Value::Null);
    let writing = |body| (Workspace("writer"), "", body);
    Some(match operation {
        "server.ping" => plain(Nothing),
        "identity.read" => plain(Credential),
        "project.read" | "workspace.list" => plain(AnyRoleInProject),
        "project.label" => (AnyRoleInProject, "?filter[names]=P", Value::Null),
        "workspace.read" | "tag.list" | "tag.list_values" => plain(AnyRole),
        "workspace.create" => writing(json!({ "data": { "attributes": { "name": "prod~created" } } })),
        "workspace.update" => writing(json!({ "data": {} })),
        "tag.add" | "tag.remove" | "tag.add_values" => writing(json!({ "data": [{ "attributes": { "key": "a" } }] })),
        "workspace.delete" | "workspace.safe_delete" | "lock.acquire" => plain(Workspace("writer")),
        "lock.release" | "lock.force_release" => plain(Workspace("planner")),
        "state.write" => writing(upload(&empty_state(9))),
        "state.read" | "version.read_current" => plain(Workspace("reader")),
        "version.read" => plain(Workspace("viewer")),
        "version.list" => {
            (Workspace("viewer"), "?filter[organization][name]=acme&filter[workspace][name]=prod~guarded", Value::Null)
        }
        "outputs.read" | "outputs.read_one" => plain(Workspace("outputs")),
        _ => return None,
    })
}

/// The path of a `cloud` operation on `workspace`.
async fn cloud_path(server: &Server, template: &str, workspace: &str) -> String {
    let name = workspace.replace("%2F", "~");
    let path = template.replace("{organization}", "acme").replace("{name}", &name);
    if !path.contains('{') {
        return path;
    }
    let id = server.admin.cloud_path(&name).await.replace("workspaces/ws-", "");
    path.replace("{id}", &format!("ws-{id}"))
        .replace("{version}", &format!("sv-{id}-1"))
        .replace("{output}", &format!("wsout-{id}-{}", hex::encode("vpc")))
}

struct Operation {
    id: String,
    method: String,
    template: String,
    /// The status with which it reports that it has done its job.
    success: u16,
}

/// With the verbs that only an extension can describe.
fn operations() -> Vec<Operation> {
    let document: Value = yaml_serde::from_str(include_str!("../../openapi.yaml")).unwrap();
    let mut all = Vec::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        let usual = item.as_object().unwrap().iter().filter_map(|(method, it)| Some((method, it.get("operationId")?)));
        for (method, id) in usual.chain(item["x-other-methods"].as_object().into_iter().flatten()) {
            let success =
                [201, 204].into_iter().find(|status| !item[method]["responses"][status.to_string()].is_null());
            all.push(Operation {
                id: id.as_str().unwrap().to_owned(),
                method: method.to_uppercase(),
                template: path.clone(),
                success: success.unwrap_or(200),
            });
        }
    }
    all
}

struct Party {
    name: String,
    caller: Caller,
    may: Box<dyn Fn(Needs) -> bool>,
}

async fn parties(server: &Server, project: &str) -> Vec<Party> {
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
            admin_of(project, Some("dev/**")).await,
            Box::new(|needs| matches!(needs, PartOfProject | AnyRoleInProject)),
        ),
        party(
            "an admin inside the glob",
            admin_of(project, Some("prod/*")).await,
            Box::new(|needs| matches!(needs, PartOfProject | AnyRoleInProject | AnyRole | Workspace(_))),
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
            AnyRole | AnyRoleInProject => true,
            _ => false,
        };
        all.push(party(role, server.caller_with(project, json!({ "name": role, "role": role })).await, Box::new(may)));
    }
    all
}

/// Sets up what an operation needs in order to succeed on `workspace`, and returns what stands for `{id}` in its path.
async fn arrange(server: &Server, issuer: &Issuer, operation: &str, workspace: &str, caller: &Caller) -> String {
    let admin = &server.admin;
    let create = async |kind: &str| {
        let (_, _, body) = rule(&format!("{kind}.create")).unwrap();
        admin.call("POST", &format!("/api/v1/projects/acme/{kind}s"), body).await.expect(201).json()["id"].clone()
    };
    let mut id = Value::Null;
    match operation {
        "refused.state" | "refused.diff" | "refused.merge" | "refused.promote" | "refused.discard" => {
            admin.write(workspace, state(1, "refused")).await.expect(409);
            id = admin.look(&format!("{workspace}/refused-writes")).await.each("id")[0].take();
        }
        "lock.read" => _ = admin.lock(workspace, "a").await.expect(200),
        // Only an admin may release another's lock. Whoever may not take one must not get as far as to miss it.
        "lock.release" | "lock.force_release" => _ = caller.lock_for(workspace, "a", "OperationTypePlan").await,
        "workspace.restore" => _ = admin.delete(workspace).await.expect(200),
        "workspace.unfreeze" => {
            admin.rest("PUT", &format!("{workspace}/freeze"), json!({ "reason": "x" })).await.expect(200);
        }
        "workspace.move_out" => _ = admin.write(workspace, state(2, "moves")).await.expect(200),
        "shared_object.dismiss" | "shared_object.reinstate" => {
            let twice = ["a", "b"].map(|name| resource("box", name, json!({ "id": "one-box" })));
            admin.write(workspace, document("main", 2, twice.into())).await.expect(200);
        }
        "version.purge" => _ = admin.write(workspace, empty_state(2)).await.expect(200),
        "login.revoke" if caller.token.is_empty() => id = json!(uuid::Uuid::max()),
        "login.revoke" => {
            id = Visitor::sign_in(caller).await.login().await.get("/api/v1/logins").await.each("id")[0].take()
        }
        "protection.delete" => id = create("protection").await,
        "policy.delete" => {
            admin.call("POST", "/api/v1/projects/acme/policies", rule("policy.create").unwrap().2).await.expect(201);
        }
        _ if operation.starts_with("plan.") || operation == "policy.try" => {
            let (_, _, body) = rule("plan.create").unwrap();
            let author = server.caller("planner").await;
            id = author.rest("POST", &format!("{workspace}/plans"), body).await.expect(201).json()["id"].take();
        }
        "token.revoke" => id = create("token").await,
        "grant.delete" => id = create("grant").await,
        "webhook.delete" | "webhook.test" | "webhook.deliveries" => id = create("webhook").await,
        "token.revoke_exchanged" => {
            admin.with_token(&issuer.token(json!({}))).exchanged().await;
            id = admin.get("/api/v1/tokens").await.each("id")[0].take();
        }
        _ => {}
    }
    id.as_str().unwrap_or_default().to_owned()
}

/// The open routes take their credential in a form.
async fn form_for(server: &Server, issuer: &Issuer, operation: &str) -> Option<Vec<(&'static str, String)>> {
    let jwt = issuer.token(json!({}));
    match operation {
        "oauth.exchange" => Some(vec![
            ("grant_type", EXCHANGE_GRANT.to_owned()),
            ("subject_token_type", JWT_TYPE.to_owned()),
            ("subject_token", jwt),
        ]),
        "oauth.device" => Some(vec![("client_id", "statehouse".to_owned())]),
        "oauth.revoke" => Some(vec![("token", server.admin.with_token(&jwt).exchanged().await.token)]),
        _ => None,
    }
}

#[tokio::test]
async fn every_operation_answers_exactly_those_who_may_use_it() {
    let missing: BTreeSet<_> = operations().into_iter().map(|it| it.id).filter(|id| rule(id).is_none()).collect();
    assert!(missing.is_empty(), "add these to `rule`: {missing:?}");

    let issuer = Issuer::start().await;
    let server =
        Server::start_from(Server::config_with_file(&["--webhook-networks=127.0.0.1"], &issuer.toml(""))).await;
    server.create_project("other").await;
    server.admin.write("prod/guarded", state(1, "is there to be found")).await.expect(200);
    let parties_of_acme = parties(&server, "acme").await;
    for Operation { id, method, template, success } in operations() {
        let (needs, query, body) = rule(&id).unwrap();
        for (number, mut party) in parties_of_acme.iter().enumerate() {
            // A workspace each, so that one caller's success cannot refuse the next. Likewise an empty project.
            let workspace = format!("prod%2Fguarded-{}", uuid::Uuid::new_v4().simple());
            let is_about_plans = id == "plan.list_all" || id == "policy.try";
            if (is_about_plans || matches!(needs, Needs::Workspace(_) | Needs::AnyRole)) && id != "workspace.create" {
                let first = if id.starts_with("cloud.outputs") {
                    with_outputs(1, json!({ "vpc": "x" }), Vec::new())
                } else {
                    empty_state(1)
                };
                server.admin.write(&workspace, first).await.expect(200);
            }
            let mut project = "acme".to_owned();
            let parties_of_project;
            if id == "project.delete" {
                project = format!("empty{number}");
                server.create_project(&project).await;
                parties_of_project = parties(&server, &project).await;
                party = &parties_of_project[number];
            }
            let Party { name, caller, may } = party;

            let path = if id.starts_with("cloud.") {
                cloud_path(&server, &template, &workspace).await
            } else {
                template.clone()
            };
            let path = path.replace("{project}", &project).replace("{workspace}", &workspace);
            let path = path
                .replace("{version}", "1")
                .replace("{name}", "x")
                .replace("{id}", &arrange(&server, &issuer, &id, &workspace, caller).await);
            let request = caller.request(&method, &(path + query));
            let reply = Reply::to(match form_for(&server, &issuer, &id).await {
                Some(form) => request.form(&form),
                None if body.is_null() => request,
                None => request.json(&body),
            })
            .await;

            let expected = match needs {
                Needs::Nothing => success,
                _ if caller.token.is_empty() => 401,
                _ if needs == Needs::Credential || may(needs) => success,
                _ => 403,
            };
            let context = format!("{method} {template} by {name}: {}", reply.text());
            assert_eq!(reply.status, expected, "{context}");
            // A caller's own refusals repeat the names that it asked for.
            let is_blind = needs == Needs::Credential && !may(Needs::Workspace("viewer")) && id != "identity.read";
            let is_blind = is_blind || needs == Needs::AnyRoleInProject && !may(Needs::AnyRole);
            assert!(!is_blind || !reply.text().contains("guarded"), "{context}");
        }
    }
}
