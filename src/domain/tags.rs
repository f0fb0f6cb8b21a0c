//! A workspace's tags. They select workspaces, and never give access.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    error::{Code, Error, Result},
    names::Target,
    text::{check_line, excerpt},
};

const MAX_TAGS: usize = 50;
const MAX_BYTES: usize = 255;

/// Values by key. A plain tag has an empty value. As text, they are written `app,env=prod`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema, derive_more::Deref)]
pub struct Tags(BTreeMap<String, String>);

impl Tags {
    pub fn of(pairs: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        let mut tags = Self::default();
        for (key, value) in pairs {
            if tags.get(&key).is_some_and(|first| !first.is_empty() && !value.is_empty() && *first != value) {
                return Err(Error::invalid(format!("The tag {} is given two values.", excerpt(&key, 80))));
            }
            tags.insert(key, value);
        }
        tags.checked()
    }

    /// A plain tag leaves a value alone: Terraform sends one for each key that a block lists.
    fn insert(&mut self, key: String, value: String) {
        let known = self.0.entry(key).or_default();
        if !value.is_empty() {
            *known = value;
        }
    }

    /// Without the keys in `remove`, and then with `add`.
    pub fn changed(&self, add: &Self, remove: &[String]) -> Result<Self> {
        let mut tags = self.clone();
        tags.0.retain(|key, value| !remove.contains(key) && !remove.contains(&word(key, value)));
        for (key, value) in add.iter() {
            tags.insert(key.clone(), value.clone());
        }
        tags.checked()
    }

    /// Fails if adding `other` would replace a value.
    pub fn check_agree_with(&self, other: &Self, target: &Target) -> Result<()> {
        let differs = |(key, value): &(&String, &String)| {
            other.get(*key).is_some_and(|new| !new.is_empty() && !value.is_empty() && new != *value)
        };
        let Some((key, value)) = self.iter().find(differs) else { return Ok(()) };
        let detail = format!("{target} exists already, with the tag {key}={value}. `statehouse tag` changes that.");
        Err(Error::new(Code::AlreadyExists, detail))
    }

    fn checked(self) -> Result<Self> {
        if self.len() > MAX_TAGS {
            return Err(Error::invalid(format!("A workspace may have {MAX_TAGS} tags at most.")));
        }
        for (key, value) in self.iter() {
            check_line(Code::InvalidRequest, "A tag's key", key, MAX_BYTES)?;
            check_line(Code::InvalidRequest, "A tag's value", value, MAX_BYTES)?;
            let is_plain = |text: &str| !text.contains(',') && text.trim() == text;
            if key.is_empty() || key.contains('=') || !is_plain(key) || !is_plain(value) {
                return Err(Error::invalid(format!(
                    "\"{}\" is not a tag. Write KEY or KEY=VALUE, with no comma, and no space at either end.",
                    excerpt(&word(key, value), 80)
                )));
            }
        }
        Ok(self)
    }

    /// As a filter, a plain tag matches any value. These must match exactly.
    pub fn with_values(&self) -> Self {
        Self(self.0.clone().into_iter().filter(|(_, value)| !value.is_empty()).collect())
    }

    /// Each as `KEY` or `KEY=VALUE`.
    pub fn words(&self) -> Vec<String> {
        self.iter().map(|(key, value)| word(key, value)).collect()
    }
}

fn word(key: &str, value: &str) -> String {
    if value.is_empty() { key.to_owned() } else { format!("{key}={value}") }
}

/// The tags in a text, each without the spaces around it.
pub fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|word| !word.is_empty())
}

impl FromStr for Tags {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let pairs = split_words(text).map(|word| word.split_once('=').unwrap_or((word, "")));
        Self::of(pairs.map(|(key, value)| (key.trim().to_owned(), value.trim().to_owned())))
    }
}

impl fmt::Display for Tags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changed(tags: &str, add: &str, remove: &str) -> String {
        let remove: Vec<_> = split_words(remove).map(str::to_owned).collect();
        tags.parse::<Tags>().unwrap().changed(&add.parse().unwrap(), &remove).unwrap().to_string()
    }

    #[test]
    fn a_plain_tag_never_erases_a_value() {
        assert_eq!(changed("env=prod", "env, app", ""), "app,env=prod");
        assert_eq!(changed("env=prod", "env=a=b", ""), "env=a=b");
        assert_eq!(changed("env=prod", "env", "env"), "env");
    }

    #[test]
    fn a_tag_is_removed_by_its_key_or_as_it_is_printed() {
        assert_eq!(changed("a,env=prod,tier=1,zone=x", "", "a,env=prod,tier,zone=y"), "zone=x");
    }

    #[test]
    fn what_could_not_be_written_back_is_refused() {
        let many: String = (0..=MAX_TAGS).map(|number| format!("t{number},")).collect();
        for bad in ["=prod", "env=a,env=b", "a\u{1b}b", &"x".repeat(256), &many] {
            assert!(bad.parse::<Tags>().is_err(), "{bad}");
        }
        assert!(Tags::of([("a".into(), "b,c".into())]).is_err());
    }
}
