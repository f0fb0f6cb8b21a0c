//! A bucket of the `gcs` backend, with its objects' generations.

use anyhow::{Context, Result, anyhow, ensure};
use aws_lc_rs::digest::{SHA256, digest};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use chrono::{DateTime, Utc};
use object_store::gcp::GcpCredentialProvider;
use percent_encoding::utf8_percent_encode;
use reqwest::Response;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use super::{
    bucket::{BucketOptions, Object, Prefix, VALUE, refusal, split_location, states_among, with_query},
    cloud_credentials::{self, secret},
    fetching::{endpoint, http_client, read_body, read_json, send_patiently},
    listing::{ImportSource, Listing, Unreadable},
};
use crate::transfer::layout;

const SERVICE: &str = "Google Cloud Storage";
const KEY_VARIABLE: &str = "GOOGLE_ENCRYPTION_KEY";

pub struct Gcs {
    http: reqwest::Client,
    /// The list of the bucket's objects.
    objects_url: String,
    credentials: GcpCredentialProvider,
    /// The headers that present the backend's `encryption_key`.
    key_headers: Option<[(&'static str, String); 3]>,
    prefix: Prefix,
    options: BucketOptions,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListPage {
    #[serde(default)]
    items: Vec<Entry>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    name: String,
    generation: String,
    time_created: Option<DateTime<Utc>>,
    time_deleted: Option<IgnoredAny>,
    customer_encryption: Option<IgnoredAny>,
}

impl From<Entry> for Object {
    fn from(entry: Entry) -> Self {
        Self {
            key: entry.name,
            version: Some(("generation", entry.generation)),
            is_current: entry.time_deleted.is_none(),
            written_at: entry.time_created,
            needs_key: entry.customer_encryption.is_some(),
        }
    }
}

fn key_headers(encoded: String) -> Result<[(&'static str, String); 3]> {
    let key = BASE64_STANDARD.decode(&encoded).ok().filter(|key| key.len() == 32);
    let key = key.with_context(|| format!("{KEY_VARIABLE} must be 32 bytes in base64"))?;
    Ok([
        ("x-goog-encryption-algorithm", "AES256".to_owned()),
        ("x-goog-encryption-key", encoded),
        ("x-goog-encryption-key-sha256", BASE64_STANDARD.encode(digest(&SHA256, &key))),
    ])
}

impl Gcs {
    pub fn new(location: &str, options: BucketOptions) -> Result<Self> {
        let (bucket, prefix) = split_location(location, "gs://BUCKET")?;
        let names = ["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"];
        let endpoint = endpoint(&names, "https://storage.googleapis.com".to_owned())?;
        Ok(Self {
            http: http_client()?,
            objects_url: format!("{}/storage/v1/b/{bucket}/o", endpoint.trim_end_matches("/storage/v1")),
            credentials: cloud_credentials::google(options.machine_identity)?,
            key_headers: secret(KEY_VARIABLE)?.map(key_headers).transpose()?,
            prefix,
            options,
        })
    }

    async fn get(&self, url: &str, headers: &[(&str, String)]) -> Result<Response> {
        let request = async || {
            let credential = self.credentials.get_credential().await.context("cannot get a Google credential")?;
            let request = self.http.get(url).bearer_auth(&credential.bearer);
            Ok(headers.iter().fold(request, |request, (name, value)| request.header(*name, value)))
        };
        let response = send_patiently(request).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let fault: Value = read_json(response, SERVICE).await.unwrap_or_default();
        let reason = fault["error"]["errors"][0]["reason"].as_str().unwrap_or_default();
        // A quota that is used up is a 403 too.
        let is_lasting = matches!(status.as_u16(), 400 | 403 | 404) && !reason.ends_with("Exceeded");
        Err(refusal(SERVICE, status, reason, is_lasting))
    }

    /// Oldest first within a key.
    async fn objects(&self, with_history: bool) -> Result<Vec<Object>> {
        let mut all = Vec::new();
        let mut token = None;
        loop {
            let mut query = vec![("prefix", self.prefix.given.clone())];
            query.extend(with_history.then(|| ("versions", "true".to_owned())));
            query.extend(token.clone().map(|token| ("pageToken", token)));
            let response = self.get(&with_query(self.objects_url.clone(), &query), &[]).await?;
            let page: ListPage = read_json(response, SERVICE).await?;
            all.extend(page.items);
            let next = page.next_page_token.filter(|token| !token.is_empty());
            if next.is_none() {
                all.sort_by_key(|entry| (entry.time_created, entry.generation.parse::<i64>().ok()));
                return Ok(all.into_iter().map(Object::from).collect());
            }
            ensure!(next != token, "the listing repeats itself");
            token = next;
        }
    }
}

impl ImportSource for Gcs {
    type Location = Object;

    async fn list(&self, with_history: bool) -> Result<Listing<Object>> {
        let objects = self.objects(with_history).await.with_context(|| format!("cannot list {}", self.objects_url))?;
        Ok(states_among(objects, &self.options, |key| {
            let below = self.prefix.below(key)?;
            Some((below, layout::name_in_gcs(below)))
        }))
    }

    async fn fetch(&self, object: &Object) -> Result<Option<Bytes>> {
        let headers = match &self.key_headers {
            // An object without such a key refuses one.
            _ if !object.needs_key => &[][..],
            Some(headers) => headers,
            None => return Err(anyhow!(Unreadable(format!("it has a key of its own; set {KEY_VARIABLE}")))),
        };
        let url = format!("{}/{}", self.objects_url, utf8_percent_encode(&object.key, VALUE));
        let query = [&[("alt", "media".to_owned())], object.version.as_slice()].concat();
        read_body(self.get(&with_query(url, &query), headers).await?).await.map(Some)
    }
}
