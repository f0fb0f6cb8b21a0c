//! What every source offers: a list of its states, and their bytes.

use anyhow::Result;
use bytes::Bytes;
use chrono::{DateTime, Utc};

use crate::{
    api::workspace::TagChange,
    domain::text::excerpt,
    tfstate::Document,
    transfer::{
        layout::StateName,
        report::{Outcome, Report},
    },
};

/// Ends the description of a state whose ciphertext is not the one that its source holds.
pub const ENCRYPTED_ANEW: &str = ", encrypted anew by its client";

pub trait ImportSource {
    /// Where one revision's bytes are.
    type Location;

    /// Whether its list has workspaces that were never written.
    const LISTS_UNWRITTEN: bool = false;

    /// Where a state came from, as its history will say.
    fn describe(&self, path: &str) -> String {
        excerpt(path, 100)
    }

    fn list(&self, with_history: bool) -> impl Future<Output = Result<Listing<Self::Location>>>;

    /// Fills in what takes requests of its own for each state. It is called when that state's turn has come.
    fn look_up(&self, _: &mut FoundState<Self::Location>, _with_history: bool) -> impl Future<Output = Result<()>> {
        async { Ok(()) }
    }

    /// Whether two ciphertexts hold one state. None if the source has no key to tell with.
    fn compare_encrypted(&self, _path: &str, _: [&Document; 2]) -> impl Future<Output = Result<Option<bool>>> {
        async { Ok(None) }
    }

    /// None if the source does not have it.
    fn fetch(&self, place: &Self::Location) -> impl Future<Output = Result<Option<Bytes>>>;
}

/// Why a revision cannot be fetched, however often it is asked for. Such an old version is left out. Any other error
/// stops its state, so that the next run can still bring that version in its place.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(pub String);

pub struct Listing<P> {
    pub states: Vec<FoundState<P>>,
    pub passed_over: Vec<Report>,
    /// What to call the state with an empty name when no prefix is given, in place of `default`.
    pub top_name: Option<String>,
    /// What the list does not cover.
    pub notes: Vec<String>,
}

pub struct FoundState<P> {
    /// As the source's user knows it.
    pub path: String,
    pub name: StateName,
    /// Oldest first.
    pub earlier: Vec<Revision<P>>,
    /// None for a workspace that holds no state, or until it is looked up.
    pub current: Option<Revision<P>>,
    pub labels: Option<TagChange>,
    pub notes: Vec<String>,
    /// Why the source may keep back earlier revisions. It is reported if none of them is served.
    pub withheld_history: Option<String>,
}

pub struct Revision<P> {
    pub label: String,
    pub written_at: Option<DateTime<Utc>>,
    pub place: P,
}

impl<P> FoundState<P> {
    pub fn new(path: String, name: StateName, current: Option<Revision<P>>) -> Self {
        Self { path, name, earlier: Vec::new(), current, labels: None, notes: Vec::new(), withheld_history: None }
    }
}

impl<P> Revision<P> {
    pub fn current(place: P) -> Self {
        Self { label: "the current state".to_owned(), written_at: None, place }
    }
}

impl<P> Listing<P> {
    pub(super) fn of(states: Vec<FoundState<P>>) -> Self {
        Self { states, passed_over: Vec::new(), top_name: None, notes: Vec::new() }
    }

    pub(super) fn skip(&mut self, path: String, why: &str) {
        self.passed_over.push(Report::new(path, Outcome::Skipped, why));
    }
}
