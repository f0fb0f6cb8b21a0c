//! Which entries of the audit trail a filter means.
//!
//! An entry keeps the name that it was made under. A workspace's trail is therefore the entries under its name, and
//! those under each former name from the time when it had that name.

use std::collections::HashMap;

use chrono::{DateTime, Utc};

use super::{
    error::Result,
    event::AuditKind,
    glob::{self, workspace_pattern},
    names::{Target, WorkspaceName},
};

/// An entry at which a workspace gave up its name, by a rename or a purge.
pub struct Handover {
    pub entry: i64,
    pub name: Target,
    pub renamed_to: Option<Target>,
}

/// The entries under `name`, with IDs above `after` and up to `until`, are those of the workspace last called `current`.
#[derive(Clone, Debug, PartialEq)]
pub struct FormerName {
    pub name: Target,
    pub after: i64,
    pub until: i64,
    pub current: Target,
}

#[derive(Clone, Default)]
pub struct Places {
    /// With all their entries, also those about no workspace.
    pub projects: Vec<String>,
    pub names: Vec<Target>,
    pub former: Vec<FormerName>,
}

/// A filter, with its names looked up. None selects everything.
#[derive(Clone, Default)]
pub struct Selection {
    pub places: Option<Places>,
    /// Globs in which `*` stands for any text. The first is also tried on people's names.
    pub principals: Option<Vec<String>>,
    pub actions: Option<Vec<String>>,
    pub kind: Option<AuditKind>,
    pub refused: Option<bool>,
    pub since: Option<DateTime<Utc>>,
    pub until: Option<DateTime<Utc>>,
}

/// `handovers` are oldest first.
pub fn former_names(handovers: Vec<Handover>) -> Vec<FormerName> {
    let mut of_purged = Vec::new();
    let mut of_living: HashMap<Target, Vec<FormerName>> = HashMap::new();
    let mut last_given_up: HashMap<Target, i64> = HashMap::new();
    for Handover { entry, name, renamed_to } in handovers {
        let mut earlier = of_living.remove(&name).unwrap_or_default();
        let after = last_given_up.insert(name.clone(), entry).unwrap_or(0);
        let Some(current) = renamed_to else {
            of_purged.extend(earlier);
            continue;
        };
        earlier.push(FormerName { name, after, until: entry, current: current.clone() });
        earlier.iter_mut().for_each(|former| former.current = current.clone());
        of_living.insert(current, earlier);
    }
    of_purged.into_iter().chain(of_living.into_values().flatten()).collect()
}

/// Those that `given` names, with or without their project: exactly or by a glob, and failing that as a folder.
pub fn named_workspaces(given: &str, known: Vec<Target>) -> Result<Vec<Target>> {
    let bare = given.strip_suffix('/').unwrap_or(given);
    let pattern =
        if bare.contains('*') { workspace_pattern(bare)? } else { bare.parse::<WorkspaceName>()?.to_string() };
    let matches = |pattern: &str, it: &Target| {
        glob::matches_workspace(pattern, &it.workspace) || glob::matches(pattern, &it.to_string(), b"/")
    };
    let is_folder = bare != given || !known.iter().any(|it| matches(&pattern, it));
    let below = format!("{pattern}/**");
    Ok(known.into_iter().filter(|it| matches(&pattern, it) || (is_folder && matches(&below, it))).collect())
}

/// Globs for `given` itself, and for all that goes on from it after one of the `separators`.
pub fn itself_or_longer(given: &str, separators: &[char]) -> Vec<String> {
    if given.ends_with(separators) {
        return vec![format!("{given}*")];
    }
    [given.to_owned()].into_iter().chain(separators.iter().map(|separator| format!("{given}{separator}*"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(name: &str) -> Target {
        name.parse().unwrap()
    }

    #[test]
    fn a_former_name_counts_only_while_that_workspace_had_it() {
        let steps = [(10, "p/a", None), (20, "p/a", Some("p/b")), (30, "p/b", Some("p/c")), (40, "p/a", Some("p/d"))];
        let handovers =
            steps.map(|(entry, name, to)| Handover { entry, name: target(name), renamed_to: to.map(target) });
        let mut found: Vec<_> = former_names(handovers.into())
            .iter()
            .map(|it| format!("{} {} {}-{}", it.current, it.name, it.after, it.until))
            .collect();
        found.sort();
        assert_eq!(found, ["p/c p/a 10-20", "p/c p/b 0-30", "p/d p/a 20-40"]);
    }

    #[test]
    fn a_workspace_is_named_as_it_is_printed_by_folder_or_by_glob() {
        for (given, expected) in [
            ("prod/db", "p/prod/db q/prod/db"),
            ("p/prod/db", "p/prod/db"),
            ("p/prod", "p/prod/db p/prod/eu/db"),
            ("prod", "q/prod"),
            ("q/prod/", "q/prod q/prod/db"),
            ("p/**/db", "p/prod/db p/prod/eu/db"),
            ("prod/d", ""),
        ] {
            let known = ["p/prod/db", "p/prod/eu/db", "q/prod", "q/prod/db"].map(target).into();
            let found: Vec<_> = named_workspaces(given, known).unwrap().iter().map(Target::to_string).collect();
            assert_eq!(found.join(" "), expected, "{given}");
        }
    }
}
