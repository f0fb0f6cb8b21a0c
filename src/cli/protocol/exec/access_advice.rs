//! What to suggest when a run lacks a role. It never suggests write access that unreviewed code could obtain.

use serde_json::Value;

use crate::{
    api::identity::Whoami,
    domain::{
        claims::Conditions,
        names::Target,
        role::Role,
        text::shell_word,
        unreviewed::{admits_unreviewed_code, is_about_ci},
    },
};

/// `project` and `workspace` are where the run was refused.
pub fn for_forbidden(me: &Whoami, project: &str, workspace: Option<&str>) -> Vec<String> {
    let glob = workspace.map(|name| format!(" --workspaces={}", shell_word(name))).unwrap_or_default();
    let Some((issuer, subject)) = issuer_and_subject(&me.principal) else {
        let command = format!("statehouse token create {} --name NAME{glob} --role ROLE", shell_word(project));
        return vec![format!("An admin can allow it: {command}")];
    };
    let grant = |who: &str, role: &str| {
        format!(
            "statehouse grant add {} --issuer {} {who}{glob} --role {role}",
            shell_word(project),
            shell_word(issuer)
        )
    };
    let job = Job { claims: me.claims.as_ref().unwrap_or(&Value::Null), subject };
    if !is_about_ci(&job.own_conditions()) && !subject.contains('*') {
        return vec![format!("An admin can allow it: {}", grant(&job.by_subject(), "ROLE"))];
    }
    if let Some(who) = job.by_branch() {
        return vec![format!(
            "If only reviewed code reaches that branch, an admin can allow it: {}",
            grant(&who, "ROLE")
        )];
    }

    let mut advice = vec![
        "Give this identity no write access: code that no one has reviewed can obtain it. \
         Apply from a protected branch, after the merge."
            .to_owned(),
    ];
    let target = workspace.and_then(|name| Target::new(project, name).ok());
    let may_plan =
        target.is_some_and(|it| me.roles.iter().any(|right| right.covers(&it) && right.role >= Role::Planner));
    if let Some(who) = job.by_proposal().filter(|_| !may_plan) {
        advice
            .push(format!("An admin can let it plan, which shows it the state's secrets: {}", grant(&who, "planner")));
    }
    advice
}

fn issuer_and_subject(principal: &str) -> Option<(&str, &str)> {
    match principal.split_once(':')? {
        ("oidc", rest) => rest.split_once(':'),
        certificate @ ("cert", _) => Some(certificate),
        _ => None,
    }
}

/// A caller's claims. Each `by_` method gives flags of `grant add` that match it.
struct Job<'a> {
    claims: &'a Value,
    subject: &'a str,
}

impl Job<'_> {
    fn claim(&self, name: &str) -> Option<&str> {
        self.claims[name].as_str()
    }

    /// The narrowest grant that this caller could have.
    fn own_conditions(&self) -> Conditions {
        let fields = self.claims.as_object().into_iter().flatten();
        let texts = fields.filter_map(|(name, value)| Some((name.replace('/', "~1"), value.as_str()?)));
        let all = texts.chain([("sub".to_owned(), self.subject)]);
        Conditions(all.map(|(name, value)| (format!("/{name}"), value.to_owned())).collect())
    }

    fn by_subject(&self) -> String {
        format!("--subject={}", shell_word(self.subject))
    }

    /// None unless the job runs on a branch that may be protected.
    fn by_branch(&self) -> Option<String> {
        if admits_unreviewed_code(&self.own_conditions()) {
            return None;
        }
        if let (Some(repository), Some(name), Some(event)) =
            (self.claim("repository"), self.claim("ref"), self.claim("event_name"))
        {
            let [repository, branch, event] = [repository, name.strip_prefix("refs/heads/")?, event].map(shell_word);
            return Some(format!("--github={repository} --branch={branch} --event={event}"));
        }
        if let (Some(project), Some(branch), Some("branch")) =
            (self.claim("project_path"), self.claim("ref"), self.claim("ref_type"))
        {
            return Some(format!("--gitlab={} --branch={}", shell_word(project), shell_word(branch)));
        }
        // An environment in a subject hides the branch and the event.
        self.subject.contains(":ref:").then(|| self.by_subject())
    }

    fn by_proposal(&self) -> Option<String> {
        match (self.claim("repository"), self.claim("event_name"), self.claim("project_path")) {
            (Some(repository), Some("pull_request"), _) => {
                Some(format!("--github={} --pull-requests", shell_word(repository)))
            }
            // An event such as pull_request_target needs a grant that names it.
            (_, Some(_), _) => None,
            (.., Some(project)) => Some(format!("--gitlab={} --any-ref", shell_word(project))),
            _ => self.subject.ends_with(":pull_request").then(|| self.by_subject()),
        }
    }
}
