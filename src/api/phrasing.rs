//! A diff in a plan's words, for a terminal or a page.

use std::collections::HashMap;

use super::{
    long_values::{Extent, changed_parts, shortened_path},
    repair::OwnedElsewhere,
};
use crate::{
    domain::text::printable,
    tfstate::{
        attributes::ValueDiff,
        changes::Action,
        diff::{Diff, InstanceDiff, OutputDiff},
        keys::visible,
    },
};

pub const STATE_ONLY: &str = "This changes the state only. No infrastructure changes.";
const FORGETS: &str = "The state will forget these objects. Any that still exist will be orphaned: import them again, \
                       or delete them by hand.";
const RECLAIMS: &str = "The state will claim these objects. If they no longer exist, the next apply creates them.";
const HANDS_OVER: &str = "The state will forget these objects, which another workspace owns and goes on managing.";
const SHARES: &str = "The state will claim these objects, which another workspace owns. Both would then manage them.";
const CUT: &str = " (not all of its changes are shown)";

/// An instance or an output that changed.
pub struct Block {
    pub action: Action,
    pub address: String,
    /// Each with its leading space.
    pub notes: String,
    pub lines: Vec<Line>,
    /// How many lines were left out.
    pub more_lines: usize,
}

#[derive(PartialEq)]
pub struct Line {
    pub action: Action,
    pub text: String,
}

/// A masked value does not tell whether it came or went, so it takes the sign of its `owner`.
pub(super) fn value_lines(value: &ValueDiff, owner: Action, extent: Extent) -> Vec<Line> {
    let path = attribute(&value.path);
    if value.sensitive {
        let action = if matches!(owner, Action::Create | Action::Delete) { owner } else { Action::Update };
        return vec![Line { action, text: format!("{path} = (sensitive value)") }];
    }
    let parts = changed_parts(&path, value.before.json(), value.after.json(), extent);
    parts.into_iter().map(|(action, text)| Line { action, text: visible(&printable(&text)) }).collect()
}

fn path_line(path: &str) -> Line {
    Line { action: Action::Update, text: attribute(path) }
}

/// An instance that is masked as a whole has one empty path.
pub(super) fn attribute(path: &str) -> String {
    if path.is_empty() { "(all attributes)".to_owned() } else { printable(&shortened_path(path)) }
}

impl Block {
    fn new(action: Action, address: &str, mut lines: impl Iterator<Item = Line>, max_lines: usize) -> Self {
        let shown = lines.by_ref().take(max_lines).collect();
        Self { action, address: printable(address), notes: String::new(), lines: shown, more_lines: lines.count() }
    }

    pub fn of_paths(action: Action, address: &str, paths: &[String]) -> Self {
        Self::new(action, address, paths.iter().map(|path| path_line(path)), usize::MAX)
    }

    fn of_instance(change: &InstanceDiff, max_lines: usize) -> Self {
        // Where there are values, they name the paths too.
        let paths = if change.values.is_empty() { &change.paths[..] } else { &[] };
        let values = change.values.iter().flat_map(|value| value_lines(value, change.action, Extent::Brief));
        let lines = paths.iter().map(|path| path_line(path)).chain(values);
        let notes = [
            change.previous_address.as_ref().map(|address| format!(" (moved from {address})")),
            change.deposed.as_ref().map(|key| format!(" (deposed object {key})")),
            change.tainted.then(|| " (tainted)".to_owned()),
            change.cut.then(|| CUT.to_owned()),
        ];
        let notes = printable(&notes.into_iter().flatten().collect::<String>());
        Self { notes, ..Self::new(change.action, &change.address, lines, max_lines) }
    }

    fn of_output(output: &OutputDiff, max_lines: usize) -> Self {
        let values = output.values.iter().flat_map(|value| value_lines(value, output.action, Extent::Brief));
        let lines = output.paths.iter().map(|path| path_line(path)).chain(values);
        let notes = if output.cut { CUT.to_owned() } else { String::new() };
        Self { notes, ..Self::new(output.action, &format!("output.{}", output.name), lines, max_lines) }
    }
}

/// A part of a diff that has not been put into words yet.
pub enum Changed<'a> {
    Instance(&'a InstanceDiff),
    Output(&'a OutputDiff),
}

impl Changed<'_> {
    pub fn block(self, max_lines: usize) -> Block {
        match self {
            Self::Instance(change) => Block::of_instance(change, max_lines),
            Self::Output(output) => Block::of_output(output, max_lines),
        }
    }
}

#[derive(serde::Deserialize)]
pub struct DiffFilter {
    /// A part of an address, or of an attribute's path, in any case. Values are not searched.
    #[serde(default)]
    search: String,
    action: Option<Action>,
}

impl DiffFilter {
    pub fn matches(&self, change: &Changed) -> bool {
        let (action, addresses, paths) = match change {
            Changed::Instance(it) => (it.action, [Some(it.address.clone()), it.previous_address.clone()], &it.paths),
            Changed::Output(it) => (it.action, [Some(format!("output.{}", it.name)), None], &it.paths),
        };
        let search = self.search.to_lowercase();
        self.action.is_none_or(|wanted| wanted == action)
            && addresses.iter().flatten().chain(paths).any(|text| text.to_lowercase().contains(&search))
    }
}

pub fn changes(diff: &Diff) -> impl Iterator<Item = Changed<'_>> {
    diff.changes.iter().map(Changed::Instance).chain(diff.outputs.iter().map(Changed::Output))
}

pub fn conclusion(diff: &Diff) -> String {
    let count = |action| diff.changes.iter().filter(|change| change.action == action).count();
    let [added, changed, replaced, moved, removed] =
        [Action::Create, Action::Update, Action::Replace, Action::Move, Action::Delete].map(count);
    match &diff.unavailable {
        Some(why) => printable(why),
        None if diff.changes.is_empty() && diff.outputs.is_empty() => "No changes.".to_owned(),
        None if diff.changes.is_empty() => "Only outputs changed.".to_owned(),
        None => format!("{added} added, {changed} changed, {replaced} replaced, {moved} moved, {removed} removed."),
    }
}

/// The objects that a state will forget or claim, under headings that say what that means.
pub fn ownership(
    forgets: &[String],
    reclaims: &[String],
    elsewhere: &[OwnedElsewhere],
) -> Vec<(&'static str, Vec<String>)> {
    let owners: HashMap<_, _> = elsewhere.iter().map(|it| (&it.address, &it.owner)).collect();
    let alone = |all: &[String]| all.iter().filter(|it| !owners.contains_key(it)).cloned().collect();
    let with_owner = |address: &String| {
        let owner = owners.get(address)?;
        Some(format!("{address} (in {}/{} as {})", owner.project, owner.workspace, owner.address))
    };
    let shared = |all: &[String]| all.iter().filter_map(with_owner).collect();
    let lists: [(_, Vec<String>); 4] = [
        (FORGETS, alone(forgets)),
        (HANDS_OVER, shared(forgets)),
        (RECLAIMS, alone(reclaims)),
        (SHARES, shared(reclaims)),
    ];
    lists.into_iter().filter(|(_, list)| !list.is_empty()).collect()
}
