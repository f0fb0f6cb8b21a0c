//! Whether a pushed file was made from a version that is purged, where only the addresses of each change are known.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{
    Document,
    address::Address,
    changes::{Action, instance_changes, output_changes},
};
use crate::domain::error::Result;

/// What one version changed.
pub struct Step {
    pub version: i64,
    pub touched: Vec<(String, Action)>,
    pub follows_purged: bool,
}

/// The earlier version that a file seems to be made from, and the addresses whose changes it would undo.
#[derive(Debug, PartialEq)]
pub struct Outdated {
    pub base: i64,
    pub missed: Vec<String>,
    pub basis: Basis,
}

/// How the base was found, which says whether a merge can rely on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    Compared,
    /// The search ended with no sign that the file is later than any version, so the base may be too late.
    CutShort,
    Purged,
}

/// Why a file seems to be later than a change.
#[derive(Clone, Copy, PartialEq)]
enum Kept {
    Object,
    Value,
    /// It changed more than once, so it may only have been set back, as by a rollback.
    MayBeOld,
}

/// Where one object leaves an address and another takes it, the address stands for the one that was there before.
fn actions_between(before: Option<&Document>, after: &Document) -> Result<HashMap<String, Action>> {
    let mut actions = HashMap::new();
    for change in instance_changes(before, after)? {
        if let Some(new) = &change.after {
            actions.entry(new.address.to_string()).or_insert(change.action);
        }
        if let Some(old) = &change.before {
            actions.insert(old.address.to_string(), change.action);
        }
    }
    let outputs = output_changes(before, after).into_iter();
    actions.extend(outputs.map(|it| (Address::Output(it.name).to_string(), it.action)));
    Ok(actions)
}

/// The oldest purged version whose next change the file undoes, while it keeps nothing that was created or updated
/// since. What may only have been set back does not excuse forgetting an object. `steps` are newest first.
pub fn purged_base(file: &Document, current: &Document, steps: &[Step]) -> Result<Option<Outdated>> {
    let edits = actions_between(Some(current), file)?;
    // Most pushes end here, which saves opening every instance of the current state.
    if !steps.iter().flat_map(|step| &step.touched).any(|(address, _)| edits.contains_key(address)) {
        return Ok(None);
    }
    let present = actions_between(None, current)?;
    let (mut seen, mut replaced, mut kept) = (HashSet::new(), HashSet::new(), HashMap::new());
    let (mut missed, mut forgotten) = (BTreeSet::new(), BTreeSet::new());
    let mut found = None;
    for step in steps {
        let (missed_before, mut raises_doubt) = (missed.len(), false);
        for (address, action) in &step.touched {
            let edit = edits.get(address);
            let is_last_change = seen.insert(address);
            let keeps = match (action, edit) {
                (Action::Create, None | Some(Action::Update | Action::Move)) => Some(Kept::Object),
                (Action::Replace, None | Some(Action::Update | Action::Move)) => {
                    Some(if replaced.insert(address) { Kept::Object } else { Kept::MayBeOld })
                }
                (Action::Update, None) => Some(match kept.get(address) {
                    None => Kept::Value,
                    Some(Kept::Object) => Kept::Object,
                    Some(Kept::Value | Kept::MayBeOld) => Kept::MayBeOld,
                }),
                _ => None,
            };
            let is_forgotten = (*action, edit) == (Action::Create, Some(&Action::Delete));
            if let Some(what) = keeps.filter(|_| present.contains_key(address)) {
                kept.insert(address, what);
                raises_doubt |= step.follows_purged && what == Kept::MayBeOld;
            } else if step.follows_purged && (is_forgotten || (is_last_change && edit.is_some())) {
                missed.insert(address.clone());
            }
            if is_forgotten {
                forgotten.insert(address.clone());
            }
            // It was there before, so a file may have it from then.
            if *action == Action::Delete {
                kept.remove(address);
            }
        }
        let has_missed_more = missed.len() > missed_before;
        let is_stale = if kept.is_empty() {
            has_missed_more
        } else {
            (has_missed_more || raises_doubt)
                && !forgotten.is_empty()
                && kept.values().all(|what| *what == Kept::MayBeOld)
        };
        if is_stale {
            let missed = missed.union(&forgotten).cloned().collect();
            found = Some(Outdated { base: step.version - 1, missed, basis: Basis::Purged });
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tfstate::ancestry::tests::state;

    /// `changes` lead from version 1, which is purged, to `current`. Each word is a plan's symbol and a name.
    fn missed(changes: &[&str], current: &str, file: &str) -> Option<String> {
        let touch = |word: &str| {
            let (symbol, name) = word.split_at(word.find(char::is_alphabetic).unwrap());
            let actions = [Action::Create, Action::Update, Action::Replace, Action::Delete];
            (format!("t.{name}"), actions.into_iter().find(|it| it.symbol() == symbol).unwrap())
        };
        let step = |(version, words): (i64, &&str)| Step {
            version,
            touched: words.split(' ').map(touch).collect(),
            follows_purged: version == 2,
        };
        let mut steps: Vec<_> = (2..).zip(changes).map(step).collect();
        steps.reverse();
        let found = purged_base(&state(file), &state(current), &steps).unwrap()?;
        assert_eq!(found.base, 1);
        Some(found.missed.join(" "))
    }

    #[test]
    fn a_file_must_keep_something_of_the_changes_since_a_purged_version() {
        for (changes, current, file, expected) in [
            (&["~a +b -gone"][..], "a:1:large b:2", "a:1:small", Some("t.a t.b")),
            (&["~a +b -gone"], "a:1:large b:2", "a:1:large", None),
            (&["~a +b -gone"], "a:1:large b:2", "a:1:small b:2:edited", None),
            (&["+db +tmp", "-tmp"], "a:1 db:2", "a:1", Some("t.db")),
            (&["+db", "~db"], "a:1 db:2:large", "a:1", Some("t.db")),
            (&["+db", "-a", "+a"], "a:1 db:2", "a:1", Some("t.db")),
            (&["+db", "+later"], "a:1 db:2 later:3", "a:1 later:3", None),
            // The file has an older object at the new one's address.
            (&["+a"], "a:2 moved:1", "a:1", Some("t.a")),
            (&["+z"], "z:2 moved:1", "z:1", Some("t.z")),
            // The later update has a version before it, which tells more.
            (&["~a", "~a"], "a:1:large", "a:1:edited", None),
            // The later update may have set the value back.
            (&["~a", "+db", "~a"], "a:1:small db:2", "a:1:small", Some("t.db")),
            (&["~a +db", "~a"], "a:1:small db:2", "a:1:small", Some("t.db")),
            (&["+db", "~a", "~a"], "a:1:small db:2", "a:1:small", Some("t.db")),
            (&["+db", "-/+a", "-/+a"], "a:1 db:2", "a:1", Some("t.db")),
            (&["+db", "-/+a"], "a:3 db:2", "a:3", None),
            (&["+db", "-/+a", "~a"], "a:3:large db:2", "a:3:large", None),
            (&["~a", "+db", "~a"], "a:1:small db:2", "a:1:small db:2:edited", None),
            (&["~a", "+db", "~a"], "a:1:small db:2", "a:1:small moved:2", None),
            (&["~a", "+db", "~a +later"], "a:1:small db:2 later:3", "a:1:small later:3", None),
            (&["~a", "+db", "~b"], "a:1:small b:3 db:2", "a:1:small b:3", None),
        ] {
            assert_eq!(missed(changes, current, file).as_deref(), expected, "{changes:?} / {file}");
        }
    }
}
