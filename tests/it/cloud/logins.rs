//! Logins that the server issues, once someone has agreed in the console.

use serde_json::{Value, json};

use crate::{
    console::browser::sign_in,
    login::Waiting,
    support::{
        Cli, Client, Server,
        browser::Browser,
        native::{HOSTNAME, Native},
        provider::{CONSOLE_CLIENT, Provider},
        stack::data,
        states::state,
        visitor::{LOGIN_REDIRECT, LOGIN_VERIFIER, Visitor, login_query},
    },
};

/// Runs the client's `login`, lets `meet` sign in at the address that it prints, and applies with what it saved.
async fn log_in_and_apply(client: Client, server: &Server, browser: &Browser, meet: impl AsyncFn(&str)) {
    let name = client.name;
    let stack = Native { client, is_cloud: true }.stack(&server.admin.with_token(""), &format!("name = \"{name}\""));
    // With no PATH, the client finds no browser of its own to open.
    let mut login = stack.typing("yes\n").env("PATH", "").spawn(&format!("login {HOSTNAME}"));
    login.wait_until("it waits for the browser", |output| output.contains("now wait")).await;

    meet(login.output().split_whitespace().find(|word| word.contains("/ui/authorize")).unwrap()).await;
    browser.shows("Terraform or OpenTofu asks to act as").await.follow("Allow").await;

    login.finish().await.succeeds();
    stack.init().await;
    stack.configure(&data("a", "one")).apply().await;
}

#[tokio::test]
async fn each_command_logs_in_through_a_provider_with_a_secret_and_one_redirect_address() {
    let (Some(provider), Some(browser)) = (Provider::start().await, Browser::start().await) else { return };
    let server = Server::start_from(Server::config_with_file(&[], &provider.toml(CONSOLE_CLIENT))).await;
    provider.allow_redirect(&format!("{}/ui/callback", server.url)).await;
    let grant = server.grant("corp", json!({ "groups": "platform" }), "admin").await;
    let cli = Cli::of(&server.admin.with_token(""));

    let mut login = Waiting::start(&cli, &["--no-browser", "--issuer=corp"]);
    browser.open(&login.after("Open ").await).await;
    browser.follow("Cancel").await;
    browser.follow("Sign in with corp").await;
    browser.fill("login", "dev").await;
    browser.leave_by(browser.fill("password", "any\u{e007}")).await;
    browser.follow("Continue").await;
    browser.shows("The statehouse command asks to act as oidc:corp:dev").await.follow("Allow").await;
    login.finish().await.saying("as oidc:corp:dev");
    for client in ["terraform", "tofu"].into_iter().filter_map(Client::find) {
        browser.open(&format!("{}/ui", server.url)).await;
        browser.follow("Sign out").await;
        let meet = async |url: &str| {
            browser.open(url).await;
            browser.follow("Sign in with corp").await;
        };
        log_in_and_apply(client, &server, &browser, meet).await;
    }

    assert_eq!(server.database.texts("SELECT DISTINCT principal FROM versions").await, ["oidc:corp:dev"]);
    assert_eq!(cli.run(&["logins", "--json"]).await.json()["items"].as_array().unwrap().len(), 3);
    cli.run(&["token", "create", "acme", "--name=x", "--role=admin"]).await.failure("A login cannot create tokens");

    server.admin.send("DELETE", &grant, "").await.expect(200);
    cli.run(&["ls", "acme"]).await.failure("has no role");
}

#[tokio::test]
async fn each_command_logs_in_with_a_token_and_a_login_is_revoked_in_the_console() {
    let Some(browser) = Browser::start().await else { return };
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let cli = Cli::of(&writer.with_token(""));
    sign_in(&browser, &writer, "/ui").await;
    for client in ["terraform", "tofu"].into_iter().filter_map(Client::find) {
        log_in_and_apply(client, &server, &browser, async |url: &str| browser.open(url).await).await;
    }

    let mut denied = Waiting::start(&cli, &["--no-browser"]);
    browser.open(&denied.after("Open ").await).await;
    browser.follow("Deny").await;
    denied.finish().await.failure("was denied");

    let mut device = Waiting::start(&cli, &["--device"]);
    browser.open(&device.after("Open ").await).await;
    browser.fill("code", &device.after("and enter the code ").await.to_lowercase().replace('-', " ")).await;
    browser.follow("Continue").await;
    browser.shows("was asked for from 127.0.0.1").await.follow("Allow").await;
    device.finish().await.saying("Signed in");
    cli.run(&["ls"]).await.saying("acme/tofu");

    // An apply may be running under the login that a new one replaces.
    let mut again = Waiting::start(&cli, &["--no-browser"]);
    browser.open(&again.after("Open ").await).await;
    browser.follow("Allow").await;
    again.finish().await.saying("Signed in");
    assert_eq!(server.database.count("exchanged_tokens WHERE revoked_at IS NOT NULL").await, 0);

    browser.open(&format!("{}/ui/logins", server.url)).await;
    browser.click("Revoke").await;
    browser.leave_by(async { _ = browser.eval("document.querySelector('details[open] button').click()").await }).await;
    browser.shows("Revoked.").await;
    cli.run(&["ls"]).await.failure("revoked").failure("run `statehouse login`");
    browser.expect_no_complaints().await;
}

#[tokio::test]
async fn a_code_goes_only_to_loopback_and_works_once_for_its_asker() {
    let server = Server::start().await;
    let visitor = Visitor::sign_in(&server.caller("reader").await).await;
    for (from, to) in [
        (LOGIN_REDIRECT, "https://elsewhere.example/login"),
        (LOGIN_REDIRECT, "http://localhost.elsewhere.example/"),
        (LOGIN_REDIRECT, "http://localhost@elsewhere.example/"),
        ("S256", "plain"),
        ("terraform-cli", "other"),
    ] {
        let query = login_query().replace(from, to);
        visitor.get(&format!("/ui/authorize?{query}")).await.expect(400);
        visitor.post("/ui/authorize", &[("request", &query), ("answer", "agree")]).await.expect(400);
    }
    let forged = Visitor { csrf: "x".into(), ..visitor.clone() };
    forged.post("/ui/authorize", &[("request", &login_query()), ("answer", "agree")]).await.expect(403);
    let error = async |code: &str, verifier| visitor.redeem(code, verifier).await.json()["error"].take();

    let [guessed, used, late] =
        [visitor.agree_to_login().await, visitor.agree_to_login().await, visitor.agree_to_login().await];

    assert_eq!([error(&guessed, "guess").await, error(&guessed, LOGIN_VERIFIER).await], ["invalid_grant"; 2]);
    assert_eq!(
        [error(&used, LOGIN_VERIFIER).await, error(&used, LOGIN_VERIFIER).await],
        [Value::Null, json!("invalid_grant")]
    );
    server.database.execute("UPDATE login_requests SET expires_at = now()").await;
    assert_eq!(error(&late, LOGIN_VERIFIER).await, "invalid_grant");
}

#[tokio::test]
async fn a_login_has_lock_grace_makes_no_other_and_ends_with_its_token() {
    let server = Server::start().await;
    let (owner, stranger) = (server.caller("admin").await, server.caller("admin").await);
    let visitor = Visitor::sign_in(&owner).await;
    let (expiring, lasting) = (visitor.login().await, visitor.login().await);
    let ids = lasting.get("/api/v1/logins").await.each("id");
    let [newer, older] = [0, 1].map(|index| ids[index].as_str().unwrap());

    assert_eq!(stranger.get("/api/v1/logins").await.each("id"), json!([]));
    stranger.send("DELETE", &format!("/api/v1/logins/{newer}"), "").await.expect(404);
    Visitor::sign_in(&lasting).await.get(&format!("/ui/authorize?{}", login_query())).await.expect(403);

    expiring.lock("w", "a").await.expect(200);
    server.database.execute(&format!("UPDATE exchanged_tokens SET expires_at = now() WHERE id = '{older}'")).await;
    expiring.write("w?ID=a", state(1, "x")).await.expect(200);
    expiring.read("other").await.refused(401, "credential_expired");

    server.admin.send("DELETE", "/api/v1/projects/acme/tokens?created_by=admin", "").await.expect(200);
    lasting.read("w").await.refused(401, "credential_revoked");
    expiring.write("w?ID=a", state(2, "y")).await.refused(401, "credential_revoked");
}
