//! What changed between two states, by instance.
//!
//! Successive states are nearly equal, so entries with the same bytes on both sides are set aside unopened.

use std::{collections::BTreeSet, hash::Hash};

use foldhash::HashMap;

use super::{
    Document,
    address::Address,
    instances::{Instance, entries, entries_among, open_all},
    json::Json,
    secrets::is_sensitive_output,
    unshared::{differing_resources, drop_shared},
};
use crate::domain::{
    error::{Error, Result},
    text::printable,
    word_enum,
};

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
    pub before: Option<Box<Instance<'a>>>,
    pub after: Option<Box<Instance<'a>>>,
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
        self.after.as_deref().or(self.before.as_deref()).expect("a change has at least one side")
    }
}

/// The instances of one state that are still to be paired. Those that have been are None.
type Unpaired<'a> = Vec<Option<Box<Instance<'a>>>>;

#[derive(Clone, Copy, Default)]
enum Occurs {
    #[default]
    Never,
    OnceAt(usize),
    Often,
}

/// Takes out the pairs whose key names exactly one instance on each side.
pub(super) fn pair_by<T, K: Hash + Eq>(
    before: &mut [Option<T>],
    after: &mut [Option<T>],
    key_of: impl Fn(&T) -> Option<K>,
) -> Vec<(T, T)> {
    if before.is_empty() || after.is_empty() {
        return Vec::new();
    }
    let mut occurrences: HashMap<K, [Occurs; 2]> = HashMap::default();
    for (side, instances) in [&*before, &*after].into_iter().enumerate() {
        for (at, instance) in instances.iter().enumerate() {
            let Some(key) = instance.as_ref().and_then(&key_of) else { continue };
            let occurs = &mut occurrences.entry(key).or_default()[side];
            *occurs = if matches!(occurs, Occurs::Never) { Occurs::OnceAt(at) } else { Occurs::Often };
        }
    }
    let pair = |sides: [Occurs; 2]| match sides {
        [Occurs::OnceAt(old), Occurs::OnceAt(new)] => before[old].take().zip(after[new].take()),
        _ => None,
    };
    occurrences.into_values().filter_map(pair).collect()
}

/// The instances of each state whose bytes the other does not have.
fn differing_instances<'a>(before: Option<&'a Document>, after: &'a Document) -> Result<[Unpaired<'a>; 2]> {
    let open = |document, entries| Ok::<_, Error>(open_all(document, entries)?.into_iter().map(Some).collect());
    let Some(before) = before else { return Ok([Vec::new(), open(after, entries(after)?)?]) };
    let (old, new) = differing_resources(&before.resources()?, &after.resources()?);
    let (old, new) = drop_shared(entries_among(before, old)?, entries_among(after, new)?);
    Ok([open(before, old)?, open(after, new)?])
}

/// The instance changes from `before` to `after`, by address. No `before` is an empty state.
pub fn instance_changes<'a>(before: Option<&'a Document>, after: &'a Document) -> Result<Vec<Change<'a>>> {
    let [mut old, mut new] = differing_instances(before, after)?;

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
        (change.instance().address.to_string(), change.instance().deposed.clone(), change.action)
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
    (!is_unchanged(before, after)).then_some(Action::Update)
}

/// Apart from its address, and from what clients rewrite as they please.
pub(super) fn is_unchanged(before: &Instance, after: &Instance) -> bool {
    same_or_absent(before.attributes(), after.attributes()) && changed_bookkeeping(before, after).is_empty()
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
    let old = before.bookkeeping();
    let new = after.bookkeeping();
    let differs = |field: &&str| match *field {
        "dependencies" => old.dependencies() != new.dependencies(),
        "sensitive" => old.get("sensitive_attributes") != new.get("sensitive_attributes") && old.marks() != new.marks(),
        "provider" => before.provider() != after.provider(),
        _ => !same_or_absent(old.get(field), new.get(field)),
    };
    let fields = ["status", "dependencies", "create_before_destroy", "schema_version", "sensitive", "provider"];
    fields.into_iter().filter(differs).collect()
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
    let old = before.map(Document::outputs).unwrap_or_default();
    let new = after.outputs();
    let change = |name: &String| {
        let before = old.get(name).copied();
        let after = new.get(name).copied();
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

/// What a version records about its change. A field is None where a state cannot be looked into.
#[derive(Debug, Default, PartialEq)]
pub struct Summary {
    pub resources: Option<i32>,
    pub added: Option<i32>,
    pub changed: Option<i32>,
    pub removed: Option<i32>,
    pub moved: Option<i32>,
    pub touched: Option<Vec<(Address, Action)>>,
}

impl Summary {
    /// The earlier state had `instances_before`. Knowing that saves opening every resource to count them.
    pub fn of(changes: &[Change], outputs: Vec<OutputChange>, instances_before: i32) -> Self {
        let mut touched = Vec::new();
        for change in changes {
            if let (Action::Move, Some(left)) = (change.action, &change.before) {
                touched.push((left.address.clone(), change.action));
            }
            touched.push((change.instance().address.clone(), change.action));
        }
        touched.extend(outputs.into_iter().map(|output| (Address::Output(output.name), output.action)));

        let count = |wanted: &[Action]| changes.iter().filter(|change| wanted.contains(&change.action)).count() as i32;
        let added = count(&[Action::Create]);
        let removed = count(&[Action::Delete]);
        Self {
            resources: Some(instances_before + added - removed),
            added: Some(added),
            changed: Some(count(&[Action::Update, Action::Replace])),
            removed: Some(removed),
            moved: Some(count(&[Action::Move])),
            touched: Some(touched),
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
        let summary = Summary::of(&instance_changes(Some(&before), &after).unwrap(), Vec::new(), 5);
        assert_eq!((summary.resources, summary.changed, summary.moved), (Some(5), Some(2), Some(1)));
    }

    #[test]
    fn reformatting_changes_nothing() {
        let indented = include_str!("../../tests/samples/state-terraform-1.15.5.json");
        let compact =
            serde_json::from_str::<Value>(indented).unwrap().to_string().replace(r#""identity_schema_version":0,"#, "");
        let [before, after] = [indented.to_owned(), compact].map(|text| Document::parse_stored(text.into()).unwrap());
        assert!(entries(&before).unwrap().len() > 5);
        assert_eq!(actions(&before, &after), [""; 0]);
    }
}
