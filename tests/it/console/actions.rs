//! Repairs and administration through forms.

use serde_json::json;

use super::{CONFIRMED, W};
use crate::support::{
    Reply, Server,
    receiver::{ALLOW_LOOPBACK, Receiver},
    states::*,
    visitor::Visitor,
};

/// Opens an action's preview, and returns what its form would send.
async fn preview(visitor: &Visitor, action: &str, words: &str) -> (String, Vec<(String, String)>) {
    let page = visitor.get(&format!("{W}/{action}")).await.expect(200).text();
    assert!(page.contains(words), "no {words:?} in {page}");
    let hidden = page.split(r#"<input type="hidden" name=""#).skip(1).map(|input| input.split('"').collect::<Vec<_>>());
    let fields = hidden.map(|parts| (parts[0], parts[2])).chain(CONFIRMED).filter(|(name, _)| *name != "csrf");
    (
        format!("{W}/{}", action.split('?').next().unwrap()),
        fields.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
    )
}

async fn confirm(visitor: &Visitor, (path, fields): &(String, Vec<(String, String)>)) -> Reply {
    visitor.post(path, &fields.iter().map(|(name, value)| (&**name, &**value)).collect::<Vec<_>>()).await
}

#[tokio::test]
async fn each_action_does_only_what_was_previewed_and_records_its_reason() {
    let server = Server::start().await;
    let (admin, visitor) = (&server.admin, Visitor::sign_in(&server.admin).await);
    admin.write("w", empty_state(1)).await.expect(200);
    admin.write("w", state(2, "b")).await.expect(200);
    admin.write("w", state(2, "refused")).await.expect(409);
    let refused = admin.look("w/refused-writes").await.each("id")[0].as_str().unwrap().to_owned();
    let outdated = [
        preview(&visitor, "rollback?version=1", "will be orphaned").await,
        preview(&visitor, &format!("refused/{refused}/promote"), "terraform_data.it").await,
        preview(&visitor, "delete", "orphaned, not destroyed: 1").await,
    ];
    admin.write("w", state(3, "c")).await.expect(200);
    for form in &outdated {
        assert!(confirm(&visitor, form).await.expect(409).text().contains("head_moved"));
    }
    let (path, fields) = preview(&visitor, "rollback?version=1", "version 4").await;
    for left_out in ["reason", "confirmed", "expect_version"] {
        let rest = fields.iter().filter(|(name, _)| name != left_out).cloned().collect();
        confirm(&visitor, &(path.clone(), rest)).await.expect(400);
    }
    admin.lock("w", "first").await.expect(200);
    let outdated = preview(&visitor, "unlock", "lock first").await;
    admin.unlock("w", "first").await.expect(200);
    admin.lock("w", " second \"<").await.expect(200);
    confirm(&visitor, &outdated).await.expect(409);
    admin.read("w").await.serves(state(3, "c"));

    for action in [
        "unlock",
        "freeze",
        "rollback?version=1",
        &format!("refused/{refused}/promote"),
        "unfreeze",
        "delete",
        "restore",
    ] {
        confirm(&visitor, &preview(&visitor, action, "Reason").await).await.expect(303);
    }
    admin.read("w").await.serves(state(5, "refused"));
    let recorded =
        server.database.texts("SELECT action FROM audit WHERE details->>'reason' = 'an incident' ORDER BY id").await;
    let expected = "lock.force_release workspace.freeze workspace.rollback refused.promote workspace.unfreeze state.delete workspace.restore";
    assert_eq!(recorded.join(" "), expected);
}

#[tokio::test]
async fn a_restore_a_freeze_and_an_unlock_notice_what_others_did_meanwhile() {
    let server = Server::start().await;
    let (admin, visitor) = (&server.admin, Visitor::sign_in(&server.admin).await);
    admin.lock("w", "only").await.expect(200);
    let unlock = preview(&visitor, "unlock", "lock only").await;
    assert_eq!(confirm(&visitor, &unlock).await.headers["location"], "/ui/projects/acme?done=unlock");
    admin.lock("w", "next").await.expect(200);
    assert_eq!(confirm(&visitor, &unlock).await.headers["location"], format!("{W}?done=unlock-nothing"));
    admin.unlock("w", "next").await.expect(200);

    let write_and_delete = async |serial| {
        admin.write("w", state(serial, "x")).await.expect(200);
        admin.delete("w").await.expect(200);
    };
    write_and_delete(1).await;
    let (restore, freeze) =
        (preview(&visitor, "restore", "Version 1, by admin").await, preview(&visitor, "freeze", "refused").await);
    write_and_delete(2).await;
    admin.rest("PUT", "w/freeze", json!({ "reason": "first incident" })).await.expect(200);
    let unfreeze = preview(&visitor, "unfreeze", "first incident").await;
    admin.rest("PUT", "w/freeze", json!({ "reason": "second incident" })).await.expect(200);
    for outdated in [restore, freeze, unfreeze] {
        confirm(&visitor, &outdated).await.expect(409);
    }

    admin.write("w", state(3, "refused")).await.expect(423);
    let refused = admin.look("w/refused-writes").await.each("id")[0].as_str().unwrap().to_owned();
    confirm(&visitor, &preview(&visitor, &format!("refused/{refused}/discard"), "for good").await).await.expect(303);
    assert_eq!(server.database.count("refused_writes").await, 0);
}

#[tokio::test]
async fn a_run_keeps_its_counts_and_its_diff_when_versions_are_purged() {
    let server = Server::start().await;
    let boxes = |serial, count| {
        document("main", serial, (0..count).map(|n| resource("box", &format!("b{n}"), json!({}))).collect())
    };
    server.admin.write("w", boxes(1, 9)).await.expect(200);
    server.admin.lock("w", "a").await.expect(200);
    for (serial, count) in [(2, 5), (3, 2), (4, 1)] {
        server.admin.write("w?ID=a", boxes(serial, count)).await.expect(200);
    }
    server.admin.unlock("w", "a").await.expect(200);
    for version in [1, 2] {
        server.admin.rest("DELETE", &format!("w/versions/{version}"), json!(null)).await.expect(200);
    }
    let page = Visitor::sign_in(&server.admin).await.get(W).await.text();
    for words in ["0 added, 0 changed, 8 removed", "/diff?from=0&amp;to=4", "now 1, at most 9"] {
        assert!(page.contains(words), "no {words:?} in {page}");
    }
}

#[tokio::test]
async fn an_admin_manages_access_webhooks_and_retention() {
    let (server, receiver) = (Server::start_with(&[ALLOW_LOOPBACK]).await, Receiver::start().await);
    let visitor = Visitor::sign_in(&server.admin).await;
    let post =
        async |path: &str, fields: &[(&str, &str)]| visitor.post(&format!("/ui/projects/acme/{path}"), fields).await;
    let first =
        async |list: &str| server.admin.get(&format!("/api/v1/projects/acme/{list}")).await.json()["items"][0].clone();
    let id = async |list: &str| first(list).await["id"].as_str().unwrap().to_owned();
    let secret = |page: Reply| {
        page.expect(200).text().split_once(r#"<pre tabindex="0">"#).unwrap().1.split('<').next().unwrap().to_owned()
    };

    let writer = server.admin.with_token(&secret(
        post("tokens", &[("name", "ci"), ("role", "writer"), ("workspaces", ""), ("expires_in", "")]).await,
    ));
    for serial in 1..=3 {
        writer.write("w", state(serial, "x")).await.expect(200);
    }
    post(&format!("tokens/{}/revoke", id("tokens").await), &[]).await.expect(303);
    writer.read("w").await.expect(401);

    post("grants", &[("issuer", "cert"), ("role", "reader"), ("claims", "cn = a=b\r\n\r\no=acme")]).await.expect(303);
    assert_eq!(first("grants").await["claims"], json!({ "/cn": "a=b", "/o": "acme" }));
    post("grants", &[("issuer", "cert"), ("role", "reader"), ("claims", "cn=a\ncn=b")]).await.expect(400);
    post(&format!("grants/{}/remove", id("grants").await), &[]).await.expect(303);

    let signing = secret(
        post(
            "webhooks",
            &[("url", &receiver.url), ("format", "json"), ("events", "lock.forced"), ("events", "lock.stale")],
        )
        .await,
    );
    assert_eq!(first("webhooks").await["events"], json!(["lock.forced", "lock.stale"]));
    post(&format!("webhooks/{}/test", id("webhooks").await), &[]).await.expect(303);
    assert_eq!(receiver.calls(1).await[0].verified(&json!({ "secret": signing }))["type"], "webhook.test");
    post(&format!("webhooks/{}/remove", id("webhooks").await), &[]).await.expect(303);
    assert_eq!([first("grants").await, first("webhooks").await], [json!(null), json!(null)]);

    assert!(
        visitor.get("/ui/projects/acme/retention?keep_days=&keep_versions=1").await.text().contains("loses 2 versions")
    );
    post("retention", &[("keep_days", ""), ("keep_versions", "1")]).await.expect(303);
    post("settings", &[("require_lock", "true"), ("plan_lock_seconds", "60")]).await.expect(303);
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
        let (mut counts, mut next) = (Vec::new(), Some(format!("{W}{path}")));
        while let Some(path) = next {
            let page = visitor.get(&path).await.expect(200).text();
            counts.push(page.matches(marker).count());
            next = page.split_once(r#"" rel="next""#).map(|(before, _)| before.rsplit('"').next().unwrap().to_owned());
        }
        assert_eq!(counts, expected, "{path}");
    }
}
