//! Downloading from a source, within limits.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use reqwest::{RequestBuilder, Response, StatusCode};
use secrecy::SecretString;
use serde::de::DeserializeOwned;

use crate::{
    config::{base_url, secret_from_env},
    domain::text::rough_size,
    outbound,
};

/// No server can be set to accept more.
pub(super) const MAX_BYTES: usize = 1 << 30;
pub(super) const TOKEN_VARIABLE: &str = "STATEHOUSE_SOURCE_TOKEN";
const PAUSES_AFTER_FAILURE: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];
const MAX_RATE_LIMIT_WAITS: usize = 10;

pub(super) fn check_size(bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_BYTES as u64, "it is larger than {}, which no state may be", rough_size(MAX_BYTES));
    Ok(())
}

pub(super) fn http_client() -> Result<reqwest::Client> {
    Ok(outbound::client().read_timeout(Duration::from_secs(60)).build()?)
}

/// The first of these variables that is not empty.
pub(super) fn variable(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

/// The address in the first of these variables, or else `default`.
pub(super) fn endpoint(names: &[&str], default: String) -> Result<String> {
    base_url(&variable(names).unwrap_or(default))
        .map_err(|advice| anyhow!("{} is not valid: {advice}", names.join(" or ")))
}

/// `kind` says what token the source needs.
pub(super) fn source_token(kind: &str) -> Result<SecretString> {
    secret_from_env(TOKEN_VARIABLE)?.with_context(|| format!("set {TOKEN_VARIABLE} to {kind}"))
}

/// How long a source that answered 429 wants to be left alone. HCP Terraform says so in a header of its own.
fn asked_pause(response: &Response) -> Duration {
    let seconds = |name| response.headers().get(name)?.to_str().ok()?.trim().parse::<f64>().ok();
    let asked = seconds("retry-after").or_else(|| seconds("x-ratelimit-reset")).filter(|it| it.is_finite());
    Duration::from_secs_f64(asked.unwrap_or(1.0).clamp(0.05, 120.0))
}

/// Waits out a rate limit, and tries again after a failure that may pass.
pub(super) async fn send_patiently(request: impl AsyncFn() -> Result<RequestBuilder>) -> Result<Response> {
    let mut pauses = PAUSES_AFTER_FAILURE.into_iter();
    let mut rate_limit_waits = 0..MAX_RATE_LIMIT_WAITS;
    loop {
        let answer = request().await?.send().await.map_err(reqwest::Error::without_url);
        let pause = match &answer {
            Ok(response) if response.status() == StatusCode::TOO_MANY_REQUESTS => {
                rate_limit_waits.next().map(|_| asked_pause(response))
            }
            Ok(response) if !matches!(response.status().as_u16(), 500 | 502..=504) => None,
            _ => pauses.next(),
        };
        match pause {
            Some(pause) => tokio::time::sleep(pause).await,
            None => return Ok(answer?),
        }
    }
}

pub(super) async fn read_body(mut response: Response) -> Result<Bytes> {
    check_size(response.content_length().unwrap_or(0))?;
    let mut bytes = Vec::with_capacity(response.content_length().unwrap_or(0) as usize);
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        bytes.extend_from_slice(&chunk);
        check_size(bytes.len() as u64)?;
    }
    Ok(bytes.into())
}

/// The error does not quote the answer, which may hold secret addresses.
pub(super) async fn read_json<T: DeserializeOwned>(response: Response, service: &str) -> Result<T> {
    serde_json::from_slice(&read_body(response).await?).map_err(|_| anyhow!("it did not answer as {service} does"))
}
