//! A bucket of the `s3` backend, with its object versions.

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;
use chrono::{DateTime, Utc};
use object_store::{
    aws::{AwsAuthorizer, AwsCredentialProvider},
    client::{HttpRequest, HttpRequestBody},
};
use serde::Deserialize;

use super::{
    bucket::{BucketOptions, Object, Prefix, is_word, key_in_url, refusal, split_location, states_among, with_query},
    cloud_credentials,
    fetching::{endpoint, http_client, read_body, send_patiently, variable},
    listing::{ImportSource, Listing, Unreadable},
};
use crate::{domain::text::excerpt, transfer::layout};

pub struct S3 {
    http: reqwest::Client,
    bucket_url: String,
    region: String,
    credentials: AwsCredentialProvider,
    prefix: Prefix,
    options: BucketOptions,
}

/// An answer of ListObjectVersions or of ListObjects.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListPage {
    is_truncated: bool,
    next_key_marker: Option<String>,
    next_version_id_marker: Option<String>,
    #[serde(default)]
    version: Vec<Entry>,
    #[serde(default)]
    contents: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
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

impl From<Entry> for Object {
    fn from(entry: Entry) -> Self {
        Self {
            key: entry.key,
            version: entry.version_id.map(|id| ("versionId", id)),
            // With no version that is the latest, a delete marker is.
            is_current: entry.is_latest != Some(false),
            written_at: Some(entry.last_modified),
            needs_key: false,
        }
    }
}

impl S3 {
    pub fn new(location: &str, options: BucketOptions) -> Result<Self> {
        let (bucket, prefix) = split_location(location, "s3://BUCKET")?;
        let region = variable(&["AWS_REGION", "AWS_DEFAULT_REGION"]).unwrap_or_else(|| "us-east-1".to_owned());
        ensure!(is_word(&region), "AWS_REGION is not the name of a region");
        let endpoint =
            endpoint(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"], format!("https://s3.{region}.amazonaws.com"))?;
        Ok(Self {
            credentials: cloud_credentials::aws(&region, options.machine_identity)?,
            http: http_client()?,
            bucket_url: format!("{endpoint}/{bucket}"),
            region,
            prefix,
            options,
        })
    }

    async fn get(&self, key: &str, query: &[(&str, String)]) -> Result<Bytes> {
        let url = with_query(format!("{}/{}", self.bucket_url, key_in_url(key)?), query);
        let signed = async || {
            let credential = self.credentials.get_credential().await.context("cannot get an AWS credential")?;
            let mut request = HttpRequest::new(HttpRequestBody::empty());
            *request.uri_mut() = url.parse()?;
            AwsAuthorizer::new(&credential, "s3", &self.region).try_authorize(&mut request, None)?;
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
        let Fault { code } = quick_xml::de::from_reader(&read_body(response).await?[..]).unwrap_or_default();
        if code == "InvalidObjectState" {
            return Err(refusal("S3", status, "InvalidObjectState: it is archived, and must be restored first", true));
        }
        let is_lasting = matches!(code.as_str(), "AccessDenied" | "NoSuchKey" | "NoSuchVersion")
            || (code.starts_with("KMS.") && !code.contains("Throttling") && status.is_client_error());
        Err(refusal("S3", status, &code, is_lasting))
    }

    /// Oldest first within a key.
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
                ("marker", page.contents.last().map(|entry| entry.key.clone())),
            ];
            all.extend(page.version.into_iter().chain(page.contents).map(Object::from));
            if !page.is_truncated {
                all.reverse();
                return Ok(all);
            }
            let given = |(name, value): (_, Option<String>)| Some((name, value.filter(|it| !it.is_empty())?));
            let next: Vec<_> = next.into_iter().filter_map(given).collect();
            ensure!(!next.is_empty() && next != markers, "the listing is cut short, and does not say how to go on");
            markers = next;
        }
    }

    /// A policy that allows `live/*` denies a listing of `live`.
    async fn objects_below_prefix(&self, with_history: bool) -> Result<Vec<Object>> {
        let given = &self.prefix.given;
        match self.objects(given, with_history).await {
            Err(error) if error.is::<Unreadable>() && !given.is_empty() && !given.ends_with('/') => {
                self.objects(&format!("{given}/"), with_history).await
            }
            listed => listed,
        }
    }
}

impl ImportSource for S3 {
    type Location = Object;

    async fn list(&self, with_history: bool) -> Result<Listing<Object>> {
        let cannot_list = |prefix: &str| format!("cannot list {}/{prefix}", self.bucket_url);
        let own = self.objects_below_prefix(with_history).await;
        let mut objects = own.with_context(|| cannot_list(&self.prefix.given))?;
        let workspace_prefix = self.options.workspace_key_prefix.trim_end_matches('/');
        let mut notes = Vec::new();
        if !self.prefix.given.is_empty() {
            let folder = format!("{workspace_prefix}/");
            match self.objects(&folder, with_history).await {
                Ok(more) => {
                    objects.retain(|object| !object.key.starts_with(&folder));
                    objects.extend(more);
                }
                Err(error) if error.is::<Unreadable>() => notes.push(format!(
                    "Only default workspaces are covered, because {folder} cannot be listed ({error}). If these stacks \
                     use other CLI workspaces, allow that and run it again."
                )),
                Err(error) => return Err(error.context(cannot_list(&folder))),
            }
        }
        let listing = states_among(objects, &self.options, |key| {
            let (workspace, key) = layout::split_workspace(key, workspace_prefix);
            let below = self.prefix.below(key)?;
            Some((below, layout::name_of(below, workspace)))
        });
        Ok(Listing { notes, ..listing })
    }

    async fn fetch(&self, object: &Object) -> Result<Option<Bytes>> {
        self.get(&object.key, object.version.as_slice()).await.map(Some)
    }
}
