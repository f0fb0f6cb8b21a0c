//! What an import did with each state.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Imported,
    Unchanged,
    /// Written in Statehouse since its import, while the source stood still.
    Ahead,
    Skipped,
    Failed,
}

/// What became of one state.
#[derive(Serialize)]
pub struct Report {
    pub path: String,
    pub workspace: Option<String>,
    pub outcome: Outcome,
    /// How many versions were added.
    pub versions: usize,
    pub detail: Option<String>,
    /// Older revisions that are not states or cannot be read, and were left out.
    pub bad_versions: Vec<String>,
}

impl Report {
    pub fn new(path: String, outcome: Outcome, detail: impl Into<String>) -> Self {
        Self { path, workspace: None, outcome, versions: 0, detail: Some(detail.into()), bad_versions: Vec::new() }
    }

    /// Adds a sentence to the detail.
    pub fn note(&mut self, sentence: impl Into<String>) {
        let sentences: Vec<_> = self.detail.take().into_iter().chain([sentence.into()]).collect();
        self.detail = Some(sentences.join(" "));
    }
}
