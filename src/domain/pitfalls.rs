//! Conditions on claims that admit fewer identities than their author is likely to expect.

use super::claims::Conditions;

/// A warning for each.
pub fn pitfalls(conditions: &Conditions) -> impl Iterator<Item = String> {
    conditions
        .0
        .iter()
        .filter_map(|(claim, pattern)| pasted_too_much(claim, pattern).or_else(|| misses_some(claim, pattern)))
}

/// A longer form of the value, which no token has.
fn pasted_too_much(claim: &str, pattern: &str) -> Option<String> {
    let advice = match claim {
        "/ref" if pattern.starts_with("refs/heads/refs/") => "Give the branch's name without refs/heads/.",
        "/repository" | "/project_path" if pattern.contains("://") || pattern.starts_with("git@") => {
            "Give the repository as OWNER/NAME, not as a URL."
        }
        "/sub" if pattern.starts_with("oidc:") => "Give the subject without oidc:ISSUER: in front.",
        _ => return None,
    };
    Some(format!("The condition on {claim} is unlikely to match anyone. {advice}"))
}

/// What only some editions or repositories send. The server cannot tell which the author has.
fn misses_some(claim: &str, pattern: &str) -> Option<String> {
    let github_owner = pattern.strip_prefix("repo:").and_then(|rest| rest.split('/').next());
    let warning = match claim {
        "/environment_protected" if pattern == "true" => {
            "The condition on /environment_protected never matches on GitLab CE or the Free tier, which cannot protect \
             an environment. There, name a protected branch instead: --branch BRANCH --claim /environment=NAME."
        }
        "/sub" if github_owner.is_some_and(|owner| !owner.contains(['@', '*'])) => {
            "The condition on /sub misses GitHub repositories whose subject carries IDs, as in repo:OWNER@ID/NAME@ID. \
             Use the claim /repository or /repository_owner instead, as --github does."
        }
        _ => return None,
    };
    Some(warning.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_some_issuers_never_send_is_warned_of() {
        for (claim, pattern, words) in [
            ("/environment_protected", "true", Some("GitLab CE")),
            ("/environment", "prod", None),
            ("/sub", "repo:acme/**", Some("carries IDs")),
            ("/sub", "repo:acme/infra:ref:refs/heads/main", Some("carries IDs")),
            ("/sub", "repo:acme@12/**", None),
            ("/sub", "project_path:acme/infra:**", None),
        ] {
            let found: Vec<_> = pitfalls(&Conditions([(claim.into(), pattern.into())].into())).collect();
            assert_eq!(found.len(), words.iter().len(), "{pattern}");
            assert!(found.iter().zip(words).all(|(warning, words)| warning.contains(words)), "{found:?}");
        }
    }
}
