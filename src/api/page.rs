//! Lists are read a page at a time.

use std::str::FromStr;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chrono::{DateTime, Datelike, Utc};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use utoipa::{IntoParams, ToSchema};

use crate::domain::error::{Error, Result};

const DEFAULT_LIMIT: u32 = 100;
pub const MAX_LIMIT: u32 = 1000;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Pass it as `cursor` for the next page. Null on the last.
    pub next_cursor: Option<String>,
    /// What the list leaves out, or why a filter can match nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl<T> Page<T> {
    /// The only page of its list.
    pub fn of(items: Vec<T>) -> Self {
        Self { items, next_cursor: None, notes: Vec::new() }
    }

    pub fn map<U>(self, change: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(change).collect(), next_cursor: self.next_cursor, notes: self.notes }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// Items on a page: 100 unless given, and never more than 1000.
    #[param(minimum = 1)]
    pub limit: Option<u32>,
    /// The previous page's `next_cursor`.
    pub cursor: Option<String>,
}

pub fn not_a_cursor() -> Error {
    Error::invalid("cursor is not a next_cursor of this list.")
}

impl Paging {
    pub fn first(limit: u32) -> Self {
        Self { limit: Some(limit), cursor: None }
    }

    /// How many rows to fetch: one more than a page shows whether another follows.
    pub fn rows(&self) -> Result<i64> {
        match self.limit {
            Some(0) => Err(Error::invalid("limit must be at least 1.")),
            _ => Ok(self.size() as i64 + 1),
        }
    }

    pub fn size(&self) -> usize {
        self.limit.unwrap_or(DEFAULT_LIMIT).min(MAX_LIMIT) as usize
    }

    pub fn cursor(key: impl ToString) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(key.to_string())
    }

    /// The key of the last item on the previous page.
    pub fn after<K: FromStr>(&self) -> Result<Option<K>> {
        let decode = |cursor: &str| {
            let text = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(cursor).ok()?).ok()?;
            text.parse().ok().filter(|_| !text.contains('\0'))
        };
        self.cursor.as_deref().map(|cursor| decode(cursor).ok_or_else(not_a_cursor)).transpose()
    }

    /// The same, for a key that is a time and what tells equal times apart, as a JSON pair.
    pub fn after_time<K: DeserializeOwned>(&self) -> Result<Option<(DateTime<Utc>, K)>> {
        let read = |text: String| {
            let key = serde_json::from_str::<(DateTime<Utc>, K)>(&text).ok();
            key.filter(|(at, _)| (0..=9999).contains(&at.year())).ok_or_else(not_a_cursor)
        };
        self.after::<String>()?.map(read).transpose()
    }

    /// For a list that is paged by position: how many items came before this page.
    pub fn skipped(&self) -> Result<i64> {
        Ok(self.after::<u32>()?.unwrap_or(0).into())
    }

    /// `items` start after those that were skipped.
    pub fn page_by_position<T>(&self, items: Vec<T>) -> Result<Page<T>> {
        let end = self.skipped()? + self.size() as i64;
        Ok(self.page(items, |_| end))
    }

    /// For a list that is already in memory.
    pub fn slice<T>(&self, all: impl IntoIterator<Item = T>) -> Result<Page<T>> {
        self.page_by_position(all.into_iter().skip(self.skipped()? as usize).take(self.rows()? as usize).collect())
    }

    pub fn page<T, K: ToString>(&self, mut items: Vec<T>, key: impl Fn(&T) -> K) -> Page<T> {
        let more = items.len() > self.size();
        items.truncate(self.size());
        let next_cursor = items.last().filter(|_| more).map(|last| Self::cursor(key(last)));
        Page { next_cursor, ..Page::of(items) }
    }
}
