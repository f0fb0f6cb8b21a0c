//! What a list leaves out, and the links between its pages.

use askama::Template;

use super::fields::FormFields;
use crate::api::page::Page;

/// Cursors lead only forwards, so an address keeps those of the pages before it, with dots between them.
const EARLIER: &str = "earlier";
/// Stands for the first page, which has no cursor.
const FIRST: &str = "~";
const EARLIER_KEPT: usize = 20;

#[derive(Template)]
#[template(path = "parts/pager.html")]
pub struct Pager {
    notes: Vec<String>,
    first: Option<String>,
    previous: Option<String>,
    next: Option<String>,
}

pub fn address(path: &str, fields: &FormFields) -> String {
    if fields.is_empty() { path.to_owned() } else { format!("{path}?{}", fields.encoded()) }
}

impl Pager {
    pub fn new<T>(path: &str, fields: &FormFields, page: &Page<T>) -> Self {
        let link = |cursor: &str, earlier: &[&str]| {
            let earlier = earlier[earlier.len().saturating_sub(EARLIER_KEPT)..].join(".");
            let cursor = if cursor == FIRST { "" } else { cursor };
            address(path, &fields.clone().with("cursor", cursor).with(EARLIER, &earlier))
        };
        let own = fields.optional("cursor");
        let earlier: Vec<_> = fields.get(EARLIER).split_terminator('.').collect();
        let up_to_here = [&earlier[..], &[own.unwrap_or(FIRST)]].concat();
        Self {
            notes: page.notes.clone(),
            first: own.map(|_| link(FIRST, &[])),
            previous: earlier.split_last().map(|(cursor, earlier)| link(cursor, earlier)),
            next: page.next_cursor.as_ref().map(|cursor| link(cursor, &up_to_here)),
        }
    }
}
