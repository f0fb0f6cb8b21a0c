//! Real browsers, a real provider and real applies.

use serde_json::json;

use super::W;
use crate::support::{
    Caller, Client, Server, Stack,
    browser::{Browser, in_each_browser},
    provider::{CONSOLE_CLIENT, Provider},
    stack::data,
    states::*,
};

const TAB: &str = "\u{e004}";
const ENTER: &str = "\u{e007}";

pub async fn sign_in(browser: &Browser, caller: &Caller, path: &str) {
    browser.open(&format!("{}/ui/login?next={path}", caller.url)).await;
    browser.leave_by(browser.fill("token", &format!("{}{ENTER}", caller.token))).await;
}

in_each_browser!(
    an_admin_signs_in_at_the_provider_reads_a_diff_and_rolls_back,
    a_form_keeps_what_was_typed_and_acts_once,
);

async fn a_form_keeps_what_was_typed_and_acts_once(browser: Browser) {
    let server = Server::start().await;
    sign_in(&browser, &server.admin, "/ui/projects/acme/settings").await;
    browser.fill("plan_lock_seconds", "77").await;
    browser.fill("purge_after_days", "9999999999").await;
    browser.follow("Save").await;
    browser.shows("can be restored Enter a whole number from 1 to").await;
    assert_eq!(
        [browser.value("plan_lock_seconds").await, browser.value("purge_after_days").await],
        ["77", "9999999999"]
    );
    assert_eq!(browser.eval("document.activeElement.name").await, "purge_after_days");
    browser.fill("purge_after_days", "45").await;
    browser.follow("Save").await;
    browser.shows("Saved.").await;
    assert_eq!(server.database.count("projects WHERE (plan_lock_seconds, purge_after_days) = (77, 45)").await, 1);

    // Back must not bring out the form from before a save, to which the old value would be no edit.
    for (saved, typed) in [("77", "78"), ("78", "77")] {
        browser.leave_by(async { _ = browser.eval("history.back()").await }).await;
        let shown = browser.eval("document.querySelector('[name=shown]').value").await;
        assert!(shown.as_str().unwrap().contains(&format!("plan_lock_seconds={saved}")), "{shown}");
        browser.fill("plan_lock_seconds", typed).await;
        browser.fill("purge_after_days", "45").await;
        browser.follow("Save").await;
        browser.shows("Saved.").await;
    }

    // While the table is locked, the first click's request is still under way when the second one cuts it off.
    browser.follow("Tokens").await;
    browser.fill("name", "nightly").await;
    let mut holder = server.database.connect().await;
    let hold = "BEGIN; LOCK form_posts IN SHARE MODE; SELECT pg_sleep(1); COMMIT";
    let twice = "[0, 300].map((wait) => setTimeout(() => document.querySelector('aside form').submit(), wait))";
    let clicks = browser.leave_by(async { _ = browser.eval(twice).await });
    tokio::join!(sqlx::raw_sql(hold).execute(&mut holder), clicks).0.unwrap();
    let token = browser.eval("document.querySelector('pre').innerText").await;
    server.admin.with_token(token.as_str().unwrap()).get("/api/v1/whoami").await.holding("nightly");
    browser.reload().await;
    browser.shows("nightly").await;
    assert_eq!(server.database.count("tokens WHERE name = 'nightly'").await, 1);
    browser.expect_no_complaints().await;
}

async fn an_admin_signs_in_at_the_provider_reads_a_diff_and_rolls_back(browser: Browser) {
    let (Some(tofu), Some(provider)) = (Client::find("tofu"), Provider::start().await) else { return };
    let server = Server::start_from(Server::config_with_file(&[], &provider.toml(CONSOLE_CLIENT))).await;
    provider.allow_redirect(&format!("{}/ui/callback", server.url)).await;
    server.grant("corp", json!({ "groups": "platform" }), "admin").await;
    let stack = Stack::on(&tofu, &server.admin, "prod/app").await;
    stack.configure(&data("a", "first-value")).apply().await;
    stack.configure(&(data("a", "second-value") + &data("b", "extra"))).apply().await;

    // A shared link outlasts a sign-in that is cancelled.
    browser.open(&format!("{}/ui?search=acme/prod", server.url)).await;
    browser.follow("Sign in with corp").await;
    browser.follow("Cancel").await;
    browser.shows("The sign-in failed").await;
    browser.follow("Sign in with corp").await;
    browser.fill("login", "operator").await;
    browser.leave_by(browser.fill("password", &format!("any{ENTER}"))).await;
    browser.follow("Continue").await;
    assert_eq!(browser.value("search").await, "acme/prod");
    assert!(!browser.eval("document.cookie").await.to_string().contains("statehouse"));
    browser.forget_complaints().await;

    browser.follow("app").await;
    browser.shows("Version 2 · apply current").await.shows("+1 ~1 -0").await;
    browser.follow("Version 2").await;
    browser.shows("~ terraform_data.a ~ input").await.shows("+ terraform_data.b").await.hides("-value").await;
    browser.follow("Show values").await;
    browser.fill("search", "terraform_data.a").await;
    browser.follow("Compare").await;
    browser.shows(r#"input = "first-value" -> "second-value""#).await.hides("terraform_data.b").await;
    assert_eq!(
        server.database.count("audit WHERE action = 'version.diff' AND principal = 'oidc:corp:operator'").await,
        2
    );

    browser.follow("History").await;
    browser.follow("Roll back to version 1").await;
    browser.shows("delete them by hand. terraform_data.b").await;
    // By keyboard alone: the reason, the confirmation, the button.
    browser.fill("reason", "wrong branch").await;
    browser.leave_by(browser.press(&format!("{TAB} {TAB}{ENTER}"))).await;
    browser.shows("Rolled back.").await.shows("Version 3 · rollback to version 1 current wrong branch").await;
    browser.shows("wrong branch oidc:corp:operator (The operator)").await;
    browser.open(&format!("{}/ui/audit?workspace=acme/prod/app", server.url)).await;
    browser.shows("oidc:corp:operator (The operator) 127.0.0.1 workspace.rollback").await;
    browser.follow("acme/prod/app").await;
    stack.configure(&data("a", "first-value")).expect_clean_plan().await;
    assert_eq!(stack.run("state list").await.succeeds().stdout, "terraform_data.a\n");

    let background = async || browser.eval("getComputedStyle(document.body).backgroundColor").await;
    let light = background().await;
    browser.click("Theme").await;
    browser.follow("Outputs").await;
    assert_ne!(background().await, light);
    browser.follow("Sign out").await;
    browser.open(&format!("{}/ui/projects/acme", server.url)).await;
    browser.shows("Sign in with corp").await;
    browser.expect_no_complaints().await;
}

#[tokio::test]
async fn a_viewer_gets_no_value_and_no_action_and_markup_stays_text() {
    let Some(browser) = Browser::start().await else { return };
    let server = Server::start().await;
    let markup = |place: &str| format!("'><img src=x onerror=alert(1)><b id=injected>{place}");
    let mut keyed = resource("box", "a", json!({ "id": "id-value", "tags": { markup("tag"): "tag-value" } }));
    keyed["instances"][0]["index_key"] = markup("key").into();
    server
        .admin
        .write("w", with_outputs(1, json!({ markup("output"): markup("output-value") }), vec![keyed]))
        .await
        .expect(200);
    server.admin.write("w", empty_state(2)).await.expect(200);
    server.admin.rest("POST", "w/rollback", json!({ "version": 1, "reason": markup("reason") })).await.expect(200);
    server.admin.write("w", state_in(&markup("lineage"), 1, "refused-value")).await.expect(409);
    server
        .admin
        .call("LOCK", "/state/acme/w", json!({ "ID": markup("id"), "Who": markup("who"), "Operation": markup("op") }))
        .await
        .expect(200);
    let visit = async |path: &str, place: &str| {
        browser.open(&format!("{}{path}", server.url)).await;
        browser.shows(&markup(place)).await;
        assert_eq!(browser.eval("document.querySelectorAll('#injected, main img').length").await, 0, "{path}");
    };

    sign_in(&browser, &server.caller("viewer").await, W).await;
    for (path, place) in [
        ("", "who"),
        ("", "reason"),
        ("/resources", "key"),
        ("/diff", "key"),
        ("/outputs", "output"),
        ("/refused", "lineage"),
        ("/blame?address=box.a", "key"),
    ] {
        visit(&format!("{W}{path}"), place).await;
        for hidden in
            ["-value", "Show values", "/download", "/rollback", "/unlock", "/freeze", "/delete", "/promote", "/audit"]
        {
            browser.hides(hidden).await;
        }
    }
    let post_by_hand = format!(
        "{{ const form = document.querySelector('form[method=post]'); form.action = '{W}/freeze';
            for (const [name, value] of [['reason', 'x'], ['confirmed', 'true']]) form.append(Object.assign(document.createElement('input'), {{ name, value }}));
            form.submit() }}"
    );
    browser.leave_by(async { _ = browser.eval(&format!("(() => {post_by_hand})()")).await }).await;
    browser.shows("This needs the role admin").await;
    assert_eq!(server.database.count("workspaces WHERE frozen IS NOT NULL").await, 0);

    sign_in(&browser, &server.admin, W).await;
    for (path, place) in [
        (&*format!("{W}/diff?values=true"), "tag"),
        (&format!("{W}/outputs?values=true"), "output-value"),
        (&format!("{W}/unlock"), "id"),
        ("/ui/audit", "who"),
        ("/ui/search?type=box", "key"),
    ] {
        visit(path, place).await;
    }
    browser.expect_no_complaints().await;
}
