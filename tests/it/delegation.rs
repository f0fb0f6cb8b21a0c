//! Giving access and taking it back: what the answer says must be all that there is.

use serde_json::{Value, json};

use crate::support::{Caller, Cli, Server, issuer::Issuer, receiver::ALLOW_LOOPBACK, visitor::Visitor};

const GRANTS: &str = "/api/v1/projects/acme/grants";

async fn create(caller: &Caller, what: &str, body: Value) -> Value {
    caller.call("POST", &format!("/api/v1/projects/acme/{what}"), body).await.expect(201).json()
}

#[tokio::test]
async fn a_grant_that_is_added_twice_is_one_grant() {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    let grant = |claim: &str, role: &str| json!({ "issuer": "ci", "claims": { claim: "job" }, "role": role });
    let adding =
        ["sub", "/sub"].repeat(4).into_iter().map(|claim| create(&server.admin, "grants", grant(claim, "reader")));
    let added = futures_util::future::join_all(adding).await;
    assert!(added.iter().all(|it| it["id"] == added[0]["id"]), "{added:?}");
    assert_eq!(server.database.count("grants").await, 1);

    let twin = "INSERT INTO grants SELECT gen_random_uuid(), project, issuer, claims, role, workspaces, sensitive_outputs, created_by FROM grants";
    server.database.execute(twin).await;
    let lesser = create(&server.admin, "grants", grant("sub", "viewer")).await;
    let removed =
        Cli::of(&server.admin).run(&["grant", "remove", "acme", added[0]["id"].as_str().unwrap(), "-y"]).await;
    removed.saying("and its twin").saying("still have").saying(lesser["id"].as_str().unwrap());
    assert_eq!(server.admin.get(GRANTS).await.each("role"), json!(["viewer"]));
    server.admin.with_token(&issuer.token(json!({}))).read("w").await.expect(403);
}

#[tokio::test]
async fn access_that_is_likely_not_meant_is_warned_of() {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    let cli = Cli::of(&server.admin);
    let warning = async |line: &str| cli.run(&line.split(' ').collect::<Vec<_>>()).await.success().stderr;
    let grant = "grant add acme --issuer ci";
    for who in [
        "--subject repo:acme@1/infra@2:pull_request",
        "--github acme/infra --pull-requests",
        "--gitlab acme/infra --any-ref",
    ] {
        assert!(warning(&format!("{grant} {who} --role writer")).await.contains("no one has reviewed"), "{who}");
        assert_eq!(warning(&format!("{grant} {who} --role planner")).await, "", "{who}");
    }
    for (who, words) in
        [("--subject repo:acme/**", "carries IDs"), ("--gitlab acme/infra --environment prod", "GitLab CE")]
    {
        assert!(warning(&format!("{grant} {who} --role planner")).await.contains(words), "{who}");
    }
    assert_eq!(
        warning(&format!("{grant} --github acme/infra --branch main --role writer --workspaces acme-eu/**")).await,
        ""
    );
    assert_eq!(warning("grant list acme").await.lines().count(), 5);
    let page = Visitor::sign_in(&server.admin).await.get("/ui/projects/acme/grants").await.text();
    assert_eq!(page.matches("no one has reviewed").count(), 3);

    for who in [
        "--github acme/infra --branch refs/heads/main",
        "--gitlab https://git.invalid/a --branch main",
        "--subject oidc:ci:8f3a",
    ] {
        assert!(warning(&format!("{grant} {who} --role reader")).await.contains("unlikely to match"), "{who}");
    }
    for command in [
        &format!("{grant} --group ops --role reader"),
        "token create acme --name t --role reader",
        "webhook add acme https://hooks.invalid",
    ] {
        assert!(
            warning(&format!("{command} --workspaces acme/prod/**")).await.contains("did you mean prod/**?"),
            "{command}"
        );
    }
}

#[tokio::test]
async fn a_revocation_lists_all_that_outlives_it() {
    let server = Server::start_with(&[ALLOW_LOOPBACK]).await;
    let issue = async |creator: &Caller| {
        let token = create(creator, "tokens", json!({ "name": "t", "role": "admin" })).await;
        (server.admin.with_token(token["token"].as_str().unwrap()), token)
    };
    let (leaked, leaked_token) = issue(&server.admin).await;
    let (child, child_token) = issue(&leaked).await;
    let (_, grandchild_token) = issue(&child).await;
    let grant = create(&child, "grants", json!({ "issuer": "cert", "claims": { "cn": "x" }, "role": "admin" })).await;
    let webhook = create(&child, "webhooks", json!({ "url": "http://127.0.0.1", "events": ["webhook.test"] })).await;
    let revoke = async |rest: String| {
        let answer =
            server.admin.send("DELETE", &format!("/api/v1/projects/acme/tokens{rest}"), "").await.expect(200).json();
        json!(["revoked", "remaining_tokens", "remaining_grants", "remaining_webhooks"].map(|field| &answer[field]))
    };

    let alone = revoke(format!("/{}", child_token["id"].as_str().unwrap())).await;
    assert_eq!(alone, json!([[child_token["id"]], [grandchild_token["id"]], [grant["id"]], [webhook["id"]]]));
    let cli = Cli::of(&server.admin);
    let preview = cli.run_at_terminal(&["token", "revoke", "acme", "--created-by", "admin (Ann)"], "n\n").await;
    let is_listed = |token: &Value| preview.stderr.contains(token["id"].as_str().unwrap());
    assert!(is_listed(&grandchild_token) && !is_listed(&child_token), "{preview:?}");

    let creator = statehouse::domain::backend::encoded(leaked_token["principal"].as_str().unwrap());
    let by_creator = revoke(format!("?created_by={creator}")).await;
    assert_eq!(by_creator, json!([[grandchild_token["id"]], [leaked_token["id"]], [grant["id"]], [webhook["id"]]]));

    cli.run(&["token", "revoke", "acme", "--created-by", "admin", "-y"]).await.saying("is still called");
    cli.run(&["token", "revoke", "acme", "--created-by", "admni", "-y"]).await.saying("Check the spelling");
}

#[tokio::test]
async fn removing_an_admins_grant_names_who_may_have_left_tokens() {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    let grant = server.grant("ci", json!({ "sub": "ann (ops)" }), "admin").await;
    let ann = server.admin.with_token(&issuer.token(json!({ "sub": "ann (ops)" })));
    create(&ann, "tokens", json!({ "name": "t", "role": "admin" })).await;
    let cli = Cli::of(&server.admin);
    let removed = cli.run(&["grant", "remove", "acme", grant.rsplit('/').next().unwrap(), "-y"]).await.success();
    assert!(removed.stderr.contains("token revoke acme --created-by 'oidc:ci:ann (ops)'"), "{removed:?}");
    cli.run(&["token", "revoke", "acme", "--created-by", "oidc:ci:ann (ops)", "-y"]).await.saying("Tokens revoked: 1.");
}

#[tokio::test]
async fn a_loopback_server_is_never_reached_through_a_proxy() {
    let server = Server::start().await;
    let proxy = crate::support::receiver::Receiver::start().await;
    let through = |variable: &str| Cli::of(&server.admin).env(variable, &proxy.url);
    for variable in ["HTTP_PROXY", "http_proxy", "ALL_PROXY"] {
        for url in [server.url.clone(), server.url.replace("127.0.0.1", "localhost")] {
            through(variable).env("STATEHOUSE_URL", url).run(&["whoami"]).await.saying("server admin");
        }
    }
    // Any other host still is: this one has no address, so only the proxy can have answered.
    through("HTTP_PROXY")
        .env("STATEHOUSE_URL", "http://state.invalid")
        .run(&["whoami"])
        .await
        .failure("as Statehouse does");
}
