//! What needs attention, filters, and the dependency graph, in an estate that does not fit a page.

use serde_json::json;

use crate::support::{
    Cli, Server, eventually,
    receiver::{ALLOW_LOOPBACK, Receiver},
    states::*,
    visitor::Visitor,
};

#[tokio::test]
async fn the_worst_comes_first_however_much_is_routine() {
    let (server, receiver) = (Server::start_with(&[ALLOW_LOOPBACK]).await, Receiver::start().await);
    let (admin, visitor) = (&server.admin, Visitor::sign_in(&server.admin).await);
    receiver.answer(410);
    receiver.subscribe(admin, json!({ "events": ["write.refused"] })).await;
    let drift = json!({ "changes": [{ "address": "box.gone", "action": "delete" }] });
    for number in 0..60 {
        admin.write(&format!("a{number}"), empty_state(1)).await.expect(200);
        admin.rest("POST", &format!("a{number}/drift-reports"), drift.clone()).await.expect(201);
    }
    let bucket = || resource("aws_s3_bucket", "logs", json!({ "id": "logs" }));
    admin.write("y", document("main", 2, vec![bucket()])).await.expect(200);
    admin.write("z", document("main", 1, vec![bucket(), remote_state("acme/a0", json!({}))])).await.expect(200);
    admin.delete("a0").await.expect(200);
    admin.write("y", empty_state(1)).await.expect(409);
    admin.lock("z", "old").await.expect(200);
    server.database.execute("UPDATE locks SET acquired_at = now() - interval '1 day'").await;
    eventually("the webhook has failed", async || visitor.get("/ui").await.words().contains("Failing")).await;

    let entries = server.database.count("audit").await;
    let counts = "Refused writes 1 Stale locks 1 Shared objects 1 Missing producers 1 Failing webhooks 1 Drift 59 \
                  Not checked for drift 2";
    let page = visitor.get("/ui").await.shows(counts).shows("acme/z reads acme/a0");
    let place = |words| page.words().find(words).unwrap();
    assert!(
        place("Filter") < place("acme/y") && place("acme/y") < place("acme/z") && place("acme/z") < place("acme/a1")
    );
    visitor.get("/ui/projects/acme/workspaces/y").await.shows("another owner: 1");
    visitor.get("/ui/search?type=aws_s3_bucket").await.shows("aws_s3_bucket.logs shared");
    assert_eq!(server.database.count("audit").await, entries);
    let all = visitor.get(&page.link("List all 59").unwrap()).await;
    assert_eq!(all.words().matches("First found").count(), 59);
    visitor.get("/ui/projects/acme/workspaces/a1/drift").await.shows("box.gone (it no longer exists");

    let part = server.caller_with("acme", json!({ "name": "x", "role": "viewer", "workspaces": "a1*" })).await;
    let page = Visitor::sign_in(&part).await.get("/ui").await.shows("Needs attention Drift 11 Drift 11");
    page.hides("acme/y").hides("acme/z").hides("webhook");
}

#[tokio::test]
async fn filters_take_what_pages_print() {
    let server = Server::start().await;
    let visitor = Visitor::sign_in(&server.admin).await;
    server.admin.write("prod/vpc", state(1, "x")).await.expect(200);
    server.admin.write("other", state(1, "x")).await.expect(200);
    for search in ["acme/prod/vpc", "prod/vpc", "prod~vpc", "ACME/Prod"] {
        for page in ["/ui", "/ui/projects/acme"] {
            visitor.get(&format!("{page}?search={search}")).await.holding("prod%2Fvpc").hides("workspaces/other");
        }
    }
    visitor.get("/ui?search=acme").await.shows("The project acme matches").holding("workspaces/other");
    for page in ["/ui/changes?", "/ui/past?at=0s&", "/ui/search?type=terraform_data&"] {
        visitor.get(&format!("{page}project=acme/prod/vpc")).await.shows("acme/prod/vpc").hides("acme/other");
    }

    let entry = server.admin.get("/api/v1/audit?workspace=prod/vpc").await.json()["items"][0].take();
    let (principal, at) = (entry["principal"].as_str().unwrap(), entry["at"].as_str().unwrap());
    let printed = format!("{} {} UTC", &at[..10], &at[11..19]);
    let page = visitor.get("/ui/audit").await.shows(&printed).shows(principal).shows("127.0.0.1");
    assert!(page.text().contains(r#"<option value="workspace.rollback">"#));
    for (name, value, is_found) in [
        ("workspace", "acme/prod/vpc", true),
        ("project", "acme/prod/vpc", true),
        ("principal", principal, true),
        ("principal", principal.split('#').next().unwrap(), true),
        ("principal", "token:acme/adm", false),
        ("since", &printed, true),
        ("until", &printed, true),
        ("until", "just now", true),
        ("until", "1 h ago", false),
    ] {
        let query = serde_urlencoded::to_string([(name, value), ("action", "state.write")]).unwrap();
        let page = visitor.get(&format!("/ui/audit?{query}")).await.expect(200);
        assert_eq!(page.text().contains("prod%2Fvpc"), is_found, "{query}");
    }
}

#[tokio::test]
async fn a_false_alarm_is_dismissed_until_the_object_gets_another_owner() {
    let server = Server::start().await;
    let (visitor, cli) = (Visitor::sign_in(&server.admin).await, Cli::of(&server.admin));
    let own = async |workspace| {
        let state = document("main", 1, vec![resource("aws_iam_role", "ci", json!({ "id": "ci" }))]);
        server.admin.write(workspace, state).await.expect(200);
    };
    let alarms = async || server.admin.get("/api/v1/shared-objects").await.each("type").as_array().unwrap().len();
    own("a").await;
    own("b").await;
    let of_a = server.caller_with("acme", json!({ "name": "x", "role": "admin", "workspaces": "a" })).await;
    of_a.rest("PUT", "a/dismissal", json!({ "address": "aws_iam_role.ci", "reason": "mine" })).await.expect(200);
    assert_eq!(alarms().await, 1);

    let form = visitor.get("/ui/shared").await.form("/dismiss").with("reason", "two accounts");
    visitor.send(&form).await.shows("dismissed as false are left out").hides("aws_iam_role");
    visitor.get("/ui/search?type=aws_iam_role").await.hides("badge warn");
    cli.run(&["shared-objects", "--dismissed"]).await.saying("two accounts");
    own("c").await;
    assert_eq!(alarms().await, 1);
    cli.follow("statehouse shared-objects dismiss acme/c aws_iam_role.ci --reason=three", &["-y"]).await.success();
    assert_eq!(alarms().await, 0);
    cli.follow("statehouse shared-objects reinstate acme/b aws_iam_role.ci", &[]).await.success();
    assert_eq!(alarms().await, 1);
}

#[tokio::test]
async fn the_graph_draws_groups_apart_and_centres_on_a_workspace() {
    let server = Server::start().await;
    let visitor = Visitor::sign_in(&server.admin).await;
    let reads = async |consumer: &str, producer: &str| {
        let state = document("main", 1, vec![remote_state(&format!("acme/{producer}"), json!({}))]);
        server.admin.write(consumer, state).await.expect(200);
    };
    for hub in ["hub", "small"] {
        server.admin.write(hub, empty_state(1)).await.expect(200);
    }
    for number in 0..40 {
        reads(&format!("spoke{number}"), "hub").await;
    }
    reads("leaf", "spoke7").await;
    reads("alone", "small").await;
    let page = visitor.get("/ui/graph").await.shows("42 workspaces, 41 edges This group is too large to draw");
    page.shows("2 workspaces, 1 edge");
    let centred = visitor.get("/ui/graph?around=acme/spoke7").await.shows("3 workspaces, 2 edges");
    centred.shows("acme/leaf").hides("spoke8").hides("alone");
}

#[tokio::test]
async fn an_empty_overview_leads_to_an_address_that_the_visitor_may_write() {
    let server = Server::start().await;
    let writer = server.caller_with("acme", json!({ "name": "x", "role": "writer", "workspaces": "team/*" })).await;
    Visitor::sign_in(&writer).await.get("/ui").await.shows("/state/acme/team/demo").shows("You may write there");
    writer.write("team/demo", state(1, "x")).await.expect(200);
}
