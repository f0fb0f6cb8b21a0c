//! Times as people give them in filters.

use chrono::{DateTime, Datelike, NaiveDate, Utc};
use serde::{Deserialize, Deserializer, de};

/// RFC 3339, a date (its start, in UTC), or a span before now, like `2h`.
pub fn parse(text: &str) -> Result<DateTime<Utc>, String> {
    // An unescaped `+` in a query string arrives as a space.
    let exact = || [text, &text.replace(' ', "+")].into_iter().find_map(|text| DateTime::parse_from_rfc3339(text).ok());
    let date = || Some(text.parse::<NaiveDate>().ok()?.and_hms_opt(0, 0, 0)?.and_utc());
    let ago = || Utc::now().checked_sub_signed(chrono::Duration::from_std(humantime::parse_duration(text).ok()?).ok()?);
    let time =
        exact().map(|time| time.to_utc()).or_else(date).or_else(ago).filter(|time| (0..=9999).contains(&time.year()));
    time.ok_or_else(|| "write a time like 2026-01-31T09:30:00Z, a date, or a span before now, like 2h".to_owned())
}

pub fn optional<'de, D: Deserializer<'de>>(input: D) -> Result<Option<DateTime<Utc>>, D::Error> {
    Option::<String>::deserialize(input)?.map(|text| parse(&text).map_err(de::Error::custom)).transpose()
}
