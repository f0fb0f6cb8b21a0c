//! The server and the sign-in flow against a real OpenID provider.

use axum::extract::Query;
use serde_json::json;
use statehouse::{
    api::oauth::LoginIssuer,
    outbound::{self, oidc},
};
use url::Url;

use crate::support::{
    Caller, Server,
    provider::{CONSOLE_CLIENT, Provider},
    states::state,
};

#[tokio::test]
async fn client_credentials_get_the_granted_role() {
    let Some(provider) = Provider::start().await else { return };
    let server = provider.server("reader").await;
    let robot = Caller::new(&server.url, &provider.robot_token().await);
    server.admin.write("app", state(1, "a")).await.expect(200);
    robot.read("app").await.serves(state(1, "a"));
    robot.write("app", state(2, "b")).await.refused(403, "forbidden");
    assert_eq!(robot.get("/api/v1/whoami").await.json()["principal"], "oidc:corp:robot");
}

#[tokio::test]
async fn keys_are_followed_through_rotation_and_retirement() {
    let Some(provider) = Provider::start().await else { return };
    let server = provider.server("reader").await;
    let status = async |token: &str| Caller::new(&server.url, token).get("/api/v1/whoami").await.status;
    let first = provider.robot_token().await;
    assert_eq!(status(&first).await, 200);

    provider.rotate_keys().await;
    let second = provider.robot_token().await;
    assert_ne!(first.split('.').next(), second.split('.').next());
    assert_eq!((status(&second).await, status(&first).await), (200, 200));

    provider.rotate_keys().await;
    provider.retire_old_keys().await;
    assert_eq!(status(&provider.robot_token().await).await, 200);
    assert_eq!((status(&first).await, status(&second).await), (401, 401));
}

fn with(url: &Url, name: &str, value: &str) -> Url {
    let mut changed = url.clone();
    changed
        .query_pairs_mut()
        .clear()
        .extend_pairs(url.query_pairs().filter(|(key, _)| key != name))
        .append_pair(name, value);
    changed
}

#[tokio::test]
async fn a_code_is_redeemed_only_by_the_attempt_that_asked_for_it() {
    let Some(provider) = Provider::start().await else { return };
    let server = Server::start_from(Server::config_with_file(&[], &provider.toml(CONSOLE_CLIENT))).await;
    let back = format!("{}/back", server.url);
    provider.allow_redirect(&back).await;
    let issuer: LoginIssuer =
        serde_json::from_value(server.admin.get("/oauth/issuers").await.json()["items"][0].take()).unwrap();
    let http = outbound::client().tls_certs_only([]).no_proxy().build().unwrap();
    let party = oidc::Provider::discover(http.clone(), issuer.clone(), Some("console-secret".into())).await.unwrap();

    let attempt = oidc::SignInAttempt::new(back);
    let start = party.authorization_url(&attempt);
    let redeem =
        async |url: Url| party.redeem(&attempt, Query::try_from_uri(&url.as_str().parse().unwrap()).unwrap().0).await;
    let answer = provider.authorize(start.as_str(), "dev").await;
    for (url, reason) in [
        (with(&answer, "state", "other"), "another sign-in"),
        (with(&answer, "iss", &server.url), "another issuer"),
        (with(&answer, "error", "access_denied\u{1b}"), r"access_denied\u{1b}"),
        (provider.authorize(with(&start, "nonce", "other").as_str(), "dev").await, "nonce"),
        (provider.authorize(with(&start, "code_challenge", &"A".repeat(43)).as_str(), "dev").await, "invalid_grant"),
    ] {
        let error = redeem(url).await.err().expect(reason).to_string();
        assert!(error.contains(reason), "{error}");
    }
    let tokens = redeem(answer).await.unwrap();
    let me = Caller::new(&server.url, &tokens.id_token).get("/api/v1/whoami").await.json();
    assert_eq!(me["principal"], json!("oidc:corp:dev"));

    let misspelt = LoginIssuer { issuer: format!("{}/", provider.url), ..issuer };
    assert!(oidc::Provider::discover(http, misspelt, None).await.err().unwrap().to_string().contains("calls itself"));
}
