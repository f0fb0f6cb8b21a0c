//! What a form sends: in its body, or for a GET in the query. A field that was left empty counts as absent.

use serde::de::DeserializeOwned;

use crate::domain::{
    error::{Error, Pointing, Result},
    text::excerpt,
};

#[derive(Clone, Default, PartialEq)]
pub struct FormFields(Vec<(String, String)>);

impl FormFields {
    pub fn parse(encoded: &[u8]) -> Self {
        let pairs =
            url::form_urlencoded::parse(encoded).map(|(name, value)| (name.into_owned(), value.trim().to_owned()));
        Self(pairs.filter(|(_, value)| !value.is_empty()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Empty if it is absent.
    pub fn get(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    pub fn optional(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// The lines of a text area, without the empty ones.
    pub fn lines(&self, name: &str) -> Vec<String> {
        self.get(name).lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect()
    }

    /// An empty `value` removes the field.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.take(name);
        if !value.is_empty() {
            self.0.push((name.to_owned(), value.to_owned()));
        }
        self
    }

    pub fn only(&self, names: &[&str]) -> Self {
        Self(self.0.iter().filter(|(name, _)| names.contains(&name.as_str())).cloned().collect())
    }

    /// Removes the field, and returns its value.
    pub fn take(&mut self, name: &str) -> Option<String> {
        let value = self.optional(name).map(str::to_owned);
        self.0.retain(|(key, _)| key != name);
        value
    }

    pub fn pairs(&self) -> &[(String, String)] {
        &self.0
    }

    pub fn encoded(&self) -> String {
        url::form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish()
    }

    /// An error points at its field.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        let encoded = self.encoded();
        let fields = serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(encoded.as_bytes()));
        serde_path_to_error::deserialize(fields).or_else(|error| {
            let cause = excerpt(&error.inner().to_string(), 200);
            // serde says this of the whole form, and not of the field.
            if let Some(name) = cause.strip_prefix("missing field ").map(|name| name.trim_matches('`')) {
                return Err(Error::invalid(format!("{name} must be filled in."))).at(name);
            }
            let name = excerpt(&error.path().to_string(), 40);
            let cause = cause.replace("invalid digit found in string", "write a whole number");
            Err(Error::invalid(format!("{name} is not valid: {cause}."))).at(name)
        })
    }
}
