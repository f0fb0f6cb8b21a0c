//! Project and workspace names. A value of these types has been checked.

use std::{fmt, str::FromStr};

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use super::{
    error::{Code, Error, Result},
    text::excerpt,
};

const MAX_WORKSPACE_BYTES: usize = 255;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, derive_more::Display, derive_more::Deref)]
pub struct ProjectName(String);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, derive_more::Display, derive_more::Deref)]
pub struct WorkspaceName(String);

/// A workspace's full name, written `PROJECT/WORKSPACE`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    pub project: ProjectName,
    pub workspace: WorkspaceName,
}

fn bad_name(kind: &str, name: &str, why: &str) -> Error {
    Error::new(Code::InvalidName, format!("\"{}\" is not a {kind} name: {why}.", excerpt(name, 80)))
}

impl FromStr for ProjectName {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        if name.len() <= 63 && name.starts_with(plain) && name.chars().all(|c| plain(c) || "._-".contains(c)) {
            return Ok(Self(name.to_owned()));
        }
        Err(bad_name("project", name, "use 1 to 63 of a-z, 0-9, '.', '_' and '-', starting with a letter or digit"))
    }
}

/// Whether `c` may stand in a segment of a workspace name. Many scripts need combining marks to spell a word.
pub(super) fn is_name_char(c: char) -> bool {
    // Unicode counts these as letters or marks, but they print as nothing: two names would look alike.
    let invisible = matches!(c, '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}'
        | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{ffa0}' | '\u{e0100}'..='\u{e01ef}');
    !invisible && (c.is_alphanumeric() || is_combining_mark(c) || "._-".contains(c))
}

impl FromStr for WorkspaceName {
    type Err = Error;

    /// Composes the name (NFC), so that a folder named on macOS reaches the same state as on Linux.
    fn from_str(given: &str) -> Result<Self> {
        let refuse = |why: &str| Err(bad_name("workspace", given, why));
        let name: String = given.strip_suffix('/').unwrap_or(given).nfc().collect();
        if name.len() > MAX_WORKSPACE_BYTES {
            return refuse(&format!("it is longer than {MAX_WORKSPACE_BYTES} bytes"));
        }
        for segment in name.split('/') {
            if matches!(segment, "" | "." | "..") {
                return refuse("no segment may be empty, '.' or '..'");
            }
            if segment.contains('~') {
                return refuse("write '/' where a cloud or remote block has '~'");
            }
            if let Some(c) = segment.chars().find(|c| !is_name_char(*c)) {
                return refuse(&format!("it holds U+{:04X}; use letters, digits, '.', '_', '-' and '/'", c as u32));
            }
            if segment.starts_with(is_combining_mark) {
                return refuse("a segment starts with a combining mark");
            }
        }
        if name.rsplit('/').next() == Some("lock") {
            return refuse("a last segment 'lock' is the lock address");
        }
        Ok(Self(name))
    }
}

/// Equal for names that differ only by case. Going through upper case joins σ with ς, and ß with ss.
pub fn fold_case(name: &str) -> String {
    name.to_lowercase().to_uppercase().chars().flat_map(char::to_lowercase).nfc().collect()
}

impl WorkspaceName {
    pub fn folded(&self) -> String {
        fold_case(self)
    }
}

impl Target {
    pub fn new(project: &str, workspace: &str) -> Result<Self> {
        Ok(Self { project: project.parse()?, workspace: workspace.parse()? })
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once('/') {
            Some((project, workspace)) if !workspace.is_empty() => Self::new(project, workspace),
            _ => Err(bad_name("full workspace", text, "write it as PROJECT/WORKSPACE")),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.project, self.workspace)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn workspace(name: &str) -> WorkspaceName {
        name.parse().unwrap()
    }

    #[test]
    fn workspace_names_are_kept_as_written() {
        for name in ["a", "a.b", "a.tfstate", "Prod/eu-west-1/vpc", "lock/x", "本番", "नमस्ते", ".hidden"]
        {
            assert_eq!(workspace(name).as_str(), name);
        }
        assert_eq!(workspace("a/b/").as_str(), "a/b");
        assert_eq!(workspace("cafe\u{301}").as_str(), "café");
    }

    #[test]
    fn bad_names_are_refused() {
        let long = "x".repeat(256);
        for name in ["", "/", "a//b", "a//", "/a", "a/../b", ".", "lock", "a/lock/", "a b", "a\0", "a\u{3164}", &long] {
            assert_eq!(name.parse::<WorkspaceName>().unwrap_err().code, Code::InvalidName, "{name:?}");
        }
        for name in ["", "A", "-a", "a/b", "é", &long[..64]] {
            assert_eq!(name.parse::<ProjectName>().unwrap_err().code, Code::InvalidName, "{name:?}");
        }
    }

    #[test]
    fn folding_ignores_case_in_any_script() {
        assert_eq!(workspace("ΟΔΟΣ/STRAẞE").folded(), workspace("οδοσ/straße").folded());
        assert_ne!(workspace("é").folded(), workspace("e").folded());
    }
}
