//! Reads a small JSON answer from a server that may be slow, broken or endless.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::{RequestBuilder, Response};
use serde::de::DeserializeOwned;

const MAX_BYTES: usize = 1 << 20;

pub async fn fetch_json<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    let response = request.timeout(Duration::from_secs(5)).send().await?;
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
