//! Reviews, protections and policies in the console.

use serde_json::json;

use super::{RULES, Team, add_policy};
use crate::{
    console::browser::sign_in,
    support::{browser::Browser, plans::change, visitor::Visitor},
};

#[tokio::test]
async fn a_reviewer_finds_a_plan_reads_it_and_approves_in_a_browser() {
    let Some(browser) = Browser::start().await else { return };
    let team = Team::start().await;
    let mut replaced = change("module.db.box.main", &["delete", "create"]);
    replaced["change"]["before"]["engine"] = "old-engine".into();
    replaced["change"]["after"]["engine"] = "<b>new</b>".into();
    replaced["change"]["replace_paths"] = json!([["engine"]]);
    let plan = team.store(vec![change("box.a", &["create"]), change("module.app.box.b", &["create"]), replaced]).await;

    sign_in(&browser, &team.approver, "/ui/plans").await;
    browser.shows("Waiting for you acme/w · 1 to replace, 2 to create.").await;
    browser.follow("acme/w").await;
    let order = "Destroyed or replaced (1) -/+ module.db.box.main replaced, forced by engine ~ engine \
                 Root module (1) + box.a module.app (1) + module.app.box.b";
    browser.shows(order).await.hides("old-engine").await;
    browser.fill("comment", "Checked\nthe backup.").await;
    browser.follow("Show values").await;
    browser.fill("search", "OLD-e").await;
    browser.follow("Filter").await;
    browser.shows(r#""old-engine" -> "<b>new</b>""#).await.hides("box.a").await;

    browser.follow("Approve").await;
    browser
        .shows("Your approval is recorded.")
        .await
        .shows("Checked the backup.")
        .await
        .shows("statehouse plan apply")
        .await;
    assert_eq!(team.status(&plan).await, "approved");
    browser.open(&format!("{}/ui/plans", team.server.url)).await;
    browser.shows("No plan waits for your approval.").await;
    browser.expect_no_complaints().await;
}

#[tokio::test]
async fn changes_that_read_the_same_are_folded_so_that_the_odd_one_shows() {
    let team = Team::start().await;
    let resize = |at: usize| {
        let mut it = change(&format!("box.a[{at}]"), &["update"]);
        it["change"]["after"]["size"] = if at == 17 { "huge" } else { "small" }.into();
        it
    };
    let plan = team.store((0..250).map(resize).collect()).await;
    let visitor = Visitor::sign_in(&team.approver).await;
    let page = async |query: &str| {
        visitor.get(&format!("/ui/projects/acme/workspaces/{}?{query}", plan.path)).await.expect(200).text()
    };
    let first = page("values=true").await;
    assert_eq!((first.matches("small").count(), first.matches("huge").count()), (2, 1));
    assert!(first.contains("The same lines for 16 more") && first.contains("shows 200 of 250 changes"));
    assert!(page("values=true&search=huge").await.contains("box.a[17]"));
    assert!(page("search=huge").await.contains("No change matches."));
    assert!(page("search=box.*").await.contains("box.a[0]"));
}

#[tokio::test]
async fn the_page_offers_and_accepts_only_what_the_visitor_may_do() {
    let team = Team::start().await;
    let plan = team.store(Vec::new()).await;
    let page = format!("/ui/projects/acme/workspaces/{}", plan.path);
    for (caller, may_reject) in [(&team.writer, false), (&team.planner, true)] {
        let visitor = Visitor::sign_in(caller).await;
        let text = visitor.get(&page).await.expect(200).text();
        assert_eq!((text.contains(">Approve<"), text.contains(">Withdraw<")), (false, may_reject));
        visitor.post(&format!("{page}/decide"), &[("decision", "approve")]).await.expect(403);
    }
    let reviewer = Visitor::sign_in(&team.approver).await;
    reviewer.post(&format!("{page}/decide"), &[]).await.expect(400);
    let form = reviewer.get(&page).await.form("/decide").with("decision", "approve").with("comment", "Fine by me.");
    add_policy(&team.server, "late", r#"warn contains "unread" if true"#).await.expect(201);
    let stale = reviewer.send(&form).await.expect(409).shows("read its findings").shows("unread");
    assert_eq!(stale.form("/decide").value("comment"), "Fine by me.");
    assert_eq!(team.status(&plan).await, "pending");

    for _ in 0..2 {
        plan.decide(&team.planner, "reject").await.expect(200);
    }
    for decision in ["approve", "reject"] {
        reviewer.post(&format!("{page}/decide"), &[("decision", decision)]).await.expect(409);
    }
}

#[tokio::test]
async fn an_admin_tries_a_policy_saves_it_and_loses_nothing_to_a_mistake_or_a_stale_form() {
    let team = Team::start().await;
    let plan = team.store(vec![change("box.a", &["create"])]).await;
    let admin = Visitor::sign_in(&team.server.admin).await;
    let chosen = format!("w {}", plan.review["id"].as_str().unwrap());
    let rego = "package main\r\ndeny contains it.address if some it in input.resource_changes";
    let post = async |fields: &[(&str, &str)]| {
        let blank = admin.form("/ui/projects/acme/policies").await.with("name", "p");
        admin.send(&fields.iter().fold(blank, |form, (name, value)| form.with(name, value))).await
    };

    let tried = post(&[("rego", rego), ("plan", &chosen)]).await.expect(200).text();
    assert!(tried.contains("denies the plan. box.a") && tried.contains("deny contains it.address"));
    let mistaken = post(&[("rego", "package main\r\nmy-typing {"), ("save", "true")]).await.expect(400).text();
    assert!(mistaken.contains("Line 2") && mistaken.contains("my-typing {</textarea>"), "{mistaken}");
    assert_eq!(team.status(&plan).await, "pending");

    for _ in 0..2 {
        post(&[("rego", rego), ("save", "true")]).await.expect(200);
    }
    assert_eq!(team.status(&plan).await, "denied");
    let id = team.server.admin.get(&format!("{RULES}/policies")).await.each("id")[0].take();
    let edit = |rego| [("rego", rego), ("save", "true"), ("editing", id.as_str().unwrap())];
    post(&edit("package main\nwarn contains \"first\" if true")).await.expect(200);
    post(&edit("package main\nwarn contains \"second\" if true")).await.expect(409);
    assert!(admin.get("/ui/projects/acme/policies?edit=p").await.text().contains("first"));
    let remove = async |id: &str| admin.post(&format!("/ui/projects/acme/policies/p/{id}/remove"), &[]).await.status;
    assert_eq!(remove(id.as_str().unwrap()).await, 409);
    let id = team.server.admin.get(&format!("{RULES}/policies")).await.each("id")[0].take();
    assert_eq!([remove(id.as_str().unwrap()).await, remove(id.as_str().unwrap()).await], [303, 404]);
    for (field, words) in [(("save", "true"), "No workspace matches prdo/**"), (("plan", &chosen), "would not cover w")]
    {
        assert!(post(&[("rego", rego), ("workspaces", "prdo/**"), field]).await.expect(200).text().contains(words));
    }

    let protection = [("workspaces", "prod/**"), ("approvals", "2"), ("keep", "module.db.*\r\n\r\nbox.a")];
    let saved = admin.submit("/ui/projects/acme/protections", &protection).await.expect(200).text();
    assert!(saved.contains("Keeps <code>box.a</code>") && saved.contains("No workspace matches"));
}
