//! What a `cloud` block sends. A body gives the same state wherever it is cut, and the state that a JSON parser finds.
//! A name or an ID that is accepted survives the round trip.
#![no_main]

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use statehouse_fuzz::{
    api::state_upload::{Described, Splitter},
    domain::{
        cloud::{cloud_name, target_of},
        tags::{Tags, split_words},
    },
    ids,
};

fn split(body: &[u8], chunk_size: usize) -> Option<(Vec<u8>, Described)> {
    let mut splitter = Splitter::default();
    let parts: Result<Vec<_>, _> = body.chunks(chunk_size).map(|chunk| splitter.feed(chunk)).collect();
    Some((parts.ok()?.concat(), splitter.finish().ok()?))
}

fn check_body(body: &[u8]) {
    let whole = split(body, body.len().max(1));
    for chunk_size in [1, 7] {
        assert_eq!(split(body, chunk_size), whole);
    }
    if let Some((state, Described { has_state: true, .. })) = whole
        && let Ok(json) = serde_json::from_slice::<Value>(body)
        && let Some(text) = json["data"]["attributes"]["state"].as_str()
    {
        assert_eq!(BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).expect("it is base64"), state);
    }
}

fn check_words(text: &str) {
    if let Ok(target) = target_of("acme", text) {
        assert_eq!(target_of("acme", &cloud_name(&target.workspace)).expect("it is a name"), target);
    }
    if let Some((workspace, Some(run))) = ids::parse_workspace(text) {
        assert_eq!(ids::parse_workspace(&ids::workspace_in_run(workspace, run)), Some((workspace, Some(run))));
    }
    if let Some((workspace, version)) = ids::parse_version(text) {
        assert_eq!(ids::parse_version(&ids::version(workspace, version)), Some((workspace, version)));
    }
    if let Some((workspace, name)) = ids::parse_output(text) {
        assert_eq!(ids::parse_output(&ids::output(workspace, &name)), Some((workspace, name)));
    }
    if let Ok(tags) = Tags::of(split_words(text).map(|key| (key.to_owned(), String::new()))) {
        assert!(!tags.keys().any(|key| key.contains(char::is_control)));
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    check_body(data);
    str::from_utf8(data).into_iter().for_each(check_words);
});
