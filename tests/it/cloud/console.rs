//! Tags, and workspaces without a state, in the console and on the command line.

use serde_json::json;

use crate::support::{Cli, Server, states::state, visitor::Visitor};

const W: &str = "/ui/projects/acme/workspaces/eu%2Fw";

#[tokio::test]
async fn a_workspace_is_created_tagged_found_and_deleted_in_the_console() {
    let server = Server::start().await;
    let (visitor, reader) = (
        Visitor::sign_in(&server.caller("writer").await).await,
        Visitor::sign_in(&server.caller("reader").await).await,
    );
    let new = [("name", "acme/eu~w"), ("tags", "<b>, env=dev, old")];
    reader.post("/ui/projects/acme/workspaces", &new).await.expect(403);
    visitor.post("/ui/projects/acme/workspaces", &new).await.expect(303);

    let page = reader.get(W).await.expect(200).text();
    for words in ["env=dev", "Nothing has been written yet", "lock_address", "cloud {", "eu~w", "tfe.v2"] {
        assert!(page.contains(words), "{words}");
    }
    assert!(!page.contains("<b>") && !page.contains("Save tags"));

    server.admin.rest("PATCH", "eu%2Fw/tags", json!({ "add": { "meanwhile": "" } })).await.expect(200);
    visitor.post(&format!("{W}/tags"), &[("shown", "<b>,env=dev,old"), ("tags", "env=prod,old")]).await.expect(303);
    assert_eq!(server.admin.look("eu%2Fw").await.json()["tags"], json!({ "env": "prod", "meanwhile": "", "old": "" }));
    visitor.post(&format!("{W}/tags"), &[("shown", "env=dev"), ("tags", "env=test")]).await.expect(409);
    assert!(reader.get("/ui/projects/acme?tag=env%3Dprod").await.text().contains(W));
    assert!(reader.get("/ui/projects/acme?tag=env%3Ddev").await.text().contains("No workspace matches"));

    let form = visitor.get(&format!("{W}/delete")).await.shows("It holds no state").form("/delete");
    visitor.send(&form.confirmed()).await.shows("Deleted.");
    visitor.get(W).await.expect(404);
}

#[tokio::test]
async fn a_workspace_is_created_tagged_found_renamed_and_deleted_by_command() {
    let server = Server::start().await;
    let cli = Cli::of(&server.admin);
    for _ in 0..2 {
        cli.run(&["create", "acme/a", "--tag=app", "--tag=env=dev"]).await.saying("Its tags: app,env=dev");
    }
    cli.run(&["create", "acme/b"]).await.saying("no tags");
    cli.run(&["create", "acme/a", "--tag=env=other"]).await.failure("with the tag env=dev");
    cli.run(&["create", "acme/B"]).await.failure("different case");
    cli.run(&["rename", "acme/a", "acme/b", "--yes"]).await.failure("was created already");
    cli.run(&["show", "acme/eu~w"]).await.failure("write '/'");

    cli.run(&["tag", "acme/a", "env=prod", "--remove=app"]).await.saying("Its tags: env=prod");
    cli.run(&["tag", "acme/typo", "app"]).await.failure("no workspace");
    cli.run(&["rename", "acme/a", "acme/c", "--yes"]).await.success();

    assert!(!cli.run(&["ls", "--tag=env"]).await.saying("acme/c").saying("tags: env=prod").stdout.contains("acme/b"));
    cli.run(&["show", "acme/c"]).await.saying("env=prod").saying("It holds no state");
    cli.run(&["delete", "acme/c", "--yes"]).await.saying("Deleted acme/c.");
    assert_eq!(cli.run(&["ls", "--json"]).await.json()["items"][0]["name"], "b");
    cli.run(&["show", "acme/c"]).await.failure("no workspace");
}

#[tokio::test]
async fn a_restored_workspace_has_its_tags_although_a_client_created_it_meanwhile() {
    let server = Server::start().await;
    let cli = Cli::of(&server.admin);
    server.admin.write("w", state(1, "x")).await.expect(200);
    cli.run(&["tag", "acme/w", "env=prod"]).await.success();

    for command in ["delete", "create", "delete", "create", "restore"] {
        cli.run(&[command, "acme/w", "--yes"]).await.success();
    }

    server.admin.read("w").await.serves(state(1, "x"));
    assert_eq!(server.admin.look("w").await.json()["tags"], json!({ "env": "prod" }));
}
