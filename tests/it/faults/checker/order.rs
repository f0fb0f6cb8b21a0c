//! No operation meets a version older than one that was known before it began, or one not yet sent.

use super::{Rule, Violations, Workspace};
use crate::faults::history::{Call, Operation, Outcome};

/// The tick at which each operation was answered, and the newest version that was known by then.
pub fn known_versions(workspace: &Workspace) -> Vec<(u64, usize)> {
    let is_answered = |it: &&Operation| !matches!(it.call, Call::Repair { outcome: Outcome::Unknown, .. });
    let answered = workspace.history.operations.iter().filter(is_answered);
    let mut known: Vec<_> = answered.filter_map(|it| Some((it.end, workspace.version_of(&it.call)?))).collect();
    known.sort();
    for index in 1..known.len() {
        known[index].1 = known[index].1.max(known[index - 1].1);
    }
    known
}

fn first_to_know<'a>(workspace: &Workspace<'a>, version: usize) -> Option<&'a Operation> {
    let operations = workspace.history.operations.iter();
    operations.filter(|it| workspace.version_of(&it.call) == Some(version)).min_by_key(|it| it.end)
}

pub fn check(workspace: &Workspace, found: &mut Violations) {
    let known = known_versions(workspace);
    for operation in &workspace.history.operations {
        let floor = known[..known.partition_point(|it| it.0 < operation.start)].last().map_or(0, |it| it.1);
        let evidence = (operation, "the newest version known", floor);
        match (&operation.call, workspace.version_of(&operation.call)) {
            (_, None) => {}
            (Call::Read { .. }, Some(0)) => found.require(Rule::NoFalse404, floor == 0, evidence),
            (Call::Read { .. }, Some(version)) => {
                let author = workspace.authors.get(&version);
                let sent = author.is_none_or(|author| author.start < operation.end);
                let first_to_know = (version < floor).then(|| first_to_know(workspace, floor));
                let evidence = (evidence, "read", version, "made by", author, "newest known to", first_to_know);
                found.require(Rule::RealTimeOrder, sent && version >= floor, evidence);
            }
            (_, Some(version)) => found.require(Rule::RealTimeOrder, version > floor, evidence),
        }
    }
}
