//! What S3, Google Cloud Storage and Azure have in common: objects with versions, below a prefix.
//!
//! object_store finds the credentials and signs the requests, but does not send them: it cannot list versions, and it
//! rewrites unusual keys.

use std::collections::BTreeMap;

use anyhow::{Error, Result, anyhow, ensure};
use chrono::{DateTime, Utc};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::StatusCode;

use super::listing::{FoundState, Listing, Revision, Unreadable};
use crate::{
    domain::text::excerpt,
    transfer::layout::{self, StateName},
};

pub(super) const VALUE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const KEY: &AsciiSet = &VALUE.remove(b'/');

#[derive(clap::Args)]
pub struct BucketOptions {
    /// S3: the backend's workspace_key_prefix
    #[arg(long, default_value = "env:", value_name = "PREFIX")]
    pub(super) workspace_key_prefix: String,
    /// Buckets: take every object for a state, whatever its name ends in
    #[arg(long)]
    pub(super) all_keys: bool,
    /// Buckets: if no other credential is set, ask this machine's metadata service for its own
    #[arg(long)]
    pub(super) machine_identity: bool,
}

/// One version of an object.
pub struct Object {
    pub key: String,
    /// The query parameter that asks for this version.
    pub version: Option<(&'static str, String)>,
    pub is_current: bool,
    pub written_at: Option<DateTime<Utc>>,
    /// It can be read only with a key that the reader supplies.
    pub needs_key: bool,
}

/// A folder or a whole key.
pub(super) struct Prefix {
    /// As it was given, which a policy on listing may insist on.
    pub given: String,
}

/// The name of a bucket, a container, an account or a region.
pub(super) fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

/// `location` is `BUCKET` or `BUCKET/PREFIX`, and `form` shows how to write it.
pub(super) fn split_location<'a>(location: &'a str, form: &str) -> Result<(&'a str, Prefix)> {
    let (bucket, prefix) = location.split_once('/').unwrap_or((location, ""));
    ensure!(is_word(bucket), "write the source as {form} or {form}/PREFIX");
    Ok((bucket, Prefix { given: prefix.to_owned() }))
}

impl Prefix {
    /// The rest of a key that is within the prefix, by whole segments.
    pub fn below<'k>(&self, key: &'k str) -> Option<&'k str> {
        let prefix = self.given.trim_end_matches('/');
        match key.strip_prefix(prefix)? {
            rest if rest.is_empty() || prefix.is_empty() => Some(rest),
            rest => rest.strip_prefix('/'),
        }
    }
}

pub(super) fn key_in_url(key: &str) -> Result<String> {
    // A URL cannot carry such a key: it would name another object.
    ensure!(!key.split('/').any(|part| matches!(part, "." | "..")), "its key has a segment '.' or '..'");
    Ok(utf8_percent_encode(key, KEY).to_string())
}

/// With `%20` for a space, as signatures need it.
pub(super) fn with_query(mut url: String, query: &[(&str, String)]) -> String {
    for (at, (name, value)) in query.iter().enumerate() {
        url += &format!("{}{name}={}", if at == 0 { '?' } else { '&' }, utf8_percent_encode(value, VALUE));
    }
    url
}

/// It names only the code: the rest of an answer can quote the request, with its credential.
pub(super) fn refusal(service: &str, status: StatusCode, code: &str, is_lasting: bool) -> Error {
    let text = format!("{service} answered {status} {}", excerpt(code, 80)).trim_end().to_owned();
    if is_lasting { Unreadable(text).into() } else { anyhow!(text) }
}

fn revision(object: Object) -> Revision<Object> {
    let label = object.version.as_ref().map_or("the object".to_owned(), |(_, id)| format!("object version {id}"));
    Revision { label, written_at: object.written_at, place: object }
}

/// `objects` has each key's oldest version first. `place_of` gives the part of a key that is below the prefix, without
/// its CLI workspace, and the state's name.
pub(super) fn states_among(
    objects: Vec<Object>,
    options: &BucketOptions,
    place_of: impl Fn(&str) -> Option<(&str, StateName)>,
) -> Listing<Object> {
    let mut keys = BTreeMap::<_, Vec<_>>::new();
    for object in objects {
        keys.entry(object.key.clone()).or_default().push(object);
    }
    let mut listing = Listing::of(Vec::new());
    for (key, mut versions) in keys {
        let file = key.rsplit('/').next().unwrap_or_default();
        let Some((below, name)) = place_of(&key).filter(|_| !file.is_empty() && !file.ends_with(".tflock")) else {
            continue;
        };
        let Some(latest) = versions.iter().rposition(|version| version.is_current) else {
            listing.skip(key, "It is deleted in the bucket.");
            continue;
        };
        if !(options.all_keys || layout::is_state_file(file) || below.is_empty()) {
            listing.skip(key, "Not named *.tfstate; --all-keys takes it.");
            continue;
        }
        let current = revision(versions.remove(latest));
        let earlier = versions.into_iter().map(revision).collect();
        listing.states.push(FoundState { earlier, ..FoundState::new(key, name, Some(current)) });
    }
    listing
}
