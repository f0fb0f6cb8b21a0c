//! Diffs and repair previews, in the look of a plan.

use crate::{
    api::{
        estate::Affected,
        phrasing::{Block, STATE_ONLY, changes, conclusion, ownership},
        repair::Repaired,
    },
    domain::{names::Target, text::printable},
    tfstate::diff::Diff,
};

pub const DRY_RUN: &str = "This was a dry run: nothing was changed.";

pub fn block(it: Block) -> String {
    let details: String =
        it.lines.iter().map(|line| format!("      {} {}\n", line.action.symbol(), line.text)).collect();
    format!("{:>3} {}{}\n{details}", it.action.symbol(), it.address, it.notes)
}

pub fn diff(diff: &Diff) -> String {
    let listed: String = changes(diff).map(|change| block(change.block(usize::MAX))).collect();
    format!("{listed}{}{}", if listed.is_empty() { "" } else { "\n" }, conclusion(diff))
}

pub fn repair(it: &Repaired) -> String {
    let objects = ownership(&it.forgets, &it.reclaims, &it.owned_elsewhere);
    replacement(&it.diff, &objects, &it.warnings) + &consumers(&it.consumers)
}

/// A paragraph to append, or nothing.
pub fn consumers(affected: &[Affected]) -> String {
    let line =
        |it: &Affected| format!("\n  {}", printable(&format!("{} ({}) {}", it.consumer, it.address, it.effect())));
    let lines: String = affected.iter().map(line).collect();
    if affected.is_empty() { lines } else { format!("\n\nThis affects workspaces that read its outputs:{lines}") }
}

/// One on each line, to append to a heading.
pub fn indented(addresses: impl IntoIterator<Item = impl ToString>) -> String {
    addresses.into_iter().map(|address| format!("\n  {}", printable(&address.to_string()))).collect()
}

pub fn with_warnings(paragraphs: impl Iterator<Item = String>, warnings: &[String]) -> String {
    let warnings = warnings.iter().map(|warning| format!("Warning: {}", printable(warning)));
    paragraphs.chain(warnings).collect::<Vec<_>>().join("\n\n")
}

/// What putting one state in another's place will do. `objects` are addresses under headings.
pub fn replacement(difference: &Diff, objects: &[(&str, Vec<String>)], warnings: &[String]) -> String {
    let lists = objects.iter().map(|(heading, addresses)| format!("{heading}{}", indented(addresses)));
    with_warnings([diff(difference), STATE_ONLY.to_owned()].into_iter().chain(lists), warnings)
}

/// What a repair or a push has done. `replaced` is 0 if there was no state.
pub fn outcome(target: &Target, version: i64, serial: i64, replaced: i64) -> String {
    let done = format!("Version {version} of {target} is current, with serial {serial}.");
    if replaced == 0 || replaced == version {
        return done;
    }
    format!(
        "{done} Next, run a plan with the code that matches it.\nTo undo: statehouse rollback {target} --version {replaced} --reason undo"
    )
}
