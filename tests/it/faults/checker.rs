//! The model: a workspace is a list of versions that only grows, and one lock. It uses none of the server's code.

use std::{collections::HashMap, fmt::Debug};

use super::{
    history::{Call, History, Operation, Outcome, serial},
    tally,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    OneHolder,
    OnlyTheHolderWrites,
    NothingLost,
    NothingInvented,
    NothingOverwritten,
    ExactReads,
    RealTimeOrder,
    NoFalse404,
    Audited,
}

/// Each rule that is broken, with the evidence.
pub fn check(history: &History) -> Vec<(Rule, String)> {
    let mut checker = Checker { history, by_state: HashMap::new(), by_reason: HashMap::new(), violations: Vec::new() };
    for (version, number) in history.versions.iter().zip(1..) {
        checker.by_state.insert(&version.state, number);
        checker.by_reason.extend(version.reason.as_deref().map(|reason| (reason, number)));
    }
    checker.check_locks();
    let authors = checker.check_changes();
    checker.check_order(&authors);
    checker.check_audit();
    checker.violations
}

struct Checker<'a> {
    history: &'a History,
    by_state: HashMap<&'a str, usize>,
    by_reason: HashMap<&'a str, usize>,
    violations: Vec<(Rule, String)>,
}

impl<'a> Checker<'a> {
    fn require(&mut self, rule: Rule, holds: bool, evidence: impl Debug) {
        if !holds {
            self.violations.push((rule, format!("{evidence:?}")));
        }
    }

    /// The version that an operation made or read. A 404 read version 0.
    fn version_of(&self, call: &Call) -> Option<usize> {
        match call {
            Call::Read { state: None } => Some(0),
            Call::Read { state: Some(state) } | Call::Write { state, .. } => self.by_state.get(&**state).copied(),
            Call::Rollback { reason, .. } => self.by_reason.get(&**reason).copied(),
            Call::Lock { .. } | Call::Unlock { .. } => None,
        }
    }

    fn state_before(&self, version: usize) -> Option<&'a str> {
        version.checked_sub(2).map(|index| &*self.history.versions[index].state)
    }

    /// A lock is surely held from the answer that granted it until its unlock is sent.
    fn check_locks(&mut self) {
        let mut holds = HashMap::new();
        for operation in &self.history.operations {
            if let Call::Lock { id, granted: true } = &operation.call {
                holds.insert(id, (operation.end, u64::MAX));
            }
        }
        for operation in &self.history.operations {
            if let Call::Unlock { id } = &operation.call {
                holds.entry(id).and_modify(|hold| hold.1 = operation.start);
            }
        }
        let mut in_order: Vec<_> = holds.iter().map(|(id, (from, until))| (*from, *until, id)).collect();
        in_order.sort();
        for pair in in_order.windows(2) {
            self.require(Rule::OneHolder, pair[0].1 < pair[1].0, pair);
        }
        for operation in &self.history.operations {
            let covers = |from, until| from < operation.start && operation.end < until;
            let lawful = match &operation.call {
                Call::Write { lock, stored, .. } => *stored == holds.get(lock).is_some_and(|it| covers(it.0, it.1)),
                Call::Rollback { outcome: Outcome::Done { .. }, .. } => !in_order.iter().any(|it| covers(it.0, it.1)),
                _ => true,
            };
            self.require(Rule::OnlyTheHolderWrites, lawful, operation);
        }
    }

    /// Returns the operation that made each version.
    fn check_changes(&mut self) -> HashMap<usize, &'a Operation> {
        let mut authors = HashMap::new();
        for operation in &self.history.operations {
            let version = self.version_of(&operation.call);
            match (&operation.call, version) {
                (Call::Write { stored: true, .. }, _) => self.require(Rule::NothingLost, version.is_some(), operation),
                (Call::Rollback { outcome: Outcome::Done { version: told }, .. }, _) => {
                    self.require(Rule::NothingLost, version == Some(*told), operation);
                }
                _ => {}
            }
            let Some(version) = version else { continue };
            match &operation.call {
                Call::Write { stored: true, parent, .. } => {
                    self.require(Rule::NothingOverwritten, self.state_before(version) == parent.as_deref(), operation);
                }
                Call::Rollback { source, outcome, .. } if *outcome != Outcome::Refused => {
                    let field = |serial| format!("\"serial\":{serial},");
                    let before = self.state_before(version).map_or(0, serial);
                    // A refused write may have raised it further.
                    let given = serial(&self.history.versions[version - 1].state);
                    let follows_refusal = self.history.operations.iter().any(
                        |it| matches!(&it.call, Call::Write { state, stored: false, .. } if serial(state) + 1 == given),
                    );
                    let next = if given > before && follows_refusal { given } else { before + 1 };
                    let copy = source.replacen(&field(serial(source)), &field(next), 1);
                    self.require(Rule::NothingInvented, self.history.versions[version - 1].state == copy, operation);
                }
                _ => continue,
            }
            authors.insert(version, operation);
        }
        for (version, number) in self.history.versions.iter().zip(1..) {
            self.require(Rule::NothingInvented, authors.contains_key(&number), (number, version));
        }
        authors
    }

    /// No operation meets a version older than one that was known before it began, or one not yet sent.
    fn check_order(&mut self, authors: &HashMap<usize, &Operation>) {
        let answered = |it: &&Operation| !matches!(it.call, Call::Rollback { outcome: Outcome::Unknown, .. });
        let operations = self.history.operations.iter();
        let mut known: Vec<_> =
            operations.clone().filter(answered).filter_map(|it| Some((it.end, self.version_of(&it.call)?))).collect();
        known.sort();
        for index in 1..known.len() {
            known[index].1 = known[index].1.max(known[index - 1].1);
        }
        for operation in operations {
            let floor = known[..known.partition_point(|it| it.0 < operation.start)].last().map_or(0, |it| it.1);
            let evidence = (operation, "the newest version known", floor);
            match (&operation.call, self.version_of(&operation.call)) {
                (Call::Read { .. }, None) => self.require(Rule::ExactReads, false, operation),
                (Call::Read { .. }, Some(0)) => self.require(Rule::NoFalse404, floor == 0, evidence),
                (Call::Read { .. }, Some(version)) => {
                    let sent = authors.get(&version).is_none_or(|author| author.start < operation.end);
                    self.require(Rule::RealTimeOrder, sent && version >= floor, evidence);
                }
                (_, Some(version)) => self.require(Rule::RealTimeOrder, version > floor, evidence),
                (_, None) => {}
            }
        }
    }

    /// One entry for each change, and none for a change that never was.
    fn check_audit(&mut self) {
        let versions = self.history.versions.iter().zip(1..).map(|(version, number): (_, usize)| {
            (if version.reason.is_some() { "workspace.rollback" } else { "state.write" }, number.to_string())
        });
        let locks = self.history.operations.iter().filter_map(|operation| match &operation.call {
            Call::Lock { id, granted: true } => Some(("lock.acquire", id.clone())),
            Call::Unlock { id } => Some(("lock.release", id.clone())),
            _ => None,
        });
        let mut entries = tally(self.history.audit.iter().map(|(action, subject)| (&**action, subject.clone())));
        for change in versions.chain(locks) {
            let count = entries.remove(&change).unwrap_or(0);
            self.require(Rule::Audited, count == 1, (change, "entries", count));
        }
        self.require(Rule::Audited, entries.is_empty(), ("entries without a change", &entries));
    }
}
