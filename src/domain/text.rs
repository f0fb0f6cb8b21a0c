//! Keeps other people's text from acting on a terminal, a log or the database.

use std::ops::RangeInclusive;

use super::error::{Code, Error, Pointing, Result};

/// Control characters, and those that reorder or break a line without being seen.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Refuses a field that is too long or is not one line of plain text.
pub fn check_line(code: Code, field: &str, value: &str, max_bytes: usize) -> Result<()> {
    if value.len() > max_bytes {
        return Err(Error::new(code, format!("{field} is {} bytes long; the limit is {max_bytes}.", value.len())));
    }
    match value.chars().find(|c| is_unsafe(*c)) {
        Some(c) => Err(Error::new(code, format!("{field} holds the control character U+{:04X}.", c as u32))),
        None => Ok(()),
    }
}

/// The text with every unsafe character spelled as an escape.
pub fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) { out.extend(c.escape_default()) } else { out.push(c) }
    }
    out
}

/// Printable, and cut to `max_chars`.
pub fn excerpt(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

/// The first few of some addresses or names, and how many more there are.
pub fn some_of(all: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut all = all.into_iter();
    let mut named: Vec<_> = all.by_ref().take(5).map(|it| excerpt(it.as_ref(), 200)).collect();
    match all.count() {
        0 => {}
        more => named.push(format!("{more} more")),
    }
    named.join(", ")
}

/// One word for a POSIX shell.
pub fn shell_word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "/:._-%@".contains(c)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// RFC 3339, to the second.
pub fn moment(time: chrono::DateTime<chrono::Utc>) -> String {
    time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

/// A size as people read it: `1.5 MiB`.
pub fn rough_size(bytes: usize) -> String {
    bytesize::ByteSize(bytes as u64).to_string()
}

/// A span in its two largest units: `3h 12m`.
pub fn rough_duration(span: chrono::Duration) -> String {
    match span.num_seconds().max(0) {
        s @ ..60 => format!("{s}s"),
        s @ ..3600 => format!("{}m {}s", s / 60, s % 60),
        s @ ..86400 => format!("{}h {}m", s / 3600, s % 3600 / 60),
        s => format!("{}d {}h", s / 86400, s % 86400 / 3600),
    }
}

pub fn check_reason(reason: &str) -> Result<()> {
    if reason.trim().is_empty() {
        return Err(Error::invalid("reason is missing. Say why, for whoever reads the history.")).at("reason");
    }
    check_line(Code::InvalidRequest, "reason", reason, 1000).at("reason")
}

pub fn check_range(field: &str, value: Option<i32>, range: RangeInclusive<i32>) -> Result<()> {
    if value.is_none_or(|value| range.contains(&value)) {
        return Ok(());
    }
    Err(Error::invalid(format!("{field} must be from {} to {}.", range.start(), range.end()))).at(field)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_what_a_terminal_would_obey() {
        assert_eq!(printable("é\u{1b}[2J\n\u{202e}\0"), r"é\u{1b}[2J\n\u{202e}\u{0}");
        assert_eq!(excerpt("ééé", 2), "éé…");
    }
}
