//! Replacing a secret in a document, which stays valid and keeps all its other bytes.

use std::borrow::Cow;

use serde_json::json;

use super::{
    Needle,
    tokens::{Seen, Step, Suspect, walk},
};
use crate::{domain::error::Result, tfstate::Document};

/// How much of a text may be replaced.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// It is a name that the code or a provider gives, without which the state would mean something else.
    Nothing,
    /// It is an address, or may hold some.
    Keys,
    Everything,
}

impl Reach {
    pub(super) fn redact<'a>(self, needle: &Needle, text: &'a str) -> Cow<'a, str> {
        match self {
            Self::Nothing => text.into(),
            Self::Keys => needle.redact_keys(text),
            Self::Everything => needle.redact(text),
        }
    }

    /// For a token of a format 4 state.
    pub(super) fn in_state(token: &Suspect) -> Self {
        let names: Vec<_> = token.path.iter().take(7).map(|step| step.key().unwrap_or_default()).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let is_first_step = matches!(token.path.get(6), Some(Step::Index(0)));
        match names[..] {
            [_] | [_, _] | [_, _, _] if token.is_key => Self::Nothing,
            ["version" | "terraform_version" | "serial" | "lineage"] => Self::Nothing,
            ["resources", _, "mode" | "type" | "name"] => Self::Nothing,
            ["resources", _, "module" | "provider"] => Self::Keys,
            ["resources", _, "instances", _, _] | ["resources", _, "instances", _, "attributes", _] if token.is_key => {
                Self::Nothing
            }
            ["resources", _, "instances", _, "dependencies" | "provider", ..] => Self::Keys,
            // A path's first step is an attribute's name.
            ["resources", _, "instances", _, "sensitive_attributes", _, _] if is_first_step => Self::Nothing,
            ["check_results", .., "config_addr" | "object_addr"] => Self::Keys,
            _ => Self::Everything,
        }
    }
}

/// None if nothing was replaced. A number that holds the secret becomes a string.
fn redact(json: &str, needle: &Needle, reach_of: impl Fn(&Suspect) -> Reach) -> Option<String> {
    let mut redacted = String::new();
    let mut done = 0;
    walk(json, needle, |seen| {
        let Seen::Suspect(token) = seen else { return };
        let new = reach_of(&token).redact(needle, &token.text);
        if new != token.text {
            redacted.reserve(json.len().saturating_sub(redacted.len()));
            redacted += &json[done..token.span.start];
            redacted += &json!(new).to_string();
            done = token.span.end;
        }
    });
    (done > 0).then(|| redacted + &json[done..])
}

/// None if it holds nothing that may be replaced. `name` starts the sentence that says why it cannot be edited.
pub fn redact_state(state: &Document, needle: &Needle, name: &str) -> Result<Option<Document>> {
    state.format.check_is_editable(name)?;
    let redacted = redact(state.text(), needle, Reach::in_state);
    redacted.map(|text| Document::parse_stored(text.into_boxed_str().into_boxed_bytes().into())).transpose()
}

/// For JSON that the server keeps about states, with addresses, paths and messages in it but no values. Its keys and
/// its single words are the server's own, and stay.
pub fn redact_record(json: &str, needle: &Needle, reach: Reach) -> Option<String> {
    let is_word = |text: &str| text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    redact(json, needle, |token| {
        let is_string = json[token.span.clone()].starts_with('"');
        if token.is_key || !is_string || is_word(&token.text) { Reach::Keys } else { reach }
    })
}
