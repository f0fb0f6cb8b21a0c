//! One state of another `http` backend. The protocol has no list and no history, but GitLab serves old serials.

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use percent_encoding::percent_decode_str;
use reqwest::RequestBuilder;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::{
    fetching::{http_client, read_body, send_patiently},
    listing::{FoundState, ImportSource, Listing, Revision},
};
use crate::{
    config::secret_from_env,
    tfstate::{Document, encoding::to_utf8},
    transfer::layout::StateName,
};

/// Each costs a request, and a serial can be any number.
const MAX_OLD_SERIALS: i64 = 10_000;

pub struct Http {
    http: reqwest::Client,
    /// With no `/` at its end. It is what the report shows.
    address: String,
    /// With the query, which may hold a secret.
    whole_address: String,
    /// Not `TF_HTTP_*`, which during a move may already hold a credential for Statehouse.
    login: Option<(String, SecretString)>,
}

/// `credential` names the variables to check if the source refuses.
pub(super) async fn read_state(request: impl Fn() -> RequestBuilder, credential: &str) -> Result<Option<Bytes>> {
    let response = send_patiently(async || Ok(request())).await?;
    let status = response.status();
    match status.as_u16() {
        200 => read_body(response).await.map(Some),
        204 | 404 => Ok(None),
        401 | 403 => bail!("it answered {status}; check {credential}"),
        300..=308 => bail!("it answered {status}, and no redirect is followed; give the final address"),
        _ => bail!("it answered {status}"),
    }
}

/// Lists every serial below the current one, since GitLab does not say which of them it has.
pub(super) async fn add_gitlab_history(
    source: &impl ImportSource<Location = String>,
    found: &mut FoundState<String>,
    address: &str,
    serial: i64,
) -> Result<()> {
    let place = |serial| format!("{address}/versions/{serial}");
    let first = (serial - MAX_OLD_SERIALS).max(0);
    let old = |serial| Revision { label: format!("serial {serial}"), written_at: None, place: place(serial) };
    found.earlier = (first..serial).map(old).collect();
    if first > 1 {
        found.notes.push(format!("Serials below {first} were not asked for."));
    }
    // It must have the current serial. So if it denies even that, "not found" says nothing about the others.
    if serial > 1 && source.fetch(&place(serial)).await?.is_none() {
        found.withheld_history = Some(
            "all earlier serials: GitLab answers 404 for this state's versions, as it may for a name with a dot. \
             --no-history imports it without this complaint."
                .to_owned(),
        );
    }
    Ok(())
}

impl Http {
    pub fn new(address: &str) -> Result<Self> {
        let is_plain = |url: &Url| (url.username(), url.password(), url.fragment()) == ("", None, None);
        let mut url = Url::parse(address).ok().filter(is_plain).context(
            "the source's address is not valid: write it like https://state.example.com/net, with no credentials",
        )?;
        let with_query = url.query().is_some().then(|| url.to_string());
        url.set_query(None);
        let address = url.as_str().trim_end_matches('/').to_owned();
        let username = std::env::var("STATEHOUSE_SOURCE_USERNAME").unwrap_or_else(|_| "statehouse".to_owned());
        let login = secret_from_env("STATEHOUSE_SOURCE_PASSWORD")?.map(|password| (username, password));
        Ok(Self { http: http_client()?, whole_address: with_query.unwrap_or(address.clone()), address, login })
    }
}

impl ImportSource for Http {
    type Location = String;

    async fn list(&self, with_history: bool) -> Result<Listing<String>> {
        let address = &self.address;
        let state = self.fetch(&self.whole_address).await.with_context(|| format!("cannot read {address}"))?;
        let state = state.with_context(|| format!("there is no state at {address}"))?;
        let current = Revision::current(self.whole_address.clone());
        let mut found = FoundState::new(address.clone(), StateName::default(), Some(current));
        let (parent, name) = address.rsplit_once('/').unwrap_or_default();
        let is_gitlab = parent.contains("/api/v4/projects/") && parent.ends_with("/terraform/state");
        if is_gitlab
            && with_history
            && let Ok(document) = to_utf8(state).and_then(Document::parse_stored)
        {
            add_gitlab_history(self, &mut found, address, document.serial).await?;
        }
        let name = percent_decode_str(name).decode_utf8_lossy().into_owned();
        Ok(Listing { top_name: Some(name), ..Listing::of(vec![found]) })
    }

    async fn fetch(&self, address: &String) -> Result<Option<Bytes>> {
        // An old serial needs the query too, if that is where the credential is.
        let query = self.whole_address.split_once('?').filter(|_| !address.contains('?'));
        let address = query.map_or(address.clone(), |(_, query)| format!("{address}?{query}"));
        let request = || match &self.login {
            Some((name, password)) => self.http.get(&address).basic_auth(name, Some(password.expose_secret())),
            None => self.http.get(&address),
        };
        read_state(request, "STATEHOUSE_SOURCE_USERNAME and STATEHOUSE_SOURCE_PASSWORD").await
    }
}
