//! A diff in a plan's words, for a terminal or a page.

use super::long_values::changed_parts;
use crate::{
    domain::text::printable,
    tfstate::{
        changes::Action,
        diff::{Diff, InstanceDiff, OutputDiff, ValueDiff},
        keys::visible,
    },
};

pub const STATE_ONLY: &str = "This changes the state only. No infrastructure changes.";
pub const FORGETS: &str =
    "The state will forget these objects. They will be orphaned: import them again, or delete them by hand.";
pub const RECLAIMS: &str = "The state will claim these objects. If they no longer exist, the next apply creates them.";

/// An instance or an output that changed.
pub struct Block {
    pub action: Action,
    pub address: String,
    /// Each with its leading space.
    pub notes: String,
    pub lines: Vec<Line>,
}

pub struct Line {
    pub action: Action,
    pub text: String,
}

/// A masked value does not tell whether it came or went, so it takes the sign of its `owner`.
fn value_lines(value: &ValueDiff, owner: Action) -> Vec<Line> {
    let path = attribute(&value.path);
    if value.sensitive {
        let action = if matches!(owner, Action::Create | Action::Delete) { owner } else { Action::Update };
        return vec![Line { action, text: format!("{path} = (sensitive value)") }];
    }
    let parts = changed_parts(&path, value.before.json(), value.after.json());
    parts.into_iter().map(|(action, text)| Line { action, text: visible(&printable(&text)) }).collect()
}

fn path_line(path: &str) -> Line {
    Line { action: Action::Update, text: attribute(path) }
}

/// An instance that is masked as a whole has one empty path.
fn attribute(path: &str) -> String {
    if path.is_empty() { "(all attributes)".to_owned() } else { printable(path) }
}

impl Block {
    pub fn of_paths(action: Action, address: &str, paths: &[String]) -> Self {
        let lines = paths.iter().map(|path| path_line(path)).collect();
        Self { action, address: printable(address), notes: String::new(), lines }
    }

    fn of_instance(change: &InstanceDiff) -> Self {
        let notes = [
            change.previous_address.as_ref().map(|address| format!(" (moved from {address})")),
            change.deposed.as_ref().map(|key| format!(" (deposed object {key})")),
            change.tainted.then(|| " (tainted)".to_owned()),
        ];
        let lines = match change.values.is_empty() {
            true => change.paths.iter().map(|path| path_line(path)).collect(),
            false => change.values.iter().flat_map(|value| value_lines(value, change.action)).collect(),
        };
        let notes = printable(&notes.into_iter().flatten().collect::<String>());
        Self { action: change.action, address: printable(&change.address), notes, lines }
    }

    fn of_output(output: &OutputDiff) -> Self {
        let mut block = Self::of_paths(output.action, &format!("output.{}", output.name), &output.paths);
        block.lines.extend(output.values.iter().flat_map(|value| value_lines(value, output.action)));
        block
    }
}

pub fn blocks(diff: &Diff) -> impl Iterator<Item = Block> {
    diff.changes.iter().map(Block::of_instance).chain(diff.outputs.iter().map(Block::of_output))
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
