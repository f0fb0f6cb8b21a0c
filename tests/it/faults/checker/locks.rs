//! A lock is surely held from the answer that granted it until its unlock is sent.

use std::collections::HashMap;

use super::{Rule, Violations, Workspace};
use crate::faults::history::{Call, Outcome};

pub fn check(workspace: &Workspace, found: &mut Violations) {
    let operations = &workspace.history.operations;
    let mut holds = HashMap::new();
    for operation in operations {
        if let Call::Lock { id, granted: true, .. } = &operation.call {
            holds.insert(id, (operation.end, u64::MAX));
        }
    }
    for operation in operations {
        if let Call::Unlock { id, .. } = &operation.call {
            holds.entry(id).and_modify(|hold| hold.1 = operation.start);
        }
    }
    let mut in_order: Vec<_> = holds.iter().map(|(id, (from, until))| (*from, *until, id)).collect();
    in_order.sort();
    for pair in in_order.windows(2) {
        found.require(Rule::OneHolder, pair[0].1 < pair[1].0, pair);
    }
    for operation in operations {
        let covers = |from, until| from < operation.start && operation.end < until;
        let lawful = match &operation.call {
            Call::Write { lock, stored, .. } => *stored == holds.get(lock).is_some_and(|it| covers(it.0, it.1)),
            Call::Repair { outcome: Outcome::Done { .. }, .. } => {
                let begun = &in_order[..in_order.partition_point(|it| it.0 < operation.start)];
                !begun.last().is_some_and(|it| covers(it.0, it.1))
            }
            _ => true,
        };
        found.require(Rule::OnlyTheHolderWrites, lawful, operation);
    }
}
