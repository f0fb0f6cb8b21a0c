//! What changed between two states, by instance.
//!
//! Successive states are nearly equal, so entries with the same bytes on both sides are set aside unopened.

use std::{collections::BTreeSet, hash::Hash};

use foldhash::HashMap;

use super::{
    Document,
    instances::{Entry, Instance, entries},
    json::Json,
    secrets::is_sensitive_output,
};
use crate::domain::{error::Result, text::printable, word_enum};

word_enum! {
    pub enum Action { Create, Update, Replace, Delete, Move }
}

impl Action {
    /// As a plan marks it.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Create => "+",
            Self::Update => "~",
            Self::Replace => "-/+",
            Self::Delete => "-",
            Self::Move => "->",
        }
    }
}

#[derive(Debug)]
pub struct Change<'a> {
    pub action: Action,
    pub before: Option<Instance<'a>>,
    pub after: Option<Instance<'a>>,
}

pub struct OutputChange<'a> {
    pub name: String,
    pub action: Action,
    pub before: Option<Json<'a>>,
    pub after: Option<Json<'a>>,
}

impl<'a> Change<'a> {
    /// The instance as it is now or, if it is gone, as it was.
    pub fn instance(&self) -> &Instance<'a> {
        self.after.as_ref().or(self.before.as_ref()).expect("a change has at least one side")
    }
}

/// Removes what both lists hold, once for each time that they both hold it.
pub(super) fn drop_shared<T: Hash + Eq>(mut before: Vec<T>, mut after: Vec<T>) -> (Vec<T>, Vec<T>) {
    let mut surplus: HashMap<&T, isize> = HashMap::default();
    before.iter().for_each(|item| *surplus.entry(item).or_default() += 1);
    let mut take = |item: &T| surplus.get_mut(item).filter(|count| **count > 0).map(|count| *count -= 1).is_some();
    after.retain(|item| !take(item));
    let mut unmatched = before.iter().map(take).collect::<Vec<_>>().into_iter();
    before.retain(|_| unmatched.next() == Some(true));
    (before, after)
}

/// Takes out the pairs whose key names exactly one instance on each side.
fn pair_by<'a, K: Hash + Eq>(
    before: &mut [Option<Instance<'a>>],
    after: &mut [Option<Instance<'a>>],
    key: impl Fn(&Instance) -> Option<K>,
) -> Vec<(Instance<'a>, Instance<'a>)> {
    if before.is_empty() || after.is_empty() {
        return Vec::new();
    }
    let mut places: HashMap<K, [Vec<usize>; 2]> = HashMap::default();
    for (side, instances) in [&*before, &*after].into_iter().enumerate() {
        for (at, key) in instances.iter().enumerate().filter_map(|(at, item)| Some((at, key(item.as_ref()?)?))) {
            places.entry(key).or_default()[side].push(at);
        }
    }
    let pair = |[old, new]: [Vec<usize>; 2]| match (&old[..], &new[..]) {
        ([old], [new]) => before[*old].take().zip(after[*new].take()),
        _ => None,
    };
    places.into_values().filter_map(pair).collect()
}

/// The instance changes from `before` to `after`, by address. No `before` is an empty state.
pub fn instance_changes<'a>(before: Option<&'a Document>, after: &'a Document) -> Result<Vec<Change<'a>>> {
    let (old, new) = drop_shared(before.map(Document::resources).transpose()?.unwrap_or_default(), after.resources()?);
    let (old, new) = drop_shared(entries(old)?, entries(new)?);
    let open = |entries: Vec<Entry<'a>>| entries.into_iter().map(|entry| Some(entry.open())).collect::<Vec<_>>();
    let (mut old, mut new) = (open(old), open(new));

    // Objects are followed by identity first, so that a shifted index reads as moves and not as replacements.
    let mut pairs = pair_by(&mut old, &mut new, |item| item.identity().filter(|_| item.deposed.is_none()));
    pairs.extend(pair_by(&mut old, &mut new, |item| Some((item.address.clone(), item.deposed.clone()))));

    let paired = pairs.into_iter().filter_map(|(before, after)| {
        Some(Change { action: action_between(&before, &after)?, before: Some(before), after: Some(after) })
    });
    let deleted =
        old.into_iter().flatten().map(|item| Change { action: Action::Delete, before: Some(item), after: None });
    let created =
        new.into_iter().flatten().map(|item| Change { action: Action::Create, before: None, after: Some(item) });
    let mut changes: Vec<_> = paired.chain(deleted).chain(created).collect();
    changes.sort_by_cached_key(|change| {
        (change.instance().address.clone(), change.instance().deposed.clone(), change.action)
    });
    Ok(changes)
}

fn action_between(before: &Instance, after: &Instance) -> Option<Action> {
    if before.address != after.address {
        return Some(Action::Move);
    }
    if matches!((before.identity(), after.identity()), (Some(old), Some(new)) if old.id != new.id) {
        return Some(Action::Replace);
    }
    let same = same_or_absent(before.attributes(), after.attributes()) && changed_bookkeeping(before, after).is_empty();
    (!same).then_some(Action::Update)
}

fn same_or_absent(before: Option<Json>, after: Option<Json>) -> bool {
    match (before, after) {
        (Some(before), Some(after)) => before.same(after),
        (only, None) | (None, only) => {
            only.is_none_or(|value| value.holds_nothing() || matches!(value.0, "false" | "0"))
        }
    }
}

/// The fields beside the attributes that differ. Those that clients rewrite as they please are left out.
pub fn changed_bookkeeping(before: &Instance, after: &Instance) -> Vec<&'static str> {
    let differs = |key: &&str| match *key {
        "dependencies" => before.dependencies() != after.dependencies(),
        "sensitive" => before.marks() != after.marks(),
        _ => !same_or_absent(before.fields.get(*key).copied(), after.fields.get(*key).copied()),
    };
    let fields =
        ["status", "dependencies", "create_before_destroy", "schema_version", "sensitive"].into_iter().filter(differs);
    fields.chain((before.provider() != after.provider()).then_some("provider")).collect()
}

/// Which of `value`, `type` and `sensitive` differ. The type is left out when the value differs, as it then often does.
pub fn changed_output_parts(before: Json, after: Json) -> Vec<&'static str> {
    let (Some(old), Some(new)) = (before.fields(), after.fields()) else {
        return if before.same(after) { Vec::new() } else { vec!["value"] };
    };
    let differs = |key: &&str| !Json::same_or_null(old.get(*key).copied(), new.get(*key).copied());
    let is_marked_anew = is_sensitive_output(before) != is_sensitive_output(after);
    ["value", "type"].into_iter().find(differs).into_iter().chain(is_marked_anew.then_some("sensitive")).collect()
}

pub fn output_changes<'a>(before: Option<&'a Document>, after: &'a Document) -> Vec<OutputChange<'a>> {
    let (old, new) = (before.map(Document::outputs).unwrap_or_default(), after.outputs());
    let change = |name: &String| {
        let (before, after) = (old.get(name).copied(), new.get(name).copied());
        let action = match (before, after) {
            (Some(before), Some(after)) if changed_output_parts(before, after).is_empty() => return None,
            (Some(_), Some(_)) => Action::Update,
            (Some(_), None) => Action::Delete,
            (None, _) => Action::Create,
        };
        Some(OutputChange { name: printable(name), action, before, after })
    };
    old.keys().chain(new.keys()).collect::<BTreeSet<_>>().into_iter().filter_map(change).collect()
}

/// Well within what one database value holds.
const MAX_TOUCHED_BYTES: usize = 64 << 20;

/// What a version records about its change. A field is None where a state cannot be looked into.
#[derive(Debug, Default, PartialEq)]
pub struct Summary {
    pub resources: Option<i32>,
    pub added: Option<i32>,
    pub changed: Option<i32>,
    pub removed: Option<i32>,
    pub moved: Option<i32>,
    pub touched: Option<Vec<(String, Action)>>,
}

impl Summary {
    /// For a state whose predecessor cannot be read.
    pub fn alone(after: &Document) -> Self {
        let count = after.resources().and_then(entries).ok().map(|all| all.len() as i32);
        Self { resources: count, ..Self::default() }
    }

    /// `before` comes with its instance count, which saves opening every resource.
    pub fn between(before: Option<(&Document, i32)>, after: &Document) -> Self {
        Self::observing(before, after, |_| {})
    }

    /// Also shows each change to `observe`.
    pub fn observing(before: Option<(&Document, i32)>, after: &Document, mut observe: impl FnMut(&Change)) -> Self {
        let (before, count_before) = before.unzip();
        let (mut touched, mut actions) = (Vec::new(), Vec::new());
        let note = |change: Change| {
            let left = change.before.as_ref().filter(|_| change.action == Action::Move);
            touched
                .extend(left.into_iter().chain([change.instance()]).map(|item| (item.address.clone(), change.action)));
            actions.push(change.action);
            observe(&change);
        };
        let created = |entry| Change { action: Action::Create, before: None, after: Some(Entry::open(entry)) };
        let compared = match before {
            Some(_) => instance_changes(before, after).map(|changes| changes.into_iter().for_each(note)),
            // One at a time: all of a state's instances, opened at once, take more memory than the state.
            None => after.resources().and_then(entries).map(|all| all.into_iter().map(created).for_each(note)),
        };
        if compared.is_err() {
            return Self::alone(after);
        }
        let count = |wanted: &[Action]| actions.iter().filter(|action| wanted.contains(action)).count() as i32;
        let (added, removed) = (count(&[Action::Create]), count(&[Action::Delete]));
        touched.extend(output_changes(before, after).into_iter().map(|it| (format!("output.{}", it.name), it.action)));
        Self {
            resources: Some(count_before.unwrap_or(0) + added - removed),
            added: Some(added),
            changed: Some(count(&[Action::Update, Action::Replace])),
            removed: Some(removed),
            moved: Some(count(&[Action::Move])),
            touched: Some(touched)
                .filter(|all| all.iter().map(|(address, _)| address.len()).sum::<usize>() <= MAX_TOUCHED_BYTES),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn state(instances: Value) -> Document {
        let resource = json!({"mode": "managed", "type": "t", "name": "n", "instances": instances});
        let text = json!({"version": 4, "serial": 1, "resources": [resource, 7, {"type": 1}]}).to_string();
        Document::parse_stored(text.into()).unwrap()
    }

    fn item(index: i32, id: &str, size: i32) -> Value {
        json!({"index_key": index, "attributes": {"id": id, "size": size}})
    }

    fn actions(before: &Document, after: &Document) -> Vec<String> {
        let changes = instance_changes(Some(before), after).unwrap();
        changes.iter().map(|change| format!("{} {}", change.action, change.instance().address)).collect()
    }

    #[test]
    fn tells_each_kind_of_change() {
        let before =
            state(json!([item(0, "a", 1), item(1, "b", 1), item(2, "c", 1), item(3, "d", 1), item(4, "e", 1)]));
        let after = state(json!([item(0, "a", 1), item(1, "b", 2), item(2, "x", 1), item(3, "e", 1), item(9, "y", 1)]));
        let expected = ["update t.n[1]", "replace t.n[2]", "delete t.n[3]", "move t.n[3]", "create t.n[9]"];
        assert_eq!(actions(&before, &after), expected);
        let summary = Summary::between(Some((&before, 5)), &after);
        assert_eq!((summary.resources, summary.changed, summary.moved), (Some(5), Some(2), Some(1)));
    }

    #[test]
    fn reformatting_changes_nothing() {
        let indented = include_str!("../../tests/samples/state-terraform-1.15.5.json");
        let compact =
            serde_json::from_str::<Value>(indented).unwrap().to_string().replace(r#""identity_schema_version":0,"#, "");
        let [before, after] = [indented.to_owned(), compact].map(|text| Document::parse_stored(text.into()).unwrap());
        assert!(Summary::alone(&before).resources > Some(5));
        assert_eq!(actions(&before, &after), [""; 0]);
    }
}
