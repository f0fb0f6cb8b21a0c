//! A container of the `azurerm` backend, with its blobs' snapshots and versions.

use std::collections::HashSet;

use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use chrono::DateTime;
use object_store::{
    azure::{AzureAuthorizer, AzureCredential, AzureCredentialProvider},
    client::{HttpRequest, HttpRequestBody},
};
use serde::Deserialize;

use super::{
    bucket::{BucketOptions, Object, Prefix, key_in_url, refusal, split_location, states_among, with_query},
    cloud_credentials::{self, check_fits_header},
    fetching::{endpoint, http_client, read_body, send_patiently},
    listing::{ImportSource, Listing},
};
use crate::transfer::layout;

const FORM: &str = "azure://ACCOUNT/CONTAINER";

pub struct Azure {
    http: reqwest::Client,
    account: String,
    container_url: String,
    credentials: AzureCredentialProvider,
    prefix: Prefix,
    options: BucketOptions,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListPage {
    blobs: Blobs,
    next_marker: Option<String>,
}

#[derive(Deserialize)]
struct Blobs {
    #[serde(default, rename = "Blob")]
    all: Vec<Blob>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Blob {
    name: String,
    /// Both are times, in one fixed format.
    snapshot: Option<String>,
    version_id: Option<String>,
    is_current_version: Option<bool>,
    properties: Properties,
}

#[derive(Deserialize)]
struct Properties {
    #[serde(rename = "Last-Modified")]
    last_modified: String,
    #[serde(rename = "Content-Length")]
    size: u64,
    #[serde(rename = "Content-MD5")]
    md5: Option<String>,
}

impl Blob {
    fn version(&self) -> Option<(&'static str, String)> {
        let given = |name, id: &Option<String>| Some((name, id.clone().filter(|id| !id.is_empty())?));
        given("snapshot", &self.snapshot).or_else(|| given("versionid", &self.version_id))
    }

    fn is_current(&self) -> bool {
        self.version().is_none_or(|(kind, _)| kind == "versionid" && self.is_current_version == Some(true))
    }

    /// Each lock and unlock makes a version with the same bytes.
    fn repeats(&self, before: &Self) -> bool {
        let md5 = self.properties.md5.as_ref().filter(|md5| !md5.is_empty());
        self.name == before.name && md5.is_some() && md5 == before.properties.md5.as_ref()
    }
}

impl From<Blob> for Object {
    fn from(blob: Blob) -> Self {
        Self {
            version: blob.version(),
            is_current: blob.is_current(),
            written_at: DateTime::parse_from_rfc2822(&blob.properties.last_modified).ok().map(Into::into),
            needs_key: false,
            key: blob.name,
        }
    }
}

impl Azure {
    pub fn new(location: &str, options: BucketOptions) -> Result<Self> {
        let (account, rest) = split_location(location, FORM)?;
        let (container, prefix) = split_location(&rest.given, FORM)?;
        let endpoint = endpoint(&["AZURE_STORAGE_ENDPOINT"], format!("https://{account}.blob.core.windows.net"))?;
        Ok(Self {
            http: http_client()?,
            account: account.to_owned(),
            container_url: format!("{endpoint}/{container}"),
            credentials: cloud_credentials::azure(account, options.machine_identity)?,
            prefix,
            options,
        })
    }

    async fn get(&self, url: String) -> Result<Bytes> {
        let signed = async || {
            let credential = self.credentials.get_credential().await.context(
                "cannot get an Azure credential; set ARM_ACCESS_KEY, ARM_SAS_TOKEN or an application's variables, run \
                 `az login`, or pass --machine-identity",
            )?;
            if let AzureCredential::BearerToken(token) = &*credential {
                check_fits_header("the Azure token", token)?;
            }
            let mut request = HttpRequest::new(HttpRequestBody::empty());
            *request.uri_mut() = url.parse()?;
            AzureAuthorizer::new(&credential, &self.account).try_authorize(&mut request)?;
            Ok(self.http.get(request.uri().to_string()).headers(request.headers().clone()))
        };
        let response = send_patiently(signed).await?;
        let status = response.status();
        if status.is_success() {
            return read_body(response).await;
        }
        let code = response.headers().get("x-ms-error-code").and_then(|it| it.to_str().ok()).unwrap_or_default();
        // A blob that is archived, or that has a key of its own, is a 409.
        let is_lasting = matches!(status.as_u16(), 404 | 409) || code == "AuthorizationPermissionMismatch";
        Err(refusal("Azure", status, code, is_lasting))
    }

    /// Oldest first within a key. A snapshot holds what was current when it was taken, so the two kinds interleave.
    async fn blobs(&self, with_history: bool) -> Result<Vec<Blob>> {
        let mut all = Vec::new();
        let mut marker = None;
        loop {
            let mut query = vec![("restype", "container".to_owned()), ("comp", "list".to_owned())];
            query.extend(Some(("prefix", self.prefix.given.clone())).filter(|(_, prefix)| !prefix.is_empty()));
            query.extend(with_history.then(|| ("include", "snapshots,versions".to_owned())));
            query.extend(marker.clone().map(|marker| ("marker", marker)));
            let answer = self.get(with_query(self.container_url.clone(), &query)).await?;
            let page: ListPage =
                quick_xml::de::from_reader(&answer[..]).map_err(|_| anyhow!("the answer is not an Azure listing"))?;
            all.extend(page.blobs.all);
            let next = page.next_marker.filter(|marker| !marker.is_empty());
            if next.is_none() {
                all.sort_by_cached_key(|blob| (blob.name.clone(), blob.is_current(), blob.version().map(|(_, id)| id)));
                return Ok(all);
            }
            ensure!(next != marker, "the listing repeats itself");
            marker = next;
        }
    }
}

impl ImportSource for Azure {
    type Location = Object;

    async fn list(&self, with_history: bool) -> Result<Listing<Object>> {
        let mut blobs =
            self.blobs(with_history).await.with_context(|| format!("cannot list {}", self.container_url))?;
        // The backend makes a blob of no bytes in order to lock it. One that once had bytes is damaged, and fails.
        let written: HashSet<_> = blobs.iter().filter(|it| it.properties.size > 0).map(|it| it.name.clone()).collect();
        let is_blank = |it: &mut Blob| it.properties.size == 0 && !(it.is_current() && written.contains(&it.name));
        let blank: Vec<_> = blobs.extract_if(.., is_blank).filter(Blob::is_current).collect();
        blobs.dedup_by(|blob, before| !blob.is_current() && blob.repeats(before));
        let mut listing = states_among(blobs.into_iter().map(Object::from).collect(), &self.options, |key| {
            let (key, workspace) = layout::split_appended_workspace(key);
            let below = self.prefix.below(key)?;
            Some((below, layout::name_of(below, workspace)))
        });
        for blob in blank.into_iter().filter(|blob| layout::is_state_file(&blob.name)) {
            if self.prefix.below(layout::split_appended_workspace(&blob.name).0).is_some() {
                listing.skip(blob.name, "It has no bytes, as a state that was locked and never written.");
            }
        }
        Ok(listing)
    }

    async fn fetch(&self, blob: &Object) -> Result<Option<Bytes>> {
        let url = format!("{}/{}", self.container_url, key_in_url(&blob.key)?);
        self.get(with_query(url, blob.version.as_slice())).await.map(Some)
    }
}
