//! Times as people give them in filters.

use std::ops::Range;

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, TimeDelta, Utc};
use serde::{Deserialize, Deserializer, de};

type Time = DateTime<Utc>;

fn before_now(span: &str) -> Option<Time> {
    Utc::now().checked_sub_signed(TimeDelta::from_std(humantime::parse_duration(span).ok()?).ok()?)
}

/// RFC 3339, a date (its start, in UTC), or a span before now, like `2h`.
fn exact(text: &str) -> Option<Time> {
    // An unescaped `+` in a query string arrives as a space.
    let given = [text, &text.replace(' ', "+")].into_iter().find_map(|text| DateTime::parse_from_rfc3339(text).ok());
    let date = || Some(text.parse::<NaiveDate>().ok()?.and_hms_opt(0, 0, 0)?.and_utc());
    given.map(|time| time.to_utc()).or_else(date).or_else(|| before_now(text))
}

/// All the times that a page prints this way. Pasted into either end of a filter, the text must keep its own row.
fn printed(text: &str) -> Option<Range<Time>> {
    let text = if text == "just now" { "0 min ago" } else { text };
    if let Some(span) = text.strip_suffix(" ago") {
        let unit = span.rsplit(|c: char| !c.is_alphabetic()).next()?;
        return Some(before_now(&format!("{span} 1{unit}"))?..before_now(span)?);
    }
    [("%F %T UTC", 1), ("%F %R UTC", 60)].into_iter().find_map(|(form, seconds)| {
        let start = NaiveDateTime::parse_from_str(text, form).ok()?.and_utc();
        Some(start..start.checked_add_signed(TimeDelta::seconds(seconds))?)
    })
}

fn choose(text: &str, among: fn(Range<Time>) -> Time) -> Result<Time, String> {
    let time = printed(text).map(among).or_else(|| exact(text));
    time.filter(|time| (0..=9999).contains(&time.year()))
        .ok_or_else(|| "write a time like 2026-01-31T09:30:00Z, a date, or a span before now, like 2h".to_owned())
}

pub fn parse(text: &str) -> Result<Time, String> {
    choose(text, |times| times.start)
}

/// For the end of a period, or the time at which to look.
pub fn parse_end(text: &str) -> Result<Time, String> {
    choose(text, |times| times.end - TimeDelta::microseconds(1))
}

pub fn optional<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Time>, D::Error> {
    Option::<String>::deserialize(input)?.map(|text| parse(&text).map_err(de::Error::custom)).transpose()
}

pub fn end<'de, D: Deserializer<'de>>(input: D) -> Result<Time, D::Error> {
    parse_end(&String::deserialize(input)?).map_err(de::Error::custom)
}

pub fn optional_end<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Time>, D::Error> {
    Option::<String>::deserialize(input)?.map(|text| parse_end(&text).map_err(de::Error::custom)).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_in_which_a_time_is_printed_is_read() {
        let ends = |text| [parse(text).unwrap(), parse_end(text).unwrap()];
        for (text, seconds) in
            [("2026-01-31T09:30:00Z", 0), ("2026-01-31 09:30:00 UTC", 0), ("2026-01-31 09:30 UTC", 59)]
        {
            assert_eq!(ends(text).map(|time| time.timestamp() - 1_769_851_800), [0, seconds], "{text}");
        }
        assert_eq!(parse_end("2026-01-31 09:30:00 UTC").unwrap().timestamp_subsec_millis(), 999);
        for (text, minutes) in [
            ("just now", [1, 0]),
            ("5 min ago", [6, 5]),
            ("3 h ago", [240, 180]),
            ("2 days ago", [4320, 2880]),
            ("1h 2m", [62, 62]),
        ] {
            assert_eq!(ends(text).map(|time| (Utc::now() - time).num_minutes()), minutes, "{text}");
        }
        assert!(parse("2026-01-31 09:30").is_err(), "its time zone is unknown");
    }
}
