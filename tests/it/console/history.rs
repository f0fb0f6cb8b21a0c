//! The timeline, blame and diffs, in the console and on the command line.

use serde_json::{Value, json};

use super::W;
use crate::support::{Cli, Server, issuer::Issuer, states::*, visitor::Visitor};

fn boxes(serial: u64, count: u64) -> String {
    document("main", serial, (0..count).map(|n| resource("box", &format!("b{n}"), json!({}))).collect())
}

#[tokio::test]
async fn a_run_is_one_row_however_many_snapshots_it_wrote() {
    let server = Server::start().await;
    server.admin.lock("w", "long").await.expect(200);
    for serial in 1..=60 {
        server.admin.write("w?ID=long", boxes(serial, serial)).await.expect(200);
    }
    server.admin.unlock("w", "long").await.expect(200);
    server.admin.write("w", boxes(61, 59)).await.expect(200);
    let visitor = Visitor::sign_in(&server.admin).await;
    let page = visitor.get(W).await.shows("60 snapshots").shows("+60 ~0 -0");
    assert_eq!(page.text().matches("/rollback?version=").count(), 1);
    assert_eq!(page.link("Roll back"), Some(format!("{W}/rollback?version=60")));
    visitor.get(&page.link("60 snapshots").unwrap()).await.shows("Version 60").hides("Version 61");
    Cli::of(&server.admin).run(&["history", "acme/w", "--limit=2"]).await.saying("1-60").saying("+60 ~0 -0");
    assert_eq!(server.admin.look("w/versions?run=30&limit=1").await.each("version"), json!([60]));
}

#[tokio::test]
async fn a_rows_counts_agree_with_its_diff_after_a_deletion_or_a_purge() {
    let server = Server::start().await;
    let (admin, visitor) = (&server.admin, Visitor::sign_in(&server.admin).await);
    admin.write("w", boxes(1, 9)).await.expect(200);
    admin.rest("DELETE", "w?reason=mistake", json!(null)).await.expect(200);
    for (serial, count) in [(1, 2), (2, 5), (3, 4)] {
        admin.write("w", boxes(serial, count)).await.expect(200);
    }
    admin.rest("DELETE", "w/versions/3", json!(null)).await.expect(200);
    let page =
        visitor.get(W).await.shows("deleted mistake").shows("It has no diff, since version 3 before it is purged");
    visitor.get(&page.link(">Version 2<").unwrap()).await.shows("From nothing").shows("+ box.b0").hides("box.b8");
    page.shows("+2 ~0 -0").shows("+0 ~0 -1");
    let cli = Cli::of(admin);
    cli.run(&["history", "acme/w"]).await.saying("deleted: mistake").saying("(purged)");
    cli.run(&["diff", "acme/w", "--to=2"]).await.saying("+ box.b0");
    cli.run(&["blame", "acme/w", "box.b8"]).await.saying("deleted after these versions, which is not listed: 1.");

    // Each page of one row starts where the last has ended.
    let (mut rows, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(from) = cursor {
        let page = admin.look(&format!("w/timeline?limit=1{from}")).await.json();
        rows.push(json!([page["items"][0]["kind"], page["items"][0]["version"]]));
        cursor = page["next_cursor"].as_str().map(|it| format!("&cursor={it}"));
    }
    assert_eq!(Value::from(rows), json!([["run", 4], ["run", 3], ["run", 2], ["delete", 1], ["run", 1]]));
    admin.delete("w").await.expect(200);
    cli.run(&["diff", "acme/w"]).await.saying("deleted after version 4");
}

#[tokio::test]
async fn blame_follows_a_moved_block_and_leads_to_that_resources_change() {
    let server = Server::start().await;
    let (admin, visitor) = (&server.admin, Visitor::sign_in(&server.admin).await);
    let named = |serial, name, size: u64| {
        let other = resource("box", "other", json!({ "id": "o", "size": serial }));
        document("main", serial, vec![resource("box", name, json!({ "id": "the-box", "size": size })), other])
    };
    admin.lock("w", "a").await.expect(200);
    admin.write("w?ID=a", named(1, "old", 1)).await.expect(200);
    admin.unlock("w", "a").await.expect(200);
    admin.write("w", named(2, "new", 1)).await.expect(200);
    admin.write("w", named(3, "new", 2)).await.expect(200);
    admin.rest("POST", "w/rollback", json!({ "version": 2, "reason": "too large" })).await.expect(200);

    let page = visitor.get(&format!("{W}/blame?address=box.new")).await.shows("rollback to version 2 too large");
    let page = page.shows("Version 1 · apply").shows("as user@host").shows("create box.old");
    visitor.get(&page.link(">Version 3<").unwrap()).await.shows("~ box.new").hides("box.other");
    let printed = Cli::of(admin).run(&["blame", "acme/w", "box.new"]).await;
    printed.saying("box.old").saying("too large").saying("user@host");
}

#[tokio::test]
async fn a_viewer_who_opens_a_link_with_values_gets_the_page_without_them() {
    let server = Server::start().await;
    server.admin.write("w", state(1, "a-value")).await.expect(200);
    let (reader, viewer) = (server.caller("reader").await, server.caller("viewer").await);
    let link = format!("{W}/diff?values=true");
    Visitor::sign_in(&reader).await.get(&link).await.shows("a-value");
    let page = Visitor::sign_in(&viewer).await.get(&link).await.expect(200);
    page.shows("+ terraform_data.it").shows("need the role reader").hides("a-value");
}

#[tokio::test]
async fn a_ci_run_links_to_its_commit_in_the_history_and_the_trail() {
    const GITHUB: &str = "https://token.actions.githubusercontent.com";
    let issuer = Issuer::start().await;
    let table = issuer.toml("bound_claims = { repository = 'acme/infra' }").replace(&issuer.url, GITHUB)
        + &format!("jwks_url = '{}keys'", issuer.url);
    let server = Server::start_from(Server::config_with_file(&[], &table)).await;
    server.grant("ci", json!({ "repository": "acme/infra" }), "writer").await;
    let sha = &filler(1, 40)[..40];
    let claims = json!({ "iss": GITHUB, "repository": "acme/infra", "sha": sha, "run_id": "7" });
    let job = server.admin.with_token(&issuer.token(claims));
    job.write("w", state(1, "x")).await.expect(200);
    job.exchanged().await.write("w", state(2, "y")).await.expect(200);
    let visitor = Visitor::sign_in(&server.admin).await;
    for page in [W, "/ui/changes", "/ui/audit?action=state.write", &format!("{W}/blame?address=terraform_data.it")] {
        let link = format!(r#"href="https://github.com/acme/infra/commit/{sha}""#);
        assert_eq!(visitor.get(page).await.text().matches(&link).count(), 2, "{page}");
    }
}
