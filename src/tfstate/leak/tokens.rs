//! One pass through valid JSON that knows the path to each scalar, and opens nothing.

use std::ops::Range;

use super::needle::{Needle, string_length};
use crate::tfstate::json::Json;

#[derive(Clone, Copy)]
pub enum Step<'a> {
    /// With its quotes.
    Key(&'a str),
    Index(usize),
}

/// A string, a number or a key in which the secret may be.
pub struct Suspect<'a, 'p> {
    pub span: Range<usize>,
    /// For a key, it ends with that key.
    pub path: &'p [Step<'a>],
    pub is_key: bool,
    /// With its escapes undone.
    pub text: String,
}

pub enum Seen<'a, 'p> {
    Suspect(Suspect<'a, 'p>),
    /// The end of a member two levels down that has a candidate in it, such as a resource or an output. It is given
    /// with its key, and again without.
    Part {
        whole: Range<usize>,
        value: Json<'a>,
    },
}

/// Shows `visit` what overlaps the needle's candidates, in order.
pub fn walk<'a>(json: &'a str, needle: &Needle, mut visit: impl FnMut(Seen<'a, '_>)) {
    let bytes = json.as_bytes();
    let mut candidates = needle.candidates(json).peekable();
    let mut path = Vec::new();
    let mut expects_key = false;
    let (mut key_start, mut part_start, mut value_start) = (0, 0, 0);
    let mut is_part_suspect = false;
    let mut at = 0;
    while at < bytes.len() && (is_part_suspect || candidates.peek().is_some()) {
        let start = at;
        at += 1;
        match bytes[start] {
            opener @ (b'{' | b'[') => {
                if let [_, last] = path[..] {
                    part_start = if let Step::Key(_) = last { key_start } else { start };
                    value_start = start;
                }
                expects_key = opener == b'{';
                path.push(Step::Index(0));
            }
            b'}' | b']' => {
                path.pop();
                expects_key = false;
                if path.len() == 2 && std::mem::take(&mut is_part_suspect) {
                    visit(Seen::Part { whole: part_start..at, value: Json(&json[value_start..at]) });
                }
            }
            b',' => match path.last_mut() {
                Some(Step::Index(index)) => *index += 1,
                _ => expects_key = true,
            },
            b':' | b' ' | b'\n' | b'\r' | b'\t' => {}
            first => {
                at += match first {
                    b'"' => string_length(&bytes[at..]) + 1,
                    _ => bytes[at..].iter().take_while(|byte| !b",]} \n\r\t".contains(byte)).count(),
                };
                let token = &json[start..at];
                let is_key = std::mem::take(&mut expects_key);
                if let Some(last) = path.last_mut().filter(|_| is_key) {
                    *last = Step::Key(token);
                    key_start = start;
                }
                while candidates.next_if(|candidate| candidate.end <= start).is_some() {}
                if candidates.peek().is_some_and(|candidate| candidate.start < at) {
                    is_part_suspect |= path.len() > 2;
                    // A lone surrogate keeps a string from being decoded.
                    let text = Json(token).string().unwrap_or_else(|| token.trim_matches('"').to_owned());
                    visit(Seen::Suspect(Suspect { span: start..at, path: &path, is_key, text }));
                }
            }
        }
    }
}

impl Step<'_> {
    pub fn key(&self) -> Option<String> {
        if let Self::Key(quoted) = self { Json(quoted).string() } else { None }
    }
}
