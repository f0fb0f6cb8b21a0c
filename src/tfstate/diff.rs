//! The difference between two states as people read it: by instance and attribute path, with secrets masked.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{
    Document,
    changes::{
        Action, Change, OutputChange, changed_bookkeeping, changed_output_parts, instance_changes, output_changes,
    },
    instances::Instance,
    json::{Json, MAX_DESCENT},
    keys::quoted,
    secrets::{Secrets, is_sensitive_output, output_value, unwrapped},
    shown::Shown,
};
use crate::domain::error::Result;

/// Bounds an answer, since each path repeats the keys above it.
const MAX_PATH_BYTES: usize = 64 << 20;

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Diff {
    pub changes: Vec<InstanceDiff>,
    pub outputs: Vec<OutputDiff>,
    /// Set if a state cannot be looked into. Empty lists then do not mean that nothing changed.
    pub unavailable: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct InstanceDiff {
    pub address: String,
    pub action: Action,
    /// Where a moved object was.
    pub previous_address: Option<String>,
    /// The key of a deposed object, which shares its address with its replacement.
    pub deposed: Option<String>,
    pub tainted: bool,
    /// Changed attributes, and bookkeeping such as `@status`. Empty for a create or a delete.
    pub paths: Vec<String>,
    /// Only with `values=true`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<ValueDiff>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct OutputDiff {
    pub name: String,
    pub action: Action,
    pub sensitive: bool,
    /// `@sensitive` if its mark changed, and `@type` if nothing but its type did.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// Only with `values=true`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<ValueDiff>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ValueDiff {
    pub path: String,
    /// Null if absent or masked. A number has all its digits, which may be more than a double holds.
    #[schema(value_type = Value)]
    pub before: Shown,
    #[schema(value_type = Value)]
    pub after: Shown,
    /// Masked.
    pub sensitive: bool,
}

impl ValueDiff {
    fn masked(path: String) -> Self {
        Self { path, before: Shown::default(), after: Shown::default(), sensitive: true }
    }
}

/// Walks two values side by side, and collects the leaves that differ.
struct Walk<'a> {
    secrets: &'a Secrets,
    leaves: Vec<ValueDiff>,
    path_bytes: usize,
    /// Whether an empty collection counts as null. A member that only one side has is then a leaf, whatever it holds.
    is_lenient: bool,
    /// Whether both states have the instance or output at hand, whose every difference must then be named.
    is_update: bool,
}

/// The path of an object's member.
pub fn member_path(path: &str, key: &str) -> String {
    let is_word = key.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    match (is_word, path) {
        (true, "") => key.to_owned(),
        (true, _) => format!("{path}.{key}"),
        (false, _) => format!("{path}[{}]", quoted(key)),
    }
}

impl Walk<'_> {
    fn leaf(&mut self, path: &str, before: Option<Json>, after: Option<Json>, sensitive: bool) {
        self.path_bytes += path.len() + 128;
        let [before, after] = [before, after].map(|value| Shown::of(value.filter(|_| !sensitive)));
        self.leaves.push(ValueDiff { path: path.to_owned(), before, after, sensitive });
    }

    fn step(&self, path: &str, key: &str) -> String {
        if !path.is_empty() && self.secrets.taints(key) {
            format!("{path}[(sensitive)]")
        } else {
            member_path(path, key)
        }
    }

    fn compare(&mut self, path: &str, before: Option<Json>, after: Option<Json>, depth: usize) {
        if Json::same_or_null(before, after) {
            return;
        }
        let listed = self.leaves.len();
        self.compare_contents(path, before, after, depth);
        // No leaf differs when only a type does, or when an object of nulls came or went. Then both are shown whole.
        if self.leaves.len() == listed && self.is_update && self.path_bytes <= MAX_PATH_BYTES {
            let holds_secret = [before, after].into_iter().flatten().any(|value| self.secrets.are_within(value));
            self.leaf(path, before, after, holds_secret);
        }
    }

    fn compare_contents(&mut self, path: &str, before: Option<Json>, after: Option<Json>, depth: usize) {
        let [before, after] = [before, after].map(|value| value.map(unwrapped).filter(|value| !value.is_null()));
        let same = before.zip(after).map_or(before == after, |(before, after)| before.same(after))
            || (self.is_lenient && [before, after].into_iter().flatten().all(Json::holds_nothing));
        if same || self.path_bytes > MAX_PATH_BYTES {
            return;
        }
        if depth == MAX_DESCENT || [before, after].into_iter().flatten().any(|value| self.secrets.covers(value)) {
            return self.leaf(path, before, after, true);
        }
        let is_leaf = |value: &Json| !value.0.starts_with(['{', '[']) || value.holds_nothing();
        let [old_fields, new_fields] = [before, after].map(|value| value.and_then(Json::fields).unwrap_or_default());
        let [old_items, new_items] = [before, after].map(|value| value.and_then(Json::items).unwrap_or_default());
        let has_members = old_fields.len() + new_fields.len() + old_items.len() + new_items.len() > 0;
        // A container is never shown whole: each of its members must pass the mask.
        let [old_leaf, new_leaf] =
            [before, after].map(|value| value.filter(|it| is_leaf(it) && !(has_members && it.holds_nothing())));
        if old_leaf.is_some() || new_leaf.is_some() || !has_members {
            self.leaf(path, old_leaf, new_leaf, old_leaf.is_none() && new_leaf.is_none());
        }
        for key in old_fields.keys().chain(new_fields.keys()).collect::<BTreeSet<_>>() {
            self.member(&self.step(path, key), old_fields.get(key).copied(), new_fields.get(key).copied(), depth + 1);
        }
        for at in 0..old_items.len().max(new_items.len()) {
            self.member(&format!("{path}[{at}]"), old_items.get(at).copied(), new_items.get(at).copied(), depth + 1);
        }
    }

    fn member(&mut self, path: &str, before: Option<Json>, after: Option<Json>, depth: usize) {
        match before.xor(after).filter(|only| self.is_lenient && !only.is_null()) {
            Some(_) => self.leaf(path, None, None, true),
            None => self.compare(path, before, after, depth),
        }
    }

    fn instance(&mut self, change: &Change, with_values: bool) -> InstanceDiff {
        let (before, after) = (change.before.as_ref(), change.after.as_ref());
        let both = before.zip(after);
        self.is_update = both.is_some();
        if both.is_some() || with_values {
            self.compare("", before.and_then(Instance::attributes), after.and_then(Instance::attributes), 0);
        }
        if change.instance().resource.reads_remote_state() {
            // Also the values that are too common to mask wherever they stand.
            for leaf in self.leaves.iter_mut().filter(|leaf| leaf.path.starts_with("outputs")) {
                *leaf = ValueDiff::masked(std::mem::take(&mut leaf.path));
            }
        }
        for field in both.map(|(before, after)| changed_bookkeeping(before, after)).unwrap_or_default() {
            let value = |instance: Option<&Instance>| match field {
                // How many, since a marked path may hold a secret key.
                "sensitive" => Shown::from_value(json!(instance.map(|it| it.marks().len()))),
                "provider" => Shown::from_value(json!(instance.and_then(Instance::provider))),
                "dependencies" => Shown::from_value(json!(instance.map(Instance::dependencies))),
                _ => Shown::of(instance.and_then(|it| it.fields.get(field).copied())),
            };
            self.leaves.push(ValueDiff {
                path: format!("@{field}"),
                before: value(before),
                after: value(after),
                sensitive: false,
            });
        }
        let (leaves, instance) = (std::mem::take(&mut self.leaves), change.instance());
        InstanceDiff {
            address: instance.address.clone(),
            action: change.action,
            previous_address: before.filter(|_| change.action == Action::Move).map(|it| it.address.clone()),
            deposed: instance.deposed.clone(),
            tainted: instance.is_tainted(),
            paths: leaves.iter().filter(|_| both.is_some()).map(|leaf| leaf.path.clone()).collect(),
            values: if with_values { leaves } else { Vec::new() },
        }
    }

    fn output(&mut self, change: OutputChange, with_values: bool) -> OutputDiff {
        let sensitive = [change.before, change.after].into_iter().flatten().any(is_sensitive_output);
        let both = change.before.zip(change.after);
        self.is_update = both.is_some();
        let parts = both.map_or(vec!["value"], |(before, after)| changed_output_parts(before, after));
        if with_values && parts.contains(&"value") {
            if sensitive {
                self.leaf(&change.name, None, None, true);
            } else {
                self.compare(
                    &change.name,
                    change.before.and_then(output_value),
                    change.after.and_then(output_value),
                    0,
                );
            }
        }
        let paths = parts.iter().filter(|part| **part != "value").map(|part| format!("@{part}")).collect();
        let values = std::mem::take(&mut self.leaves);
        OutputDiff { name: change.name, action: change.action, sensitive, paths, values }
    }
}

impl Diff {
    /// No `before` is an empty state.
    pub fn between(before: Option<&Document>, after: &Document, with_values: bool) -> Self {
        let compare = || -> Result<Self> {
            let changes = instance_changes(before, after)?;
            let secrets = Secrets::of(before.into_iter().chain([after]))?;
            let mut walk =
                Walk { secrets: &secrets, leaves: Vec::new(), path_bytes: 0, is_lenient: false, is_update: false };
            Ok(Self {
                changes: changes.iter().map(|change| walk.instance(change, with_values)).collect(),
                outputs: output_changes(before, after)
                    .into_iter()
                    .map(|change| walk.output(change, with_values))
                    .collect(),
                unavailable: (walk.path_bytes > MAX_PATH_BYTES)
                    .then(|| "Too many attributes differ; only the first are shown.".into()),
            })
        };
        compare().unwrap_or_else(|error| Self::unavailable(error.detail))
    }

    pub fn unavailable(why: String) -> Self {
        Self { unavailable: Some(why), ..Self::default() }
    }
}

/// Where two values differ. An empty collection in place of null is no difference: providers write either.
pub fn changed_paths(before: Json, after: Json, secrets: &Secrets) -> Vec<String> {
    let mut walk = Walk { secrets, leaves: Vec::new(), path_bytes: 0, is_lenient: true, is_update: false };
    walk.compare("", Some(before), Some(after), 0);
    walk.leaves.into_iter().map(|leaf| leaf.path).collect()
}

/// The real objects that only `before` knows, and those that only `after` knows, by address.
pub fn ownership_changes(before: Option<&Document>, after: &Document) -> [Vec<String>; 2] {
    let changes = instance_changes(before, after).unwrap_or_default();
    let changes: Vec<_> =
        changes.iter().filter(|it| matches!(it.action, Action::Create | Action::Replace | Action::Delete)).collect();
    let [old, new]: [Vec<&Instance>; 2] = [
        changes.iter().filter_map(|it| it.before.as_ref()).collect(),
        changes.iter().filter_map(|it| it.after.as_ref()).collect(),
    ];
    // An object that only became deposed, or stopped being so, is still known.
    [(&old, &new), (&new, &old)].map(|(side, other)| {
        let known: foldhash::HashSet<_> = other.iter().filter_map(|it| it.identity()).collect();
        let alone = side
            .iter()
            .filter(|it| !it.resource.is_data && it.identity().is_none_or(|identity| !known.contains(&identity)));
        alone.map(|it| it.label()).collect()
    })
}
