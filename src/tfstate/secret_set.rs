//! A set of secrets, which can tell whether a value is one of them or holds one.
//!
//! It keeps hashes, so its size follows the number of secrets and not their length. Two texts with one hash would
//! only be masked together.

use std::hash::{BuildHasher, Hasher};

use foldhash::{HashMap, HashSet, quality::RandomState};
use serde_json::value::RawValue;

use super::json::Json;

/// A shorter secret is masked only where it is the whole value, or it would be found in everything.
const MIN_EMBEDDED_BYTES: usize = 6;
/// The start of a long secret is enough to find it.
const MAX_EMBEDDED_BYTES: usize = 64;
/// A shorter part of a secret, such as one of its lines, is too likely to stand elsewhere by chance.
const MIN_PART_BYTES: usize = 16;
/// A container is known by its start, or one inside many others would be hashed again for each of them.
const HASHED_TOKEN_BYTES: usize = 4096;
/// A text that begins like many secrets at nearly every byte counts as one, which bounds the work.
const MAX_PROBES_PER_BYTE: usize = 8;
/// Bounds its memory.
const MAX_HASHES: usize = 1_500_000;

/// The lengths of the spellings that begin alike: bit N stands for `MIN_EMBEDDED_BYTES + N`.
type Lengths = u128;

#[derive(Default)]
pub struct SecretSet {
    hasher: RandomState,
    scalars: HashSet<u64>,
    /// Without white space. A marked map's keys are secret too.
    containers: HashSet<u64>,
    /// How the secrets may be spelled inside longer texts.
    spellings: HashSet<u64>,
    /// By their first bytes, which tell where in a text to look for a spelling.
    beginnings: HashMap<[u8; MIN_EMBEDDED_BYTES], Lengths>,
}

impl SecretSet {
    /// If it is, secrets may have been left out, and nothing may be shown on its word.
    pub fn is_full(&self) -> bool {
        self.scalars.len() + self.containers.len() + self.spellings.len() + 4 * self.beginnings.len() >= MAX_HASHES
    }

    /// Adds a secret, and the parts of it that may be used alone.
    pub fn add_text(&mut self, secret: &str) {
        self.add_whole(secret);
        // A configuration may take the strings out of a JSON document, and `indent` sets a text's lines apart.
        let Ok(document) = serde_json::from_str::<&RawValue>(secret) else { return self.add_lines(secret) };
        for text in Json(document.get()).string_values() {
            self.add_lines(&text);
        }
    }

    fn add_lines(&mut self, text: &str) {
        // The armour of a key is the same in every certificate.
        let is_telling = |line: &&str| line.len() >= MIN_PART_BYTES && !line.starts_with("-----");
        for line in text.lines().map(str::trim).filter(is_telling) {
            self.add_whole(line);
        }
    }

    fn add_whole(&mut self, text: &str) {
        if self.is_full() {
            return;
        }
        self.scalars.insert(self.hasher.hash_one(text));
        if text.len() < MIN_EMBEDDED_BYTES {
            return;
        }
        for spelling in spellings(&text[..text.floor_char_boundary(MAX_EMBEDDED_BYTES)]) {
            let bytes = &spelling.as_bytes()[..spelling.len().min(2 * MAX_EMBEDDED_BYTES)];
            let beginning = bytes.first_chunk().expect("no spelling is shorter than its text");
            *self.beginnings.entry(*beginning).or_default() |= 1 << (bytes.len() - MIN_EMBEDDED_BYTES);
            self.spellings.insert(self.hasher.hash_one(bytes));
        }
    }

    pub fn add_container(&mut self, container: Json) {
        if !self.is_full() {
            self.containers.insert(self.hash_tokens(container));
        }
    }

    pub fn has_container(&self, container: Json) -> bool {
        !self.containers.is_empty() && self.containers.contains(&self.hash_tokens(container))
    }

    fn hash_tokens(&self, value: Json) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        value.tokens().take(HASHED_TOKEN_BYTES).for_each(|byte| hasher.write_u8(byte));
        hasher.finish()
    }

    /// Whether the text is a secret, or holds one.
    pub fn is_found_in(&self, text: &str) -> bool {
        if self.scalars.contains(&self.hasher.hash_one(text)) {
            return true;
        }
        let text = text.as_bytes();
        let mut probes_left = 4096 + MAX_PROBES_PER_BYTE * text.len();
        for (at, beginning) in text.array_windows().enumerate() {
            let mut lengths = self.beginnings.get(beginning).copied().unwrap_or(0);
            while lengths != 0 {
                let length = MIN_EMBEDDED_BYTES + lengths.trailing_zeros() as usize;
                let Some(candidate) = text.get(at..at + length) else { break };
                if probes_left == 0 || self.spellings.contains(&self.hasher.hash_one(candidate)) {
                    return true;
                }
                probes_left -= 1;
                // Clears the bit that was just tried.
                lengths &= lengths - 1;
            }
        }
        false
    }
}

/// A text as it is, in a URL, and inside one or two JSON documents, with and without the escapes of `jsonencode`.
fn spellings(text: &str) -> Vec<String> {
    let in_json = |text: &str| {
        let quoted = serde_json::json!(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let jsonencoded =
        |text: &str| in_json(text).replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
    let in_url: String = url::form_urlencoded::byte_serialize(text.as_bytes()).collect();
    let mut all = vec![
        text.to_owned(),
        in_json(text),
        jsonencoded(text),
        in_json(&in_json(text)),
        jsonencoded(&jsonencoded(text)),
        // The clients' `urlencode` differs from the standard in these two.
        in_url.replace('*', "%2A").replace("%7E", "~"),
    ];
    all.sort_unstable();
    all.dedup();
    all
}
