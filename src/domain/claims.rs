//! What an issuer says about a caller, and the conditions that grants set on it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    actor::Ci,
    error::{Code, Error, Result},
    glob,
    text::{check_line, excerpt},
};

/// The issuer name under which grants match client certificates.
pub const CERTIFICATE_ISSUER: &str = "cert";

/// What stands before the subject in a principal of this issuer.
pub fn principal_prefix(issuer: &str) -> String {
    if issuer == CERTIFICATE_ISSUER { "cert:".to_owned() } else { format!("oidc:{issuer}:") }
}

const EVENT: &str = "/event_name";
/// GitHub runs these with the base repository's identity, although a stranger's pull request can start them.
const BORROWED_EVENTS: [&str; 2] = ["pull_request_target", "workflow_run"];

/// Verified claims.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claims {
    /// The issuer's name in the configuration.
    pub issuer: String,
    pub values: Value,
}

/// Globs by JSON Pointer; a bare name means a top-level claim. All must match. `*` stops at `/` and `:`; `**` does not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Conditions(pub BTreeMap<String, String>);

impl Claims {
    /// The claim's values as text: none if it is missing, and several if it is an array.
    pub fn texts(&self, pointer: &str) -> Vec<String> {
        let scalar = |value: &Value| match value {
            Value::String(text) => Some(text.clone()),
            Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
            _ => None,
        };
        match self.values.pointer(pointer) {
            Some(Value::Array(items)) => items.iter().filter_map(scalar).collect(),
            value => value.and_then(scalar).into_iter().collect(),
        }
    }

    /// The first of these claims that is present, safe to store and show.
    fn first(&self, pointers: &[&str]) -> Option<String> {
        pointers.iter().find_map(|pointer| self.texts(pointer).pop()).map(|text| excerpt(&text, 255))
    }

    pub fn person(&self) -> Option<String> {
        let name = self.first(&["/email", "/preferred_username", "/name"]);
        name.filter(|name| !name.is_empty() && self.values["sub"] != **name)
    }

    /// `aud` is one string or an array of them.
    pub fn has_audience(&self, wanted: &str) -> bool {
        match &self.values["aud"] {
            Value::Array(audiences) => audiences.iter().any(|audience| audience == wanted),
            audience => audience == wanted,
        }
    }

    pub fn borrowed_event(&self) -> Option<String> {
        self.texts(EVENT).into_iter().find(|event| BORROWED_EVENTS.contains(&event.as_str()))
    }

    /// Past 200 groups, Entra ID drops the claim and points to Microsoft Graph.
    pub fn has_group_overage(&self) -> bool {
        self.values.pointer("/_claim_names/groups").is_some() || self.texts("/hasgroups") == ["true"]
    }

    /// In the words of GitHub, GitLab, Buildkite, CircleCI and Kubernetes, in that order.
    pub fn ci(&self) -> Option<Ci> {
        let repository =
            self.first(&["/repository", "/project_path", "/pipeline_slug", "/oidc.circleci.com~1vcs-origin"]);
        let commit = self.first(&["/sha", "/build_commit"]);
        let run = self.first(&[
            "/run_id",
            "/build_number",
            "/pipeline_id",
            "/job_id",
            "/oidc.circleci.com~1workflow-id",
            "/kubernetes.io/pod/uid",
        ]);
        let commit_url = repository.as_ref().zip(commit.as_ref()).and_then(|(repository, commit)| {
            let issuer = self.first(&["/iss"])?;
            if issuer.starts_with("https://token.actions.githubusercontent.com") {
                return Some(format!("https://github.com/{repository}/commit/{commit}"));
            }
            let is_gitlab = self.values.get("project_path").is_some() && issuer.starts_with("https://");
            is_gitlab.then(|| format!("{}/{repository}/-/commit/{commit}", issuer.trim_end_matches('/')))
        });
        Some(Ci { repository, commit, run, commit_url }).filter(|ci| *ci != Ci::default())
    }
}

impl Conditions {
    /// As people write them: a top-level claim by its name.
    pub fn with_bare_names(&self) -> Self {
        let bare = |pointer: &String| {
            pointer.strip_prefix('/').filter(|name| !name.contains(['/', '~'])).unwrap_or(pointer).to_owned()
        };
        Self(self.0.iter().map(|(pointer, glob)| (bare(pointer), glob.clone())).collect())
    }

    /// With every key as a pointer. Conditions that would match anyone, or no one, are refused.
    pub fn checked(self) -> Result<Self> {
        if !(1..=32).contains(&self.0.len()) {
            return Err(Error::invalid("There must be from 1 to 32 conditions on claims: none would match everyone."));
        }
        let mut checked = BTreeMap::new();
        for (claim, pattern) in self.0 {
            check_line(Code::InvalidRequest, "A claim's name", &claim, 255)?;
            check_line(Code::InvalidRequest, &format!("The pattern for {claim}"), &pattern, 1024)?;
            let pointer = if claim.starts_with('/') {
                claim
            } else {
                format!("/{}", claim.replace('~', "~0").replace('/', "~1"))
            };
            if pointer == "/" {
                return Err(Error::invalid("A claim's name is empty."));
            }
            if pattern.chars().all(|c| "*/: ".contains(c)) {
                return Err(Error::invalid(format!(
                    "The pattern for {pointer} is empty or only wildcards. Name who is meant."
                )));
            }
            if checked.insert(pointer.clone(), pattern).is_some() {
                return Err(Error::invalid(format!("There are two conditions on {pointer}.")));
            }
        }
        Ok(Self(checked))
    }

    /// The pointers whose condition fails. A missing claim fails.
    pub fn unmet(&self, claims: &Claims) -> Vec<&str> {
        let met =
            |pointer: &str, pattern: &str| claims.texts(pointer).iter().any(|text| glob::matches(pattern, text, b"/:"));
        self.0.iter().filter(|(pointer, pattern)| !met(pointer, pattern)).map(|(pointer, _)| pointer.as_str()).collect()
    }

    /// Whether these conditions give a role to the bearer of `claims`.
    pub fn admit(&self, claims: &Claims) -> bool {
        let event_is_named = claims.borrowed_event().is_none_or(|event| self.0.get(EVENT) == Some(&event));
        !self.0.is_empty() && event_is_named && self.unmet(claims).is_empty()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn admits(conditions: Value, values: Value) -> bool {
        let conditions: Conditions = serde_json::from_value(conditions).unwrap();
        conditions.checked().unwrap().admit(&Claims { issuer: "test".into(), values })
    }

    #[test]
    fn conditions_match_as_documented() {
        let sub = json!({ "sub": "repo:acme/app:ref:refs/heads/main" });
        assert!(admits(json!({ "sub": "repo:acme/*:ref:refs/heads/main" }), sub.clone()));
        assert!(admits(json!({ "sub": "repo:acme/app:**" }), sub.clone()));
        assert!(!admits(json!({ "sub": "repo:acme/app:*" }), sub.clone()));
        assert!(!admits(json!({ "sub": "repo:acme/app:**", "ref": "main" }), sub));
        assert!(admits(json!({ "groups": "ops" }), json!({ "groups": ["dev", "ops"] })));
        assert!(!admits(json!({ "groups": "ops" }), json!({ "groups": ["devops", ["ops"], { "ops": 1 }] })));
        assert!(admits(
            json!({ "https://x.example/ok": "true", "/a/id": "7" }),
            json!({ "https://x.example/ok": true, "a": { "id": 7 } })
        ));
    }

    #[test]
    fn a_borrowed_event_must_be_named() {
        let token = json!({ "repository": "acme/app", "event_name": "pull_request_target" });
        assert!(!admits(json!({ "repository": "acme/app" }), token.clone()));
        assert!(!admits(json!({ "repository": "acme/app", "event_name": "pull_request*" }), token.clone()));
        assert!(admits(json!({ "repository": "acme/app", "event_name": "pull_request_target" }), token));
    }

    #[test]
    fn conditions_that_match_anyone_are_refused() {
        for conditions in [
            json!({}),
            json!({ "sub": "" }),
            json!({ "sub": "*:**/*" }),
            json!({ "": "x" }),
            json!({ "a": "x", "/a": "y" }),
        ] {
            assert!(
                serde_json::from_value::<Conditions>(conditions.clone()).unwrap().checked().is_err(),
                "{conditions}"
            );
        }
    }
}
