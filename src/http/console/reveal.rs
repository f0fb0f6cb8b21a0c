//! Showing values on a page, or hiding them again.

use askama::Template;

use super::{frame::Frame, workspace::Header};
use crate::service::history::Sight;

/// The link by which a reader asks for values, or hides them again.
#[derive(Template)]
#[template(path = "parts/reveal.html")]
pub struct Reveal {
    href: Option<String>,
    pub is_shown: bool,
}

impl Reveal {
    pub fn new(frame: &Frame, header: &Header, sight: &Sight) -> Self {
        let is_shown = sight.shows_values();
        Self { href: header.is_reader.then(|| frame.with("values", if is_shown { "" } else { "true" })), is_shown }
    }
}
