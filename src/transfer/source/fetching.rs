//! Downloading from a source, within limits.

use std::time::Duration;

use anyhow::{Result, ensure};
use bytes::Bytes;
use reqwest::{RequestBuilder, Response, StatusCode};

use crate::{domain::text::rough_size, outbound};

/// No server can be set to accept more.
pub(super) const MAX_BYTES: usize = 1 << 30;

pub(super) fn check_size(bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_BYTES as u64, "it is larger than {}, which no state may be", rough_size(MAX_BYTES));
    Ok(())
}

pub(super) fn http_client() -> Result<reqwest::Client> {
    Ok(outbound::client().read_timeout(Duration::from_secs(60)).build()?)
}

/// Tries again after a failure that may pass, such as S3's request to slow down.
pub(super) async fn send_patiently(request: impl Fn() -> Result<RequestBuilder>) -> Result<Response> {
    let may_pass = |status: StatusCode| matches!(status.as_u16(), 429 | 500 | 502..=504);
    for pause in [200, 1000] {
        match request()?.send().await {
            Ok(response) if !may_pass(response.status()) => return Ok(response),
            _ => tokio::time::sleep(Duration::from_millis(pause)).await,
        }
    }
    Ok(request()?.send().await.map_err(reqwest::Error::without_url)?)
}

pub(super) async fn read_body(mut response: Response) -> Result<Bytes> {
    check_size(response.content_length().unwrap_or(0))?;
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        bytes.extend_from_slice(&chunk);
        check_size(bytes.len() as u64)?;
    }
    Ok(bytes.into())
}
