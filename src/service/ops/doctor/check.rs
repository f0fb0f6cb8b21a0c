//! What one check found.

use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Grade {
    Ok,
    Warning,
    Failed,
}

#[derive(Serialize)]
pub struct Check {
    pub name: String,
    pub verdict: Grade,
    pub detail: String,
}

impl Grade {
    pub fn on(self, name: &str, detail: impl Into<String>) -> Check {
        Check { name: name.to_owned(), verdict: self, detail: detail.into() }
    }
}
