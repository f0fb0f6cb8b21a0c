//! `login --direct` and `logout` against a real provider, and where commands find their credential.

use std::{
    collections::HashMap,
    fs,
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    process::Stdio,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use axum::{
    Json, Router,
    extract::Query,
    http::{HeaderMap, StatusCode},
    routing::get,
};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader, Lines},
    process::{Child, ChildStderr},
};

use crate::support::{
    Caller, Cli, Server,
    cli::Output,
    eventually,
    issuer::Issuer,
    provider::{CLI_CLIENT, Provider},
};

/// A `statehouse login` that waits for its user.
pub struct Waiting {
    child: Child,
    stderr: Lines<BufReader<ChildStderr>>,
}

impl Waiting {
    pub fn start(cli: &Cli, flags: &[&str]) -> Self {
        let mut command = cli.command(&[&["login"], flags].concat());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { stderr: BufReader::new(child.stderr.take().unwrap()).lines(), child }
    }

    /// The rest of the next line that starts with `words`.
    pub async fn after(&mut self, words: &str) -> String {
        let mut skipped = String::new();
        while let Some(line) = self.stderr.next_line().await.unwrap() {
            match line.strip_prefix(words) {
                Some(rest) => return rest.to_owned(),
                None => skipped += &line,
            }
        }
        panic!("login ended without {words:?}: {skipped}");
    }

    pub async fn finish(mut self) -> Output {
        let mut stderr = String::new();
        while let Some(line) = self.stderr.next_line().await.unwrap() {
            stderr += &line;
        }
        Output { stderr, ..self.child.wait_with_output().await.unwrap().into() }
    }
}

fn anonymous(server: &Server) -> Cli {
    Cli::of(&server.admin.with_token(""))
}

async fn sign_in(cli: &Cli, provider: &Provider, flags: &[&str]) -> Output {
    let mut login = Waiting::start(cli, &[&["--no-browser", "--direct"], flags].concat());
    let back = provider.authorize(&login.after("Open ").await, "dev").await;
    Caller::new(back.as_str(), "").get("").await.expect(200);
    login.finish().await
}

async fn principal(cli: &Cli) -> Value {
    cli.run(&["whoami", "--json"]).await.json()["principal"].take()
}

fn saved_file(cli: &Cli) -> PathBuf {
    let mut files = fs::read_dir(cli.home().join(".config/statehouse/logins")).unwrap().map(|it| it.unwrap().path());
    files.find(|path| path.extension().is_some_and(|it| it == "json")).unwrap()
}

fn saved(cli: &Cli, field: &str) -> String {
    serde_json::from_slice::<Value>(&fs::read(saved_file(cli)).unwrap()).unwrap()[field].as_str().unwrap().to_owned()
}

/// Signs in with a token that is still valid when the server sees it, and waits until that token has expired.
async fn sign_in_and_outlive(cli: &Cli, provider: &Provider, server: &Server) {
    for seconds in [2, 8, 32] {
        provider.set_lifetime(seconds).await;
        if sign_in(cli, provider, &[]).await.code == Some(0) {
            break;
        }
    }
    let first = server.admin.with_token(&saved(cli, "id_token"));
    eventually("the ID token expires", async || first.get("/api/v1/whoami").await.status == 401).await;
}

#[tokio::test]
async fn a_browser_login_is_saved_privately_for_one_server_until_logout() {
    let Some(provider) = Provider::start().await else { return };
    let server = provider.server("admin").await;
    let cli = anonymous(&server);
    let (browser, opened) = (cli.home().join("browser"), cli.home().join("opened"));
    // By another process: a file that this one had open for writing could not be run while other tests fork.
    let script = r#"printf '#!/bin/sh\necho "$1" > url; mv url opened\n' > browser; chmod +x browser"#;
    assert!(std::process::Command::new("sh").args(["-ec", script]).current_dir(cli.home()).status().unwrap().success());

    let login = Waiting::start(&cli.env("BROWSER", browser), &["--direct"]);
    eventually("the browser is opened", async || opened.exists()).await;
    let back = provider.authorize(fs::read_to_string(opened).unwrap().trim(), "dev").await;
    Caller::new(&back.origin().ascii_serialization(), "").get("/callback?code=x&state=stray").await.expect(400);
    Caller::new(back.as_str(), "").get("").await.expect(200);
    let output = login.finish().await.saying("as oidc:corp:dev");
    assert!(!format!("{output:?}").contains(&saved(&cli, "id_token")));

    let file = saved_file(&cli);
    let modes = [&file, file.parent().unwrap()].map(|path| path.metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o600, 0o700]);
    cli.run(&["token", "create", "acme", "--name", "ci", "--role", "reader"]).await.saying("sth_");
    cli.env("STATEHOUSE_URL", &server.replica().await.url).run(&["whoami"]).await.failure("there is no credential");

    let refresh_token = saved(&cli, "refresh_token");
    assert_eq!(cli.run(&["logout"]).await.saying("Signed out").stderr, "");
    cli.run(&["whoami"]).await.failure("statehouse login");
    let refresh = [("grant_type", "refresh_token"), ("client_id", "cli"), ("refresh_token", &refresh_token)];
    assert_eq!(provider.token_endpoint(&refresh).await.json()["error"], "invalid_grant");
    cli.run(&["logout"]).await.saying("no saved login");
}

#[tokio::test]
async fn the_device_flow_signs_in() {
    let Some(provider) = Provider::start().await else { return };
    let server = provider.server("reader").await;
    let cli = anonymous(&server);
    let mut login = Waiting::start(&cli, &["--device", "--direct"]);
    provider.enter_device_code(&login.after("Open ").await, &login.after("and enter the code ").await, "dev").await;
    login.finish().await.saying("Signed in");
    assert_eq!(principal(&cli).await, "oidc:corp:dev");
}

/// This provider rotates refresh tokens, and ends the session if one is used twice.
#[tokio::test]
async fn parallel_commands_refresh_an_expired_login_in_turn() {
    let Some(provider) = Provider::start().await else { return };
    let server = provider.server("reader").await;
    let cli = anonymous(&server);
    sign_in_and_outlive(&cli, &provider, &server).await;
    let first = saved(&cli, "refresh_token");
    provider.set_lifetime(3600).await;
    provider.rotate_keys().await;
    assert_eq!(join_all((0..4).map(|_| principal(&cli))).await, ["oidc:corp:dev"; 4]);
    assert_ne!(saved(&cli, "refresh_token"), first);
    assert_eq!(saved_file(&cli).metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[tokio::test]
async fn a_login_that_cannot_be_used_says_to_sign_in_again() {
    let Some(provider) = Provider::start().await else { return };
    let server = provider.server("reader").await;
    let cli = anonymous(&server);
    sign_in_and_outlive(&cli, &provider, &server).await;
    let text = fs::read_to_string(saved_file(&cli)).unwrap();
    fs::write(saved_file(&cli), text.replace(&saved(&cli, "refresh_token"), "withdrawn")).unwrap();
    cli.run(&["whoami"]).await.failure("has expired; run `statehouse login`").failure("invalid_grant");
    fs::write(saved_file(&cli), "{").unwrap();
    cli.run(&["whoami"]).await.failure("is damaged; run `statehouse login`");
    cli.run(&["logout"]).await.saying("Signed out");
}

#[tokio::test]
async fn the_issuer_must_be_clear_and_its_token_accepted() {
    let Some(provider) = Provider::start().await else { return };
    anonymous(&Server::start().await).run(&["login", "--direct"]).await.failure("no issuer with a client_id");
    let toml = provider.toml(CLI_CLIENT).replace("'cli', ", "") + &Issuer::start().await.toml("client_id = 'other'");
    let server = Server::start_from(Server::config_with_file(&[], &toml)).await;
    let cli = anonymous(&server);
    cli.run(&["login", "--direct"]).await.failure("--issuer with one of: corp, ci");
    cli.run(&["login", "--no-browser", "--issuer", "typo"]).await.failure("one of: corp, ci");
    sign_in(&cli, &provider, &["--issuer", "corp"]).await.failure("ID token was refused").failure("audience");
    cli.run(&["whoami"]).await.failure("there is no credential");
}

/// Stands in for a runner's token service, which mints a token for the audience asked for. Two calls in three fail.
async fn in_github_actions(cli: &Cli, issuer: &Issuer) -> Cli {
    let mint = |audience| (audience, issuer.token(json!({ "sub": "github", "aud": audience })));
    let tokens = HashMap::from(["statehouse", "elsewhere"].map(mint));
    let calls = Arc::new(AtomicUsize::new(0));
    let answer = async move |headers: HeaderMap, Query(query): Query<HashMap<String, String>>| {
        let troubles = [StatusCode::BAD_GATEWAY, StatusCode::TOO_MANY_REQUESTS];
        if let Some(trouble) = troubles.get(calls.fetch_add(1, Ordering::SeqCst) % 3) {
            return Err(*trouble);
        }
        let allowed = headers["authorization"] == "Bearer job-secret" && query["api-version"] == "2.0";
        allowed.then(|| Json(json!({ "value": tokens[&*query["audience"]] }))).ok_or(StatusCode::FORBIDDEN)
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/token?api-version=2.0", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().route("/token", get(answer))).into_future());
    cli.env("ACTIONS_ID_TOKEN_REQUEST_URL", url).env("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "job-secret")
}

#[tokio::test]
async fn credentials_are_looked_for_in_order() {
    let (Some(provider), issuer) = (Provider::start().await, Issuer::start().await) else { return };
    let server =
        Server::start_from(Server::config_with_file(&[], &(provider.toml(CLI_CLIENT) + &issuer.toml("")))).await;
    let cli = anonymous(&server);
    sign_in(&cli, &provider, &[]).await.saying("No grant");
    assert_eq!(principal(&cli).await, "oidc:corp:dev");
    let cli = cli.env("STATEHOUSE_ID_TOKEN", issuer.token(json!({ "sub": "gitlab" })));
    assert_eq!(principal(&cli).await, "oidc:ci:gitlab");
    let cli = in_github_actions(&cli, &issuer).await;
    assert_eq!(principal(&cli).await, "oidc:ci:github");
    assert_eq!(principal(&cli.env("STATEHOUSE_TOKEN", &server.admin.token)).await, "admin");

    for (name, value, reason) in [
        ("STATEHOUSE_TOKEN", "", "STATEHOUSE_TOKEN is empty"),
        ("STATEHOUSE_TOKEN", "a\nb", "line break"),
        ("STATEHOUSE_AUDIENCE", "elsewhere", "the token from GitHub Actions was refused"),
        ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "stale", "cannot get a token from GitHub Actions"),
    ] {
        cli.env(name, value).run(&["whoami"]).await.failure(reason);
    }
}

#[tokio::test]
async fn a_pods_token_is_sent_only_if_it_was_projected_for_this_server() {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    let cli = anonymous(&server).env("STATEHOUSE_ID_TOKEN_FILE", "token");
    let project = |audiences: Value| {
        let token = issuer.token(json!({ "sub": "system:serviceaccount:infra:tofu", "aud": audiences }));
        fs::write(cli.home().join("token"), token).unwrap();
    };
    for audiences in [json!(["cluster-api"]), json!(["statehouse", "cluster-api"]), Value::Null] {
        project(audiences);
        cli.run(&["whoami"]).await.failure("so it was not sent");
    }
    project(json!(["statehouse"]));
    assert_eq!(principal(&cli).await, "oidc:ci:system:serviceaccount:infra:tofu");
}

#[tokio::test]
async fn a_job_without_a_token_is_told_how_to_get_one() {
    let server = Server::start().await;
    for (variable, advice) in [("GITHUB_ACTIONS", "id-token: write"), ("GITLAB_CI", "id_tokens")] {
        anonymous(&server).env(variable, "true").run(&["whoami"]).await.failure(advice);
    }
}
