//! Each part of a project's set-up in one line.

use crate::api::{
    grant::NewGrant,
    review::rules::{NewPolicy, NewProtection},
};

pub fn scope(workspaces: Option<&str>) -> &str {
    workspaces.unwrap_or("all workspaces")
}

pub fn grant(it: &NewGrant) -> String {
    let flags = [(it.sensitive_outputs, ", sensitive outputs"), (it.auditor, ", auditor"), (it.approver, ", approver")];
    let flags: String = flags.iter().filter(|(is_set, _)| *is_set).map(|(_, words)| *words).collect();
    let claims: Vec<_> = it.claims.with_bare_names().0.iter().map(|(name, glob)| format!("{name}={glob}")).collect();
    format!("{}{flags} on {}, for {} with {}", it.role, scope(it.workspaces.as_deref()), it.issuer, claims.join(" "))
}

pub fn protection(it: &NewProtection) -> String {
    let keep = if it.keep.is_empty() { String::new() } else { format!(", keep {}", it.keep.join(" ")) };
    let most = it.max_destroy.map(|most| format!(", max_destroy {most}")).unwrap_or_default();
    format!("{}: approvals {}{keep}{most}", it.workspaces, it.approvals)
}

pub fn policy(it: &NewPolicy) -> String {
    format!("{} on {}", it.name, scope(it.workspaces.as_deref()))
}

pub fn changed_policy(old: &NewPolicy, new: &NewPolicy) -> String {
    let text = ((&old.rego, &old.modules) != (&new.rego, &new.modules)).then(|| "its text".to_owned());
    let [before, after] = [old, new].map(|it| scope(it.workspaces.as_deref()));
    let changes: Vec<_> = text.into_iter().chain((before != after).then(|| format!("{before} -> {after}"))).collect();
    format!("{}: {}", new.name, changes.join(", "))
}
