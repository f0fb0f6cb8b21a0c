//! JWTs, key sets, grants and exchange.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use jsonwebtoken::{EncodingKey, Header};
use serde_json::json;

use crate::support::{
    Reply, Server, eventually,
    issuer::{Issuer, SigningKey, now},
    states::*,
};

const WHOAMI: &str = "/api/v1/whoami";

#[tokio::test]
async fn each_kind_of_bad_jwt_is_401_with_its_reason() {
    let issuer = Issuer::start().await;
    let shared = b"a published symmetric key, which proves nothing";
    issuer.publish(Some(json!([issuer.key.jwk, { "kty": "oct", "kid": "hmac", "k": BASE64.encode(shared) }])));
    let server = issuer.server("bound_claims = { tenant = 'acme' }").await;
    server.grant("ci", json!({ "sub": "job" }), "reader").await;
    let with = |claim: &str, value| {
        let mut changes = json!({ "tenant": "acme" });
        changes[claim] = value;
        issuer.claims(changes)
    };
    let (good, signed) = (with("jti", json!(1)), |claim, value| issuer.key.sign(&with(claim, value)));
    server.admin.with_token(&signed("aud", json!(["other", "statehouse"]))).read("w").await.refused(404, "no_state");

    let hmac = Header { kid: Some("hmac".into()), ..Header::default() };
    for (token, reason) in [
        (signed("exp", json!(now() - 1)), "expired at"),
        (signed("exp", json!(null)), "no exp"),
        (signed("exp", json!("tomorrow")), "not a time"),
        (signed("nbf", json!(now() + 600)), "not valid before"),
        (signed("iss", json!(issuer.url.trim_end_matches('/'))), "not one that this server trusts"),
        (signed("iss", json!(null)), "no iss"),
        (signed("aud", json!("other")), "\"other\""),
        (signed("aud", json!([])), "audience"),
        (signed("aud", json!(null)), "no audience"),
        (signed("sub", json!(null)), "no sub"),
        (signed("sub", json!("a\0")), "U+0000"),
        (signed("tenant", json!("acme-evil")), "bound_claims on /tenant"),
        (format!("{}.{}.", BASE64.encode(r#"{"alg":"none"}"#), BASE64.encode(good.to_string())), "algorithm"),
        (jsonwebtoken::encode(&hmac, &good, &EncodingKey::from_secret(shared).unwrap()).unwrap(), "algorithm"),
        (SigningKey::ec("first").sign(&good), "signature"),
        (SigningKey::ed("first").sign(&good), "signature"),
        (SigningKey::ec("unknown").sign(&good), "kid"),
        ("hunter2".to_owned(), "neither"),
    ] {
        let caller = server.admin.with_token(&token);
        caller.read("w").await.expect(401).saying(reason);
        caller.get(WHOAMI).await.expect(401).saying(reason);
        assert_eq!(caller.exchange_with(&[]).await.expect(400).saying(reason).json()["error"], "invalid_request");
    }
}

#[tokio::test]
async fn keys_follow_rotation_and_outlast_an_outage() {
    let issuer = Issuer::start().await;
    issuer.publish(None);
    let server = issuer.server("key_refetch_seconds = 0").await;
    let (old, new_key) = (server.admin.with_token(&issuer.token(json!({}))), SigningKey::ed("second"));
    let new = server.admin.with_token(&new_key.sign(&issuer.claims(json!({}))));
    old.read("w").await.refused(503, "issuer_unavailable");

    let mut for_encryption = new_key.jwk.clone();
    for_encryption["use"] = json!("enc");
    issuer.publish(Some(json!([{ "kty": "AKP", "pub": "x" }, { "kty": "RSA" }, 7, for_encryption, issuer.key.jwk])));
    old.get(WHOAMI).await.expect(200);
    for outage in [Some(json!([issuer.key.jwk])), None, Some(json!([]))] {
        new.get(WHOAMI).await.expect(401);
        issuer.publish(outage);
        old.get(WHOAMI).await.expect(200);
    }
    issuer.publish(Some(json!([new_key.jwk])));
    new.get(WHOAMI).await.expect(200);
    old.get(WHOAMI).await.expect(401);
}

#[tokio::test]
async fn unknown_keys_cannot_flood_the_issuer() {
    let issuer = Issuer::start().await;
    let server = issuer.server("key_refetch_seconds = 3600").await;
    eventually("the keys are fetched", async || issuer.fetches() == 1).await;
    for id in 0..20 {
        server
            .admin
            .with_token(&SigningKey::ec(&id.to_string()).sign(&issuer.claims(json!({}))))
            .get(WHOAMI)
            .await
            .expect(401);
    }
    assert_eq!(issuer.fetches(), 2);
}

#[tokio::test]
async fn identity_is_issuer_plus_subject() {
    let (issuer, cluster_key, keys) =
        (Issuer::start().await, SigningKey::ec("k"), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&keys, json!({ "keys": [cluster_key.jwk] }).to_string()).unwrap();
    let twin = issuer.toml(&format!("jwks_file = '{}'", keys.path().display())).replace("'ci'", "'twin'");
    let server = issuer.server(&twin).await;
    server.grant("ci", json!({ "sub": "job" }), "writer").await;
    server.admin.with_token(&issuer.token(json!({}))).lock("w", "a").await.expect(200);
    let other = server.admin.with_token(&cluster_key.sign(&issuer.claims(json!({}))));
    assert_eq!(other.get(WHOAMI).await.json()["principal"], "oidc:twin:job");
    other.read("w").await.expect(403);
}

#[tokio::test]
async fn groups_give_roles_even_two_hundred_of_them() {
    let issuer = Issuer::start().await;
    let server = issuer.server("admin_claims = { '/groups' = 'platform' }").await;
    let groups: Vec<_> = (0..200).map(|n| uuid::Uuid::from_u128(n).to_string()).collect();
    server.grant("ci", json!({ "groups": groups[199] }), "writer").await;
    let member = server.admin.with_token(&issuer.token(json!({ "groups": groups })));
    member.write("w", state(1, "x")).await.expect(200);
    member.exchanged().await.read("w").await.expect(200);
    member.call("POST", "/api/v1/projects", json!({ "name": "new" })).await.expect(403);
    let admin = server.admin.with_token(&issuer.token(json!({ "groups": ["platform"] })));
    admin.call("POST", "/api/v1/projects", json!({ "name": "new" })).await.expect(201);
}

#[tokio::test]
async fn another_ci_run_of_the_same_subject_is_not_the_holder() {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    server.grant("ci", json!({ "repository": "acme/infra" }), "writer").await;
    let run =
        |id| server.admin.with_token(&issuer.token(json!({ "repository": "acme/infra", "sha": "abc", "run_id": id })));
    run("1").lock("w", "a").await.expect(200);
    assert!(run("2").lock("w", "a").await.expect(423).json()["Info"].as_str().unwrap().contains("CI run 1"));
    run("2").write("w?ID=a", state(1, "x")).await.expect(423);
    run("2").force_unlock("w").await.expect(403);
    run("1").exchanged().await.write("w?ID=a", state(1, "x")).await.expect(200);
    assert_eq!(
        server
            .database
            .texts("SELECT concat_ws(' ', ci->>'repository', ci->>'commit', ci->>'run') FROM versions")
            .await,
        ["acme/infra abc 1"]
    );
    assert_eq!(run("1").get(WHOAMI).await.json()["refusals"], json!([]));
}

#[tokio::test]
async fn whoami_explains_without_revealing_grants() {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    server
        .grant(
            "ci",
            json!({ "repository": "team/infra", "ref": "refs/heads/hidden-branch", "hidden-claim": "x" }),
            "writer",
        )
        .await;
    server.grant("ci", json!({ "groups": "hidden-group" }), "reader").await;
    for (claims, note) in [
        (json!({ "repository": "team/infra", "ref": "refs/heads/dev" }), "fail on these claims: /ref."),
        (json!({ "_claim_names": { "groups": "src1" } }), "Group overage"),
        (json!({ "event_name": "workflow_run" }), "event_name=workflow_run"),
    ] {
        let answer = server.admin.with_token(&issuer.token(claims)).get(WHOAMI).await.expect(200).text();
        assert!(answer.contains(note) && answer.contains("No grant"), "{answer}");
        assert!(!answer.contains("hidden") && !answer.contains("acme"), "{answer}");
    }
}

#[tokio::test]
async fn an_exchanged_token_is_bounded() {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    server.grant("ci", json!({ "sub": "job" }), "admin").await;
    let jwt = server.admin.with_token(&issuer.token(json!({ "odd": "\0" })));
    assert_eq!(jwt.exchange_with(&[]).await.json()["expires_in"], 7200);
    jwt.exchange_with(&[("expires_in", "43201")]).await.expect(400).saying("43200");

    let exchanged = jwt.exchanged().await;
    exchanged.exchange_with(&[]).await.expect(400).saying("never renewed");
    server.admin.exchange_with(&[]).await.expect(400);
    let (token, grant) =
        (json!({ "name": "x", "role": "admin" }), json!({ "issuer": "ci", "claims": { "a": "b" }, "role": "admin" }));
    for (path, body) in [("/api/v1/projects/acme/tokens", token), ("/api/v1/projects/acme/grants", grant)] {
        exchanged.call("POST", path, body.clone()).await.refused(403, "forbidden");
        jwt.call("POST", path, body).await.expect(201);
    }
    let stricter =
        Server::on(server.database.clone(), Server::config_with_file(&[], &issuer.toml("bound_claims = { a = 'b' }")))
            .await;
    exchanged.via(&stricter.url).read("w").await.expect(401);
    exchanged.via(&server.replica().await.url).read("w").await.expect(401).saying("no longer trusted");
    assert!(!server.database.dump().contains(&exchanged.token[5..]));
}

#[tokio::test]
async fn exchanged_tokens_can_be_revoked() {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    server.grant("ci", json!({ "sub": "job" }), "reader").await;
    let jwt = server.admin.with_token(&issuer.token(json!({})));

    let own = jwt.exchanged().await;
    Reply::to(own.with_token("").request("POST", "/oauth/revoke").form(&[("token", &own.token)])).await.expect(200);
    own.read("w").await.refused(401, "credential_revoked");

    let exchanged = jwt.exchanged().await;
    let project_admin = server.caller("admin").await;
    project_admin.send("DELETE", "/api/v1/projects/acme/tokens?created_by=oidc:ci:job", "").await.expect(200);
    exchanged.read("w").await.expect(403);
    exchanged.get(WHOAMI).await.expect(200);
    server.admin.send("DELETE", "/api/v1/tokens?created_by=oidc:ci:job", "").await.expect(200);
    exchanged.get(WHOAMI).await.refused(401, "credential_revoked");
    jwt.exchanged().await.read("w").await.expect(404);
}

#[tokio::test]
async fn grants_that_would_match_anyone_or_no_one_are_refused() {
    let server = Issuer::start().await.server("").await;
    for (issuer, claims, cause) in [
        ("ci", json!({}), "everyone"),
        ("ci", json!({ "sub": "**" }), "wildcards"),
        ("other", json!({ "sub": "a" }), "ci, cert"),
    ] {
        let grant = json!({ "issuer": issuer, "claims": claims, "role": "reader" });
        server.admin.call("POST", "/api/v1/projects/acme/grants", grant).await.expect(400).saying(cause);
    }
}

#[tokio::test]
async fn a_planner_job_cannot_free_its_own_runs_apply() {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    server.grant("ci", json!({ "sub": "job" }), "planner").await;
    server.grant("ci", json!({ "environment": "prod" }), "writer").await;
    server
        .admin
        .with_token(&issuer.token(json!({ "pipeline_id": "1", "environment": "prod" })))
        .lock("w", "a")
        .await
        .expect(200);
    server
        .admin
        .with_token(&issuer.token(json!({ "pipeline_id": "1" })))
        .force_unlock("w")
        .await
        .refused(403, "not_lock_holder");
}
