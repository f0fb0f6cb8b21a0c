//! Requests to HCP Terraform or Terraform Enterprise, within their rate limit.

use std::{collections::HashSet, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use reqwest::{Response, StatusCode, header::LOCATION};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::{
    sync::Mutex,
    time::{Interval, MissedTickBehavior, interval},
};
use url::Url;

use crate::transfer::source::{
    fetching::{TOKEN_VARIABLE, http_client, read_body, read_json, send_patiently},
    listing::Unreadable,
};

const SERVICE: &str = "HCP Terraform";
/// A user may make 30 requests a second, with all their tokens together. This leaves some for their runs.
const BETWEEN_REQUESTS: Duration = Duration::from_millis(40);
const MAX_REDIRECTS: usize = 5;

pub struct Api {
    http: reqwest::Client,
    /// It ends in `/`.
    base: Url,
    token: SecretString,
    turns: Mutex<Interval>,
}

#[derive(Deserialize)]
pub struct Resource<A> {
    #[serde(default)]
    pub id: String,
    pub attributes: A,
    #[serde(default)]
    pub relationships: Value,
}

#[derive(Deserialize)]
struct Answer<T> {
    data: T,
    #[serde(default)]
    meta: Value,
}

impl Api {
    pub async fn discover(host: &Url, token: SecretString) -> Result<Self> {
        let mut turns = interval(BETWEEN_REQUESTS);
        turns.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let http = http_client()?;
        let url = host.join("/.well-known/terraform.json")?;
        let services: Value = read_json(send_patiently(async || Ok(http.get(url.clone()))).await?, SERVICE).await?;
        let path = services["tfe.v2"].as_str().context("it does not offer the service tfe.v2")?;
        let base = host.join(&format!("{}/", path.trim_end_matches('/')))?;
        ensure!(base.scheme() == host.scheme(), "its API is not served over {}", host.scheme());
        Ok(Self { http, base, token, turns: turns.into() })
    }

    /// The token goes to the API alone. Any other address is a secret by itself, and is never shown.
    async fn get(&self, url: &Url) -> Result<Response> {
        let request = async || {
            let request = self.http.get(url.clone());
            if url.origin() != self.base.origin() {
                return Ok(request);
            }
            self.turns.lock().await.tick().await;
            Ok(request.bearer_auth(self.token.expose_secret()))
        };
        send_patiently(request).await
    }

    /// None for 404, which also stands for a missing right.
    async fn answer<T: DeserializeOwned>(&self, url: &Url) -> Result<Option<Answer<T>>> {
        let response = self.get(url).await?;
        match response.status() {
            StatusCode::OK => read_json(response, SERVICE).await.map(Some),
            StatusCode::NOT_FOUND => Ok(None),
            status @ StatusCode::UNAUTHORIZED => bail!("it answered {status}; check {TOKEN_VARIABLE}"),
            status => bail!("it answered {status}"),
        }
    }

    pub async fn one<A: DeserializeOwned>(&self, path: &str) -> Result<Option<Resource<A>>> {
        Ok(self.answer(&self.base.join(path)?).await?.map(|answer| answer.data))
    }

    pub async fn all<A: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, &str)],
    ) -> Result<Option<Vec<Resource<A>>>> {
        let mut all = Vec::new();
        let mut seen = HashSet::new();
        let mut number = 1;
        loop {
            let mut url = self.base.join(path)?;
            let paging = [("page[size]", "100"), ("page[number]", &number.to_string())];
            url.query_pairs_mut().extend_pairs(query).extend_pairs(paging);
            let Some(page) = self.answer::<Vec<Resource<A>>>(&url).await? else { return Ok(None) };
            // Pages are numbered, so an entry that is added meanwhile makes another appear twice.
            all.extend(page.data.into_iter().filter(|it| it.id.is_empty() || seen.insert(it.id.clone())));
            let Some(next) = page.meta["pagination"]["next-page"].as_u64() else { return Ok(Some(all)) };
            ensure!(next > number, "the listing repeats itself");
            number = next;
        }
    }

    pub async fn download(&self, address: &str) -> Result<Bytes> {
        let mut url = self.base.join(address).ok().context("its download address is not valid")?;
        for _ in 0..=MAX_REDIRECTS {
            ensure!(
                matches!(url.scheme(), "https") || url.scheme() == self.base.scheme(),
                "it is not served over HTTPS"
            );
            let response = self.get(&url).await?;
            let status = response.status();
            let location = response.headers().get(LOCATION).and_then(|it| url.join(it.to_str().ok()?).ok());
            match (status.as_u16(), location) {
                (200, _) => return read_body(response).await,
                (300..=308, Some(next)) => url = next,
                (403 | 404 | 410, _) => return Err(Unreadable(format!("its download answered {status}")).into()),
                _ => bail!("its download answered {status}"),
            }
        }
        bail!("its download is redirected more than {MAX_REDIRECTS} times")
    }
}
