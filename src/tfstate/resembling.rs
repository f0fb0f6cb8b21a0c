//! Finds a state's resources by comparing it with a state that is known to be valid. Successive states are nearly
//! equal, and comparing bytes is many times faster than parsing them.

use std::ops::Range;

use foldhash::HashMap;
use serde_json::value::RawValue;

use super::json::{Json, MAX_MEMBERS};

/// Enough to hold most resources' names.
const START_BYTES: usize = 192;

/// The top-level list `resources`, all of which is valid JSON.
pub struct Listed {
    pub list: Range<usize>,
    pub items: Vec<Range<usize>>,
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Reader<'a> {
    /// Past any white space.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start_matches([' ', '\t', '\n', '\r']);
        self.at = self.text.len() - rest.len();
        rest
    }

    fn take(&mut self, expected: &str) -> Option<()> {
        self.rest().starts_with(expected).then(|| self.at += expected.len())
    }

    fn value(&mut self) -> Option<&'a str> {
        let value = serde_json::Deserializer::from_str(self.rest()).into_iter::<&RawValue>().next()?.ok()?.get();
        self.at += value.len();
        Some(value)
    }
}

fn start_of(text: &str) -> Option<&[u8]> {
    text.as_bytes().get(..START_BYTES)
}

/// None if the list is empty or missing, or anything up to its end is wrong. It does not look beyond the list.
pub fn resources_in(text: &str, known: &[Json]) -> Option<Listed> {
    let mut reader = Reader { text, at: 0 };
    reader.take("{")?;
    while reader.value()? != "\"resources\"" {
        reader.take(":")?;
        reader.value()?;
        reader.take(",")?;
    }
    reader.take(":")?;
    reader.take("[")?;
    let list_start = reader.at - 1;

    let by_start: HashMap<_, _> = known.iter().enumerate().filter_map(|(at, it)| Some((start_of(it.0)?, at))).collect();
    let (mut items, mut next) = (Vec::with_capacity(known.len()), 0);
    while items.len() < MAX_MEMBERS {
        let rest = reader.rest();
        let start = reader.at;
        // Only an object is sure to end where the known one does: `12` may go on as `123`.
        let is_here = |at: &usize| known.get(*at).is_some_and(|it| it.opens_with('{') && rest.starts_with(it.0));
        match Some(next).filter(is_here).or_else(|| by_start.get(start_of(rest)?).copied().filter(is_here)) {
            Some(at) => (reader.at, next) = (start + known[at].0.len(), at + 1),
            None => _ = reader.value()?,
        }
        items.push(start..reader.at);
        if reader.take(",").is_none() {
            reader.take("]")?;
            return Some(Listed { list: list_start..reader.at, items });
        }
    }
    None
}
