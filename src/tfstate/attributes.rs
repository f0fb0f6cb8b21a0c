//! Walks two values side by side, and collects the leaves that differ, with secrets masked.

use std::{collections::BTreeSet, fmt::Write};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    address::is_identifier,
    json::{Json, MAX_DESCENT, levels_of},
    keys::quoted,
    secrets::{Secrets, unwrapped},
    shown::Shown,
};

/// What a leaf takes in an answer, apart from its path and its values.
const LEAF_BYTES: usize = 160;
/// Each level of a changed value is parsed again for each level above it. A walk ends once it has parsed its states
/// this often, which only a large value at a great depth comes to.
const MAX_SCANS: usize = 100;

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
    pub fn masked(path: String) -> Self {
        Self { path, before: Shown::default(), after: Shown::default(), sensitive: true }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Comparison {
    /// Both states have the instance or output, and every difference must be named.
    Update,
    /// Only one state has it.
    CreateOrDelete,
    /// Before and after a refresh. An empty collection counts as null, since providers write either, and a member
    /// that only one side has is a leaf, whatever it holds.
    Drift,
}

/// The leaves of one comparison.
#[derive(Default)]
pub struct Leaves {
    pub found: Vec<ValueDiff>,
    /// There are more, for which the answer had no room.
    pub is_cut: bool,
}

/// Compares any number of values, within one allowance of bytes for all their leaves.
pub struct Walk<'a> {
    secrets: &'a Secrets,
    with_values: bool,
    bytes_left: usize,
    scanned: usize,
    max_scanned: usize,
    comparison: Comparison,
    /// Where the walk is. It is one buffer, since a path may be long and have many members below it.
    path: String,
    leaves: Leaves,
}

/// The path of an object's member.
pub fn member_path(path: &str, key: &str) -> String {
    let mut path = path.to_owned();
    push_member(&mut path, key);
    path
}

fn push_member(path: &mut String, key: &str) {
    if !is_identifier(key) {
        path.extend(["[", &quoted(key), "]"]);
    } else if path.is_empty() {
        path.push_str(key);
    } else {
        path.extend([".", key]);
    }
}

impl<'a> Walk<'a> {
    pub fn new(secrets: &'a Secrets, with_values: bool, max_bytes: usize, state_size: usize) -> Self {
        Self {
            secrets,
            with_values,
            bytes_left: max_bytes,
            scanned: 0,
            max_scanned: MAX_SCANS * state_size.max(1 << 20),
            comparison: Comparison::Update,
            path: String::new(),
            leaves: Leaves::default(),
        }
    }

    /// Each leaf's path starts with `root`.
    pub fn leaves(&mut self, comparison: Comparison, root: &str, before: Option<Json>, after: Option<Json>) -> Leaves {
        self.comparison = comparison;
        root.clone_into(&mut self.path);
        self.compare(before, after, 0);
        std::mem::take(&mut self.leaves)
    }

    /// Adds a difference that is not in the attributes to `leaves`, if there is room for it.
    pub fn add_to(&mut self, leaves: &mut Leaves, leaf: impl FnOnce() -> ValueDiff) {
        self.leaves = std::mem::take(leaves);
        if !self.cuts_here() {
            self.add(leaf());
        }
        *leaves = std::mem::take(&mut self.leaves);
    }

    fn add_leaf(&mut self, before: Option<Json>, after: Option<Json>) {
        let [before, after] = [before, after].map(|value| Shown::of(value.filter(|_| self.with_values)));
        self.add(ValueDiff { path: self.path.clone(), before, after, sensitive: false });
    }

    fn add_masked_leaf(&mut self) {
        self.add(ValueDiff::masked(self.path.clone()));
    }

    /// The leaf that uses up the allowance is still added, so that one large value can always be seen.
    fn add(&mut self, leaf: ValueDiff) {
        // An answer has each path twice: among the paths, and with its values.
        let bytes = LEAF_BYTES + 2 * leaf.path.len() + leaf.before.json().0.len() + leaf.after.json().0.len();
        self.bytes_left = self.bytes_left.saturating_sub(bytes);
        self.leaves.found.push(leaf);
    }

    /// Whether an allowance is used up. It is asked only where a difference is known, which is then left out.
    fn cuts_here(&mut self) -> bool {
        self.leaves.is_cut |= self.bytes_left == 0 || self.scanned > self.max_scanned;
        self.leaves.is_cut
    }

    fn are_same(&mut self, before: Option<Json>, after: Option<Json>) -> bool {
        Json::same_or_null_counting(before, after, &mut self.scanned)
    }

    fn compare(&mut self, before: Option<Json>, after: Option<Json>, depth: usize) {
        if self.leaves.is_cut || self.are_same(before, after) || self.cuts_here() {
            return;
        }
        let listed = self.leaves.found.len();
        self.compare_contents(before, after, depth);

        // No leaf differs when only a type does, or when an object of nulls came or went. Then both are shown whole.
        if self.comparison == Comparison::Update && self.leaves.found.len() == listed && !self.leaves.is_cut {
            if [before, after].into_iter().flatten().any(|value| self.secrets.are_within(value)) {
                self.add_masked_leaf();
            } else {
                self.add_leaf(before, after);
            }
        }
    }

    fn compare_contents(&mut self, before: Option<Json>, after: Option<Json>, depth: usize) {
        let stored = [before, after];
        let [before, after] = stored.map(|value| value.map(unwrapped).filter(|value| !value.is_null()));
        let sides = || [before, after].into_iter().flatten();
        let are_both_empty = self.comparison == Comparison::Drift && sides().all(Json::holds_nothing);
        if are_both_empty || (stored != [before, after] && self.are_same(before, after)) {
            return;
        }
        if depth >= MAX_DESCENT || sides().any(|value| self.secrets.covers(value)) {
            return self.add_masked_leaf();
        }

        let [old_fields, new_fields] = [before, after].map(|value| value.and_then(Json::fields).unwrap_or_default());
        let [old_items, new_items] = [before, after].map(|value| value.and_then(Json::items).unwrap_or_default());
        let members = (old_fields.len() + old_items.len()).max(new_fields.len() + new_items.len());

        // A container with members is never shown whole, since each of them must pass the mask. An empty one is
        // shown only if the other side has no members to tell the difference by.
        let is_shown = |value: &Json| !value.is_container() || (value.holds_nothing() && members == 0);
        let [old_leaf, new_leaf] = [before, after].map(|value| value.filter(is_shown));
        if old_leaf.is_some() || new_leaf.is_some() {
            self.add_leaf(old_leaf, new_leaf);
        } else if members == 0 {
            // A container that is too large to open.
            self.add_masked_leaf();
        }

        let depth = depth + levels_of(members);
        let own_path = self.path.len();
        for key in old_fields.keys().chain(new_fields.keys()).collect::<BTreeSet<_>>() {
            // The names of attributes come from the provider. Any key below them may be a secret.
            if own_path > 0 && self.secrets.taints(key) {
                self.path.push_str("[(sensitive)]");
            } else {
                push_member(&mut self.path, key);
            }
            self.compare_member(old_fields.get(key).copied(), new_fields.get(key).copied(), depth);
            self.path.truncate(own_path);
        }
        for at in 0..old_items.len().max(new_items.len()) {
            write!(self.path, "[{at}]").expect("writing to a string succeeds");
            self.compare_member(old_items.get(at).copied(), new_items.get(at).copied(), depth);
            self.path.truncate(own_path);
        }
    }

    fn compare_member(&mut self, before: Option<Json>, after: Option<Json>, depth: usize) {
        let is_one_sided = before.xor(after).is_some_and(|only| !only.is_null());
        if self.comparison != Comparison::Drift || !is_one_sided {
            self.compare(before, after, depth);
        } else if !self.cuts_here() {
            self.add_masked_leaf();
        }
    }
}

/// Where a refresh changed a value.
pub fn changed_paths(before: Json, after: Json, secrets: &Secrets) -> Vec<String> {
    let leaves = Walk::new(secrets, false, 1 << 20, before.0.len().max(after.0.len())).leaves(
        Comparison::Drift,
        "",
        Some(before),
        Some(after),
    );
    leaves.found.into_iter().map(|leaf| leaf.path).collect()
}
