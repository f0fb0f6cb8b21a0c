//! Patterns over a source's paths, and templates that make a workspace's name.

use std::{str::FromStr, sync::LazyLock};

use regex::Regex;

use super::layout::{DEFAULT_WORKSPACE, StateName};
use crate::domain::{
    error::{Error, Result},
    names::WorkspaceName,
};

pub const WORKSPACE: &str = "{workspace}";
const PATH: &str = "{path}";
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{(path|workspace|[1-9])\}").expect("it is valid"));

/// A name in which `{path}`, `{workspace}` and `{1}` to `{9}` stand for parts of a state's path.
#[derive(Clone)]
pub struct Template(String);

/// `PATTERN=TEMPLATE`.
#[derive(Clone)]
pub struct Rule {
    pub pattern: String,
    /// Each `*` and `**` is a group.
    regex: Regex,
    pub template: Template,
}

impl Template {
    /// `wildcards` is how many numbers it may use.
    fn new(text: &str, wildcards: usize) -> Result<Self> {
        let template = Self(text.to_owned());
        let sample =
            template.fill(&StateName { stack: "a".into(), workspace: Some("b".into()) }, &vec!["c"; wildcards]);
        if sample.contains(['{', '}']) {
            return Err(Error::invalid(
                "a name may hold {path}, {workspace}, and {1}, {2} and so on for each * of its pattern",
            ));
        }
        text.replace(['{', '}'], "").parse::<WorkspaceName>()?;
        Ok(template)
    }

    pub fn starts_with(&self, segment: &str) -> bool {
        self.0.split_once('/').is_some_and(|(first, _)| first == segment)
    }

    /// A segment that comes to nothing is left out. So is `{workspace}` as a whole segment, for the default workspace.
    pub fn fill(&self, name: &StateName, wildcards: &[&str]) -> String {
        let workspace = name.workspace.as_deref();
        let value = |found: &regex::Captures| match &found[0] {
            PATH => name.stack.clone(),
            WORKSPACE => workspace.unwrap_or(DEFAULT_WORKSPACE).to_owned(),
            number => wildcards.get(usize::from(number.as_bytes()[1] - b'1')).unwrap_or(&number).to_string(),
        };
        let segments = self.0.split('/').filter(|segment| *segment != WORKSPACE || workspace.is_some());
        let filled = segments.map(|segment| PLACEHOLDER.replace_all(segment, value));
        filled.filter(|segment| !segment.is_empty()).collect::<Vec<_>>().join("/")
    }
}

impl FromStr for Template {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::new(text, 0)
    }
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (pattern, name) = text.rsplit_once('=').ok_or_else(|| Error::invalid("write it as PATH=NAME"))?;
        let within_folder = |part: &str| part.split('*').map(regex::escape).collect::<Vec<_>>().join("([^/]*)");
        let regex = format!("(?s)^{}$", pattern.split("**").map(within_folder).collect::<Vec<_>>().join("(.*)"));
        let regex = Regex::new(&regex).map_err(|_| Error::invalid("the pattern is too long"))?;
        Ok(Self { pattern: pattern.to_owned(), template: Template::new(name, regex.captures_len() - 1)?, regex })
    }
}

impl Rule {
    /// None if the path does not match.
    pub fn name_for(&self, path: &str, name: &StateName) -> Option<String> {
        let groups = self.regex.captures(path)?;
        let wildcards: Vec<_> = groups.iter().skip(1).flatten().map(|group| group.as_str()).collect();
        Some(self.template.fill(name, &wildcards))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transfer::layout::{name_of, split_workspace};

    #[test]
    fn rules_make_names() {
        for (rule, path, expected) in [
            ("**={workspace}/{path}", "env:/prod/dns.tfstate", Some("prod/dns")),
            ("**={workspace}/{path}", "net/dns.tfstate", Some("net/dns")),
            ("**={path}-{workspace}", "dns.tfstate", Some("dns-default")),
            ("**={workspace}/{path}", "terraform.tfstate", Some("")),
            ("*-prod=prod/{1}", "net-eu-prod", Some("prod/net-eu")),
            ("*-prod=prod/{1}", "a/net-prod", None),
            ("live/*/**.tfstate={2}/{1}", "live/eu/a/b.tfstate", Some("a/b/eu")),
            ("*={1}", "{path}", Some("{path}")),
            ("a.b=x", "axb", None),
        ] {
            let (workspace, key) = split_workspace(path, "env:");
            let name = rule.parse::<Rule>().unwrap().name_for(path, &name_of(key, workspace));
            assert_eq!(name.as_deref(), expected, "{rule} {path}");
        }
    }

    #[test]
    fn a_template_that_can_make_no_name_is_refused() {
        for rule in ["a", "*={2}", "*={env}/{path}", "*={path", "*=a b", "*=", "*=a//b"] {
            assert!(rule.parse::<Rule>().is_err(), "{rule}");
        }
    }
}
