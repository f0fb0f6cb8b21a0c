//! Requests with a JWT, where its issuer has few grants and where it has very many.

use anyhow::Result;
use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::json;

use crate::{
    cycle::small_history,
    report::{Samples, growth_rows, header},
    rig::Server,
};

const REQUESTS: [&str; 3] = ["a cycle at 0.1 MB", "a REST request", "the first request after a grant has changed"];

/// One grant for each repository, ten in each project. Only the first admits the server's JWT.
async fn with_grants(count: usize) -> Result<Server> {
    let (pair, folder) = (Ed25519KeyPair::generate()?, tempfile::tempdir()?);
    let jwk =
        json!({ "kty": "OKP", "crv": "Ed25519", "kid": "k", "x": BASE64_URL_SAFE_NO_PAD.encode(pair.public_key()) });
    let [keys, config] = ["keys.json", "config.toml"].map(|name| folder.path().join(name));
    std::fs::write(&keys, json!({ "keys": [jwk] }).to_string())?;
    let issuer = format!("[[oidc]]\nname = 'ci'\nissuer = 'ci'\naudiences = ['bench']\njwks_file = {keys:?}");
    std::fs::write(&config, issuer)?;

    let server = Server::start().await?;
    let fill = format!(
        "INSERT INTO projects (name, created_by) SELECT 'p' || n, 'filler' FROM generate_series(0, {count} / 10) n;
         INSERT INTO grants (id, project, issuer, claims, role, sensitive_outputs, created_by)
         SELECT gen_random_uuid(), CASE WHEN n = 1 THEN 'bench' ELSE 'p' || n / 10 END, 'ci',
                jsonb_build_object('/sub', 'repo:acme/r' || n || ':**', '/ref', 'refs/heads/main'), 'writer', false, 'filler'
         FROM generate_series(1, {count}) n"
    );
    server.database.execute(&fill).await?;
    let claims = json!({
        "iss": "ci", "aud": "bench", "sub": "repo:acme/r1:ref:refs/heads/main", "ref": "refs/heads/main",
        "exp": chrono::Utc::now().timestamp() + 3600,
    });
    let header = Header { kid: Some("k".into()), ..Header::new(Algorithm::EdDSA) };
    let jwt = jsonwebtoken::encode(&header, &claims, &EncodingKey::from_ed_der(pair.to_pkcs8v1()?.as_ref()))?;
    Server::on(server.database.clone(), &jwt, &["--config", &config.to_string_lossy()]).await
}

pub async fn run() -> Result<()> {
    let (servers, history) = ([with_grants(10).await?, with_grants(10_000).await?], small_history(100));
    let mut samples = <[[Samples; 3]; 2]>::default();
    for server in &servers {
        server.write("w", &history[0], false).await?;
    }
    for (at, state) in history.iter().enumerate().skip(1) {
        for (server, [cycle, rest, after_change]) in servers.iter().zip(&mut samples) {
            if at % 10 == 0 {
                server.database.execute("UPDATE grants SET created_at = now() WHERE project = 'bench'").await?;
                after_change.time(server.get("/api/v1/projects/bench")).await?;
            }
            cycle.time(server.cycle("w", state, "identity")).await?;
            rest.time(server.get("/api/v1/projects/bench")).await?;
        }
    }
    header(&["median ms", "10 grants", "10,000 grants", "ratio"]);
    growth_rows(&REQUESTS, &samples);
    Ok(())
}
