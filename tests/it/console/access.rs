//! Every page and form, crossed with every role.

use serde_json::json;

use super::{CONFIRMED, W};
use crate::support::{Server, states::*, visitor::Visitor};

const ROLES: [&str; 5] = ["outputs", "viewer", "reader", "writer", "admin"];
const P: &str = "/ui/projects/acme";
const ID: &str = "ffffffff-ffff-ffff-ffff-ffffffffffff";

/// With the least role that may: `admin` of the workspace, or `owner`, an admin of the whole project.
fn addresses() -> Vec<(&'static str, String, &'static str)> {
    let mut all = Vec::new();
    let mut add = |method, base: &str, paths: &str, role| {
        all.extend(paths.split(' ').map(|path| (method, format!("{base}{}", path.replace("ID", ID)), role)));
    };
    add(
        "GET",
        "/ui",
        " /search /search?type=terraform_data /search?id=1 /shared /graph /plans /api /logins /device /changes /past?at=0s \
         /graph?around=acme/w /attention/refused_write /attention/unchecked_drift /attention/failing_webhook",
        "outputs",
    );
    add("GET", P, " /freeze", "viewer");
    add("GET", W, "/plans /plans/ID", "viewer");
    add("POST", W, "/plans/ID/decide", "viewer");
    add("GET", P, "/freeze?workspaces=**", "admin");
    add(
        "GET",
        W,
        " /resources /blame?address=a.b /outputs /drift /refused /refused/ID /diff /snapshots?run=1",
        "viewer",
    );
    // Whoever may not see values gets these pages without them.
    add("GET", W, "/resources?values=true /outputs?values=true /diff?values=true", "viewer, with values for a reader");
    add("GET", W, "/refused/ID?values=true /plans/ID?values=true", "viewer, with values for a reader");
    add("GET", W, "/download?version=1", "reader");
    add("GET", "/ui", "/search?type=terraform_data&where=id=1", "outputs");
    add("POST", P, "/freeze /unfreeze", "viewer");
    add("POST", "/ui", "/authorize /device /logins/ID/revoke", "outputs");
    add("POST", W, "/tags", "writer");
    for method in ["GET", "POST"] {
        add(
            method,
            W,
            "/rollback?version=1 /refused/ID/promote /refused/ID/discard /unlock /freeze /unfreeze /delete /restore",
            "admin",
        );
        add(method, W, "/refused/ID/merge /move /rename /purge /purge?version=1", "admin");
        add(
            method,
            P,
            "/tokens /grants /webhooks /settings /retention /protections /policies /secrets /secrets/redact",
            "owner",
        );
    }
    add("GET", "/ui", "/audit /projects/acme/webhooks/ID /projects/acme/definition", "owner");
    add("POST", P, "/tokens/ID/revoke /grants/ID/remove /webhooks/ID/test /webhooks/ID/remove", "owner");
    add("POST", P, "/protections/ID/remove /policies/x/ID/remove", "owner");
    add("POST", "/ui", "/projects", "no one here");
    all
}

#[tokio::test]
async fn each_address_answers_exactly_those_who_may_use_it() {
    let server = Server::start().await;
    server.create_project("other").await;
    let outputs = json!({ "vpc": "output-value" });
    server
        .admin
        .write(
            "w",
            with_outputs(1, outputs, vec![resource("terraform_data", "guarded", json!({ "id": "attribute-value" }))]),
        )
        .await
        .expect(200);
    let mut parties = vec![("nothing", server.caller_with("other", json!({ "name": "x", "role": "reader" })).await)];
    for role in ROLES {
        parties.push((role, server.caller_with("acme", json!({ "name": "x", "role": role, "workspaces": "w" })).await));
    }
    parties.push(("owner", server.caller("admin").await));
    let ranks: Vec<_> = parties.iter().map(|(role, _)| *role).collect();
    let rank = |role: &str| ranks.iter().position(|it| role.starts_with(it)).unwrap_or(usize::MAX);

    let mut refusals = 0;
    for (role, caller) in &parties {
        let visitor = Visitor::sign_in(caller).await;
        for (method, path, needed) in addresses() {
            let reply = if method == "GET" { visitor.get(&path).await } else { visitor.post(&path, &CONFIRMED).await };
            let (text, may) = (reply.text(), needed == "outputs" || rank(role) >= rank(needed));
            let context = format!("{method} {path} by {role}: {}", reply.status);
            assert!(
                if may { matches!(reply.status, 200 | 303 | 400 | 404 | 409) } else { reply.status == 403 },
                "{context}"
            );
            assert!(rank(role) >= rank("viewer") || !text.contains("guarded"), "{context}");
            let may_see_values = needed.ends_with("reader") && rank(role) >= rank("reader");
            assert!(may_see_values || !text.contains("-value"), "{context}");
            refusals += i64::from(!may);
            let signed_out = visitor.anonymous.send(method, &path, "").await.status;
            assert_eq!(signed_out, if method == "GET" { 303 } else { 401 }, "{method} {path}");
        }
    }
    assert_eq!(server.database.count("audit WHERE refusal = 'forbidden' AND action LIKE 'console.%'").await, refusals);
}
