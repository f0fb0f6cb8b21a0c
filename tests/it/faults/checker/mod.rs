//! The model: a workspace is a list of versions that only grows, and one lock. It uses none of the server's code.

mod access;
mod changes;
mod locks;
mod order;
mod ownership;

use std::{collections::HashMap, fmt::Debug};

use super::{
    history::{Call, Histories, History, Operation, Outcome, Repair, State, serial},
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
    Redacted,
    OneOwner,
    Gated,
    Revoked,
}

/// Each rule that is broken, with the evidence.
#[derive(Default)]
pub struct Violations(pub Vec<(Rule, String)>);

impl Violations {
    fn require(&mut self, rule: Rule, holds: bool, evidence: impl Debug) {
        if !holds {
            self.0.push((rule, format!("{evidence:?}")));
        }
    }
}

pub fn check(histories: &Histories) -> Violations {
    let mut found = Violations::default();
    let workspaces: Vec<_> = histories.iter().map(|(name, history)| Workspace::of(name, history)).collect();
    let revocations = access::revocations(histories);
    for workspace in &workspaces {
        let earlier = found.0.len();
        locks::check(workspace, &mut found);
        changes::check(workspace, &mut found);
        order::check(workspace, &mut found);
        access::check(workspace, &revocations, &mut found);
        check_audit(workspace, &mut found);
        found.0[earlier..].iter_mut().for_each(|(_, evidence)| *evidence = format!("{}: {evidence}", workspace.name));
    }
    ownership::check(&workspaces, &mut found);
    found
}

/// A history, with its operations and its versions matched to each other.
struct Workspace<'a> {
    name: &'a str,
    history: &'a History,
    by_serial: HashMap<u64, usize>,
    by_reason: HashMap<&'a str, usize>,
    /// The operation that made each version.
    authors: HashMap<usize, &'a Operation>,
    /// The bytes that each version was made with. Nobody knows those of a repair that was purged unread.
    originals: HashMap<usize, &'a State>,
}

impl<'a> Workspace<'a> {
    fn of(name: &'a str, history: &'a History) -> Self {
        let versions = || history.versions.iter().zip(1..);
        let mut it = Self {
            name,
            history,
            by_serial: versions().map(|(version, number)| (version.serial, number)).collect(),
            by_reason: versions().filter_map(|(version, number)| Some((version.reason.as_deref()?, number))).collect(),
            authors: HashMap::new(),
            originals: HashMap::new(),
        };
        for operation in &history.operations {
            let Some(version) = it.version_of(&operation.call) else { continue };
            match &operation.call {
                Call::Read { state } => {
                    state.iter().for_each(|state| _ = it.originals.entry(version).or_insert(state));
                    continue;
                }
                Call::Write { state, .. } | Call::Repair { kind: Repair::Push { state, .. }, .. } => {
                    it.originals.insert(version, state);
                }
                _ => {}
            }
            it.authors.insert(version, operation);
        }
        for (version, number) in versions().filter(|(version, _)| !version.is_redacted) {
            version.state.iter().for_each(|state| _ = it.originals.entry(number).or_insert(state));
        }
        it
    }

    /// The version that an operation made or read. A 404 read version 0.
    fn version_of(&self, call: &Call) -> Option<usize> {
        match call {
            Call::Read { state: None } => Some(0),
            Call::Read { state: Some(state) } => self.by_serial.get(&serial(state)).copied(),
            Call::Write { state, lock, stored: true, .. } => {
                let number = *self.by_serial.get(&serial(state))?;
                (self.history.versions[number - 1].lock.as_ref() == Some(lock)).then_some(number)
            }
            Call::Repair { reason, outcome, .. } if *outcome != Outcome::Refused => {
                self.by_reason.get(&**reason).copied()
            }
            _ => None,
        }
    }
}

/// One entry for each change, none for a change that never was, and at least one for each read.
fn check_audit(workspace: &Workspace, found: &mut Violations) {
    let history = workspace.history;
    let versions = workspace.authors.iter().map(|(number, author)| {
        let action = match &author.call {
            Call::Repair { kind: Repair::Rollback { .. }, .. } => "workspace.rollback",
            Call::Repair { kind: Repair::Push { .. }, .. } => "version.upload",
            Call::Repair { kind: Repair::Merge { .. }, .. } => "refused.merge",
            Call::Repair { kind: Repair::MoveOut { .. }, .. } => "workspace.move_out",
            Call::Repair { kind: Repair::MoveIn { .. }, .. } => "workspace.move_in",
            _ => "state.write",
        };
        (action, number.to_string())
    });
    let locks = history.operations.iter().filter_map(|operation| match &operation.call {
        Call::Lock { id, granted: true, .. } => Some(("lock.acquire", id.clone())),
        Call::Unlock { id, forced } => Some((if *forced { "lock.force_release" } else { "lock.release" }, id.clone())),
        _ => None,
    });
    let mut entries = tally(history.audit.iter().map(|(action, subject)| (&**action, subject.clone())));
    for change in versions.chain(locks) {
        let count = entries.remove(&change).unwrap_or(0);
        found.require(Rule::Audited, count == 1, (change, "entries", count));
    }
    found.require(Rule::Audited, entries.is_empty(), ("entries without a change", &entries));
    let reads = history.operations.iter().filter(|it| matches!(it.call, Call::Read { state: Some(_) })).count();
    found.require(Rule::Audited, history.audited_reads >= reads, (reads, "reads have", history.audited_reads));
}
