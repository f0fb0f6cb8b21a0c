//! The checker can fail: each test breaks a sound history in one way.

use super::{
    checker::{Rule, check},
    history::{Call, History, Operation, Outcome, Version},
};
use crate::support::states::state;

fn read(serial: u64, value: &str) -> Call {
    Call::Read { state: Some(state(serial, value)) }
}

fn write(lock: &str, parent: Option<String>, state: String, stored: bool) -> Call {
    Call::Write { lock: lock.into(), parent, state, stored }
}

fn rollback(outcome: Outcome) -> Call {
    Call::Rollback { reason: "undo".into(), source: state(1, "a"), outcome }
}

/// Operation N lasts from tick 10 N to tick 10 N + 5.
fn sound() -> History {
    let calls = [
        Call::Lock { id: "A".into(), granted: true },
        Call::Read { state: None },
        write("A", None, state(1, "a"), true),
        Call::Lock { id: "X".into(), granted: false },
        write("X", None, state(9, "x"), false),
        Call::Unlock { id: "A".into() },
        Call::Lock { id: "B".into(), granted: true },
        read(1, "a"),
        write("B", Some(state(1, "a")), state(2, "b"), true),
        Call::Unlock { id: "B".into() },
        rollback(Outcome::Done { version: 3 }),
        read(3, "a"),
    ];
    let versions = [(state(1, "a"), None), (state(2, "b"), None), (state(3, "a"), Some("undo".into()))];
    let audit = [
        ("lock.acquire", "A"),
        ("state.write", "1"),
        ("lock.release", "A"),
        ("lock.acquire", "B"),
        ("state.write", "2"),
        ("lock.release", "B"),
        ("workspace.rollback", "3"),
    ];
    History {
        operations: calls
            .into_iter()
            .zip(0..)
            .map(|(call, n)| Operation { start: 10 * n, end: 10 * n + 5, call })
            .collect(),
        versions: versions.map(|(state, reason)| Version { state, reason }).into(),
        audit: audit.map(|(action, subject)| (action.into(), subject.into())).into(),
    }
}

fn broken_rules(change: impl FnOnce(&mut History)) -> Vec<Rule> {
    let mut history = sound();
    change(&mut history);
    check(&history).into_iter().map(|(rule, _)| rule).collect()
}

#[track_caller]
fn breaks(rule: Rule, change: impl FnOnce(&mut History)) {
    let broken = broken_rules(change);
    assert!(broken.contains(&rule), "{rule:?} is not among {broken:?}");
}

#[test]
fn sound_histories_pass() {
    assert_eq!(broken_rules(|_| {}), []);
    assert_eq!(broken_rules(|it| it.operations[10].call = rollback(Outcome::Unknown)), []);
    // A read that overlaps a change may see either side of it.
    for call in [read(2, "b"), read(3, "a")] {
        assert_eq!(broken_rules(|it| it.operations[11] = Operation { start: 101, end: 102, call }), []);
    }
}

#[test]
fn two_holders_are_caught() {
    breaks(Rule::OneHolder, |it| (it.operations[5].start, it.operations[5].end) = (66, 67));
    breaks(Rule::OneHolder, |it| it.operations[3].call = Call::Lock { id: "X".into(), granted: true });
}

#[test]
fn a_lock_that_does_not_hold_is_caught() {
    breaks(Rule::OnlyTheHolderWrites, |it| it.operations[4].call = write("X", None, state(9, "x"), true));
    breaks(Rule::OnlyTheHolderWrites, |it| it.operations[4].call = write("A", None, state(9, "x"), false));
    breaks(Rule::OnlyTheHolderWrites, |it| (it.operations[10].start, it.operations[10].end) = (86, 87));
}

#[test]
fn a_lost_change_is_caught() {
    breaks(Rule::NothingLost, |it| it.versions[1].state.push(' '));
    breaks(Rule::NothingLost, |it| it.versions.truncate(2));
}

#[test]
fn a_version_that_nobody_made_is_caught() {
    breaks(Rule::NothingInvented, |it| it.versions.push(Version { state: state(9, "x"), reason: None }));
    breaks(Rule::NothingInvented, |it| it.versions.insert(0, it.versions[0].clone()));
    breaks(Rule::NothingInvented, |it| it.versions[2].state = state(3, "b"));
    breaks(Rule::NothingInvented, |it| it.operations[10].call = rollback(Outcome::Refused));
}

#[test]
fn a_write_over_an_unseen_version_is_caught() {
    breaks(Rule::NothingOverwritten, |it| it.operations[8].call = write("B", None, state(2, "b"), true));
}

#[test]
fn a_wrong_read_is_caught() {
    breaks(Rule::ExactReads, |it| it.operations[7].call = Call::Read { state: Some(state(1, "a").trim().into()) });
    breaks(Rule::NoFalse404, |it| it.operations[7].call = Call::Read { state: None });
}

#[test]
fn a_stale_or_early_version_is_caught() {
    breaks(Rule::RealTimeOrder, |it| it.operations[11].call = read(2, "b"));
    breaks(Rule::RealTimeOrder, |it| it.operations[11] = Operation { start: 76, end: 77, call: read(3, "a") });
    breaks(Rule::RealTimeOrder, |it| (it.operations[10].start, it.operations[10].end) = (56, 57));
}

#[test]
fn a_missing_doubled_or_spurious_audit_entry_is_caught() {
    for index in 0..sound().audit.len() {
        breaks(Rule::Audited, |it| drop(it.audit.remove(index)));
        breaks(Rule::Audited, |it| it.audit.push(it.audit[index].clone()));
    }
    breaks(Rule::Audited, |it| it.audit.push(("state.write".into(), "4".into())));
}
