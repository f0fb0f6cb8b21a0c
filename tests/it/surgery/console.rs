//! The three pages, in a browser.

use serde_json::json;

use super::{boxed, boxes_in, race};
use crate::{
    console::browser::sign_in,
    support::{Server, browser::Browser, states::*},
};

const W: &str = "/ui/projects/acme/workspaces/w";

async fn confirm(browser: &Browser, button: &str) {
    browser.fill("reason", "an incident").await;
    browser.eval("document.querySelector('[name=confirmed]').click()").await;
    browser.follow(button).await;
}

#[tokio::test]
async fn an_admin_merges_moves_and_redacts() {
    let Some(browser) = Browser::start().await else { return };
    let server = Server::start().await;
    let admin = &server.admin;
    let open = async |path: &str| browser.open(&format!("{}{path}", server.url)).await;
    let mut keyed = boxed("keyed", "k", "1");
    keyed["instances"][0]["index_key"] = " <b>\"&".into();
    let state = |serial, value: &str| {
        let mut keyed = keyed.clone();
        keyed["instances"][0]["attributes"]["value"] = value.into();
        document("main", serial, vec![keyed, boxed(&value[..4], value, "1")])
    };
    race(admin, "w", [state(1, "base-password"), state(2, "ours"), state(2, "them")]).await;
    sign_in(&browser, admin, &format!("{W}/refused")).await;

    browser.follow("Merge…").await;
    browser.shows("Both changed it").await.hides("I have read").await;
    browser.eval("document.querySelector('[name=keep]').selectedIndex = 2").await;
    browser.follow("Preview with these choices").await;
    confirm(&browser, "Merge the refused write").await;
    browser.shows("Merged.").await;
    assert_eq!(boxes_in(admin, "w").await, ["keyed=them", "ours=1", "them=1"]);

    browser.follow("Move resources…").await;
    browser.fill("to", "acme/new").await;
    browser.fill("addresses", "box.ours\n\nbox.typo").await;
    browser.follow("Preview").await;
    browser.shows("does not hold box.typo").await.hides("I have read").await;
    let addresses = json!("box.ours\nbox.keyed[\" <b>\\\"&\"]");
    browser.eval(&format!("document.querySelector('[name=addresses]').value = {addresses}")).await;
    browser.follow("Preview").await;
    let preview = browser.eval("location.href").await;
    browser.click("Freeze both").await;
    browser.shows("Preview them before you confirm").await.hides("I have read").await;
    browser.open(preview.as_str().unwrap()).await;
    admin.write("new", empty_state(1)).await.expect(200);
    confirm(&browser, "Move resources").await;
    browser.shows("Nothing was done. acme/new").await;
    confirm(&browser, "Move resources").await;
    browser.shows("Moved.").await.shows("Frozen").await;
    assert_eq!(boxes_in(admin, "new").await, ["keyed=them", "ours=1"]);
    open("/ui/projects/acme/workspaces/new/blame?address=box.ours").await;
    browser.shows("move from acme/w").await.shows("Version 2 of acme/w").await;

    open("/ui/projects/acme/secrets").await;
    browser.fill("secret", "base-password").await;
    browser.follow("Find").await;
    browser.shows("acme/w, version 1").await.shows("box.base: id").await;
    assert_eq!(browser.eval("document.documentElement.outerHTML.includes('base-password')").await, false);
    browser.fill("secret", "another-password").await;
    confirm(&browser, "Redact").await;
    browser.shows("Nothing was redacted").await;
    browser.fill("secret", "base-password").await;
    browser.follow("Find").await;
    browser.fill("secret", "base-password").await;
    confirm(&browser, "Redact").await;
    browser.shows("Versions: 1;").await;
    browser.fill("secret", "base-password").await;
    browser.follow("Find").await;
    browser.shows("No version, refused write or plan of acme holds").await;

    open(&format!("{W}/rollback?version=1")).await;
    confirm(&browser, "Roll back to version 1").await;
    browser.shows("tick this to go on").await;
    browser.eval("document.querySelector('[name=allow_redacted]').click()").await;
    confirm(&browser, "Roll back to version 1").await;
    browser.shows("current redacted").await;
}
