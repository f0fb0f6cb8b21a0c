//! One state of another `http` backend. The protocol has no list and no history, but GitLab serves old serials.

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};

use super::{
    fetching::{http_client, read_body, send_patiently},
    listing::{FoundState, ImportSource, Listing, Revision},
};
use crate::{
    config::{base_url, secret_from_env},
    tfstate::{Document, encoding::to_utf8},
};

/// Each costs a request, and a serial can be any number.
const MAX_OLD_SERIALS: i64 = 10_000;

pub struct Http {
    http: reqwest::Client,
    address: String,
    /// Not `TF_HTTP_*`, which during a move may already hold a credential for Statehouse.
    login: Option<(String, SecretString)>,
}

impl Http {
    pub fn new(address: &str) -> Result<Self> {
        let address = base_url(address).map_err(|advice| anyhow!("the source's address is not valid: {advice}"))?;
        let username = std::env::var("STATEHOUSE_SOURCE_USERNAME").unwrap_or_else(|_| "statehouse".to_owned());
        let login = secret_from_env("STATEHOUSE_SOURCE_PASSWORD")?.map(|password| (username, password));
        Ok(Self { http: http_client()?, address, login })
    }
}

impl ImportSource for Http {
    type Location = String;

    async fn list(&self, with_history: bool) -> Result<Listing<String>> {
        let address = &self.address;
        let state = self.fetch(address).await.with_context(|| format!("cannot read {address}"))?;
        let state = state.with_context(|| format!("there is no state at {address}"))?;
        let (parent, name) = address.rsplit_once('/').unwrap_or_default();
        let is_gitlab = parent.contains("/api/v4/projects/") && parent.ends_with("/terraform/state");
        let serial = match to_utf8(state).and_then(Document::parse_stored) {
            Ok(document) if is_gitlab && with_history => document.serial,
            _ => 0,
        };
        let old = |serial| Revision {
            label: format!("serial {serial}"),
            written_at: None,
            place: format!("{address}/versions/{serial}"),
        };
        let found = FoundState {
            path: address.clone(),
            name: String::new(),
            earlier: ((serial - MAX_OLD_SERIALS).max(0)..serial).map(old).collect(),
            current: Revision { label: "the current state".to_owned(), written_at: None, place: address.clone() },
        };
        let name = percent_decode_str(name).decode_utf8_lossy().into_owned();
        Ok(Listing { top_name: Some(name), ..Listing::of(vec![found]) })
    }

    async fn fetch(&self, address: &String) -> Result<Option<Bytes>> {
        let request = || {
            Ok(match &self.login {
                Some((name, password)) => self.http.get(address).basic_auth(name, Some(password.expose_secret())),
                None => self.http.get(address),
            })
        };
        let response = send_patiently(request).await?;
        let status = response.status();
        match status.as_u16() {
            200 => read_body(response).await.map(Some),
            204 | 404 => Ok(None),
            401 | 403 => bail!("it answered {status}; check STATEHOUSE_SOURCE_USERNAME and STATEHOUSE_SOURCE_PASSWORD"),
            300..=308 => bail!("it answered {status}, and no redirect is followed; give the final address"),
            _ => bail!("it answered {status}"),
        }
    }
}
