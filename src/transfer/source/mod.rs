//! The places that states are imported from. A source is only ever read.

mod folder;
mod http;
mod pg;
mod s3;

use std::time::Duration;

use anyhow::{Result, ensure};
use bytes::Bytes;
use chrono::{DateTime, Utc};
pub use folder::Folder;
pub use http::Http;
pub use pg::Pg;
use reqwest::{RequestBuilder, Response, StatusCode};
pub use s3::{S3, S3Options};

use super::report::{Outcome, Report};
use crate::{domain::text::rough_size, outbound};

/// No server can be set to accept more.
const MAX_BYTES: usize = 1 << 30;

pub trait Source {
    /// Where one revision's bytes are.
    type Place;

    fn list(&self, with_history: bool) -> impl Future<Output = Result<Listing<Self::Place>>>;

    /// None if the source no longer has it.
    fn fetch(&self, place: &Self::Place) -> impl Future<Output = Result<Option<Bytes>>>;
}

pub struct Listing<P> {
    pub states: Vec<Found<P>>,
    pub passed_over: Vec<Report>,
    /// What to call the state with an empty name when no prefix is given, in place of `default`.
    pub top_name: Option<String>,
}

pub struct Found<P> {
    /// As the source's user knows it.
    pub path: String,
    /// Not checked yet. Empty for the state at the top of the source.
    pub name: String,
    /// Oldest first.
    pub earlier: Vec<Revision<P>>,
    pub current: Revision<P>,
}

pub struct Revision<P> {
    pub label: String,
    pub written_at: Option<DateTime<Utc>>,
    pub place: P,
}

impl<P> Listing<P> {
    fn of(states: Vec<Found<P>>) -> Self {
        Self { states, passed_over: Vec::new(), top_name: None }
    }

    fn skip(&mut self, path: String, why: &str) {
        self.passed_over.push(Report::new(path, Outcome::Skipped, why));
    }
}

fn check_size(bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_BYTES as u64, "it is larger than {}, which no state may be", rough_size(MAX_BYTES));
    Ok(())
}

fn http_client() -> Result<reqwest::Client> {
    Ok(outbound::client().read_timeout(Duration::from_secs(60)).build()?)
}

/// Tries again after a failure that may pass, such as S3's request to slow down.
async fn send_patiently(request: impl Fn() -> Result<RequestBuilder>) -> Result<Response> {
    let may_pass = |status: StatusCode| matches!(status.as_u16(), 429 | 500 | 502..=504);
    for pause in [200, 1000] {
        match request()?.send().await {
            Ok(response) if !may_pass(response.status()) => return Ok(response),
            _ => tokio::time::sleep(Duration::from_millis(pause)).await,
        }
    }
    Ok(request()?.send().await.map_err(reqwest::Error::without_url)?)
}

async fn read_body(mut response: Response) -> Result<Bytes> {
    check_size(response.content_length().unwrap_or(0))?;
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        bytes.extend_from_slice(&chunk);
        check_size(bytes.len() as u64)?;
    }
    Ok(bytes.into())
}
