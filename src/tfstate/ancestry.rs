//! Whether a pushed file was made from the current state or from an earlier one.
//!
//! A serial cannot tell, since every local edit raises it. The content can: take all that changed between an earlier
//! version and the current one. A file that has some of it as it was, and none of it as it is, was made before.
//!
//! A redaction changes earlier versions and not the current one. So where an earlier version has a marker, nothing need
//! have changed since, and a file proves nothing by agreeing with the current state there.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{
    Document,
    address::Address,
    changes::{Action, Change, changed_bookkeeping, instance_changes, output_changes},
    instances::Instance,
    json::{Json, MAX_DESCENT},
    leak::holds_marker,
};
use crate::domain::error::Result;

#[derive(Debug, PartialEq)]
pub enum Descent {
    /// The file has something that is newer than the earlier version.
    FromLater,
    /// The file may be made from the earlier version, and would undo the changes to these addresses, which are sorted.
    FromEarlier(Vec<String>),
    Unclear,
}

/// What the history says about an earlier version. An **unsaved run** is an apply whose last write may have failed.
/// Its state would be in an `errored.tfstate` that the server has never seen.
#[derive(Clone, Copy, Debug)]
pub struct Circumstances {
    /// It is the last version of its run, and not a snapshot.
    pub ends_run: bool,
    /// An apply has written since.
    pub was_applied_over: bool,
    /// An unsaved run ended at this version.
    pub had_unsaved_run: bool,
    /// An apply lost its lock at the current version. One that merely stored nothing may have had nothing to do.
    pub current_had_broken_run: bool,
}

/// What a file shows of the changes since an earlier version.
#[derive(Default)]
pub struct Evidence {
    /// Where it holds an object or a value that is new since.
    pub shared: BTreeSet<String>,
    /// It holds an object that was created since, under the same ID.
    holds_new_object: bool,
    /// One such ID is random, so no other run can have come by it.
    holds_random_id: bool,
    /// It lacks an object that was deleted since. That says little, since `state rm` does the same to an old file.
    shares_a_removal: bool,
    /// Where it has another object than the one that was created since.
    rivals: BTreeSet<String>,
    /// Where it is still as the earlier version was.
    missed: BTreeSet<String>,
}

/// Names an object wherever it is, or by its address if it has no ID.
fn object_name(instance: &Instance) -> String {
    instance.identity().map_or_else(|| instance.label(), |it| format!("{} {}", it.kind, it.id))
}

fn has_redacted_name(instance: &Instance) -> bool {
    holds_marker(&object_name(instance))
}

fn is_redacted(instance: &Instance) -> bool {
    holds_marker(&instance.label()) || instance.attributes().is_some_and(|it| holds_marker(it.0))
}

/// A UUID, or an ID as EC2 makes them (`vpc-` and 17 digits). Others are often a name or a hash of the content.
fn is_random(id: &str) -> bool {
    let is_ec2_suffix = |suffix: &str| suffix.len() == 17 && suffix.bytes().all(|byte| byte.is_ascii_hexdigit());
    // With hyphens, since 32 bare digits are as likely an MD5.
    (id.len() == 36 && uuid::Uuid::try_parse(id).is_ok())
        || id.rsplit_once('-').is_some_and(|(_, suffix)| is_ec2_suffix(suffix))
}

impl Evidence {
    /// `is_telling` is false where a file can come by the new value without descending from the current state.
    fn weigh_value(&mut self, address: &str, sides: [Option<Json>; 3], is_telling: bool, depth: usize) {
        let [earlier, current, file] = sides;
        if Json::same_or_null(earlier, current) {
            return;
        }
        let is_as_current = Json::same_or_null(file, current);
        let was_redacted = earlier.is_some_and(|value| holds_marker(value.0));
        if is_as_current && !was_redacted {
            if is_telling && current.is_some() {
                self.shared.insert(address.to_owned());
            }
        } else if Json::same_or_null(file, earlier) {
            self.missed.insert(address.to_owned());
        } else if let [Some(earlier), Some(current), Some(file)] = sides.map(|it| it?.fields())
            && depth < MAX_DESCENT
        {
            let has_redacted_key = earlier.keys().any(|key| !current.contains_key(key) && holds_marker(key));
            for key in earlier.keys().chain(current.keys()).chain(file.keys()).collect::<BTreeSet<_>>() {
                let members = [&earlier, &current, &file].map(|it| it.get(key).copied());
                if !has_redacted_key || earlier.contains_key(key) {
                    self.weigh_value(address, members, is_telling, depth + 1);
                } else if !Json::same_or_null(members[1], members[2]) {
                    self.missed.insert(address.to_owned());
                }
            }
        } else if was_redacted && file.is_some() && !is_as_current {
            // The file may have the very secret that is redacted there.
            self.missed.insert(address.to_owned());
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
        let mut from_earlier = differences(earlier);
        from_earlier.retain(|field| *field != "address" || !holds_marker(&earlier.label()));
        if differences(current).iter().any(|field| !from_earlier.contains(field)) {
            self.missed.insert(current.label());
        }
        // Any command that refreshes an old file reads its data sources anew.
        let is_telling = !current.is_data();
        self.weigh_value(&current.label(), [earlier, current, file].map(Instance::attributes), is_telling, 0);
    }

    /// With `may_be_old`, the earlier version may hold the same object under a redacted name.
    fn weigh_new_object(&mut self, object: &Instance, edit: Option<&Change>, may_be_old: bool) {
        match edit.map(|edit| edit.action) {
            Some(Action::Delete) => _ = self.missed.insert(object.label()),
            Some(Action::Replace) => _ = self.rivals.insert(object.label()),
            Some(_) if may_be_old => _ = self.missed.insert(object.label()),
            None if may_be_old => {}
            _ => {
                let identity = object.identity();
                if identity.is_some() || !object.is_data() {
                    self.shared.insert(object.address.to_string());
                }
                self.holds_new_object |= identity.is_some();
                self.holds_random_id |= identity.is_some_and(|it| is_random(&it.id));
            }
        }
    }

    pub fn gather(file: &Document, current: &Document, earlier: &Document) -> Result<Self> {
        let edits = instance_changes(Some(current), file)?;
        let edit_of: HashMap<_, _> =
            edits.iter().filter_map(|edit| Some((edit.before.as_ref()?.label(), edit))).collect();
        let additions = edits.iter().filter(|edit| matches!(edit.action, Action::Create | Action::Replace));
        let only_in_file: BTreeSet<_> = additions.clone().map(|edit| object_name(edit.instance())).collect();
        let added_kinds: BTreeSet<_> = additions.map(|edit| edit.instance().kind()).collect();
        let may_be_in_file = |gone: &Instance| {
            only_in_file.contains(&object_name(gone)) || has_redacted_name(gone) && added_kinds.contains(gone.kind())
        };
        let changes = instance_changes(Some(earlier), current)?;
        let removals = changes.iter().filter(|it| matches!(it.action, Action::Delete | Action::Replace));
        let redacted_kinds: BTreeSet<_> = removals
            .filter_map(|it| it.before.as_deref())
            .filter(|it| has_redacted_name(it))
            .map(|it| it.kind())
            .collect();
        let mut evidence = Self::default();

        for change in &changes {
            let edit = change.after.as_ref().and_then(|it| edit_of.get(&it.label()).copied());
            if let (Action::Update | Action::Move, Some(before), Some(after)) =
                (change.action, &change.before, &change.after)
            {
                match edit {
                    None => evidence.weigh_object(before, after, after),
                    Some(edit) if matches!(edit.action, Action::Delete | Action::Replace) => {}
                    Some(edit) => evidence.weigh_object(before, after, edit.instance()),
                }
                continue;
            }
            if let Some(created) = &change.after {
                evidence.weigh_new_object(created, edit, redacted_kinds.contains(created.kind()));
            }
            match &change.before {
                Some(gone) if may_be_in_file(gone) => _ = evidence.missed.insert(gone.label()),
                Some(gone) => evidence.shares_a_removal |= !has_redacted_name(gone),
                None => {}
            }
        }
        let outputs = file.outputs();
        for change in output_changes(Some(earlier), current) {
            let sides = [change.before, change.after, outputs.get(&change.name).copied()];
            evidence.weigh_value(&Address::Output(change.name.clone()).to_string(), sides, true, 0);
        }
        Ok(evidence)
    }

    fn outdated(&self) -> Descent {
        Descent::FromEarlier(self.missed.union(&self.rivals).cloned().collect())
    }

    /// Whether the file undoes a change, and has nothing of the others.
    fn is_plainly_stale(&self, history: Circumstances) -> bool {
        // Few files are pulled in the middle of a run, so there the weaker sign is enough.
        let seems_later = !self.shared.is_empty() || (self.shares_a_removal && !history.ends_run);
        !self.missed.is_empty() && !seems_later
    }

    /// For the versions before one that has given a verdict, where only a plain case counts.
    pub fn conclude_if_plain(&self, history: Circumstances) -> Descent {
        if self.is_plainly_stale(history) { self.outdated() } else { Descent::Unclear }
    }

    pub fn conclude(&self, history: Circumstances) -> Descent {
        let has_missed = !self.missed.is_empty();
        let has_rival = !self.rivals.is_empty();
        let is_stale = if history.had_unsaved_run {
            // Two runs of the same code set the same values, and give the same IDs to what is known by its name.
            (has_missed || has_rival) && !self.holds_random_id
        } else if self.holds_new_object {
            false
        } else {
            // A rival is at home in a series of pushes, or in the file of a run that replaced the current object.
            let is_rival_explained = !history.was_applied_over || history.current_had_broken_run;
            (has_rival && !is_rival_explained) || self.is_plainly_stale(history)
        };

        if is_stale {
            self.outdated()
        } else if self.holds_new_object || (!self.shared.is_empty() && history.ends_run && !has_missed && !has_rival) {
            Descent::FromLater
        } else {
            Descent::Unclear
        }
    }
}

/// Whether two states differ by no more than their serial, and what a client rewrites as it pushes a file.
pub fn is_same_state(a: &Document, b: &Document) -> bool {
    a.lineage == b.lineage
        && instance_changes(Some(a), b).is_ok_and(|changes| changes.is_empty())
        && output_changes(Some(a), b).is_empty()
}

/// Whether `file` differs only at the instances and outputs in which `redacted` has a marker.
pub fn may_be_unredacted(redacted: &Document, file: &Document) -> bool {
    let Ok(changes) = instance_changes(Some(redacted), file) else { return false };
    let count = |action| changes.iter().filter(|it| it.action == action).count();
    redacted.lineage == file.lineage
        && count(Action::Create) == count(Action::Delete)
        && changes.iter().filter_map(|it| it.before.as_deref()).all(is_redacted)
        && output_changes(Some(redacted), file).iter().all(|it| it.before.is_some_and(|value| holds_marker(value.0)))
}

#[cfg(test)]
pub(super) mod tests {
    use serde_json::json;

    use super::*;

    /// Each word is `NAME:ID:SIZE:COLOUR`, and may end early.
    pub fn state(objects: &str) -> Document {
        let resource = |word: &str| {
            let parts: Vec<_> = word.split(':').collect();
            let attributes = json!({ "id": parts[1], "spec": { "size": parts.get(2), "colour": parts.get(3) } });
            json!({ "mode": "managed", "type": "t", "name": parts[0], "instances": [{ "attributes": attributes }] })
        };
        let resources: Vec<_> = objects.split_whitespace().map(resource).collect();
        Document::parse_stored(json!({ "version": 4, "serial": 1, "resources": resources }).to_string().into()).unwrap()
    }

    const APPLIED: Circumstances =
        Circumstances { ends_run: true, was_applied_over: true, had_unsaved_run: false, current_had_broken_run: false };

    fn descent(file: &Document, current: &Document, earlier: &Document, history: Circumstances) -> Descent {
        Evidence::gather(file, current, earlier).unwrap().conclude(history)
    }

    fn missed(earlier: &str, current: &str, file: &str) -> Option<String> {
        missed_after(APPLIED, earlier, current, file)
    }

    fn missed_after(history: Circumstances, earlier: &str, current: &str, file: &str) -> Option<String> {
        match descent(&state(file), &state(current), &state(earlier), history) {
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
            // The edit removes or moves what the apply did too.
            ("a:1 web:2", "a:1 web:3 db:4", "a:1", "t.db t.web"),
            ("a:1 old:2", "a:1 db:4", "a:1", "t.db"),
            ("a:1", "moved:1 db:4", "moved:1", "t.db"),
            ("a:1 b:2 c:3", "a:1", "a:1 c:3", "t.c"),
            // The earlier version is redacted, and the file has the secret.
            ("a:1:REDACTED-01", "a:1:rotated", "a:1:secret", "t.a"),
            ("a:1 b:REDACTED-01", "a:1", "a:1 b:secret", "t.b"),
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
    fn a_secret_that_is_still_in_the_current_state_does_not_make_a_file_seem_later() {
        for (earlier, current, file, expected) in [
            ("a:1:small b:2:REDACTED-01", "a:1:large b:2:secret", "a:1:small b:2:secret", Some("t.a")),
            ("a:1:REDACTED-01", "a:1:secret b:2", "a:1:secret", Some("t.b")),
            // It is an ID, or part of an address.
            ("a:1:small b:REDACTED-01", "a:1:large b:secret", "a:1:small b:secret", Some("t.a")),
            ("b:REDACTED-01:small", "b:secret:large", "b:secret:small", Some("t.b")),
            ("a:1:small REDACTED-01:REDACTED-01", "a:1:large secret:secret", "a:1:small secret:secret", Some("t.a")),
            ("REDACTED-01:1", "moved:1", "secret:1", Some("t.moved")),
            // What has changed beside it still tells.
            ("a:1:REDACTED-01:red", "a:1:secret:blue b:2", "a:1:secret:blue", None),
            ("a:1:REDACTED-01", "a:1:secret", "a:1:secret:edited", None),
            ("a:1 b:REDACTED-01", "a:1 b:secret", "a:1:edited b:secret", None),
        ] {
            assert_eq!(missed(earlier, current, file).as_deref(), expected, "{earlier} / {current} / {file}");
        }
    }

    #[test]
    fn a_redacted_key_or_output_does_not_make_a_file_seem_later() {
        let state = |key: &str, value: &str, size: &str| {
            let instance = json!({ "attributes": { "id": "1", "size": size, "tags": { key: value } } });
            let resource = json!({ "mode": "managed", "type": "t", "name": "a", "instances": [instance] });
            let outputs = json!({ "url": { "value": key } });
            let text = json!({ "version": 4, "serial": 1, "outputs": outputs, "resources": [resource] }).to_string();
            Document::parse_stored(text.into()).unwrap()
        };
        let (earlier, file) = (state("REDACTED-01", "old", "small"), state("secret", "old", "small"));
        for current in [state("secret", "old", "large"), state("secret", "new", "small")] {
            assert_eq!(descent(&file, &current, &earlier, APPLIED), Descent::FromEarlier(vec!["t.a".into()]));
            assert!(!matches!(descent(&current, &current, &earlier, APPLIED), Descent::FromEarlier(_)));
        }
    }

    #[test]
    fn after_an_unsaved_run_shared_changes_prove_nothing() {
        let history = Circumstances { had_unsaved_run: true, ..APPLIED };
        for (earlier, current, file, expected) in [
            ("a:1:small", "a:1:large db:2", "a:1:large", Some("t.db")),
            ("a:1:small b:2:small", "a:1:large b:2:large", "a:1:large b:2:small", Some("t.b")),
            ("", "bucket:name vm:2 db:3", "bucket:name vm:1", Some("t.db t.vm")),
            ("a:1:small", "a:1:large db:2", "moved:1:large db:2:edited", None),
            ("", "vm:i-0123456789abcdef0 db:3", "vm:i-0123456789abcdef0", None),
            ("", "a:70b1c2d3-0a1b-2c3d-4e5f-60718293a4b5 db:3", "a:70b1c2d3-0a1b-2c3d-4e5f-60718293a4b5", None),
        ] {
            assert_eq!(missed_after(history, earlier, current, file).as_deref(), expected, "{current} / {file}");
        }
    }

    #[test]
    fn an_object_may_be_replaced_again_by_a_run_that_lost_its_lock() {
        let after_current = Circumstances { current_had_broken_run: true, ..APPLIED };
        let after_both = Circumstances { had_unsaved_run: true, ..after_current };
        let only_pushes = Circumstances { was_applied_over: false, ..APPLIED };
        for (history, is_stale) in [(after_current, false), (only_pushes, false), (after_both, true), (APPLIED, true)] {
            assert_eq!(missed_after(history, "web:1", "web:2", "web:3").is_some(), is_stale, "{history:?}");
        }
        assert!(missed_after(after_current, "web:1", "web:2", "web:1").is_some());
    }

    #[test]
    fn a_file_is_later_than_a_whole_run_whose_updates_it_has() {
        let [earlier, current, file] = ["a:1:small b:2", "a:1:large b:2", "a:1:large"].map(state);
        assert_eq!(descent(&file, &current, &earlier, APPLIED), Descent::FromLater);
        let snapshot = Circumstances { ends_run: false, ..APPLIED };
        assert_eq!(descent(&file, &current, &earlier, snapshot), Descent::Unclear);
    }

    #[test]
    fn a_file_from_a_snapshot_is_stale_unless_it_shares_a_later_removal() {
        let snapshot = Circumstances { ends_run: false, ..APPLIED };
        assert_eq!(missed_after(snapshot, "a:1 b:2", "a:1 b:2 c:3", "a:1 b:2").as_deref(), Some("t.c"));
        assert_eq!(missed_after(snapshot, "a:1 b:2", "b:2 c:3", "b:2"), None);
    }
}
