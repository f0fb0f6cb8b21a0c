//! How a `for_each` key is spelled in an address: as an HCL string, exactly as `state list` prints it.

use unicode_general_category::{GeneralCategory::*, get_general_category};

use crate::domain::text::printable;

/// As Go's `unicode.IsPrint` decides.
fn is_printed_as_it_is(c: char) -> bool {
    let is_unseen = matches!(
        get_general_category(c),
        Control | Format | Surrogate | PrivateUse | Unassigned | SpaceSeparator | LineSeparator | ParagraphSeparator
    );
    c == ' ' || !is_unseen
}

fn push_visibly(text: &mut String, c: char) {
    match c {
        _ if is_printed_as_it_is(c) => text.push(c),
        ..='\u{ffff}' => *text += &format!("\\u{:04x}", c as u32),
        _ => *text += &format!("\\U{:08x}", c as u32),
    }
}

/// With escapes for what cannot be seen, such as a space of no width, so that two different values never look alike.
pub fn visible(value: &str) -> String {
    let mut text = String::new();
    value.chars().for_each(|c| push_visibly(&mut text, c));
    text
}

pub fn quoted(key: &str) -> String {
    let mut text = String::from('"');
    for (at, c) in key.char_indices() {
        match c {
            '\n' | '\r' | '\t' | '"' | '\\' => text.extend(c.escape_default()),
            // Or it would open a template.
            '$' | '%' if key[at + 1..].starts_with('{') => text.extend([c, c]),
            _ => push_visibly(&mut text, c),
        }
    }
    text + "\""
}

/// The spelling in history that was recorded before the schema's ninth migration.
pub(super) fn quoted_formerly(key: &str) -> String {
    format!("\"{}\"", printable(&key.replace('\\', "\\\\").replace('"', "\\\"")))
}

/// The character that an escape stands for, and what follows it. `rest` starts after the backslash.
fn unescaped(rest: &str) -> Option<(char, &str)> {
    let (digits, after) = match rest.split_at_checked(1)? {
        ("n", after) => return Some(('\n', after)),
        ("r", after) => return Some(('\r', after)),
        ("t", after) => return Some(('\t', after)),
        ("\"", after) => return Some(('"', after)),
        ("\\", after) => return Some(('\\', after)),
        ("u", after) if after.starts_with('{') => after[1..].split_once('}')?,
        ("u", after) => after.split_at_checked(4)?,
        ("U", after) => after.split_at_checked(8)?,
        _ => return None,
    };
    Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, after))
}

/// The key that `rest` starts with, after its opening quote, and what follows its closing one.
pub(super) fn read_key(mut rest: &str, has_doubled_markers: bool) -> Option<(String, &str)> {
    let mut key = String::new();
    loop {
        if has_doubled_markers && (rest.starts_with("$${") || rest.starts_with("%%{")) {
            rest = &rest[1..];
        }
        let c = rest.chars().next()?;
        let (c, after) = match (c, &rest[c.len_utf8()..]) {
            ('"', after) => return Some((key, after)),
            ('\\', after) => unescaped(after)?,
            plain => plain,
        };
        key.push(c);
        rest = after;
    }
}
