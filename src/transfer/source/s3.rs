//! A bucket of the `s3` backend, with its object versions.
//!
//! object_store signs the requests but does not send them: it cannot list versions, it rewrites unusual keys, and
//! with no credential it would ask the machine's metadata service for one.

use std::{collections::BTreeMap, env};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;
use chrono::{DateTime, Utc};
use object_store::{
    aws::{AwsAuthorizer, AwsCredential},
    client::{HttpRequest, HttpRequestBody},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::ExposeSecret;
use serde::Deserialize;

use super::{
    fetching::{http_client, read_body, send_patiently},
    listing::{FoundState, ImportSource, Listing, Revision},
};
use crate::{
    config::{base_url, secret_from_env},
    domain::text::excerpt,
    transfer::layout,
};

const VALUE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const KEY: &AsciiSet = &VALUE.remove(b'/');

#[derive(clap::Args)]
pub struct S3Options {
    /// S3: the backend's workspace_key_prefix
    #[arg(long, default_value = "env:", value_name = "PREFIX")]
    workspace_key_prefix: String,
    /// S3: take every object for a state, whatever its name ends in
    #[arg(long)]
    all_keys: bool,
}

pub struct S3 {
    http: reqwest::Client,
    bucket_url: String,
    region: String,
    credential: AwsCredential,
    /// A folder or a whole key, with no `/` at its end.
    prefix: String,
    options: S3Options,
}

/// An answer of ListObjectVersions or of ListObjects.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListPage {
    is_truncated: bool,
    next_key_marker: Option<String>,
    next_version_id_marker: Option<String>,
    #[serde(default)]
    version: Vec<Object>,
    #[serde(default)]
    contents: Vec<Object>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Object {
    key: String,
    version_id: Option<String>,
    is_latest: Option<bool>,
    last_modified: DateTime<Utc>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Fault {
    code: String,
}

fn variable(names: [&str; 2]) -> Option<String> {
    names.into_iter().find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()))
}

fn credential() -> Result<AwsCredential> {
    let read = |name| -> Result<_> {
        let value = secret_from_env(name)?.map(|it| it.expose_secret().to_owned()).filter(|it| !it.is_empty());
        // The signer panics on what a header cannot hold.
        ensure!(!value.iter().any(|it| it.contains(char::is_control)), "{name} holds a control character");
        Ok(value)
    };
    let (Some(key_id), Some(secret_key)) = (read("AWS_ACCESS_KEY_ID")?, read("AWS_SECRET_ACCESS_KEY")?) else {
        bail!("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; `aws configure export-credentials` gives a profile's");
    };
    Ok(AwsCredential { key_id, secret_key, token: read("AWS_SESSION_TOKEN")? })
}

impl S3 {
    /// `location` is `BUCKET` or `BUCKET/PREFIX`.
    pub fn new(location: &str, options: S3Options) -> Result<Self> {
        let (bucket, prefix) = location.split_once('/').unwrap_or((location, ""));
        let region = variable(["AWS_REGION", "AWS_DEFAULT_REGION"]).unwrap_or_else(|| "us-east-1".to_owned());
        let is_word = |text: &str| {
            text.starts_with(|c: char| c.is_ascii_alphanumeric())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        ensure!(is_word(bucket), "write the source as s3://BUCKET or s3://BUCKET/PREFIX");
        ensure!(is_word(&region), "AWS_REGION is not the name of a region");
        let endpoint = variable(["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"])
            .unwrap_or_else(|| format!("https://s3.{region}.amazonaws.com"));
        let endpoint = base_url(&endpoint).map_err(|advice| anyhow!("AWS_ENDPOINT_URL is not valid: {advice}"))?;
        Ok(Self {
            credential: credential()?,
            http: http_client()?,
            bucket_url: format!("{endpoint}/{bucket}"),
            region,
            prefix: prefix.trim_end_matches('/').to_owned(),
            options,
        })
    }

    async fn get(&self, key: &str, query: &[(&str, String)]) -> Result<Bytes> {
        // A URL cannot carry such a key: it would name another object.
        ensure!(!key.split('/').any(|part| matches!(part, "." | "..")), "its key has a segment '.' or '..'");
        let mut url = format!("{}/{}", self.bucket_url, utf8_percent_encode(key, KEY));
        for (at, (name, value)) in query.iter().enumerate() {
            url += &format!("{}{name}={}", if at == 0 { '?' } else { '&' }, utf8_percent_encode(value, VALUE));
        }
        let signed = || {
            let mut request = HttpRequest::new(HttpRequestBody::empty());
            *request.uri_mut() = url.parse()?;
            AwsAuthorizer::new(&self.credential, "s3", &self.region).try_authorize(&mut request, None)?;
            Ok(self.http.get(&url).headers(request.headers().clone()))
        };
        let response = send_patiently(signed).await?;
        let status = response.status();
        if status.is_success() {
            return read_body(response).await;
        }
        let region = response.headers().get("x-amz-bucket-region").and_then(|it| it.to_str().ok());
        if let Some(region) = region.filter(|region| *region != self.region) {
            bail!("the bucket is in {}; set AWS_REGION", excerpt(region, 40));
        }
        // Only the code: the rest can quote the request, with its session token.
        let fault: Fault = quick_xml::de::from_reader(&read_body(response).await?[..]).unwrap_or_default();
        bail!("S3 answered {status} {}", excerpt(&fault.code, 80))
    }

    /// By key, and newest first within one.
    async fn objects(&self, prefix: &str, with_history: bool) -> Result<Vec<Object>> {
        let mut all = Vec::new();
        let mut markers = Vec::new();
        loop {
            let mut query = [&[("prefix", prefix.to_owned())], &markers[..]].concat();
            query.extend(with_history.then_some(("versions", String::new())));
            let page: ListPage = quick_xml::de::from_reader(&self.get("", &query).await?[..])
                .map_err(|_| anyhow!("the answer is not an S3 listing"))?;
            let next = [
                ("key-marker", page.next_key_marker),
                ("version-id-marker", page.next_version_id_marker),
                ("marker", page.contents.last().map(|object| object.key.clone())),
            ];
            all.extend(page.version.into_iter().chain(page.contents));
            if !page.is_truncated {
                return Ok(all);
            }
            let given = |(name, value): (_, Option<String>)| Some((name, value.filter(|it| !it.is_empty())?));
            let next: Vec<_> = next.into_iter().filter_map(given).collect();
            ensure!(!next.is_empty() && next != markers, "the listing is cut short, and does not say how to go on");
            markers = next;
        }
    }

    /// The state's name, if the key is within the prefix.
    fn name_of(&self, key: &str) -> Option<String> {
        let (workspace, key) = layout::split_workspace(key, self.options.workspace_key_prefix.trim_end_matches('/'));
        let below = match key.strip_prefix(&self.prefix)? {
            rest if rest.is_empty() || self.prefix.is_empty() => rest,
            rest => rest.strip_prefix('/')?,
        };
        Some(layout::name_of(below, workspace))
    }
}

fn revision(object: Object) -> Revision<Object> {
    let label = object.version_id.as_ref().map_or("the object".to_owned(), |id| format!("object version {id}"));
    Revision { label, written_at: Some(object.last_modified), place: object }
}

impl ImportSource for S3 {
    type Location = Object;

    async fn list(&self, with_history: bool) -> Result<Listing<Object>> {
        let mut prefixes = vec![self.prefix.as_str()];
        if !self.prefix.is_empty() {
            prefixes.push(self.options.workspace_key_prefix.as_str());
        }
        let mut keys = BTreeMap::new();
        for prefix in prefixes {
            let mut listed = BTreeMap::<_, Vec<_>>::new();
            let objects = self.objects(prefix, with_history).await;
            for object in objects.with_context(|| format!("cannot list {}/{prefix}", self.bucket_url))? {
                listed.entry(object.key.clone()).or_default().push(object);
            }
            keys.extend(listed);
        }

        let mut listing = Listing::of(Vec::new());
        for (key, mut versions) in keys {
            let file = key.rsplit('/').next().unwrap_or_default();
            let Some(name) = self.name_of(&key).filter(|_| !file.is_empty() && !file.ends_with(".tflock")) else {
                continue;
            };
            // With no version that is the latest, a delete marker is.
            let Some(latest) = versions.iter().position(|version| version.is_latest != Some(false)) else {
                listing.skip(key, "It is deleted in the bucket.");
                continue;
            };
            if !(self.options.all_keys || layout::is_state_file(file) || key == self.prefix) {
                listing.skip(key, "Not named *.tfstate; --all-keys takes it.");
                continue;
            }
            let current = revision(versions.remove(latest));
            let earlier = versions.into_iter().rev().map(revision).collect();
            listing.states.push(FoundState { path: key, name, earlier, current });
        }
        Ok(listing)
    }

    async fn fetch(&self, object: &Object) -> Result<Option<Bytes>> {
        let version = object.version_id.clone().map(|id| ("versionId", id));
        self.get(&object.key, version.as_slice()).await.map(Some)
    }
}
