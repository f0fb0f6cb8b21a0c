//! Cookies, sign-ins and their ends.

use serde_json::json;

use super::{CONFIRMED, W};
use crate::support::{
    Caller, Reply, Server,
    issuer::Issuer,
    provider::{CONSOLE_CLIENT, Provider},
    states::*,
    visitor::{Visitor, cookie_of},
};

#[tokio::test]
async fn a_sign_in_holds_on_every_replica_until_it_or_its_token_ends() {
    let server = Server::start().await;
    let replica = server.replica().await;
    let sign_in = async |caller: &Caller| {
        let visitor = Visitor::sign_in(caller).await;
        let elsewhere = Visitor { anonymous: visitor.anonymous.via(&replica.url), ..visitor.clone() };
        assert!(elsewhere.is_signed_in().await);
        (visitor, elsewhere)
    };
    let (visitor, elsewhere) = sign_in(&server.admin).await;
    elsewhere.post("/ui/logout", &[]).await.expect(303);
    assert!(!visitor.is_signed_in().await);
    for ending in [
        "UPDATE tokens SET revoked_at = now()",
        "UPDATE tokens SET expires_at = now()",
        "UPDATE sign_ins SET expires_at = now()",
    ] {
        let (visitor, elsewhere) = sign_in(&server.caller("admin").await).await;
        assert!(!server.database.dump().contains(visitor.cookie.split_once('=').unwrap().1));
        server.database.execute(ending).await;
        assert!(!elsewhere.is_signed_in().await, "{ending}");
        visitor.post(&format!("{W}/freeze"), &CONFIRMED).await.expect(401);
    }

    let (visitor, _) = sign_in(&server.admin).await;
    let mut config = Server::config(&[]);
    config.secrets.admin_token = Some("another-admin-token-0123456789abcdefghij".into());
    let changed = Server::on(server.database.clone(), config).await;
    assert!(!Visitor { anonymous: visitor.anonymous.via(&changed.url), ..visitor }.is_signed_in().await);

    let refused = Visitor::try_sign_in(&server.admin.with_token("sth_guess"), "").await.expect(401);
    assert!(refused.text().contains("did not issue the token") && !refused.text().contains("sth_guess"));
    assert!(!refused.headers.contains_key("set-cookie") && !refused.headers.contains_key("www-authenticate"));
}

#[tokio::test]
async fn the_cookie_is_guarded_and_opens_nothing_but_pages() {
    let server = Server::start().await;
    server.admin.write("w", state(1, "x")).await.expect(200);
    let visitor = Visitor::sign_in(&server.admin).await;
    for path in ["/state/acme/w", "/outputs/acme/w", "/api/v1/whoami"] {
        visitor.get(path).await.refused(401, "unauthenticated");
    }
    for path in [W, "/ui/login", "/ui/nowhere"] {
        let headers = visitor.get(path).await.headers;
        let policy = headers["content-security-policy"].to_str().unwrap();
        assert!(
            policy.starts_with("default-src 'none'")
                && !policy.contains("unsafe-")
                && headers["cache-control"] == "no-store"
        );
    }
    let behind_tls = Server::on(server.database.clone(), Server::config(&["--public-url=https://state.example"])).await;
    for (server, name, scope) in
        [(&server, "statehouse=", "Path=/ui"), (&behind_tls, "__Host-statehouse=", "Secure; Path=/")]
    {
        let answer = Visitor::try_sign_in(&server.admin, "").await;
        let cookie = answer.headers["set-cookie"].to_str().unwrap();
        assert!(
            cookie.starts_with(name) && cookie.contains(&format!("; HttpOnly; SameSite=Lax; {scope}; ")),
            "{cookie}"
        );
    }

    assert_eq!(visitor.anonymous.get("/").await.expect(303).headers["location"], "/ui");
    // What a client would get if it were given a page for its state's address: never 404, and no write seems to work.
    for path in ["/", W, "/ui/nowhere"] {
        assert!(matches!(server.admin.get(path).await.status, 303 | 400), "{path}");
        assert!(matches!(server.admin.send("POST", path, state(2, "x")).await.status, 400 | 401 | 405), "{path}");
    }
    for (next, expected) in [
        ("/ui/search?type=a", "/ui/search?type=a"),
        ("//x.example/ui/", "/ui"),
        ("https://x.example", "/ui"),
        ("/ui/\r\nx", "/ui"),
    ] {
        assert_eq!(Visitor::try_sign_in(&server.admin, next).await.headers["location"], expected);
    }
}

#[tokio::test]
async fn a_post_from_elsewhere_changes_nothing() {
    let server = Server::start().await;
    server.admin.write("w", state(1, "x")).await.expect(200);
    let (visitor, other, freeze) =
        (Visitor::sign_in(&server.admin).await, Visitor::sign_in(&server.admin).await, format!("{W}/freeze"));
    for csrf in ["", &other.csrf] {
        Visitor { csrf: csrf.to_owned(), ..visitor.clone() }.post(&freeze, &CONFIRMED).await.expect(403);
    }
    let form = visitor.form(&freeze).await.confirmed().with("token", &server.admin.token);
    for (name, value) in [("sec-fetch-site", "same-site"), ("origin", "http://x.example")] {
        for path in [&*freeze, "/ui/login"] {
            Reply::to(visitor.request("POST", path).header(name, value).form(&form.fields)).await.expect(403);
        }
    }
    assert_eq!(server.database.count("workspaces WHERE frozen IS NOT NULL").await, 0);
    visitor.send(&form).await.shows("Frozen.");
}

#[tokio::test]
async fn the_issuers_answer_counts_only_in_the_browser_that_asked_and_only_once() {
    let Some(provider) = Provider::start().await else { return };
    let server = Server::start_from(Server::config_with_file(&[], &provider.toml(CONSOLE_CLIENT))).await;
    provider.allow_redirect(&format!("{}/ui/callback", server.url)).await;
    let grant = server.grant("corp", json!({ "groups": "platform" }), "admin").await;
    let anonymous = server.admin.with_token("");
    let set_out = async || {
        let left = anonymous.get("/ui/login/corp?next=/ui/graph").await.expect(303);
        let back = provider.authorize(left.headers["location"].to_str().unwrap(), "operator").await;
        (cookie_of(&left), back[url::Position::BeforePath..].to_owned())
    };
    let come_back =
        async |cookie: &str, path: &str| Reply::to(anonymous.request("GET", path).header("cookie", cookie)).await;
    let ((cookie, callback), (other_cookie, other_callback)) = (set_out().await, set_out().await);
    for wrong in ["", &other_cookie, &cookie[..cookie.len() - 2]] {
        come_back(wrong, &callback).await.expect(401);
    }
    let answer = come_back(&cookie, &callback).await;
    assert_eq!(answer.headers["location"], "/ui/graph");
    let visitor = Visitor::from_answer(&anonymous, answer).await;
    come_back(&cookie, &callback).await.expect(401);

    let new_token = [("name", "ci"), ("role", "reader")];
    visitor.submit("/ui/projects/acme/tokens", &new_token).await.holding("sth_");
    server.admin.send("DELETE", &grant, "").await.expect(200);
    visitor.get("/ui/projects/acme").await.expect(403);
    let second = Visitor::from_answer(&anonymous, come_back(&other_cookie, &other_callback).await).await;
    assert!(second.get("/ui").await.text().contains("No grant for issuer corp"));
    server.admin.send("DELETE", "/api/v1/tokens?created_by=oidc:corp:operator", "").await.expect(200);
    assert!(!visitor.is_signed_in().await && !second.is_signed_in().await);
}

#[tokio::test]
async fn a_pasted_jwt_gets_no_more_than_its_exchange_would() {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    server.grant("ci", json!({ "sub": "job" }), "admin").await;
    let visitor = Visitor::sign_in(&server.admin.with_token(&issuer.token(json!({})))).await;
    visitor.get("/ui/projects/acme/tokens").await.expect(200);
    visitor.post("/ui/projects/acme/tokens", &[("name", "x"), ("role", "admin")]).await.expect(403);
    visitor.post("/ui/logout", &[]).await.expect(303);
    assert_eq!(server.database.count("exchanged_tokens WHERE revoked_at IS NULL").await, 0);
    Visitor::try_sign_in(&server.admin.with_token(&issuer.token(json!({ "exp": 1 }))), "").await.expect(401);
}
