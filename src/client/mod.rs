//! A client of the REST API, typed by the same records that the server answers with.

use anyhow::{Context, Result, bail};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, RequestBuilder, Response};
use secrecy::{ExposeSecret, SecretString};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    domain::{
        names::Target,
        page::{MAX_LIMIT, Page, Paging},
        text::printable,
    },
    http::Problem,
    outbound,
};

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'_').remove(b'-');

pub struct Client {
    http: reqwest::Client,
    url: String,
    token: SecretString,
}

/// The server's own reason for a refusal.
#[derive(Debug, thiserror::Error)]
#[error("{} [{} {}]", printable(&.0.detail), .0.status, printable(&.0.code))]
pub struct Refusal(pub Problem);

/// The address that Terraform is given.
pub fn state_address(url: &str, target: &Target) -> String {
    const NAME: &AsciiSet = &SEGMENT.remove(b'/');
    format!("{url}/state/{}/{}", target.project, utf8_percent_encode(&target.workspace, NAME))
}

impl Client {
    pub fn new(url: String, token: SecretString) -> Result<Self> {
        Ok(Self { http: outbound::client().build()?, url, token })
    }

    /// `path` is below `/api/v1`.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}/api/v1{path}", self.url)).bearer_auth(self.token.expose_secret())
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.map_err(reqwest::Error::without_url);
        let response = response.with_context(|| format!("cannot reach {} (STATEHOUSE_URL)", self.url))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        match response.json().await {
            Ok(problem) => Err(Refusal(problem).into()),
            Err(_) => {
                bail!("{} answered {status}, and not as Statehouse does; check STATEHOUSE_URL and any proxy", self.url)
            }
        }
    }

    pub async fn answer<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        self.send(request)
            .await?
            .json()
            .await
            .with_context(|| format!("{} did not answer as Statehouse does", self.url))
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.answer(self.request(Method::GET, path)).await
    }

    pub async fn call<T: DeserializeOwned>(&self, method: Method, path: &str, body: &impl Serialize) -> Result<T> {
        self.answer(self.request(method, path).json(body)).await
    }

    /// Follows the cursor until `most` items are read, or all of them.
    pub async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        filter: &impl Serialize,
        most: Option<usize>,
    ) -> Result<Page<T>> {
        let (most, mut all) = (most.unwrap_or(usize::MAX), Page { items: Vec::new(), next_cursor: None });
        loop {
            let limit = (most - all.items.len()).min(MAX_LIMIT as usize) as u32;
            let paging = Paging { limit: Some(limit), cursor: all.next_cursor };
            let page: Page<T> = self.answer(self.request(Method::GET, path).query(filter).query(&paging)).await?;
            all.items.extend(page.items);
            all.next_cursor = page.next_cursor;
            if all.next_cursor.is_none() || all.items.len() >= most {
                return Ok(all);
            }
        }
    }
}
