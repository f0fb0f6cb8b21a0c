//! Reads a small JSON answer from a server that may be slow, broken or endless.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::{RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;

const MAX_BYTES: usize = 1 << 20;
const PAUSES_MS: [u64; 5] = [100, 400, 1000, 2500, 6000];

pub async fn fetch_json<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    read_success(request.timeout(Duration::from_secs(5)).send().await?).await
}

/// For a request that nothing else waits behind: it allows more time, and repeats after a failure that may pass.
pub async fn fetch_json_patiently<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    let request = request.timeout(Duration::from_secs(30));
    for pause in PAUSES_MS {
        let may_pass = |status: StatusCode| status.is_server_error() || matches!(status.as_u16(), 408 | 429);
        match request.try_clone().context("the request cannot be sent")?.send().await {
            Ok(response) if !may_pass(response.status()) => return read_success(response).await,
            _ => tokio::time::sleep(Duration::from_millis(pause)).await,
        }
    }
    read_success(request.send().await?).await
}

async fn read_success<T: DeserializeOwned>(response: Response) -> Result<T> {
    ensure!(response.status().is_success(), "{} answered {}", response.url(), response.status());
    read_json(response).await
}

pub async fn read_json<T: DeserializeOwned>(mut response: Response) -> Result<T> {
    let url = response.url().clone();
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        bytes.extend(chunk);
        ensure!(bytes.len() <= MAX_BYTES, "{url} answered with more than {MAX_BYTES} bytes");
    }
    serde_json::from_slice(&bytes).with_context(|| format!("{url} did not answer with the expected JSON"))
}
