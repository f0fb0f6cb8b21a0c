//! Repairs and administration through forms.

use serde_json::json;

use super::W;
use crate::support::{
    Caller, Cli, Reply, Server,
    page::Form,
    receiver::{ALLOW_LOOPBACK, Receiver},
    states::*,
    visitor::Visitor,
};

/// Opens an action's preview, and returns its form, filled in.
async fn preview(visitor: &Visitor, action: &str, words: &str) -> Form {
    let page = visitor.get(&format!("{W}/{action}")).await.expect(200).shows(words);
    page.form(action.split('?').next().unwrap()).confirmed()
}

async fn refused_id(admin: &Caller) -> String {
    admin.look("w/refused-writes").await.each("id")[0].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn each_action_does_only_what_was_previewed_and_records_its_reason() {
    let server = Server::start().await;
    let (admin, visitor) = (&server.admin, Visitor::sign_in(&server.admin).await);
    admin.write("w", empty_state(1)).await.expect(200);
    admin.write("w", state(2, "b")).await.expect(200);
    admin.write("w", state(2, "refused")).await.expect(409);
    let refused = format!("refused/{}", refused_id(admin).await);
    let outdated = [
        preview(&visitor, "rollback?version=1", "will be orphaned").await,
        preview(&visitor, &format!("{refused}/promote"), "terraform_data.it").await,
        preview(&visitor, &format!("{refused}/discard"), "Serial 2").await,
        preview(&visitor, "delete", "orphaned, not destroyed: 1").await,
        preview(&visitor, "rename?name=acme/other", "It becomes acme/other").await,
        preview(&visitor, "purge?version=1", "for good").await,
    ];
    admin.write("w", state(3, "c")).await.expect(200);
    for form in &outdated {
        let again = visitor.send(form).await.expect(409).shows("Nothing was done.").form(&form.action);
        assert_eq!([again.value("reason"), again.value("confirmed")], ["an incident", ""], "{}", form.action);
    }
    let form = preview(&visitor, "rollback?version=1", "version 4").await;
    for left_out in ["reason", "confirmed", "_preview"] {
        visitor.send(&form.with(left_out, "")).await.expect(400);
    }
    admin.lock("w", "first").await.expect(200);
    let outdated = preview(&visitor, "unlock", "lock first").await;
    admin.unlock("w", "first").await.expect(200);
    admin.lock("w", " second \"<").await.expect(200);
    visitor.send(&outdated).await.expect(409);
    admin.read("w").await.serves(state(3, "c"));

    let promote = format!("{refused}/promote");
    for action in ["unlock", "freeze", "rollback?version=1", &promote, "unfreeze", "delete", "restore"] {
        visitor.send(&preview(&visitor, action, "Reason").await).await.expect(200);
    }
    admin.read("w").await.serves(state(5, "refused"));
    for action in ["purge?version=1", "rename?name=gone"] {
        visitor.send(&preview(&visitor, action, "Reason").await).await.expect(200);
    }
    for action in ["delete", "purge"] {
        let form = visitor.form(&format!("/ui/projects/acme/workspaces/gone/{action}")).await;
        visitor.send(&form.confirmed()).await.expect(200);
    }
    let recorded =
        server.database.texts("SELECT action FROM audit WHERE details->>'reason' = 'an incident' ORDER BY id").await;
    let expected = "lock.force_release workspace.freeze workspace.rollback refused.promote workspace.unfreeze \
                    state.delete workspace.restore version.purge workspace.rename state.delete workspace.purge";
    assert_eq!((recorded.join(" "), server.database.count("versions").await), (expected.to_owned(), 0));
}

#[tokio::test]
async fn a_preview_notices_a_snapshot_a_freeze_and_a_second_deletion() {
    let server = Server::start().await;
    let (admin, visitor) = (&server.admin, Visitor::sign_in(&server.admin).await);
    admin.write("w", state(1, "x")).await.expect(200);
    admin.lock("w", "live").await.expect(200);
    let unlock = preview(&visitor, "unlock", "Its run has written nothing.").await;
    admin.write("w?ID=live", state(2, "y")).await.expect(200);
    visitor.send(&unlock).await.expect(409).shows("which made version 2");
    visitor.get(W).await.shows("It last wrote").hides("/rollback").hides("/delete").hides("/rename");
    visitor.get(&format!("{W}/rollback?version=1")).await.shows("A run holds the lock").hides("confirmed");
    admin.unlock("w", "live").await.expect(200);
    visitor.send(&unlock).await.expect(409).shows("is not locked").shows("Your reason was: an incident");

    let (rollback, freeze) =
        (preview(&visitor, "rollback?version=1", "").await, preview(&visitor, "freeze", "refused").await);
    admin.rest("PUT", "w/freeze", json!({ "reason": "first incident" })).await.expect(200);
    let unfreeze = preview(&visitor, "unfreeze", "first incident").await;
    admin.rest("PUT", "w/freeze", json!({ "reason": "second incident" })).await.expect(200);
    for outdated in [rollback, freeze, unfreeze] {
        visitor.send(&outdated).await.expect(409).shows("second incident");
    }
    visitor.get(W).await.hides("/delete");
    admin.write("w", state(3, "refused")).await.expect(423);
    let discard = preview(&visitor, &format!("refused/{}/discard", refused_id(admin).await), "for good").await;
    visitor.send(&discard).await.shows("Discarded.");
    assert_eq!(server.database.count("refused_writes").await, 0);

    admin.rest("DELETE", "w/freeze", json!(null)).await.expect(200);
    admin.delete("w").await.expect(200);
    let outdated = [preview(&visitor, "restore", "Version 2, by admin").await, preview(&visitor, "purge", "").await];
    admin.get("/state/acme/w").await.expect(404);
    admin.write("w", state(3, "x")).await.expect(200);
    admin.delete("w").await.expect(200);
    for form in outdated {
        visitor.send(&form).await.expect(409);
    }
    assert_eq!(server.database.count("versions").await, 3);
}

/// The question waits for its answer, which gives the test time to change what was shown.
#[tokio::test]
async fn a_command_does_nothing_if_what_it_asked_about_has_changed() {
    let server = Server::start().await;
    let (admin, cli) = (&server.admin, Cli::of(&server.admin));
    let mut serial = 2;
    let mut write = async |workspace: &str| {
        serial += 1;
        admin.write(workspace, state(serial, &serial.to_string())).await.expect(200);
    };
    write("w").await;
    write("w").await;
    admin.write("w", state(1, "refused")).await.expect(409);
    let refused = refused_id(admin).await;
    for command in [
        format!("refused discard acme/w {refused}"),
        format!("refused promote acme/w {refused} --reason x"),
        "delete acme/w".into(),
        "rename acme/w acme/other".into(),
        "purge acme/w --version 1".into(),
    ] {
        cli.agree_after(&command, write("w")).await.failure("has changed");
    }
    let freeze = async { _ = admin.rest("PUT", "w/freeze", json!({ "reason": "x" })).await.expect(200) };
    cli.agree_after("rollback acme/w --version 1 --reason x", freeze).await.failure("frozen");
    admin.rest("DELETE", "w/freeze", json!(null)).await.expect(200);
    admin.lock("w", "live").await.expect(200);
    cli.agree_after("unlock acme/w --reason x", write("w?ID=live")).await.failure("has changed");
    let untouched = ["refused_writes", "locks WHERE ended_at IS NULL", "workspaces WHERE live AND name = 'w'"];
    for what in untouched {
        assert_eq!(server.database.count(what).await, 1, "{what}");
    }
    assert_eq!(server.database.count("versions WHERE origin = 'write' AND purged_at IS NULL").await, 8);
    assert!(cli.agree_after("unlock acme/w --reason x", async {}).await.success().stderr.contains("last write: 20"));

    let plan_lock =
        async |id| admin.call("LOCK", "/state/acme/w", lock_body(id, "OperationTypePlan")).await.expect(200);
    plan_lock("first").await;
    let replace = async {
        admin.rest("DELETE", "w/lock?id=first", json!(null)).await.expect(200);
        plan_lock("second").await;
    };
    cli.agree_after("unlock acme/w", replace).await.failure("the lock is now second");
}

#[tokio::test]
async fn a_refused_write_that_comes_again_names_its_sender_and_alerts_again() {
    let (server, receiver) = (Server::start_with(&[ALLOW_LOOPBACK]).await, Receiver::start().await);
    let (admin, visitor) = (&server.admin, Visitor::sign_in(&server.admin).await);
    receiver.subscribe(admin, json!({ "events": ["write.refused"] })).await;
    let sender = async |name| server.caller_with("acme", json!({ "name": name, "role": "writer" })).await;
    let (first, second) = (sender("first").await, sender("second").await);
    admin.write("w", state(2, "head")).await.expect(200);
    for (caller, alerts) in [(&first, 1), (&first, 1), (&second, 2)] {
        caller.write("w", state(1, "refused")).await.expect(409);
        assert_eq!(server.database.count("deliveries").await, alerts);
    }
    let page = format!("{W}/refused/{}", refused_id(admin).await);
    for path in ["", "/promote", "/discard", "/merge?base=0"] {
        visitor
            .get(&format!("{page}{path}"))
            .await
            .shows("Serial 1")
            .shows("Sent by token:acme/second")
            .shows("first sent by token:acme/first");
    }

    visitor.send(&visitor.form(&format!("{page}/promote")).await.confirmed()).await.shows("Promoted.");
    admin.write("w", state(9, "later")).await.expect(200);
    visitor.get("/ui").await.hides("Refused writes");
    second.write("w", state(1, "refused")).await.expect(409);
    visitor.get("/ui").await.shows("Refused writes 1");
    assert_eq!(server.database.count("deliveries").await, 3);
    let merge = admin.rest("POST", &format!("w/refused-writes/{}/merge", refused_id(admin).await), json!({})).await;
    assert!(merge.expect(400).text().contains("went into version 2"));
}

#[tokio::test]
async fn an_admin_manages_access_webhooks_and_retention() {
    let (server, receiver) = (Server::start_with(&[ALLOW_LOOPBACK]).await, Receiver::start().await);
    let visitor = Visitor::sign_in(&server.admin).await;
    let post =
        async |path: &str, fields: &[(&str, &str)]| visitor.submit(&format!("/ui/projects/acme/{path}"), fields).await;
    let first =
        async |list: &str| server.admin.get(&format!("/api/v1/projects/acme/{list}")).await.json()["items"][0].clone();
    let id = async |list: &str| first(list).await["id"].as_str().unwrap().to_owned();
    let secret = |page: Reply| page.expect(200).new_secret();

    let writer = server.admin.with_token(&secret(
        post("tokens", &[("name", "ci"), ("role", "writer"), ("workspaces", ""), ("expires_in", "")]).await,
    ));
    for serial in 1..=3 {
        writer.write("w", state(serial, "x")).await.expect(200);
    }
    post(&format!("tokens/{}/revoke", id("tokens").await), &[]).await.expect(200);
    writer.read("w").await.expect(401);

    post("grants", &[("issuer", "cert"), ("role", "reader"), ("claims", "cn = a=b\r\n\r\no=acme")]).await.expect(200);
    assert_eq!(first("grants").await["claims"], json!({ "/cn": "a=b", "/o": "acme" }));
    post("grants", &[("issuer", "cert"), ("role", "reader"), ("claims", "cn=a\ncn=b")]).await.expect(400);
    post(&format!("grants/{}/remove", id("grants").await), &[]).await.expect(200);

    let signing = secret(
        post(
            "webhooks",
            &[("url", &receiver.url), ("format", "json"), ("events", "lock.forced"), ("events", "lock.stale")],
        )
        .await,
    );
    assert_eq!(first("webhooks").await["events"], json!(["lock.forced", "lock.stale"]));
    post(&format!("webhooks/{}/test", id("webhooks").await), &[]).await.expect(200);
    assert_eq!(receiver.calls(1).await[0].verified(&json!({ "secret": signing }))["type"], "webhook.test");
    post(&format!("webhooks/{}/remove", id("webhooks").await), &[]).await.expect(200);
    assert_eq!([first("grants").await, first("webhooks").await], [json!(null), json!(null)]);

    let settings = visitor.form("/ui/projects/acme/settings").await;
    let edited = settings.with("keep_versions", "1").with("require_lock", "true").with("plan_lock_seconds", "60");
    let preview =
        visitor.send(&edited.with("plans_block", "")).await.shows("loses 2 versions").shows("require_lock = true");
    assert_eq!(server.database.count("projects WHERE require_lock").await, 0);
    visitor.send(&preview.form("/retention")).await.shows("Saved.");
    let project = server.admin.get("/api/v1/projects/acme").await.json();
    let saved = ["require_lock", "plans_block", "plan_lock_seconds"].map(|name| project[name].clone());
    assert_eq!((saved, &project["retention"]["keep_versions"]), ([json!(true), json!(false), json!(60)], &json!(1)));
}

#[tokio::test]
async fn long_lists_come_a_page_at_a_time() {
    let server = Server::start().await;
    let boxes: Vec<_> = (0..450).map(|n| resource("box", &format!("b{n}"), json!({}))).collect();
    for serial in 1..=60 {
        server
            .admin
            .write("w", document("main", serial, if serial == 60 { boxes.clone() } else { Vec::new() }))
            .await
            .expect(200);
    }
    let visitor = Visitor::sign_in(&server.admin).await;
    for (path, marker, expected) in [
        ("", "<strong>Version", vec![50, 10]),
        ("/resources", ">box.b", vec![100, 100, 100, 100, 50]),
        ("/diff", ">box.b", vec![200, 200, 50]),
    ] {
        let (mut counts, mut before, mut next) = (Vec::new(), None, Some(format!("{W}{path}")));
        while let Some(path) = next {
            let page = visitor.get(&path).await.expect(200);
            counts.push(page.text().matches(marker).count());
            assert_eq!(page.link(r#"rel="prev""#), before.replace(path));
            next = page.link(r#"rel="next""#);
        }
        assert_eq!(counts, expected, "{path}");
    }
}
