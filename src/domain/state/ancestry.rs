//! Whether a pushed file was made from the current state or from an earlier one.
//!
//! A serial cannot tell, since every local edit raises it. The content can: take all that changed between an earlier
//! version and the current one. A file that has some of it as it was, and none of it as it is, was made before.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{
    Document,
    changes::{Action, Change, changed_bookkeeping, instance_changes, output_changes},
    instances::Instance,
    json::{Json, MAX_DESCENT},
};
use crate::domain::error::Result;

#[derive(Debug, PartialEq)]
pub enum Descent {
    /// The file holds an object that was created after the earlier version, so it is younger than that version.
    FromLater,
    /// The file knows nothing of what came after the earlier version, and would undo the changes to these addresses.
    FromEarlier(Vec<String>),
    Unclear,
}

/// What a file shows of the changes since an earlier version.
#[derive(Default)]
struct Evidence {
    /// Proof, since no one can guess a new object's ID.
    holds_new_object: bool,
    /// Less than proof, since two runs of the same code make the same updates and deletions.
    shares_a_change: bool,
    /// In a new object's place it has another, as a second run of the same code would have created.
    holds_rival_object: bool,
    missed: BTreeSet<String>,
}

/// How a file differs from the current state.
struct Edits<'e, 'a> {
    all: &'e [Change<'a>],
    by_current_label: HashMap<String, &'e Change<'a>>,
}

impl<'e, 'a> Edits<'e, 'a> {
    fn new(all: &'e [Change<'a>]) -> Self {
        let by_current_label = all.iter().filter_map(|edit| Some((edit.before.as_ref()?.label(), edit))).collect();
        Self { all, by_current_label }
    }

    /// The objects that the file holds and the current state does not.
    fn additions(&self) -> impl Iterator<Item = &Instance<'a>> {
        let adds = |edit: &&Change| matches!(edit.action, Action::Create | Action::Replace);
        self.all.iter().filter(adds).map(Change::instance)
    }
}

/// Names an object wherever it is, or by its address if it has no ID.
fn object_name(instance: &Instance) -> String {
    instance.identity().map_or_else(|| instance.label(), |it| format!("{} {}", it.kind, it.id))
}

fn same(a: Option<Json>, b: Option<Json>) -> bool {
    a.unwrap_or(Json::NULL).same(b.unwrap_or(Json::NULL))
}

impl Evidence {
    fn weigh_value(&mut self, address: &str, [earlier, current, file]: [Option<Json>; 3], depth: usize) {
        if same(earlier, current) {
            return;
        }
        if same(file, current) {
            self.shares_a_change = true;
        } else if same(file, earlier) {
            self.missed.insert(address.to_owned());
        } else if let [Some(earlier), Some(current), Some(file)] = [earlier, current, file].map(|it| it?.fields())
            && depth < MAX_DESCENT
        {
            for key in earlier.keys().chain(current.keys()).collect::<BTreeSet<_>>() {
                self.weigh_value(address, [&earlier, &current, &file].map(|it| it.get(key).copied()), depth + 1);
            }
        }
    }

    /// For one object that all three states hold.
    fn weigh_object(&mut self, earlier: &Instance, current: &Instance, file: &Instance) {
        let differences = |other: &Instance| {
            let mut fields = changed_bookkeeping(other, file);
            if other.address != file.address {
                fields.push("address");
            }
            fields
        };
        let (from_earlier, from_current) = (differences(earlier), differences(current));
        if from_earlier.iter().any(|field| !from_current.contains(field)) {
            self.shares_a_change = true;
        }
        if from_current.iter().any(|field| !from_earlier.contains(field)) {
            self.missed.insert(current.label());
        }
        self.weigh_value(&current.label(), [earlier, current, file].map(Instance::attributes), 0);
    }

    fn weigh_new_object(&mut self, object: &Instance, edit: Option<&Change>) {
        match edit.map(|edit| edit.action) {
            Some(action @ (Action::Delete | Action::Replace)) => {
                self.missed.insert(object.label());
                self.holds_rival_object |= action == Action::Replace;
            }
            _ if object.identity().is_some() => self.holds_new_object = true,
            _ => self.shares_a_change = true,
        }
    }
}

/// Compares a file with the current state and one earlier version. `was_applied` says that an apply ran between those.
pub fn descent(file: &Document, current: &Document, earlier: &Document, was_applied: bool) -> Result<Descent> {
    let edits = instance_changes(Some(current), file)?;
    let edits = Edits::new(&edits);
    let brought_back: BTreeSet<_> = edits.additions().map(object_name).collect();
    let mut evidence = Evidence::default();

    for change in instance_changes(Some(earlier), current)? {
        let edit = change.after.as_ref().and_then(|it| edits.by_current_label.get(&it.label()).copied());
        if let (Action::Update | Action::Move, Some(before), Some(after)) =
            (change.action, &change.before, &change.after)
        {
            match edit {
                None => evidence.shares_a_change = true,
                Some(edit) if matches!(edit.action, Action::Delete | Action::Replace) => {}
                Some(edit) => evidence.weigh_object(before, after, edit.instance()),
            }
            continue;
        }
        if let Some(created) = &change.after {
            evidence.weigh_new_object(created, edit);
        }
        match &change.before {
            Some(gone) if brought_back.contains(&object_name(gone)) => _ = evidence.missed.insert(gone.label()),
            Some(_) => evidence.shares_a_change = true,
            None => {}
        }
    }
    let outputs = file.outputs();
    for change in output_changes(Some(earlier), current) {
        let sides = [change.before, change.after, outputs.get(&change.name).copied()];
        evidence.weigh_value(&format!("output.{}", change.name), sides, 0);
    }

    let is_from_a_rival_run = evidence.holds_rival_object && was_applied;
    Ok(if evidence.holds_new_object {
        Descent::FromLater
    } else if is_from_a_rival_run || !(evidence.shares_a_change || evidence.missed.is_empty()) {
        Descent::FromEarlier(evidence.missed.into_iter().collect())
    } else {
        Descent::Unclear
    })
}

/// For when the version before the latest change is purged, and only the addresses that it `touched` are known.
/// Whether the file differs from the current state at every one of them.
pub fn undoes_all(file: &Document, current: &Document, touched: &[(String, Action)]) -> Result<bool> {
    let mut edits: HashMap<String, Action> = HashMap::default();
    for edit in instance_changes(Some(current), file)? {
        edits.extend([&edit.before, &edit.after].into_iter().flatten().map(|it| (it.address.clone(), edit.action)));
    }
    edits.extend(output_changes(Some(current), file).into_iter().map(|it| (format!("output.{}", it.name), it.action)));
    Ok(touched.iter().all(|(address, action)| match (action, edits.get(address)) {
        (_, None) => false,
        (Action::Create | Action::Replace, Some(Action::Update | Action::Move)) => false,
        _ => true,
    }))
}

/// Whether two states differ by no more than their serial, and what a client rewrites as it pushes a file.
pub fn is_same_state(a: &Document, b: &Document) -> bool {
    a.lineage == b.lineage
        && instance_changes(Some(a), b).is_ok_and(|changes| changes.is_empty())
        && output_changes(Some(a), b).is_empty()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each word is `NAME:ID:SIZE:COLOUR`, and may end early.
    fn state(objects: &str) -> Document {
        let resource = |word: &str| {
            let parts: Vec<_> = word.split(':').collect();
            let attributes = json!({ "id": parts[1], "spec": { "size": parts.get(2), "colour": parts.get(3) } });
            json!({ "mode": "managed", "type": "t", "name": parts[0], "instances": [{ "attributes": attributes }] })
        };
        let resources: Vec<_> = objects.split_whitespace().map(resource).collect();
        Document::parse_stored(json!({ "version": 4, "serial": 1, "resources": resources }).to_string().into()).unwrap()
    }

    fn missed(earlier: &str, current: &str, file: &str) -> Option<String> {
        match descent(&state(file), &state(current), &state(earlier), true).unwrap() {
            Descent::FromEarlier(addresses) => Some(addresses.join(" ")),
            _ => None,
        }
    }

    #[test]
    fn a_file_from_before_a_change_is_found_out_however_it_was_edited() {
        for (earlier, current, file, expected) in [
            ("a:1", "a:1 b:2", "a:1", "t.b"),
            ("a:1", "a:1 b:2", "moved:1 own:3", "t.b"),
            ("a:1 b:2", "a:1", "a:1:edited b:2", "t.b"),
            ("a:1", "b:1", "a:1:edited", "t.b"),
            ("a:1:small", "a:1:large", "a:1:small:red", "t.a"),
            ("a:1:small", "a:1:large b:2", "a:1:edited", "t.b"),
            ("a:1:small", "a:1:large b:2", "moved:1:small", "t.a t.b"),
            ("a:1", "a:2", "moved:1", "t.a"),
            // Two runs of the same code.
            ("a:1:small", "a:1:large b:2", "a:1:large b:3", "t.b"),
        ] {
            assert_eq!(missed(earlier, current, file).as_deref(), Some(expected), "{earlier} / {current} / {file}");
        }
    }

    #[test]
    fn an_edit_of_what_was_just_applied_is_not_stale() {
        for (earlier, current, file) in [
            ("a:1", "a:1 b:2", "a:1 b:2:edited"),
            ("a:1", "a:1 b:2", "a:1 moved:2"),
            ("a:1", "a:1 b:2", "b:2"),
            ("a:1", "a:1 b:2 c:3", "a:1 c:3"),
            ("a:1:small", "a:1:large", "a:1:huge"),
            ("a:1:small", "a:1:large", "a:1:large:red"),
            ("a:1:small:red", "a:1:large:blue", "a:1:small:blue"),
            ("a:1:small", "a:1:large b:2", "a:1:large"),
            ("a:1 b:2", "a:1", "moved:1"),
            ("a:1", "a:1", ""),
        ] {
            assert_eq!(missed(earlier, current, file), None, "{earlier} / {current} / {file}");
        }
    }

    #[test]
    fn without_the_earlier_version_a_file_must_keep_something_of_the_latest_change() {
        let touched = [("t.a".to_owned(), Action::Update), ("t.b".to_owned(), Action::Create)];
        for (file, expected) in [("a:1:small", true), ("a:1:large", false), ("a:1:small b:2:edited", false)] {
            assert_eq!(undoes_all(&state(file), &state("a:1:large b:2"), &touched).unwrap(), expected, "{file}");
        }
    }
}
