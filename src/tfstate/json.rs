//! JSON that is opened one level at a time. Values stay slices of the document, so numbers keep every digit.

use std::{collections::BTreeMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

/// Each level is scanned again when it is opened. Below this depth values count as text, which bounds the work.
pub const MAX_DESCENT: usize = 48;

/// Opened, tiny members take many times their own size. A list or an object with more than this stays shut.
pub const MAX_MEMBERS: usize = 500_000;

/// How many levels of [`MAX_DESCENT`] a container uses up. One with very many members counts for several, which
/// bounds the members that are open at once.
pub fn levels_of(members: usize) -> usize {
    1 + members / 10_000
}

/// The text of one valid JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Json<'a>(pub &'a str);

pub type Fields<'a> = BTreeMap<String, Json<'a>>;

/// A list's items, or None if it has too many.
pub struct Items<'a>(pub Option<Vec<Json<'a>>>);

struct ItemsVisitor;
struct FieldsVisitor;

impl<'de: 'a, 'a> Deserialize<'de> for Items<'a> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_seq(ItemsVisitor)
    }
}

impl<'a> Visitor<'a> for ItemsVisitor {
    type Value = Items<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<S: SeqAccess<'a>>(self, mut list: S) -> Result<Items<'a>, S::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element::<&RawValue>()? {
            if items.len() == MAX_MEMBERS {
                return IgnoredAny.visit_seq(list).map(|_| Items(None));
            }
            items.push(Json(item.get()));
        }
        Ok(Items(Some(items)))
    }
}

impl<'a> Visitor<'a> for FieldsVisitor {
    type Value = Fields<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    /// Stopping early makes the parser fail, which leaves the object shut.
    fn visit_map<M: MapAccess<'a>>(self, mut object: M) -> Result<Fields<'a>, M::Error> {
        let mut fields = Fields::new();
        while fields.len() < MAX_MEMBERS
            && let Some((key, value)) = object.next_entry::<String, &RawValue>()?
        {
            fields.insert(key, Json(value.get()));
        }
        Ok(fields)
    }
}

/// Where `part`, which is a slice of `whole`, starts in it.
pub(super) fn offset_in(whole: &str, part: &str) -> usize {
    part.as_ptr() as usize - whole.as_ptr() as usize
}

impl<'a> Json<'a> {
    const NULL: Self = Self("null");

    pub fn fields(self) -> Option<Fields<'a>> {
        self.opens_with('{').then(|| serde_json::Deserializer::from_str(self.0).deserialize_map(FieldsVisitor).ok())?
    }

    pub fn items(self) -> Option<Vec<Json<'a>>> {
        self.opens_with('[').then(|| serde_json::from_str::<Items>(self.0).ok())??.0
    }

    /// A list's items or an object's values. None for a scalar, and for a container that stays shut.
    pub fn members(self) -> Option<Vec<Json<'a>>> {
        self.items().or_else(|| Some(self.fields()?.into_values().collect()))
    }

    /// The object or list that a text spells out.
    pub fn embedded_in(text: &'a str) -> Option<Self> {
        Some(Self(serde_json::from_str::<&RawValue>(text).ok()?.get())).filter(|value| value.is_container())
    }

    pub fn is_container(self) -> bool {
        self.0.starts_with(['{', '['])
    }

    pub fn string(self) -> Option<String> {
        self.opens_with('"').then(|| serde_json::from_str(self.0).ok())?
    }

    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    pub fn opens_with(self, c: char) -> bool {
        self.0.starts_with(c)
    }

    /// Null, `{}` or `[]`.
    pub fn holds_nothing(self) -> bool {
        self.is_null() || (self.is_container() && self.0[1..].trim_start().len() == 1)
    }

    /// Equal but for white space, key order, members that are null, and the spelling of escapes and numbers.
    pub fn same(self, other: Self) -> bool {
        self.same_within(other, MAX_DESCENT, &mut 0)
    }

    /// Like [`Self::same`], where an absent value counts as null.
    pub fn same_or_null(a: Option<Self>, b: Option<Self>) -> bool {
        Self::same_or_null_counting(a, b, &mut 0)
    }

    /// Also adds the bytes that it had to parse to `scanned`.
    pub fn same_or_null_counting(a: Option<Self>, b: Option<Self>, scanned: &mut usize) -> bool {
        a.unwrap_or(Self::NULL).same_within(b.unwrap_or(Self::NULL), MAX_DESCENT, scanned)
    }

    fn same_within(self, other: Self, depth: usize, scanned: &mut usize) -> bool {
        if self == other {
            return true;
        }
        *scanned += self.0.len() + other.0.len();
        if depth == 0 {
            return self.tokens().eq(other.tokens());
        }
        if let (Some(a), Some(b)) = (self.fields(), other.fields()) {
            let depth = depth.saturating_sub(levels_of(a.len().max(b.len())));
            let counterpart = |key| b.get(key).copied().unwrap_or(Self::NULL);
            return a.iter().all(|(key, value)| value.same_within(counterpart(key), depth, scanned))
                && b.iter().all(|(key, value)| value.is_null() || a.contains_key(key));
        }
        if let (Some(a), Some(b)) = (self.items(), other.items()) {
            let depth = depth.saturating_sub(levels_of(a.len()));
            return a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.same_within(b, depth, scanned));
        }
        if let Some(number) = self.number() {
            return Some(number) == other.number();
        }
        self.string().is_some_and(|text| Some(text) == other.string())
    }

    /// A number's sign, significant digits and power of ten, which are the same however it is spelled.
    fn number(self) -> Option<(bool, String, i64)> {
        let unsigned =
            Some(self.0.trim_start_matches('-')).filter(|it| it.starts_with(|c: char| c.is_ascii_digit()))?;
        let (decimal, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = decimal.split_once('.').unwrap_or((decimal, ""));
        let digits = format!("{whole}{fraction}");
        let significant = digits.trim_matches('0');
        if significant.is_empty() {
            return Some((false, String::new(), 0));
        }
        let trailing_zeros = digits.len() - digits.trim_end_matches('0').len();
        let power = exponent.parse::<i64>().ok()?.checked_add(trailing_zeros as i64 - fraction.len() as i64)?;
        Some((self.opens_with('-'), significant.to_owned(), power))
    }

    /// Every string, number and literal in it at any depth, keys included. It reads the text once, and opens nothing.
    pub fn scalars(self) -> impl Iterator<Item = Json<'a>> {
        let is_between = |c: char| c.is_ascii_whitespace() || "[]{}:,".contains(c);
        let mut rest = self.0;
        std::iter::from_fn(move || {
            rest = rest.trim_start_matches(is_between);
            let scalar = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>().next()?.ok()?.get();
            rest = &rest[scalar.len()..];
            Some(Json(scalar))
        })
    }

    /// The strings in it at any depth, apart from keys.
    pub fn string_values(self) -> impl Iterator<Item = String> + 'a {
        let is_key = move |scalar: &Json| {
            let end = offset_in(self.0, scalar.0) + scalar.0.len();
            self.0[end..].trim_start().starts_with(':')
        };
        self.scalars().filter(move |scalar| !is_key(scalar)).filter_map(Json::string)
    }

    /// The bytes, less the white space between tokens.
    pub fn tokens(self) -> impl Iterator<Item = u8> + 'a {
        let mut in_string = false;
        let mut escaped = false;
        self.0.bytes().filter(move |&byte| {
            in_string ^= byte == b'"' && !escaped;
            escaped = byte == b'\\' && !escaped;
            in_string || !byte.is_ascii_whitespace()
        })
    }
}

/// How many `[` and `{` there are, in strings too. Summed by the byte, which the compiler vectorises.
pub fn openers(text: &[u8]) -> usize {
    let count = |chunk: &[u8]| chunk.iter().fold(0u8, |sum, byte| sum + u8::from(byte | 0x20 == b'{'));
    text.chunks(224).map(|chunk| usize::from(count(chunk))).sum()
}

/// Follows the depth of arrays and objects through pieces of text, which need not be valid JSON.
pub struct Nesting {
    depth: usize,
    limit: usize,
}

impl Nesting {
    pub fn new(limit: usize) -> Self {
        Self { depth: 0, limit }
    }

    /// The piece must not start inside a string.
    pub fn is_exceeded_by(&mut self, piece: &[u8]) -> bool {
        let mut bytes = piece.iter();
        while let Some(byte) = bytes.next() {
            match byte {
                b'[' | b'{' if self.depth == self.limit => return true,
                b'[' | b'{' => self.depth += 1,
                b']' | b'}' => self.depth = self.depth.saturating_sub(1),
                b'"' => {
                    while let Some(b'\\') = bytes.find(|byte| matches!(byte, b'"' | b'\\')) {
                        bytes.next();
                    }
                }
                _ => {}
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sameness_ignores_spelling_but_not_digits() {
        assert!(Json(r#"{"a": [1, "\u003c"], "b": null}"#).same(Json(r#"{"b":null,"a":[1,"<"]}"#)));
        assert!(!Json("12345678901234567890123").same(Json("12345678901234567890124")));
        for (a, b) in [("1e-8", "0.00000001"), ("100", "1.0E+2"), ("-0", "0.0e7"), (r#"{"a":null}"#, "{}")] {
            assert!(Json(a).same(Json(b)) && Json(b).same(Json(a)), "{a} {b}");
        }
        for (a, b) in [("1", "-1"), ("10", "1"), ("0.1", "0.01"), ("1", r#""1""#), ("0", "null")] {
            assert!(!Json(a).same(Json(b)) && !Json(b).same(Json(a)), "{a} {b}");
        }
        assert!(!Json(r#""a b""#).same(Json(r#""ab""#)));
        assert!(!Json(r#"{"a":1}"#).same(Json(r#"{"a":1,"b":2}"#)));
    }

    #[test]
    fn deep_values_are_compared_without_their_white_space() {
        let nest = |inner: &str, pad: &str| format!("[{pad}").repeat(200) + inner + &"]".repeat(200);
        assert!(Json(&nest(r#""\" x""#, "")).same(Json(&nest(r#""\" x""#, " "))));
        assert!(!Json(&nest(r#""\" x""#, "")).same(Json(&nest(r#""\"x""#, ""))));
    }

    #[test]
    fn scalars_are_found_without_opening_anything() {
        let found: Vec<_> = Json(r#"{"k": [[1.5e3,true], "a\"]", {}],"n":null}"#).scalars().map(|it| it.0).collect();
        assert_eq!(found, [r#""k""#, "1.5e3", "true", r#""a\"]""#, r#""n""#, "null"]);
        assert_eq!(Vec::from_iter(Json(r#"{"k" : ["a", {"b":"c"}]}"#).string_values()), ["a", "c"]);
    }

    #[test]
    fn brackets_in_strings_are_not_nesting() {
        assert!(!Nesting::new(2).is_exceeded_by(br#"[["\"[[[", "\\"]]"#));
        assert!(Nesting::new(2).is_exceeded_by(br#"[["]]\\", []]]"#));
    }
}
