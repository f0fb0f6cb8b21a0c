//! The identity that a CI job or a pod has without being given a secret.

use std::{env, path::Path};

use anyhow::{Context, Result, ensure};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::{CredentialOrigin, TlsFiles};
use crate::{
    config::{read_secret_file, secret_from_env},
    outbound::{fetch_json_patiently, oidc::unverified_claims},
};

/// Not the token that every pod has: whoever receives that one can act as the pod on the cluster's API.
const PROJECTED_TOKEN: &str = "/var/run/secrets/statehouse/token";

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn audience() -> String {
    variable("STATEHOUSE_AUDIENCE").unwrap_or_else(|| "statehouse".to_owned())
}

pub async fn token(tls: &TlsFiles) -> Result<Option<(CredentialOrigin, SecretString)>> {
    if let (Some(url), Some(bearer)) =
        (variable("ACTIONS_ID_TOKEN_REQUEST_URL"), variable("ACTIONS_ID_TOKEN_REQUEST_TOKEN"))
    {
        #[derive(Deserialize)]
        struct Minted {
            value: SecretString,
        }
        let request = tls.issuer_client()?.get(url).query(&[("audience", audience())]).bearer_auth(bearer);
        let minted: Minted = fetch_json_patiently(request).await.context("cannot get a token from GitHub Actions")?;
        return Ok(Some((CredentialOrigin::GitHubActions, minted.value)));
    }
    let (source, token) = match secret_from_env("STATEHOUSE_ID_TOKEN")? {
        Some(token) => (CredentialOrigin::IdToken, token),
        None if Path::new(PROJECTED_TOKEN).exists() => {
            (CredentialOrigin::Kubernetes, read_secret_file(PROJECTED_TOKEN.as_ref())?)
        }
        None => return Ok(None),
    };
    check_is_not_for_the_cluster(&token)?;
    Ok(Some((source, token)))
}

fn check_is_not_for_the_cluster(token: &SecretString) -> Result<()> {
    let Some(claims) = unverified_claims(token.expose_secret()) else { return Ok(()) };
    let is_a_pods = claims["sub"].as_str().is_some_and(|subject| subject.starts_with("system:serviceaccount:"));
    let audience = audience();
    ensure!(
        !is_a_pods || claims["aud"] == audience || claims["aud"] == serde_json::json!([audience]),
        "the Kubernetes token is not for the audience {audience:?} alone, so it was not sent; \
         project one that is, or set STATEHOUSE_AUDIENCE"
    );
    Ok(())
}

/// What is missing, where the platform can be told.
pub fn advice() -> String {
    if variable("GITHUB_ACTIONS").is_some() {
        ", or give this job the permission `id-token: write`".to_owned()
    } else if variable("GITLAB_CI").is_some() {
        ", or list STATEHOUSE_ID_TOKEN under this job's `id_tokens`".to_owned()
    } else if variable("KUBERNETES_SERVICE_HOST").is_some() {
        format!(", or project a service account token to {PROJECTED_TOKEN}")
    } else {
        String::new()
    }
}
