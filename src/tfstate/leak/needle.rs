//! One secret, in each of the spellings in which a text may hold it.

use std::{borrow::Cow, fmt, ops::Range, sync::LazyLock};

use base64::{
    Engine, alphabet,
    engine::{
        GeneralPurpose,
        general_purpose::{NO_PAD, STANDARD_NO_PAD, URL_SAFE_NO_PAD},
    },
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::domain::error::{Error, Result};

/// A shorter value occurs by chance, and redacting it would damage what is no secret.
const MIN_BYTES: usize = 8;
const MAX_BYTES: usize = 16 << 10;
const MARKER_PREFIX: &str = "REDACTED-";
/// What Go, and so `urlencode`, escapes.
const IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
/// A window may end in the middle of what was encoded.
const DECODER: GeneralPurpose = GeneralPurpose::new(&alphabet::STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));

/// A value that is looked for. It never prints.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

impl Secret {
    pub fn new(text: String) -> Self {
        Self(text)
    }

    /// Without the white space around it, which shells and editors add, and with one kind of line break.
    fn plain(&self) -> String {
        self.0.trim().replace("\r\n", "\n")
    }

    pub fn check(&self) -> Result<()> {
        match self.plain() {
            text if text.len() < MIN_BYTES => Err(Error::invalid(format!(
                "The secret must be at least {MIN_BYTES} bytes long. A shorter value also occurs by chance."
            ))),
            text if text.len() > MAX_BYTES => {
                Err(Error::invalid("The secret is longer than 16 KiB. Look for a part of it, such as one line."))
            }
            text if MARKER_PREFIX.contains(&text) => {
                Err(Error::invalid("That value is part of every redaction's marker."))
            }
            _ => Ok(()),
        }
    }
}

/// The secret in base64. Which characters it becomes depends on where in a group of three bytes it starts.
struct Encoded {
    bytes: Vec<u8>,
    /// How many bytes of its first group come before it.
    shift: usize,
    /// The characters that depend on the secret alone.
    core: String,
    is_url_safe: bool,
}

impl Encoded {
    fn new(bytes: &[u8], shift: usize, is_url_safe: bool) -> Self {
        let text = encode(&[&[0; 2][..shift], bytes].concat(), is_url_safe);
        let core = text[Self::lead(shift)..(shift + bytes.len()) * 8 / 6].to_owned();
        Self { bytes: bytes.to_vec(), shift, core, is_url_safe }
    }

    /// The characters of the first group that come before the core.
    fn lead(shift: usize) -> usize {
        (shift * 8).div_ceil(6)
    }

    /// The whole groups around a core at `at`, and the same with the marker in them. None if they hold a value that
    /// only resembles the secret, as its successor may.
    fn replacement(&self, text: &[u8], at: usize, marker: &str) -> Option<(Range<usize>, String)> {
        let start = at.checked_sub(Self::lead(self.shift))?;
        let end_of_secret = self.shift + self.bytes.len();
        let window = text[start..].iter().take(end_of_secret.div_ceil(3) * 4);
        let window: Vec<_> = window.take_while(|it| it.is_ascii_alphanumeric() || b"+/-_".contains(it)).collect();
        let standard = window.iter().map(|byte| match byte {
            b'-' => b'+',
            b'_' => b'/',
            other => **other,
        });
        let decoded = DECODER.decode(standard.collect::<Vec<_>>()).ok()?;
        if decoded.get(self.shift..end_of_secret)? != self.bytes {
            return None;
        }
        // What follows keeps its place in the groups, so the text stays valid base64.
        let filler = &b"--"[..(self.bytes.len() + 3 - marker.len() % 3) % 3];
        let redacted = [&decoded[..self.shift], marker.as_bytes(), filler, &decoded[end_of_secret..]].concat();
        let is_url_safe = self.is_url_safe || window.iter().any(|byte| b"-_".contains(byte));
        Some((start..start + window.len(), encode(&redacted, is_url_safe)))
    }
}

fn encode(bytes: &[u8], is_url_safe: bool) -> String {
    if is_url_safe { URL_SAFE_NO_PAD.encode(bytes) } else { STANDARD_NO_PAD.encode(bytes) }
}

/// The ways to write one character: as it is, escaped for JSON or HCL once or more, and percent-encoded once or more.
fn pattern_of(c: char) -> String {
    if c.is_ascii_alphanumeric() {
        return c.to_string();
    }
    let percent: String = c.to_string().bytes().map(|byte| format!("%(?:25)*(?i:{byte:02x})")).collect();
    let unicode: String = c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\+u(?i:{unit:04x})")).collect();
    let own = match c {
        '\n' => r"\n|\\+n".to_owned(),
        '\r' => r"\r|\\+r".to_owned(),
        '\t' => r"\t|\\+t".to_owned(),
        '\u{8}' => r"\x08|\\+b".to_owned(),
        '\u{c}' => r"\x0c|\\+f".to_owned(),
        '"' | '/' => format!(r"\\*{c}"),
        '\\' => r"(?:\\\\)+|\\".to_owned(),
        ' ' => r" |\+".to_owned(),
        _ => regex::escape(&c.to_string()),
    };
    let carriage_return = if c == '\n' { pattern_of('\r') + "?" } else { String::new() };
    format!("{carriage_return}(?:{percent}|{unicode}|{own})")
}

/// Its lines may be indented, or end in spaces.
fn pattern(text: &str) -> String {
    let blank = format!("(?:{}|{})*", pattern_of(' '), pattern_of('\t'));
    let lines: Vec<_> = text.split('\n').map(|line| line_pattern(line.trim_matches([' ', '\t']))).collect();
    lines.join(&format!("{blank}{}{blank}", pattern_of('\n')))
}

fn line_pattern(text: &str) -> String {
    // In an address's key, HCL doubles the sign that would open a template.
    let one = |(at, c): (usize, char)| match c {
        '$' | '%' if text[at + 1..].starts_with('{') => pattern_of(c) + "{1,2}",
        _ => pattern_of(c),
    };
    text.char_indices().map(one).collect()
}

/// What is commonly put into base64: the secret itself, or a JSON document or a URL with it.
fn spellings_to_encode(text: &str) -> Vec<String> {
    let quoted = json!(text).to_string();
    let in_json = &quoted[1..quoted.len() - 1];
    let as_clients_escape = in_json.replace('&', r"\u0026").replace('<', r"\u003c").replace('>', r"\u003e");
    let in_url = utf8_percent_encode(text, IN_URLS).to_string();
    let mut all = vec![
        text.into(),
        text.replace('\n', "\r\n"),
        in_json.into(),
        as_clients_escape,
        in_url.replace("%20", "+"),
        in_url,
    ];
    all.sort();
    all.dedup();
    all
}

/// How far it is to the quote that ends a string, or else to the end.
pub fn string_length(inside: &[u8]) -> usize {
    let mut at = 0;
    while let Some(found) = inside.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if inside[at + found] == b'"' {
            return at + found;
        }
        at += found + 2;
    }
    inside.len()
}

pub struct Needle {
    /// Matches wherever the secret may be, and little else.
    any: Regex,
    written: Regex,
    encoded: Vec<Encoded>,
    marker: String,
}

/// Whether a redaction seems to have changed `text`, which then stands for one that is no longer known.
pub fn holds_marker(text: &str) -> bool {
    static ANY: LazyLock<Needle> = LazyLock::new(|| Needle::of(MARKER_PREFIX, String::new()).expect("it is short"));
    ANY.is_in(text.as_bytes())
}

impl Needle {
    /// The marker ends with a few digits of `keyed_hash`. It is then the same in all versions, so that diffs stay as
    /// they were, and differs between two secrets, so that two keys stay two.
    pub fn new(secret: &Secret, keyed_hash: impl FnOnce(&[u8]) -> [u8; 32]) -> Result<Self> {
        secret.check()?;
        let text = secret.plain();
        let digits: String = keyed_hash(text.as_bytes())[..4].iter().map(|byte| format!("{byte:02x}")).collect();
        Self::of(&text, format!("{MARKER_PREFIX}{digits}"))
    }

    fn of(text: &str, marker: String) -> Result<Self> {
        let mut encoded = Vec::new();
        for spelling in spellings_to_encode(text) {
            for shift in 0..3 {
                let [standard, url_safe] = [false, true].map(|it| Encoded::new(spelling.as_bytes(), shift, it));
                encoded.extend((url_safe.core != standard.core).then_some(url_safe));
                encoded.push(standard);
            }
        }
        let written = pattern(text);
        let any: Vec<_> = encoded.iter().map(|it| regex::escape(&it.core)).chain([written.clone()]).collect();
        // The library's own error would quote the pattern.
        let compile = |pattern: &str| {
            let built = RegexBuilder::new(pattern).size_limit(32 << 20).build();
            built.map_err(|_| Error::invalid("The secret is too intricate. Look for a part of it, such as one line."))
        };
        Ok(Self { any: compile(&any.join("|"))?, written: compile(&written)?, encoded, marker })
    }

    pub fn marker(&self) -> &str {
        &self.marker
    }

    /// Where `text` may hold the secret. This is the one pass over a whole document.
    pub(super) fn candidates<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.any.find_iter(text.as_bytes()).map(|found| found.range())
    }

    /// Where the secret is, and what takes its place there. They may overlap.
    fn replacements<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = (Range<usize>, String)> + 'a {
        let written = self.written.find_iter(text).map(|found| (found.range(), self.marker.clone()));
        let encoded = self.encoded.iter().flat_map(move |it| {
            memchr::memmem::find_iter(text, &it.core).filter_map(move |at| it.replacement(text, at, &self.marker))
        });
        written.chain(encoded)
    }

    pub fn is_in(&self, text: &[u8]) -> bool {
        self.any.is_match(text) && self.replacements(text).next().is_some()
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::from(text);
        // Two copies in base64 may share a group, and then take a pass each.
        for _ in 0..3 {
            if !self.is_in(text.as_bytes()) {
                break;
            }
            let mut found: Vec<_> = self.replacements(text.as_bytes()).collect();
            found.sort_by_key(|(range, _)| range.start);
            let mut redacted = String::with_capacity(text.len());
            let mut done = 0;
            for (range, replacement) in found {
                if range.start >= done {
                    redacted += &text[done..range.start];
                    redacted += &replacement;
                    done = range.end;
                }
            }
            text = (redacted + &text[done..]).into();
        }
        text
    }

    /// For an address: only its keys are redacted, so that it goes on naming the same resource.
    pub fn redact_keys<'a>(&self, address: &'a str) -> Cow<'a, str> {
        if !self.is_in(address.as_bytes()) {
            return address.into();
        }
        let mut redacted = String::new();
        let mut rest = address;
        while let Some((before, key)) = rest.split_once("[\"") {
            let length = string_length(key.as_bytes());
            redacted += &format!("{before}[\"{}", self.redact(&key[..length]));
            rest = &key[length..];
        }
        (redacted + rest).into()
    }
}

#[cfg(test)]
pub(super) mod tests {
    use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};

    use super::*;

    pub const MARKER: &str = "REDACTED-07070707";

    pub fn needle(secret: &str) -> Needle {
        Needle::new(&Secret::new(secret.into()), |_| [7; 32]).unwrap()
    }

    #[test]
    fn it_is_found_in_each_spelling() {
        let needle = needle(" p&s <\"é\\/${😀}\r\nend\n");
        for spelled in [
            "p&s <\"é\\/${😀}\nend",
            "p&s <\"é\\/${😀}\r\nend",
            "p&s <\"é\\/${😀} \n  \tend",
            r#"p\u0026s \u003c\"\u00E9\\\/$${\ud83d\ude00}\r\nend"#,
            r#"p\\u0026s \\u003c\\\"é\\\\/${😀}\\nend"#,
            "p%26s+%3c%22%C3%A9%5C%2F%24%7B%F0%9F%98%80%7D%0Aend",
            "p%2526s%20%3C%22%C3%A9%5C/$%7B%F0%9F%98%80%7D%0D%0Aend",
        ] {
            assert_eq!(needle.redact(&format!("a {spelled} z")), format!("a {MARKER} z"), "{spelled}");
        }
        assert!(!needle.is_in("p&s <\"é\\/${😀}\nen".as_bytes()));
    }

    #[test]
    fn base64_stays_valid_and_a_successor_is_spared() {
        for secret in ["hunter2-0", "~~~???>>a0", "p&ss<word>0"] {
            let needle = needle(secret);
            for (before, after) in
                ["", "a", "ab", "user:"].iter().flat_map(|a| ["", "y", "yz", "@host"].map(|b| (a, b)))
            {
                for engine in [BASE64_STANDARD, BASE64_URL_SAFE] {
                    let text = format!("Basic {}", engine.encode(format!("{before}{secret}{secret}{after}")));
                    let redacted = needle.redact(&text).replace('-', "+").replace('_', "/");
                    let decoded = String::from_utf8(BASE64_STANDARD.decode(&redacted[6..]).unwrap()).unwrap();
                    let expected = format!("{before}{MARKER}{MARKER}{after}");
                    assert!(holds_marker(&needle.redact(&text)) && !holds_marker(&text));
                    assert_eq!(decoded.replace('-', ""), expected.replace('-', ""));

                    let successor = engine.encode(format!("{before}{}{after}", secret.replace('0', "1")));
                    assert!(!needle.is_in(successor.as_bytes()), "{before} {secret} {after}");
                }
            }
        }
        assert!(needle("p&ss<word>").is_in(BASE64_STANDARD.encode(r#"{"pw":"p\u0026ss\u003cword\u003e"}"#).as_bytes()));
    }

    #[test]
    fn an_address_loses_only_its_keys() {
        let redacted = needle("password").redact_keys(r#"module.password["a\"password"].t.password["password"]"#);
        assert_eq!(redacted, format!(r#"module.password["a\"{MARKER}"].t.password["{MARKER}"]"#));
    }

    #[test]
    fn the_longest_secret_can_be_looked_for() {
        let key = "MIIE+vQ/IBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8\n".repeat(255);
        assert!(needle(&key).is_in(json!(key).to_string().as_bytes()));
        for unfit in [" 1234567\n", "REDACTED", &"x".repeat(MAX_BYTES + 1)] {
            assert!(Secret::new(unfit.into()).check().is_err());
        }
    }
}
