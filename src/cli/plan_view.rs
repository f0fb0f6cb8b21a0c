//! Diffs and repair previews, in the look of a plan.

use crate::domain::{
    estate::Affected,
    repair::Repaired,
    state::{
        changes::Action,
        diff::{Diff, InstanceDiff, ValueDiff},
    },
    text::{excerpt, printable},
};

/// A masked value does not tell whether it came or went, so it takes the sign of its `owner`.
fn value_line(value: &ValueDiff, owner: Action) -> String {
    let [before, after] = [&value.before, &value.after].map(|it| excerpt(&it.to_string(), 400));
    let (sign, change) = match (value.sensitive, value.before.is_null(), value.after.is_null()) {
        (true, ..) if matches!(owner, Action::Create | Action::Delete) => {
            (owner.symbol(), "(sensitive value)".to_owned())
        }
        (true, ..) => ("~", "(sensitive value)".to_owned()),
        (_, true, _) => ("+", after),
        (_, _, true) => ("-", before),
        _ => ("~", format!("{before} -> {after}")),
    };
    format!("      {sign} {} = {change}", attribute(&value.path))
}

/// An instance that is masked as a whole has one empty path.
fn attribute(path: &str) -> String {
    if path.is_empty() { "(all attributes)".to_owned() } else { printable(path) }
}

fn instance_lines(change: &InstanceDiff) -> Vec<String> {
    let notes = [
        change.previous_address.as_ref().map(|address| format!(" (moved from {address})")),
        change.deposed.as_ref().map(|key| format!(" (deposed object {key})")),
        change.tainted.then(|| " (tainted)".to_owned()),
    ];
    let heading =
        format!("{:>3} {}{}", change.action.symbol(), change.address, notes.into_iter().flatten().collect::<String>());
    let details: Vec<_> = match change.values.is_empty() {
        true => change.paths.iter().map(|path| format!("      ~ {}", attribute(path))).collect(),
        false => change.values.iter().map(|value| value_line(value, change.action)).collect(),
    };
    [vec![printable(&heading)], details].concat()
}

pub fn diff(diff: &Diff) -> String {
    let mut lines: Vec<_> = diff.changes.iter().flat_map(instance_lines).collect();
    for output in &diff.outputs {
        lines.push(format!("{:>3} output.{}", output.action.symbol(), printable(&output.name)));
        lines.extend(output.values.iter().map(|value| value_line(value, output.action)));
    }
    let count = |action| diff.changes.iter().filter(|change| change.action == action).count();
    let [added, changed, replaced, moved, removed] =
        [Action::Create, Action::Update, Action::Replace, Action::Move, Action::Delete].map(count);
    lines.push(match &diff.unavailable {
        Some(why) => printable(why),
        None if lines.is_empty() => "No changes.".to_owned(),
        None if diff.changes.is_empty() => "\nOnly outputs changed.".to_owned(),
        None => format!("\n{added} added, {changed} changed, {replaced} replaced, {moved} moved, {removed} removed."),
    });
    lines.join("\n")
}

pub fn repair(it: &Repaired) -> String {
    replacement(&it.diff, &it.forgets, &it.reclaims, &it.warnings) + &consumers(&it.consumers)
}

/// A paragraph to append, or nothing.
pub fn consumers(affected: &[Affected]) -> String {
    let line =
        |it: &Affected| format!("\n  {}", printable(&format!("{} ({}) {}", it.consumer, it.address, it.effect())));
    let lines: String = affected.iter().map(line).collect();
    if affected.is_empty() { lines } else { format!("\n\nThis affects workspaces that read its outputs:{lines}") }
}

/// What putting one state in another's place will do.
pub fn replacement(changes: &Diff, forgets: &[String], reclaims: &[String], warnings: &[String]) -> String {
    let list = |heading: &str, addresses: &[String]| {
        let lines: String = addresses.iter().map(|address| format!("\n  {}", printable(address))).collect();
        (!addresses.is_empty()).then(|| format!("{heading}{lines}"))
    };
    let parts = [
        Some(diff(changes)),
        Some("This changes the state only. No infrastructure changes.".to_owned()),
        list(
            "The state will forget these objects. They will be orphaned: import them again, or delete them by hand.",
            forgets,
        ),
        list("The state will claim these objects. If they no longer exist, the next apply creates them.", reclaims),
    ];
    let warnings = warnings.iter().map(|warning| format!("Warning: {}", printable(warning)));
    parts.into_iter().flatten().chain(warnings).collect::<Vec<_>>().join("\n\n")
}
