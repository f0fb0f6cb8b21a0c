//! The body in which a `cloud` or `remote` block sends a state, taken apart as it arrives.
//!
//! The state is one base64 string. Beside it stand `json-state` and `json-state-outputs`, which may be larger, and hold
//! plaintext even when OpenTofu encrypts the state. They are dropped unread, and no error quotes the body.

use std::ops::Range;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;

use crate::domain::error::{Code, Error, Result};

/// All that is left of a body without its three long strings.
const MAX_REST_BYTES: usize = 64 << 10;
/// Of the members of `data.attributes`.
const ATTRIBUTE_DEPTH: usize = 3;

/// What the body says beside the state.
#[derive(Debug, PartialEq)]
pub struct Described {
    pub has_state: bool,
    pub md5: Option<[u8; 16]>,
    pub is_forced: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Text {
    Kept,
    State,
    Dropped,
}

#[derive(Default)]
pub struct Splitter {
    /// The body so far, with its long strings empty.
    rest: Vec<u8>,
    depth: usize,
    /// Where in `rest` the latest string stands.
    last_string: Range<usize>,
    /// The string that the next byte belongs to.
    inside: Option<Text>,
    /// An escape whose end has not arrived.
    escape: Vec<u8>,
    /// What has not been decoded yet.
    base64: Vec<u8>,
    /// What has been decoded ended in `=`, which nothing may follow.
    is_padded: bool,
    has_state: bool,
}

fn not_base64() -> Error {
    Error::new(Code::InvalidState, "The attribute state is not base64.")
}

impl Splitter {
    /// Returns the next bytes of the state.
    pub fn feed(&mut self, mut chunk: &[u8]) -> Result<Vec<u8>> {
        while let Some(&byte) = chunk.first() {
            let taken = match self.inside {
                None => self.take_structure(byte).map(|()| 1)?,
                Some(text) if byte == b'\\' || !self.escape.is_empty() => self.take_escape(text, byte).map(|()| 1)?,
                Some(_) if byte == b'"' => {
                    self.last_string.end = self.rest.len();
                    self.rest.push(byte);
                    self.inside = None;
                    1
                }
                Some(text) => {
                    let length = memchr::memchr2(b'"', b'\\', chunk).unwrap_or(chunk.len());
                    self.take_text(text, &chunk[..length]);
                    length
                }
            };
            chunk = &chunk[taken..];
            if self.rest.len() > MAX_REST_BYTES {
                return Err(Error::new(Code::TooLarge, "The body holds more than 64 KiB beside its state."));
            }
        }
        if self.is_padded && !self.base64.is_empty() {
            return Err(not_base64());
        }
        let whole = self.base64.len() / 4 * 4;
        self.is_padded |= self.base64[..whole].ends_with(b"=");
        let decoded = BASE64_STANDARD.decode(&self.base64[..whole]).map_err(|_| not_base64())?;
        self.base64.drain(..whole);
        Ok(decoded)
    }

    fn take_structure(&mut self, byte: u8) -> Result<()> {
        match byte {
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            b'"' => {
                self.inside = Some(self.next_text()?);
                self.last_string.start = self.rest.len() + 1;
            }
            _ => {}
        }
        self.rest.push(byte);
        Ok(())
    }

    fn next_text(&mut self) -> Result<Text> {
        if self.depth != ATTRIBUTE_DEPTH || !self.rest.trim_ascii_end().ends_with(b":") {
            return Ok(Text::Kept);
        }
        match &self.rest[self.last_string.clone()] {
            b"state" if self.has_state => Err(Error::invalid("The body holds two states.")),
            b"state" => {
                self.has_state = true;
                Ok(Text::State)
            }
            b"json-state" | b"json-state-outputs" => Ok(Text::Dropped),
            _ => Ok(Text::Kept),
        }
    }

    fn take_text(&mut self, text: Text, bytes: &[u8]) {
        match text {
            Text::Kept => self.rest.extend_from_slice(bytes),
            Text::State => self.base64.extend_from_slice(bytes),
            Text::Dropped => {}
        }
    }

    /// Some encoders escape `/`, `+` or `=`, and some break base64 into lines.
    fn take_escape(&mut self, text: Text, byte: u8) -> Result<()> {
        self.escape.push(byte);
        let length = if self.escape.get(1) == Some(&b'u') { 6 } else { 2 };
        if self.escape.len() < length {
            return Ok(());
        }
        let mut bytes = std::mem::take(&mut self.escape);
        if text == Text::State {
            let meant: String = serde_json::from_slice(&[b"\"", &*bytes, b"\""].concat()).map_err(|_| not_base64())?;
            bytes = meant.trim_matches(['\r', '\n']).into();
        }
        self.take_text(text, &bytes);
        Ok(())
    }

    pub fn finish(self) -> Result<Described> {
        #[derive(Deserialize)]
        struct Body {
            data: Data,
        }
        #[derive(Deserialize)]
        struct Data {
            attributes: Attributes,
        }
        #[derive(Deserialize)]
        struct Attributes {
            state: Option<String>,
            md5: Option<String>,
            force: Option<bool>,
        }
        let body: Body = serde_json::from_slice(&self.rest).map_err(|_| {
            Error::invalid("The body must be whole JSON, with state and md5 as strings in data.attributes.")
        })?;
        if !self.base64.is_empty() {
            return Err(not_base64());
        }
        let Attributes { state, md5, force } = body.data.attributes;
        let decode = |text: String| hex::decode(text).ok()?.try_into().ok();
        let malformed = || Error::new(Code::ChecksumMismatch, "md5 must be the state's MD5, as 32 hex digits.");
        Ok(Described {
            has_state: self.has_state && state.is_some_and(|text| text.is_empty()),
            md5: md5.map(|text| decode(text).ok_or_else(malformed)).transpose()?,
            is_forced: force == Some(true),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(body: &str, chunk_size: usize) -> Result<(Vec<u8>, Described)> {
        let mut splitter = Splitter::default();
        let parts: Result<Vec<_>> = body.as_bytes().chunks(chunk_size).map(|chunk| splitter.feed(chunk)).collect();
        Ok((parts?.concat(), splitter.finish()?))
    }

    fn body(attributes: &str) -> String {
        format!(r#"{{"data": {{"type": "state-versions", "attributes": {{{attributes}}}}}}}"#)
    }

    #[test]
    fn the_state_is_the_same_wherever_the_body_is_cut_and_however_it_is_escaped() {
        let state: Vec<u8> = (0..=255).collect();
        let plain = BASE64_STANDARD.encode(&state);
        let escaped = plain.replace('/', r"\/").replace('+', r"\u002B").replace('=', r"\r\n\u003d");

        for text in [plain, escaped] {
            let body = body(&format!(
                r#""lineage": "\"state\": \"x\\", "json-state": "a\"b", "state" : "{text}", "force": true, "md5": "{}""#,
                "ab".repeat(16)
            ));
            for size in (1..20).chain([body.len()]) {
                let described = Described { has_state: true, md5: Some([0xab; 16]), is_forced: true };
                assert_eq!(split(&body, size).unwrap(), (state.clone(), described));
            }
        }
    }

    #[test]
    fn the_plaintext_beside_a_state_is_never_held() {
        let mut splitter = Splitter::default();
        let long = "c2VjcmV0".repeat(MAX_REST_BYTES);

        splitter.feed(body(&format!(r#""json-state": "{long}", "json-state-outputs": "{long}""#)).as_bytes()).unwrap();

        assert_eq!(splitter.rest, body(r#""json-state": "", "json-state-outputs": """#).as_bytes());
        assert!(!splitter.finish().unwrap().has_state);
    }

    #[test]
    fn a_bad_body_is_refused_without_being_quoted() {
        for (body, expected) in [
            (body(r#""state": "hunter2!""#), "not base64"),
            (body(r#""state": "hunter2""#), "not base64"),
            (body(r#""state": "e30=e30=""#), "not base64"),
            (body(r#""state": "e30=", "state": "e30=""#), "two states"),
            (body(r#""state": "e30=", "force": "hunter2""#), "whole JSON"),
            (body(r#""state": "e30=", "md5": "hunter2""#), "32 hex digits"),
            (body(&format!(r#""lineage": "{}""#, "hunter2".repeat(10_000))), "64 KiB"),
            (r#"{"data": {"attributes": {"state": "e30="#.to_owned(), "whole JSON"),
            (r#"[[[:"hunter2":"":"""#.to_owned(), "whole JSON"),
        ] {
            for chunk_size in [1, 7] {
                let detail = split(&body, chunk_size).unwrap_err().detail;
                assert!(detail.contains(expected) && !detail.contains("hunter2"), "{detail}");
            }
        }
    }
}
