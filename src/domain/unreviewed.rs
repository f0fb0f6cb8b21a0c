//! Which CI identities code that no one has reviewed can obtain. Write access for one of those is write access for
//! whoever can open a pull request or push a branch.

use super::{claims::Conditions, glob};

/// GitHub's and GitLab's events that run a proposed change, or that one can set off.
const PROPOSAL_EVENTS: [&str; 8] = [
    "pull_request",
    "pull_request_target",
    "pull_request_review",
    "pull_request_review_comment",
    "issue_comment",
    "workflow_run",
    "merge_request_event",
    "external_pull_request_event",
];
const EVENT_CLAIMS: [&str; 2] = ["/event_name", "/pipeline_source"];
/// In the words of GitHub, GitLab, Buildkite and CircleCI.
const REPOSITORY_CLAIMS: [&str; 11] = [
    "/repository",
    "/repository_id",
    "/repository_owner",
    "/repository_owner_id",
    "/project_path",
    "/project_id",
    "/namespace_path",
    "/namespace_id",
    "/pipeline_slug",
    "/organization_slug",
    "/oidc.circleci.com~1project-id",
];
const REF_CLAIMS: [&str; 4] = ["/ref", "/ref_path", "/build_branch", "/oidc.circleci.com~1vcs-ref"];
const CI_SUBJECTS: [&str; 5] = ["repo:", "project_path:", "project_id:", "organization:", "org/"];
/// Stand-ins for what anyone might name a branch or an environment.
const ANY_NAMES: [&str; 3] = ["some-change", "refs/heads/some-change", "refs/pull/1/merge"];

fn matches(pattern: &str, text: &str) -> bool {
    glob::matches(pattern, text, b"/:")
}

fn names_one_place(pattern: &str) -> bool {
    !pattern.starts_with("refs/pull/") && !ANY_NAMES.iter().any(|name| matches(pattern, name))
}

/// Whether these conditions are about a CI system's jobs.
pub fn is_about_ci(conditions: &Conditions) -> bool {
    let subject = conditions.0.get("/sub");
    REPOSITORY_CLAIMS.iter().chain(&EVENT_CLAIMS).any(|claim| conditions.0.contains_key(*claim))
        || subject.is_some_and(|subject| CI_SUBJECTS.iter().any(|start| subject.starts_with(start)))
}

/// Whether a pull request, or a branch of any name, meets these conditions. A named branch or environment is taken to
/// be protected, which only its repository can tell.
pub fn admits_unreviewed_code(conditions: &Conditions) -> bool {
    let pattern = |claim: &str| conditions.0.get(claim).map(String::as_str);
    let subject = pattern("/sub").unwrap_or_default();
    let mut events = EVENT_CLAIMS.iter().filter_map(|claim| pattern(claim));
    let is_for_proposals = events.any(|event| PROPOSAL_EVENTS.iter().any(|proposal| matches(event, proposal)));
    if is_for_proposals || subject.ends_with(":pull_request") || pattern("/ref_protected") == Some("false") {
        return true;
    }
    let in_subject = [":ref:", ":environment:", "/vcs-ref/"].iter().filter_map(|label| subject.rsplit_once(label));
    let mut places = (REF_CLAIMS.iter().chain(&["/environment"]).filter_map(|claim| pattern(claim)))
        .chain(in_subject.filter_map(|(_, rest)| rest.split(':').next()));
    is_about_ci(conditions) && pattern("/ref_protected") != Some("true") && !places.any(names_one_place)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(conditions: &str) -> bool {
        let pairs = conditions.split(' ').map(|pair| pair.split_once('=').unwrap());
        admits_unreviewed_code(&Conditions(pairs.map(|(claim, glob)| (format!("/{claim}"), glob.into())).collect()))
    }

    #[test]
    fn pull_requests_and_any_branch_are_unreviewed() {
        for conditions in [
            "sub=repo:acme/infra:pull_request",
            "sub=repo:acme/infra:*",
            "sub=repo:acme/**",
            "sub=repo:acme/infra:ref:refs/heads/*",
            "sub=repo:acme/infra:environment:*",
            "sub=project_path:acme/infra:ref_type:branch:ref:*",
            "repository=acme/infra",
            "repository=acme/infra event_name=push",
            "repository=acme/infra ref=refs/pull/7/merge",
            "repository=acme/infra ref=refs/heads/main event_name=pull_request_target",
            "repository=acme/infra environment=prod event_name=pull_request*",
            "project_path=acme/infra",
            "project_path=acme/infra ref=main ref_protected=false",
        ] {
            assert!(admits(conditions), "{conditions}");
        }
    }

    #[test]
    fn a_named_branch_or_a_person_is_not() {
        for conditions in [
            "sub=repo:acme/*:ref:refs/heads/main",
            "sub=repo:acme/infra:environment:prod",
            "sub=organization:acme:pipeline:infra:ref:refs/heads/main:**",
            "repository=acme/infra ref=refs/heads/main event_name=push",
            "project_path=acme/infra ref_protected=true",
            "groups=platform",
            "sub=system:serviceaccount:ci:*",
        ] {
            assert!(!admits(conditions), "{conditions}");
        }
    }
}
