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
}

fn actions_between(before: Option<&Document>, after: &Document) -> Result<HashMap<String, Action>> {
    let mut actions = HashMap::new();
    for change in instance_changes(before, after)? {
        let sides = [&change.before, &change.after].into_iter().flatten();
        actions.extend(sides.map(|it| (it.address.to_string(), change.action)));
    }
    let outputs = output_changes(before, after).into_iter();
    actions.extend(outputs.map(|it| (Address::Output(it.name).to_string(), it.action)));
    Ok(actions)
}

/// The oldest purged version whose next change the file undoes, while it keeps nothing that was created or updated
/// since. `steps` are newest first.
pub fn purged_base(file: &Document, current: &Document, steps: &[Step]) -> Result<Option<Outdated>> {
    let edits = actions_between(Some(current), file)?;
    // Most pushes end here, which saves opening every instance of the current state.
    let mut unreadable_changes = steps.iter().filter(|step| step.follows_purged).flat_map(|step| &step.touched);
    if !unreadable_changes.any(|(address, _)| edits.contains_key(address)) {
        return Ok(None);
    }
    let present = actions_between(None, current)?;
    let (mut seen, mut kept, mut missed) = (HashSet::new(), HashSet::new(), BTreeSet::new());
    let mut found = None;
    for step in steps {
        let missed_before = missed.len();
        for (address, action) in &step.touched {
            let edit = edits.get(address);
            let is_last_change = seen.insert(address);
            let is_kept = match action {
                Action::Create | Action::Replace => matches!(edit, None | Some(Action::Update | Action::Move)),
                Action::Update => edit.is_none(),
                Action::Delete | Action::Move => false,
            };
            let is_undone =
                (is_last_change && edit.is_some()) || (*action, edit) == (Action::Create, Some(&Action::Delete));
            if is_kept && present.contains_key(address) {
                kept.insert(address);
            } else if is_undone && step.follows_purged {
                missed.insert(address.clone());
            }
            // It was there before, so a file may have it from then.
            if *action == Action::Delete {
                kept.remove(address);
            }
        }
        if missed.len() > missed_before && kept.is_empty() {
            found = Some(Outdated { base: step.version - 1, missed: missed.iter().cloned().collect() });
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
            let (symbol, name) = word.split_at(1);
            let action = [Action::Create, Action::Update, Action::Delete].into_iter().find(|it| it.symbol() == symbol);
            (format!("t.{name}"), action.unwrap())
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
            // The later update has a version before it, which tells more.
            (&["~a", "~a"], "a:1:large", "a:1:edited", None),
        ] {
            assert_eq!(missed(changes, current, file).as_deref(), expected, "{changes:?} / {file}");
        }
    }
}
