//! Freezes that let plans go on, and freezes by glob.

use serde_json::json;

use crate::support::{Cli, Server, states::state, visitor::Visitor};

async fn estate() -> Server {
    let server = Server::start().await;
    for name in ["prod/a", "prod/eu/b", "dev/c"] {
        server.admin.write(name, state(1, "x")).await.expect(200);
    }
    server
}

#[tokio::test]
async fn a_glob_freezes_what_it_matches_and_leaves_other_freezes_alone() {
    let server = estate().await;
    let cli =
        Cli::of(&server.caller_with("acme", json!({ "name": "x", "role": "admin", "workspaces": "prod/**" })).await);
    let freeze = ["freeze", "acme/prod/**", "--reason=holidays", "--allow-plans"];
    Cli::of(&server.caller("writer").await).run(&freeze).await.failure("needs the role admin");
    cli.run(&["freeze", "acme/staging/*", "--reason=x"]).await.failure("no workspace");
    cli.run(&["freeze", "acme/prod/a", "--reason=incident"]).await.success();
    cli.run(&freeze).await.saying("Froze acme/prod/eu/b.").saying("incident");

    server.admin.lock("dev/c", "a").await.expect(200);
    server.admin.lock_for("prod/a", "p", "OperationTypePlan").await.refused(423, "frozen").saying("incident");
    server.admin.lock("prod/eu/b", "a").await.refused(423, "frozen").saying("except for plans");
    server.admin.lock_for("prod/eu/b", "p", "OperationTypePlan").await.expect(200);
    server.admin.lock("prod/eu/b", "p").await.refused(423, "frozen");
    server.admin.write("prod/eu/b?ID=p", state(2, "x")).await.refused(423, "plan_lock");

    cli.run(&["unfreeze", "acme/prod/**"]).await.failure("incident");
    cli.run(&["unfreeze", "acme/prod/**", "--yes"]).await.saying("Freezes ended: 2.");
    server.admin.lock("prod/a", "a").await.expect(200);
}

#[tokio::test]
async fn a_glob_that_fails_on_the_way_freezes_none() {
    let server = estate().await;
    let refuse_one = "ALTER TABLE workspaces ADD CHECK (frozen IS NULL OR name <> 'prod/eu/b')";
    server.database.execute(refuse_one).await;
    let cli = Cli::of(&server.admin);
    let counts = async || {
        [
            server.database.count("workspaces WHERE frozen IS NOT NULL").await,
            server.database.count("(SELECT DISTINCT workspace FROM audit WHERE action = 'workspace.freeze') it").await,
        ]
    };
    cli.run(&["freeze", "acme/**", "--reason=x"]).await.failure("");
    assert_eq!(counts().await, [0, 0]);
    server.admin.delete("prod/eu/b").await.expect(200);
    cli.run(&["freeze", "acme/**", "--reason=x"]).await.success();
    assert_eq!(counts().await, [2, 2]);
}

#[tokio::test]
async fn the_console_freezes_only_what_its_preview_showed() {
    let server = estate().await;
    let visitor = Visitor::sign_in(&server.admin).await;
    let page = "/ui/projects/acme/freeze?workspaces=acme/prod/**";
    let (first, stale) =
        (visitor.form(page).await.with("reason", "why"), visitor.form(page).await.with("reason", "why"));
    visitor.send(&first.with("allow_plans", "true")).await.shows("Workspaces frozen: 2.");
    assert_eq!(server.admin.look("prod%2Fa").await.json()["freeze"]["allow_plans"], true);
    let again = visitor.send(&stale).await.expect(409).shows("Unfreeze 2 of them");
    visitor.send(&again.form("/unfreeze").with("reason", "why")).await.shows("Freezes ended: 2.");
    assert_eq!(server.database.count("workspaces WHERE frozen IS NOT NULL").await, 0);
}
