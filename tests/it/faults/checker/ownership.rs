//! No object is ever owned twice or by nobody.

use std::collections::{BTreeSet, HashMap};

use super::{Rule, Violations, Workspace, order::known_versions};
use crate::faults::history::{Call, Repair, objects};

/// One workspace's part in a move.
#[derive(Debug)]
struct Side {
    is_source: bool,
    /// The first tick at which a client knew the version that the move made, or a later one.
    first_seen: u64,
    /// The last tick at which a read began that found an earlier version.
    last_missed: u64,
}

pub fn check(workspaces: &[Workspace], found: &mut Violations) {
    let mut moves = HashMap::<&str, Vec<Side>>::new();
    for workspace in workspaces {
        let (known, last_reads) = (known_versions(workspace), last_reads(workspace));
        let mut owned = BTreeSet::from_iter(workspace.originals.get(&1).map(|it| objects(it)).unwrap_or_default());
        for number in 1..=workspace.history.versions.len() {
            let call = workspace.authors.get(&number).map(|author| &author.call);
            if let Some(Call::Repair {
                reason,
                kind: kind @ (Repair::MoveOut { object } | Repair::MoveIn { object }),
                ..
            }) = call
            {
                let is_source = matches!(kind, Repair::MoveOut { .. });
                let is_possible = if is_source { owned.remove(object) } else { owned.insert(object.clone()) };
                found.require(Rule::OneOwner, is_possible, (workspace.name, call));
                let first_seen = known.get(known.partition_point(|it| it.1 < number)).map_or(u64::MAX, |it| it.0);
                moves.entry(reason).or_default().push(Side {
                    is_source,
                    first_seen,
                    last_missed: last_reads[number - 1],
                });
            }
            let holds_its_own = workspace.originals.get(&number).is_none_or(|state| objects(state).iter().eq(&owned));
            found.require(Rule::OneOwner, holds_its_own, (workspace.name, number, "must hold", &owned));
        }
    }
    for (reason, sides) in moves {
        let is_one_step = matches!(&sides[..], [a, b]
            if a.is_source != b.is_source && a.last_missed < b.first_seen && b.last_missed < a.first_seen);
        found.require(Rule::OneOwner, is_one_step, (reason, sides));
    }
}

/// For each version, the last tick at which a read began that found it or an earlier one.
fn last_reads(workspace: &Workspace) -> Vec<u64> {
    let mut ticks = vec![0; workspace.history.versions.len() + 1];
    for read in workspace.history.operations.iter().filter(|it| matches!(it.call, Call::Read { .. })) {
        if let Some(version) = workspace.version_of(&read.call) {
            ticks[version] = ticks[version].max(read.start);
        }
    }
    for version in 1..ticks.len() {
        ticks[version] = ticks[version].max(ticks[version - 1]);
    }
    ticks
}
