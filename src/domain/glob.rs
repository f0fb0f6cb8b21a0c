//! Anchored globs: `*` stops at a separator, `**` does not, and nothing else is special.

use unicode_normalization::UnicodeNormalization;

use super::{
    error::{Error, Result},
    names::{WorkspaceName, is_name_char},
    text::excerpt,
};

/// Tracks every position of the text that the pattern so far can reach, so no pattern makes it backtrack.
pub fn matches(pattern: &str, text: &str, separators: &[u8]) -> bool {
    let text = text.as_bytes();
    let mut reached = vec![false; text.len() + 1];
    reached[0] = true;
    let mut pattern = pattern.bytes().peekable();
    while let Some(byte) = pattern.next() {
        if byte == b'*' {
            let crosses = pattern.next_if_eq(&b'*').is_some();
            for (at, c) in text.iter().enumerate() {
                reached[at + 1] |= reached[at] && (crosses || !separators.contains(c));
            }
        } else {
            for (at, c) in text.iter().enumerate().rev() {
                reached[at + 1] = reached[at] && *c == byte;
            }
            reached[0] = false;
        }
    }
    reached[text.len()]
}

/// What every text that matches starts with.
pub fn fixed_start(pattern: &str) -> &str {
    pattern.split_once('*').map_or(pattern, |(start, _)| start)
}

pub fn matches_workspace(pattern: &str, name: &WorkspaceName) -> bool {
    matches(pattern, name, b"/")
}

/// The same pattern as a regular expression, for lists that the database filters.
pub fn workspace_regex(project: &str, pattern: &str) -> String {
    // A dot is the only special character that a name may hold.
    let escaped = format!("{project}/{pattern}").replace('.', r"\.");
    format!("^{}$", escaped.split("**").map(|part| part.replace('*', "[^/]*")).collect::<Vec<_>>().join(".*"))
}

/// The pattern as it is stored. One that no workspace name could match is refused.
pub fn workspace_pattern(given: &str) -> Result<String> {
    let pattern: String = given.nfc().collect();
    let sound = |segment: &str| {
        !matches!(segment, "" | "." | "..")
            && !segment.contains("***")
            && segment.chars().all(|c| c == '*' || is_name_char(c))
    };
    if pattern.len() <= 255 && pattern.split('/').all(sound) {
        return Ok(pattern);
    }
    Err(Error::invalid(format!(
        "\"{}\" is not a workspace pattern: write a name, with * for one segment or ** for any depth, as in prod/**.",
        excerpt(given, 80)
    )))
}

/// Names are printed with their project, so it is easily written into a pattern too, which then matches nothing.
pub fn pattern_warning(project: &str, pattern: Option<&str>) -> Option<String> {
    let pattern = pattern?;
    let meant = if pattern == project { "**" } else { pattern.strip_prefix(project)?.strip_prefix('/')? };
    Some(format!(
        "The pattern {pattern} starts with the project's own name, so it matches {project}/{pattern}. \
         A pattern names workspaces within the project: did you mean {meant}?"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_are_anchored_and_respect_separators() {
        for (pattern, text, expected) in [
            ("prod/*", "prod/vpc", true),
            ("prod/*", "prod/eu/vpc", false),
            ("prod/*", "prod", false),
            ("prod/**", "prod/eu/vpc", true),
            ("prod/**", "prod", false),
            ("prod/**", "production/x", false),
            ("prod", "xprod", false),
            ("prod", "prodx", false),
            ("*/db-*", "eu/db-main", true),
            ("a.b", "axb", false),
        ] {
            assert_eq!(matches(pattern, text, b"/"), expected, "{pattern} {text}");
        }
    }

    #[test]
    fn patterns_that_match_nothing_are_refused() {
        for pattern in ["", "prod/", "/prod", "a b", "{a,b}", "***"] {
            assert!(workspace_pattern(pattern).is_err(), "{pattern}");
        }
    }
}
