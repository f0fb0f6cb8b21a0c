//! The client commands for projects, tokens and identity, against a real server.

use serde_json::json;

use crate::support::{Caller, Cli, Proxy, Server, states::state};

#[tokio::test]
async fn projects_are_created_changed_and_deleted() {
    let server = Server::start().await;
    let cli = Cli::of(&server.admin);
    cli.run(&["project", "create", "shop"]).await.saying("Created project shop");
    cli.run(&["project", "list"]).await.saying("acme").saying("shop");
    cli.run(&["project", "set", "shop", "--require-lock", "true"]).await.success();
    cli.run(&["project", "set", "shop", "--purge-after-days", "9"]).await.success();
    let shown = cli.run(&["project", "show", "shop", "--json"]).await.json();
    assert_eq!((&shown["require_lock"], &shown["purge_after_days"]), (&json!(true), &json!(9)));
    assert_eq!(shown, server.admin.get("/api/v1/projects/shop").await.json());

    cli.run(&["project", "delete", "shop"]).await.failure("pass --yes");
    server.admin.get("/api/v1/projects/shop").await.expect(200);
    cli.run(&["project", "delete", "shop", "--yes"]).await.saying("Deleted project shop");
    let left = cli.run(&["--json", "project", "list"]).await.json();
    assert_eq!(left["items"].as_array().unwrap().iter().map(|it| &it["name"]).collect::<Vec<_>>(), ["acme"]);
}

#[tokio::test]
async fn a_token_works_as_asked_until_it_is_revoked() {
    let server = Server::start().await;
    let cli = Cli::of(&server.admin);
    let create = ["token", "create", "acme", "--name", "ci", "--role", "writer", "--workspaces", "dev/*"];
    let writer = Caller::new(&server.url, cli.run(&create).await.success().stdout.trim());
    writer.write("dev/app", state(1, "a")).await.expect(200);
    writer.write("prod/app", state(1, "a")).await.expect(403);
    Cli::of(&writer).run(&["whoami"]).await.saying("dev/*").saying("writer").saying("acme/prod/app");

    let table = cli.run(&["token", "list", "acme"]).await.saying("dev/*");
    assert!(!table.stdout.contains(&writer.token));
    let listed = cli.run(&["token", "list", "acme", "--json"]).await.json();
    let id = listed["items"][0]["id"].as_str().unwrap();
    cli.run(&["token", "revoke", "acme", id]).await.failure("pass --yes").failure(id);
    writer.read("dev/app").await.expect(200);
    let principal = listed["items"][0]["principal"].as_str().unwrap();
    cli.run(&["token", "revoke", "acme", principal]).await.failure("pass --yes").failure(id);
    cli.run(&["token", "revoke", "acme", "ci"]).await.failure("`statehouse token list acme` lists them");
    cli.run(&["token", "revoke", "acme", id, "--yes"]).await.saying("revoked: 1");
    writer.read("dev/app").await.expect(401);
    cli.run(&["token", "list", "acme"]).await.saying("revoked");
}

#[tokio::test]
async fn tokens_are_revoked_by_their_creator() {
    let server = Server::start().await;
    let (cli, leaver) = (Cli::of(&server.admin), server.caller("admin").await);
    let create = ["token", "create", "acme", "--name", "ci", "--role", "reader", "--expires-in", "1h", "--json"];
    let issued = Cli::of(&leaver).run(&create).await.json();
    let me = Cli::of(&leaver).run(&["whoami", "--json"]).await.json();
    let revoke = ["token", "revoke", "acme", "--created-by", me["principal"].as_str().unwrap(), "-y", "--json"];
    assert_eq!(cli.run(&revoke).await.json()["revoked"].as_array().unwrap().len(), 1);
    Caller::new(&server.url, issued["token"].as_str().unwrap()).read("app").await.expect(401);
    leaver.read("app").await.expect(404);
}

#[tokio::test]
async fn failures_give_their_reason() {
    let server = Server::start().await;
    let cli = Cli::of(&server.admin);
    server.admin.write("app", state(1, "a")).await.expect(200);
    let refusal = server.admin.send("DELETE", "/api/v1/projects/acme", "").await.expect(409).json();
    let output = cli.run(&["project", "delete", "acme", "--yes", "--json"]).await;
    assert_eq!(output.failure(refusal["detail"].as_str().unwrap()).failure("[409 ").stdout, "");
    cli.run(&["project", "create", "Not Valid"]).await.failure("Not Valid");
    cli.run(&["token", "create", "acme", "--name", "x", "--role", "boss"]).await.failure("writer");
    Cli::of(&server.caller("reader").await).run(&["project", "create", "shop"]).await.failure("[403 ");
    cli.env("STATEHOUSE_TOKEN", "wrong").run(&["whoami"]).await.failure("[401 ");
    Cli::of(&Caller::new(&server.url, "")).run(&["whoami"]).await.failure("STATEHOUSE_TOKEN");

    let with_password = cli.env("STATEHOUSE_URL", server.url.replace("://", "://user:hunter2@"));
    assert!(!with_password.run(&["whoami"]).await.failure("STATEHOUSE_URL is not valid").stderr.contains("hunter2"));
    let (proxy, url) = Proxy::to_server(&server.url).await;
    proxy.cut();
    Cli::of(&server.admin.via(&url)).run(&["whoami"]).await.failure(&format!("cannot reach {url}"));
}

#[tokio::test]
async fn the_token_may_be_in_a_file_and_is_never_printed() {
    let server = Server::start().await;
    let cli = Cli::of(&Caller::new(&server.url, "")).env("STATEHOUSE_TOKEN_FILE", "token");
    std::fs::write(cli.home().join("token"), format!("{}\n", server.admin.token)).unwrap();
    cli.run(&["whoami"]).await.saying("server admin");
    for flags in [&[][..], &["--env"], &["--json"]] {
        let output = cli.run(&[&["backend-config", "acme/prod/app"], flags].concat()).await;
        let output = output.saying(&format!("{}/state/acme/prod/app/lock", server.url));
        assert!(!output.stdout.contains(&server.admin.token));
    }
}
