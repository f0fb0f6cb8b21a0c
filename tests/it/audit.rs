//! Reading the audit trail.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use statehouse::{
    domain::event::{AuditAction, AuditKind},
    service::ops::housekeeping::prune_audit,
};
use strum::VariantArray;

use crate::support::{Caller, Cli, Server, eventually, issuer::Issuer, plans, states::*, visitor::Visitor};

async fn actions(caller: &Caller, query: &str) -> Vec<String> {
    let page = caller.get(&format!("/api/v1/audit?{query}")).await.expect(200).json();
    page["items"].as_array().unwrap().iter().map(|entry| entry["action"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn the_trail_is_filtered_paged_and_exported() {
    let server = Server::start().await;
    let admin = server.caller("admin").await;
    server.create_project("other").await;
    server.admin.lock("a/b", "l").await.expect(200);
    admin.write("a/b", state(1, "x")).await.expect(423);
    admin.write("c", state(1, "x")).await.expect(200);

    let all = ["state.write", "state.write", "lock.acquire", "token.create", "project.create"];
    assert_eq!(actions(&admin, "").await, all);
    assert_eq!(actions(&server.admin, "project=other").await, ["project.create"]);
    assert_eq!(actions(&admin, "workspace=a/b&principal=admin").await, ["lock.acquire"]);
    assert_eq!(actions(&admin, "action=state&refused=false").await, ["state.write"]);
    assert_eq!(actions(&admin, "since=1h&action=lock.acquire").await, ["lock.acquire"]);
    assert_eq!(actions(&admin, "until=2020-01-01T00:00:00+01:00").await, [""; 0]);

    let lines = admin.get("/api/v1/audit?format=jsonl&limit=2").await.expect(200).text();
    let exported: Vec<_> =
        lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["action"].clone()).collect();
    assert_eq!(exported, all);
    admin.get("/api/v1/audit?project=other").await.expect(403);
    admin.get("/api/v1/audit?since=soon").await.expect(400).saying("write a time");
}

#[tokio::test]
async fn a_reused_project_name_does_not_inherit_the_trail() {
    let server = Server::start().await;
    server.configure(json!({ "require_lock": true })).await;
    server.admin.send("DELETE", "/api/v1/projects/acme", "").await.expect(200);
    server.create_project("acme").await;
    assert_eq!(actions(&server.caller("admin").await, "").await, ["token.create", "project.create"]);
    assert_eq!(actions(&server.admin, "action=project").await.len(), 4);
}

async fn rename(server: &Server, from: &str, to: &str) {
    server.admin.rest("POST", &format!("{}/rename", from.replace('/', "%2F")), json!({ "name": to })).await.expect(200);
}

#[tokio::test]
async fn the_kind_read_has_every_way_in_which_values_leave() {
    let server = Server::start().await;
    let reader = server.caller("reader").await;
    let owned = |name| resource("box", name, json!({ "id": "twice" }));
    server.admin.write("w", document("main", 1, vec![owned("a"), owned("b")])).await.expect(200);
    server.admin.write("w", state(1, "late")).await.expect(409);
    let refused = format!("w/refused-writes/{}", reader.look("w/refused-writes").await.each("id")[0].as_str().unwrap());
    reader.write("w", state(2, "x")).await.expect(403);
    reader.read("w").await.expect(200);
    Cli::of(&reader).run(&["pull", "acme/w"]).await.success();
    Visitor::sign_in(&reader).await.get("/ui/projects/acme/workspaces/w/download?version=1").await.expect(200);
    for path in ["w/diff", "w/versions/1/resources", "w/outputs", &format!("{refused}/diff")] {
        reader.look(&format!("{path}?values=true")).await.expect(200);
    }
    reader.look(&format!("{refused}/state")).await.expect(200);
    let plan = server.admin.rest("POST", "w/plans", plans::upload(1, &plans::plan(Vec::new()))).await.json();
    for part in ["?values=true", "/file"] {
        reader.look(&format!("w/plans/{}{part}", plan["id"].as_str().unwrap())).await.expect(200);
    }
    for path in ["/outputs/acme/w", "/api/v1/search?id=twice", "/api/v1/shared-objects"] {
        reader.get(path).await.expect(200);
    }

    let search = json!({ "secret": "is nowhere" });
    server.admin.call("POST", "/api/v1/projects/acme/secrets/find", search).await.expect(200);

    // A search for a secret is about the whole project. Every other read is found under its workspace.
    let mut found = actions(&server.admin, "workspace=w&kind=read").await;
    found.extend(actions(&server.admin, "kind=read").await.into_iter().filter(|action| action == "secret.find"));
    let expected = AuditKind::Read.actions().unwrap();
    assert_eq!(BTreeSet::from_iter(found.iter().map(String::as_str)), BTreeSet::from_iter(expected));
    assert_eq!(found.iter().filter(|action| *action == "version.state").count(), 2);
    assert_eq!(actions(&server.admin, "kind=change").await, ["plan.create", "state.write", "project.create"]);
    assert_eq!(actions(&server.admin, "kind=access").await, ["console.sign_in", "token.create"]);
    assert_eq!(actions(&server.admin, "kind=refusal").await, ["state.write", "state.write"]);
    Cli::of(&server.admin).run(&["audit", "--action", "state.read"]).await.saying("--kind read");
}

#[test]
fn the_manual_lists_every_action_under_its_kind() {
    let page = include_str!("../../docs/events.md");
    for kind in [AuditKind::Read, AuditKind::Change, AuditKind::Access] {
        let section = page.split("\n### ").find(|it| it.starts_with(&format!("`{kind}`"))).unwrap();
        let listed: Vec<_> = section.lines().filter(|line| line.starts_with("| `")).collect();
        let actions = AuditAction::VARIANTS.iter().filter(|action| action.kind() == kind);
        let expected: Vec<_> =
            actions.map(|action| format!("| `{}` | {} |", action.name(), action.meaning())).collect();
        assert_eq!(listed, expected);
    }
}

#[tokio::test]
async fn the_trail_follows_a_workspace_through_renames() {
    let server = Server::start().await;
    server.admin.write("first", state(1, "x")).await.expect(200);
    rename(&server, "first", "second").await;
    server.admin.read("second").await.expect(200);
    rename(&server, "second", "prod/third").await;
    server.admin.rest("DELETE", "first?purge=true", Value::Null).await.expect(200);
    server.admin.lock("first", "of another workspace").await.expect(200);

    let whole = ["workspace.rename", "state.read", "workspace.rename", "state.write"];
    for name in ["prod/third", "acme/prod/third", "prod", "acme/prod/", "prod/*"] {
        assert_eq!(actions(&server.admin, &format!("workspace={name}")).await, whole, "{name}");
    }
    let cli = Cli::of(&server.admin);
    cli.run(&["audit", "--workspace", "second"]).await.saying("goes on under acme/prod/third");
}

#[tokio::test]
async fn an_auditor_reads_the_trail_of_its_workspaces_alone() {
    let server = Server::start().await;
    server.create_project("other").await;
    for name in ["old", "prod/db", "secret"] {
        server.admin.write(name, state(1, "x")).await.expect(200);
    }
    server.admin.send("POST", "/state/other/prod/db", state(1, "x")).await.expect(200);
    rename(&server, "old", "prod/moved").await;
    let token = json!({ "name": "audit", "role": "outputs", "workspaces": "prod/**", "auditor": true });
    let auditor = server.caller_with("acme", token).await;

    for query in ["", "?project=acme", "?workspace=**", "?principal=admin"] {
        let page = auditor.get(&format!("/api/v1/audit{query}")).await;
        assert_eq!(page.each("workspace"), json!(["old", "prod/db", "old"]), "{query}");
    }
    let notes =
        async |name: &str| auditor.get(&format!("/api/v1/audit?workspace={name}")).await.text().replace(name, "");
    assert_eq!(notes("secret").await, notes("absent").await);
    auditor.get("/api/v1/audit?project=other").await.expect(403);
    auditor.read("prod/db").await.expect(403);
    server.caller("writer").await.get("/api/v1/audit").await.expect(403);

    let cli = Cli::of(&server.admin);
    let whole = cli.run(&["token", "create", "acme", "--name", "all", "--role", "viewer", "--auditor"]).await.success();
    let whole = server.admin.with_token(whole.stdout.trim());
    assert_eq!(actions(&whole, "action=project").await, ["project.create"]);
    assert!(Visitor::sign_in(&whole).await.get("/ui/audit?kind=change").await.expect(200).text().contains("secret"));
}

#[tokio::test]
async fn a_filter_that_can_match_nothing_says_so() {
    let server = Server::start().await;
    server.admin.write("w", state(1, "x")).await.expect(200);
    let cli = Cli::of(&server.admin);
    for (flag, value, words) in [
        ("--action", "read", "use --kind read"),
        ("--action", "state.wrote", "There is no action state.wrote"),
        ("--workspace", "nope", "is or was named nope"),
        ("--project", "nope", "No project in the trail is or was named nope"),
        ("--principal", "adm%", "No principal or person adm%"),
    ] {
        assert!(!cli.run(&["audit", flag, value]).await.saying(words).stdout.contains("None."));
    }
    assert_eq!(cli.run(&["audit", "--action", "lock", "--workspace", "w"]).await.success().stdout, "None.\n");
    cli.run(&["audit", "-n", "1"]).await.saying("raise --limit");
}

#[tokio::test]
async fn a_person_is_named_beside_their_subject() {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    let grant = json!({ "issuer": "ci", "claims": { "sub": "8f3a" }, "role": "writer", "auditor": true });
    server.admin.call("POST", "/api/v1/projects/acme/grants", grant).await.expect(201);
    let person = server.admin.with_token(&issuer.token(json!({ "sub": "8f3a", "email": "ops@example.com" })));
    person.write("w", state(1, "x")).await.expect(200);
    person.write("w", state(1, "y")).await.expect(409);
    person.lock("w", "l").await.expect(200);

    let (cli, printed) = (Cli::of(&person), "oidc:ci:8f3a (ops@example.com)");
    for command in ["audit", "history acme/w", "blame acme/w terraform_data.it", "refused list acme/w", "locks"] {
        cli.run(&command.split(' ').collect::<Vec<_>>()).await.saying(printed);
    }
    for filter in [printed, "oidc:ci", "oidc:*", "OPS@example.com", "*@example.com"] {
        let found = cli.run(&["audit", "--json", "--principal", filter]).await.json();
        assert_eq!(found["items"].as_array().unwrap().len(), 3, "{filter}");
    }
}

#[tokio::test]
async fn retention_is_off_by_default_and_a_cut_trail_says_so() {
    let server = Server::start().await;
    server.admin.write("old", state(1, "x")).await.expect(200);
    let many = "INSERT INTO audit (request_id, principal, action, details)
                SELECT gen_random_uuid(), 'admin', 'state.read', '{}' FROM generate_series(1, 10500)";
    server.database.execute(&format!("{many}; UPDATE audit SET at = at - interval '40 days'")).await;
    server.admin.write("new", state(1, "x")).await.expect(200);
    server.database.execute("UPDATE audit SET at = at - interval '29 days' WHERE workspace = 'new'").await;
    prune_audit(&server.app).await.unwrap();
    assert_eq!(server.database.count("audit").await, 10_503);

    let _pruning = Server::on(server.database.clone(), Server::config(&["--audit-retention=30d"])).await;
    eventually("both batches are removed", async || server.database.count("audit").await == 3).await;
    assert_eq!(actions(&server.admin, "").await, ["audit.prune", "audit.prune", "state.write"]);
    assert_eq!(server.database.number("SELECT sum((details->>'entries')::int) FROM audit").await, 10_502);
    let cli = Cli::of(&server.admin);
    cli.run(&["audit", "--workspace", "old"]).await.saying("have been removed (audit_retention)");
    assert!(!cli.run(&["audit", "--since", "1d"]).await.success().stdout.contains("audit_retention"));
    server.admin.read("old").await.serves(state(1, "x"));
    cli.run(&["serve", "--audit-retention=6m"]).await.failure("a day or more");
}
