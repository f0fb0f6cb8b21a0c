//! Times as people give them in filters.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, Utc};
use serde::{Deserialize, Deserializer, de};

/// RFC 3339, a date (its start, in UTC), a span before now, like `2h`, or any way in which a page prints a time.
pub fn parse(text: &str) -> Result<DateTime<Utc>, String> {
    // An unescaped `+` in a query string arrives as a space.
    let exact = || [text, &text.replace(' ', "+")].into_iter().find_map(|text| DateTime::parse_from_rfc3339(text).ok());
    let printed = || ["%F %T UTC", "%F %R UTC"].iter().find_map(|form| NaiveDateTime::parse_from_str(text, form).ok());
    let date = || text.parse::<NaiveDate>().ok()?.and_hms_opt(0, 0, 0);
    let span = if text == "just now" { "1m" } else { text.strip_suffix(" ago").unwrap_or(text) };
    let ago = || Utc::now().checked_sub_signed(chrono::Duration::from_std(humantime::parse_duration(span).ok()?).ok()?);
    let time = exact().map(|time| time.to_utc()).or_else(|| Some(printed().or_else(date)?.and_utc())).or_else(ago);
    time.filter(|time| (0..=9999).contains(&time.year()))
        .ok_or_else(|| "write a time like 2026-01-31T09:30:00Z, a date, or a span before now, like 2h".to_owned())
}

pub fn required<'de, D: Deserializer<'de>>(input: D) -> Result<DateTime<Utc>, D::Error> {
    parse(&String::deserialize(input)?).map_err(de::Error::custom)
}

pub fn optional<'de, D: Deserializer<'de>>(input: D) -> Result<Option<DateTime<Utc>>, D::Error> {
    Option::<String>::deserialize(input)?.map(|text| parse(&text).map_err(de::Error::custom)).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_in_which_a_time_is_printed_is_read() {
        for text in ["2026-01-31T09:30:00Z", "2026-01-31 09:30:00 UTC", "2026-01-31 09:30 UTC"] {
            assert_eq!(parse(text).unwrap().timestamp(), 1_769_851_800, "{text}");
        }
        for (text, minutes) in
            [("just now", 1), ("5 min ago", 5), ("3 h ago", 180), ("2 days ago", 2880), ("1h 2m", 62)]
        {
            let time = parse(text).unwrap();
            assert_eq!((Utc::now() - time).num_minutes(), minutes, "{text}");
        }
        assert!(parse("2026-01-31 09:30").is_err(), "its time zone is unknown");
    }
}
