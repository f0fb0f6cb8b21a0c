//! What every source offers: a list of its states, and their bytes.

use anyhow::Result;
use bytes::Bytes;
use chrono::{DateTime, Utc};

use crate::transfer::report::{Outcome, Report};

pub trait ImportSource {
    /// Where one revision's bytes are.
    type Location;

    fn list(&self, with_history: bool) -> impl Future<Output = Result<Listing<Self::Location>>>;

    /// None if the source no longer has it.
    fn fetch(&self, place: &Self::Location) -> impl Future<Output = Result<Option<Bytes>>>;
}

pub struct Listing<P> {
    pub states: Vec<FoundState<P>>,
    pub passed_over: Vec<Report>,
    /// What to call the state with an empty name when no prefix is given, in place of `default`.
    pub top_name: Option<String>,
}

pub struct FoundState<P> {
    /// As the source's user knows it.
    pub path: String,
    /// Not checked yet. Empty for the state at the top of the source.
    pub name: String,
    /// Oldest first.
    pub earlier: Vec<Revision<P>>,
    pub current: Revision<P>,
}

pub struct Revision<P> {
    pub label: String,
    pub written_at: Option<DateTime<Utc>>,
    pub place: P,
}

impl<P> Listing<P> {
    pub(super) fn of(states: Vec<FoundState<P>>) -> Self {
        Self { states, passed_over: Vec::new(), top_name: None }
    }

    pub(super) fn skip(&mut self, path: String, why: &str) {
        self.passed_over.push(Report::new(path, Outcome::Skipped, why));
    }
}
