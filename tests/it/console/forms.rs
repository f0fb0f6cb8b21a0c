//! What all forms share: a refusal beside its field, one action however often it is sent, and no lost edit.

use futures_util::future::join_all;
use serde_json::json;

use super::W;
use crate::support::{Reply, Server, receiver::ALLOW_LOOPBACK, states::*, visitor::Visitor};

const P: &str = "/ui/projects/acme";

#[tokio::test]
async fn a_refused_form_comes_back_filled_in_with_the_message_at_its_field() {
    let server = Server::start().await;
    server.admin.write("w", state(1, "x")).await.expect(200);
    let visitor = Visitor::sign_in(&server.admin).await;
    let long = "x".repeat(2000);
    // The last field of each is the mistake.
    for (page, action, typed, words) in [
        ("/settings", "/settings", &[("keep_days", "3"), ("plan_lock_seconds", "9999999999")][..], "whole number from"),
        ("/settings", "/settings", &[("keep_versions", "0")], "whole number from 1 to"),
        ("/settings", "/settings", &[("purge_after_days", "")], "whole number from 1 to"),
        ("/tokens", "/tokens", &[("name", "ci"), ("role", "writer"), ("workspaces", "a b")], "workspace pattern"),
        ("/grants", "/grants", &[("role", "admin"), ("claims", "<b>no condition</b>")], "CLAIM=GLOB"),
        ("/webhooks", "/webhooks", &[("events", "lock.stale"), ("url", "ftp://example.com")], "https"),
        ("/protections", "/protections", &[("workspaces", "w"), ("approvals", "1.5")], "whole number from"),
        ("/policies", "/policies", &[("name", "p"), ("plan", ""), ("rego", "package main\nx {")], ""),
        ("/workspaces/w", "/tags", &[("tags", &long)], "tag"),
        ("/workspaces/w/freeze", "/freeze", &[("reason", &long)], "the limit is 1000"),
    ] {
        let blank = visitor.get(&format!("{P}{page}")).await.form(action);
        let blank = if page == "/policies" { blank.with("save", "true") } else { blank };
        let sent = typed.iter().fold(blank, |form, (name, value)| form.with(name, value));
        let answer = visitor.send(&sent).await.expect(400).shows(words).hides("Bad Request");
        let again = answer.form(action);
        assert!(typed.iter().all(|(name, value)| again.value(name) == *value), "{typed:?}: {again:?}");
        let text = answer.text();
        let marked = text.split('<').find(|tag| tag.contains("aria-invalid")).unwrap_or_else(|| panic!("{typed:?}"));
        assert!(marked.contains(&format!(r#"name="{}""#, typed.last().unwrap().0)), "{typed:?}: {marked}");
    }
    for (filter, words) in [("/ui/audit?since=soon", "soon"), ("/ui/search?where=acl", "acl"), ("/ui/past?at=x1", "x1")]
    {
        let text = visitor.get(filter).await.expect(400).text();
        assert!(text.contains("aria-invalid") && text.contains(words), "{filter}");
    }
    let secret = visitor.form(&format!("{P}/secrets")).await.with("secret", "tiny");
    visitor.send(&secret).await.expect(400).hides("tiny");
}

#[tokio::test]
async fn every_lifetime_that_is_offered_is_allowed() {
    let server = Server::start_with(&["--max-token-lifetime=40d"]).await;
    let visitor = Visitor::sign_in(&server.admin).await;
    let page = visitor.get(&format!("{P}/tokens")).await.shows("Lasts 1 day 30 days 40 days Create");
    visitor.send(&page.form("/tokens").with("name", "ci")).await.holding("sth_");
}

#[tokio::test]
async fn a_form_acts_once_on_any_replica_and_its_secret_is_for_its_sender_alone() {
    let server = Server::start_with(&[ALLOW_LOOPBACK]).await;
    let replica = Server::on(server.database.clone(), Server::config(&[ALLOW_LOOPBACK])).await;
    let visitor = Visitor::sign_in(&server.admin).await;
    let elsewhere = Visitor { anonymous: visitor.anonymous.via(&replica.url), ..visitor.clone() };
    server.admin.write("w", state(1, "a")).await.expect(200);
    server.admin.write("w", state(2, "b")).await.expect(200);
    let token = visitor.form(&format!("{P}/tokens")).await.with("name", "twice");
    let webhook =
        visitor.form(&format!("{P}/webhooks")).await.with("url", "http://127.0.0.1:1/").with("events", "lock.stale");
    let rollback = visitor.form(&format!("{W}/rollback?version=1")).await.confirmed();
    for (form, made) in
        [(&token, "tokens WHERE name = 'twice'"), (&webhook, "webhooks"), (&rollback, "versions WHERE version > 2")]
    {
        let answers = join_all([&visitor, &elsewhere, &visitor].map(|it| it.send(form))).await;
        let repeats = answers.into_iter().map(|it| it.expect(200)).filter(|it| it.words().contains("sent before"));
        assert_eq!((repeats.count(), server.database.count(made).await), (2, 1), "{made}");
    }

    let answer = Reply::to(visitor.request("POST", &token.action).form(&token.fields)).await.expect(303);
    let page = answer.headers["location"].to_str().unwrap();
    let secret = visitor.get(page).await.new_secret();
    assert!(!server.database.dump().contains(&secret) && !server.database.dump().contains(&hex::encode(&secret)));
    Visitor::sign_in(&server.admin).await.get(page).await.hides(&secret);
    server.database.execute("UPDATE form_posts SET answered_at = now() - interval '2 minutes'").await;
    visitor.send(&token).await.shows("sent before").shows("one minute only").hides(&secret);

    // A page that is loaded again makes another, and the list tells the two apart.
    let page = visitor.send(&visitor.form(&format!("{P}/tokens")).await.with("name", "twice")).await.words();
    let ids = server.database.texts("SELECT id::text FROM tokens WHERE name = 'twice'").await;
    assert!(ids.len() == 2 && ids.iter().all(|id| page.contains(&format!("{id} · by admin"))), "{page}");
}

#[tokio::test]
async fn settings_that_were_left_open_save_only_their_own_edits() {
    let server = Server::start().await;
    let visitor = Visitor::sign_in(&server.admin).await;
    server.admin.write("w", state(1, "x")).await.expect(200);
    server.admin.delete("w").await.expect(200);
    let open = visitor.form(&format!("{P}/settings")).await;
    server.configure(json!({ "require_lock": true, "plan_lock_seconds": 90 })).await;
    visitor.send(&open).await.shows("nothing was saved").hides("Saved.");

    let refused = visitor.send(&open.with("plan_lock_seconds", "30")).await.expect(409).shows("changed this to 90");
    visitor.send(&refused.form("/settings")).await.shows("Saved.");
    assert_eq!(server.database.count("projects WHERE require_lock AND plan_lock_seconds = 30").await, 1);

    let open = visitor.form(&format!("{P}/settings")).await;
    server.configure(json!({ "plan_lock_seconds": 91, "drift_valid_seconds": 999 })).await;
    let mut form = open.with("plan_lock_seconds", "31").with("drift_valid_seconds", "555");
    for theirs in ["changed this to 91", "changed this to 999"] {
        form = visitor.send(&form).await.expect(409).shows(theirs).form("/settings");
    }
    visitor.send(&form).await.shows("Saved.");

    for (days, words) in [("200", "get the longer time too"), ("5", "keep their longer time")] {
        let form = visitor.form(&format!("{P}/settings")).await.with("purge_after_days", days);
        visitor.send(&form).await.shows(words);
        assert_eq!(server.database.count("workspaces WHERE purge_at > now() + interval '199 days'").await, 1);
    }
}

#[tokio::test]
async fn someone_who_is_signed_out_is_led_back_to_the_page() {
    let server = Server::start().await;
    let visitor = Visitor::sign_in(&server.admin).await;
    let form = visitor.form(&format!("{P}/settings")).await;
    visitor.post("/ui/logout", &[]).await.expect(303);
    let link = visitor.send(&form).await.expect(401).link(">Sign in").unwrap();
    visitor.get(&link).await.holding(&format!(r#"name="next" value="{P}/settings""#));

    let behind_tls = Server::on(server.database.clone(), Server::config(&["--public-url=https://state.example"])).await;
    let request = behind_tls.admin.with_token("").request("POST", "/ui/login").header("origin", &behind_tls.url);
    let answer = Reply::to(request.form(&[("token", &*server.admin.token)])).await;
    answer.expect(400).shows("Sign in at https://state.example/ui");
}

#[tokio::test]
async fn a_form_may_be_as_large_as_a_request_to_the_api() {
    let server = Server::start().await;
    let visitor = Visitor::sign_in(&server.admin).await;
    let form = visitor.get(&format!("{P}/policies")).await.form("/policies").with("save", "true").with("name", "long");
    let rego = |lines| format!("package main\n{}warn contains \"x\" if false", "# {[(,)]}\n".repeat(lines));
    visitor.send(&form.with("rego", &rego(4000))).await.expect(200);
    assert_eq!(server.database.count("policies").await, 1);
    visitor.send(&form.with("rego", &rego(37_600))).await.expect(413).shows("max_body_size").hides("Sign in");
}
