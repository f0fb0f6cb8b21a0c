//! The command that mends each kind of refusal.

use std::collections::HashSet;

use crate::{
    cli::{output::shell_word, whoami},
    domain::{access::Whoami, audit::AuditEntry, text::printable},
};

pub const IF_UNSAVED: &str = "If a state was not saved, look for it with `statehouse refused list PROJECT/WORKSPACE`.";

/// Oldest first. Of a refusal that the client repeated, as it does while it waits for a lock, only the last.
pub fn report(me: &Whoami) -> String {
    let mut seen = HashSet::new();
    let distinct =
        me.refusals.iter().filter(|it| seen.insert((it.place(), &it.refusal, it.details["refused_write"].as_str())));
    let mut lines = vec![format!("\nstatehouse: the server refused {} during this run:", printable(&me.principal))];
    for entry in distinct.collect::<Vec<_>>().into_iter().rev() {
        lines.push(whoami::refusal(entry));
        lines.extend(remedies(entry, &me.principal).iter().map(|remedy| format!("    {}", printable(remedy))));
    }
    if me.refusals.iter().any(|entry| entry.refusal.as_deref() == Some("forbidden")) {
        lines.extend(me.notes.iter().map(|note| format!("  {}", printable(note))));
    }
    lines.join("\n")
}

fn remedies(entry: &AuditEntry, principal: &str) -> Vec<String> {
    let Some(project) = entry.project.as_deref().map(shell_word) else { return Vec::new() };
    let target = shell_word(&entry.place());
    let mut remedies = match entry.refusal.as_deref().unwrap_or_default() {
        "locked" | "not_lock_holder" | "lock_mismatch" => vec![
            "See who holds it: statehouse locks".to_owned(),
            format!("If that run is dead: statehouse unlock {target}"),
        ],
        "frozen" => vec![format!("When the incident is over: statehouse unfreeze {target}")],
        "lock_required" => vec!["Run without -lock=false.".to_owned()],
        "unknown_project" => vec![format!("If the name is right: statehouse project create {project}")],
        "forbidden" => {
            let glob = entry
                .workspace
                .as_deref()
                .map(|name| format!(" --workspaces={}", shell_word(name)))
                .unwrap_or_default();
            let command = match issuer_and_subject(principal) {
                Some((issuer, subject)) => {
                    format!("grant add {project} --issuer {} --subject={}", shell_word(issuer), shell_word(subject))
                }
                None => format!("token create {project} --name NAME"),
            };
            vec![format!("An admin can allow it: statehouse {command}{glob} --role ROLE")]
        }
        _ => Vec::new(),
    };
    if let Some(id) = entry.details["refused_write"].as_str().map(shell_word) {
        remedies.push(format!("Compare it with the current state: statehouse refused diff {target} {id}"));
        remedies.push(format!("Make it the current state: statehouse refused promote {target} {id}"));
    }
    remedies
}

fn issuer_and_subject(principal: &str) -> Option<(&str, &str)> {
    match principal.split_once(':')? {
        ("oidc", rest) => rest.split_once(':'),
        certificate @ ("cert", _) => Some(certificate),
        _ => None,
    }
}
