//! A value of a state, as an answer carries it.

use serde::{Deserialize, Serialize};
use serde_json::{json, value::RawValue};

use super::json::{Json, MAX_DESCENT};

/// JSON on one line. It stays text, so that numbers keep every digit.
#[derive(Debug, Serialize, Deserialize, derive_more::Display)]
#[serde(transparent)]
pub struct Shown(Box<RawValue>);

/// Without white space, and without the escapes that clients write for `<`, `>` and `&`.
pub fn on_one_line(value: Json) -> String {
    written_within(value, MAX_DESCENT)
}

fn written_within(value: Json, depth: usize) -> String {
    if let Some(text) = value.string() {
        return json!(text).to_string();
    }
    if let Some(depth) = depth.checked_sub(1) {
        if let Some(items) = value.items() {
            return format!(
                "[{}]",
                items.into_iter().map(|it| written_within(it, depth)).collect::<Vec<_>>().join(",")
            );
        }
        if let Some(fields) = value.fields() {
            let members = fields.into_iter().map(|(key, it)| format!("{}:{}", json!(key), written_within(it, depth)));
            return format!("{{{}}}", members.collect::<Vec<_>>().join(","));
        }
    }
    String::from_utf8_lossy(&value.tokens().collect::<Vec<_>>()).into_owned()
}

impl Shown {
    /// No `value` is null.
    pub fn of(value: Option<Json>) -> Self {
        value.and_then(|it| RawValue::from_string(on_one_line(it)).ok()).map_or_else(Self::default, Self)
    }

    pub fn from_value(value: serde_json::Value) -> Self {
        Self::of(Some(Json(&value.to_string())))
    }

    pub fn json(&self) -> Json<'_> {
        Json(self.0.get())
    }

    pub fn is_null(&self) -> bool {
        self.json().is_null()
    }
}

impl Default for Shown {
    fn default() -> Self {
        Self(RawValue::NULL.to_owned())
    }
}
