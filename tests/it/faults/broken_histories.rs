//! The checker can fail: each test breaks a sound history in one way.

use serde_json::json;

use super::{
    checker::{Rule, check},
    history::{Call, Histories, History, KEPT_VERSIONS, Operation, Outcome, Pass, Repair, State, Version, serial},
};
use crate::support::states::{document, resource};

const APPROVER: u64 = 7;

/// `parts` are resources: `box.NAME`, or `NAME=VALUE`.
fn state(serial: u64, parts: &str) -> State {
    let one = |part: &str| match part.split_once('=') {
        Some((name, value)) => resource("terraform_data", name, json!({ "input": value })),
        None => resource("box", part.trim_start_matches("box."), json!({})),
    };
    document("main", serial, parts.split_whitespace().map(one).collect()).into()
}

fn lock(id: &str, pass: Option<Pass>, granted: bool) -> Call {
    Call::Lock { id: id.into(), pass, granted }
}

fn unlock(id: &str) -> Call {
    Call::Unlock { id: id.into(), forced: false }
}

fn read(serial: u64, parts: &str) -> Call {
    Call::Read { state: Some(state(serial, parts)) }
}

fn write(lock: &str, parent: Option<State>, state: State, stored: bool) -> Call {
    Call::Write { lock: lock.into(), parent, state, stored }
}

fn repair(reason: &str, kind: Repair, version: usize) -> Call {
    Call::Repair { reason: reason.into(), kind, outcome: Outcome::Done { version } }
}

fn rollback(outcome: Outcome) -> Call {
    Call::Repair { reason: "undo".into(), kind: Repair::Rollback { source: state(1, "it=a") }, outcome }
}

fn plan() -> Option<Pass> {
    Some(Pass::Plan("P".into()))
}

/// Operation N lasts from tick 10 N to tick 10 N + 5. Each version comes with its action, and its lock or its reason.
fn history(calls: Vec<Call>, versions: &[(&str, &str, State)]) -> History {
    let mut history = History { audited_reads: 9, ..History::default() };
    for (call, n) in calls.into_iter().zip(0..) {
        match &call {
            Call::Lock { id, granted: true, .. } => history.audit.push(("lock.acquire".into(), id.clone())),
            Call::Unlock { id, .. } => history.audit.push(("lock.release".into(), id.clone())),
            _ => {}
        }
        history.operations.push(Operation { start: 10 * n, end: 10 * n + 5, credential: 0, call });
    }
    for (&(action, label, ref state), number) in versions.iter().zip(1..) {
        let [lock, reason] =
            [true, false].map(|is_write| (is_write == (action == "state.write")).then(|| label.into()));
        history.versions.push(Version {
            serial: serial(state),
            lock,
            reason,
            state: Some(state.clone()),
            ..Version::default()
        });
        history.audit.push((action.into(), format!("{number}")));
    }
    history
}

fn applied_and_rolled_back() -> History {
    let calls = vec![
        lock("A", None, true),
        Call::Read { state: None },
        write("A", None, state(1, "it=a"), true),
        lock("X", None, false),
        write("X", None, state(9, "it=x"), false),
        unlock("A"),
        lock("B", None, true),
        read(1, "it=a"),
        write("B", Some(state(1, "it=a")), state(2, "it=password-0000000b"), true),
        unlock("B"),
        rollback(Outcome::Done { version: 3 }),
        read(3, "it=a"),
        repair("edit", Repair::Push { parent: state(3, "it=a"), state: state(4, "it=a other=c") }, 4),
        repair("join", Repair::Merge { base: state(3, "it=a"), refused: state(4, "it=d") }, 5),
        Call::Redact { secret: "password-0000000b".into(), versions: vec![2] },
    ];
    let versions = [
        ("state.write", "A", state(1, "it=a")),
        ("state.write", "B", state(2, "it=REDACTED-12345678")),
        ("workspace.rollback", "undo", state(3, "it=a")),
        ("version.upload", "edit", state(4, "it=a other=c")),
        ("refused.merge", "join", state(5, "it=d other=c")),
    ];
    let mut history = history(calls, &versions);
    history.versions[1].is_redacted = true;
    history
}

fn side_of_move(kind: Repair, action: &str, [before, after]: [&str; 2]) -> History {
    let first = write("A", None, state(1, before), true);
    let calls = vec![lock("A", None, true), first, unlock("A"), repair("split", kind, 2), read(2, after)];
    history(calls, &[("state.write", "A", state(1, before)), (action, "split", state(2, after))])
}

fn reviewed() -> History {
    let calls = vec![
        Call::Plan { id: "P".into(), base: 0 },
        Call::Approve { plan: "P".into() },
        lock("A", plan(), true),
        write("A", None, state(1, "it=a"), true),
        unlock("A"),
        Call::Revoke { credential: APPROVER },
        Call::Denied,
        lock("B", Some(Pass::Override), true),
        write("B", Some(state(1, "it=a")), state(2, "it=b"), true),
        unlock("B"),
    ];
    let mut it = history(calls, &[("state.write", "A", state(1, "it=a")), ("state.write", "B", state(2, "it=b"))]);
    (it.operations[1].credential, it.operations[6].credential) = (APPROVER, APPROVER);
    (it.versions[0].pass, it.versions[1].pass) = (plan(), Some(Pass::Override));
    History { is_protected: true, ..it }
}

fn sound() -> Histories {
    let object = || "box.b".to_owned();
    let source = side_of_move(Repair::MoveOut { object: object() }, "workspace.move_out", ["box.a box.b", "box.a"]);
    let target = side_of_move(Repair::MoveIn { object: object() }, "workspace.move_in", ["box.c", "box.b box.c"]);
    let all = [("w", applied_and_rolled_back()), ("source", source), ("target", target), ("protected", reviewed())];
    all.map(|(name, history)| (name.to_owned(), history)).into()
}

fn broken_rules(workspace: &str, change: impl FnOnce(&mut History)) -> Vec<Rule> {
    let mut histories = sound();
    change(histories.get_mut(workspace).unwrap());
    check(&histories).0.into_iter().map(|(rule, _)| rule).collect()
}

#[track_caller]
fn breaks_in(workspace: &str, rule: Rule, change: impl FnOnce(&mut History)) {
    let broken = broken_rules(workspace, change);
    assert!(broken.contains(&rule), "{rule:?} is not among {broken:?}");
}

#[track_caller]
fn breaks(rule: Rule, change: impl FnOnce(&mut History)) {
    breaks_in("w", rule, change);
}

fn during(start: u64, call: Call) -> Operation {
    Operation { start, end: start + 1, credential: 0, call }
}

#[test]
fn sound_histories_pass() {
    assert_eq!(broken_rules("w", |_| {}), []);
    assert_eq!(broken_rules("w", |it| it.operations[10].call = rollback(Outcome::Unknown)), []);
    // A read that overlaps a change may see either side of it.
    for call in [read(2, "it=password-0000000b"), read(3, "it=a")] {
        assert_eq!(broken_rules("w", |it| it.operations[11] = during(101, call)), []);
    }
}

#[test]
fn two_holders_are_caught() {
    breaks(Rule::OneHolder, |it| (it.operations[5].start, it.operations[5].end) = (66, 67));
    breaks(Rule::OneHolder, |it| it.operations[3].call = lock("X", None, true));
}

#[test]
fn a_lock_that_does_not_hold_is_caught() {
    breaks(Rule::OnlyTheHolderWrites, |it| it.operations[4].call = write("X", None, state(9, "it=x"), true));
    breaks(Rule::OnlyTheHolderWrites, |it| it.operations[4].call = write("A", None, state(9, "it=x"), false));
    breaks(Rule::OnlyTheHolderWrites, |it| (it.operations[10].start, it.operations[10].end) = (86, 87));
}

#[test]
fn a_lost_change_is_caught() {
    breaks(Rule::NothingLost, |it| it.versions[0].state = Some(state(1, "it=z")));
    breaks(Rule::NothingLost, |it| it.versions.truncate(2));
    breaks(Rule::NothingLost, |it| it.versions[0].lock = None);
}

#[test]
fn a_version_that_retention_should_have_kept_is_caught() {
    for (later_versions, is_lost) in [(KEPT_VERSIONS - 1, true), (KEPT_VERSIONS, false)] {
        let broken = broken_rules("w", |it| {
            it.versions[0].state = None;
            it.versions.resize(1 + later_versions, Version { state: Some("".into()), ..Version::default() });
        });
        assert_eq!(broken.contains(&Rule::NothingLost), is_lost);
    }
}

#[test]
fn a_redaction_that_does_too_little_or_too_much_is_caught() {
    breaks(Rule::Redacted, |it| it.versions[1].state = Some(state(2, "it=password-0000000b")));
    breaks(Rule::NothingLost, |it| it.versions[1].state = Some(state(2, "is=REDACTED-12345678")));
    breaks(Rule::NothingLost, |it| it.versions[1].is_redacted = false);
}

#[test]
fn a_version_that_nobody_made_is_caught() {
    breaks(Rule::NothingInvented, |it| it.versions.push(Version { serial: 9, ..Version::default() }));
    breaks(Rule::NothingInvented, |it| it.versions.insert(0, it.versions[0].clone()));
    breaks(Rule::NothingInvented, |it| it.operations[11].call = read(3, "it=b"));
    breaks(Rule::NothingInvented, |it| it.operations[10].call = rollback(Outcome::Refused));
}

#[test]
fn a_change_over_an_unseen_version_is_caught() {
    breaks(Rule::NothingOverwritten, |it| it.operations[8].call = write("B", None, state(2, "it=b"), true));
    let stale = Repair::Push { parent: state(2, "it=b"), state: state(4, "it=a other=c") };
    breaks(Rule::NothingOverwritten, |it| it.operations[12].call = repair("edit", stale, 4));
    for merged in ["it=d", "it=a other=c"] {
        breaks(Rule::NothingOverwritten, |it| it.versions[4].state = Some(state(5, merged)));
    }
    breaks_in("target", Rule::NothingOverwritten, |it| it.operations[4].call = read(2, "box.b box.c it=z"));
}

#[test]
fn a_wrong_read_is_caught() {
    breaks(Rule::ExactReads, |it| it.operations[7].call = Call::Read { state: Some(state(1, "it=a").trim().into()) });
    breaks(Rule::NoFalse404, |it| it.operations[7].call = Call::Read { state: None });
}

#[test]
fn a_stale_or_early_version_is_caught() {
    breaks(Rule::RealTimeOrder, |it| it.operations[11].call = read(2, "it=password-0000000b"));
    breaks(Rule::RealTimeOrder, |it| it.operations[11] = during(76, read(3, "it=a")));
    breaks(Rule::RealTimeOrder, |it| (it.operations[10].start, it.operations[10].end) = (56, 57));
}

#[test]
fn a_missing_doubled_or_spurious_audit_entry_is_caught() {
    for index in 0..applied_and_rolled_back().audit.len() {
        breaks(Rule::Audited, |it| drop(it.audit.remove(index)));
        breaks(Rule::Audited, |it| it.audit.push(it.audit[index].clone()));
    }
    breaks(Rule::Audited, |it| it.audit.push(("state.write".into(), "6".into())));
    breaks(Rule::Audited, |it| it.audited_reads = 1);
}

#[test]
fn an_object_with_two_owners_or_none_is_caught() {
    // Only one side of the move has landed.
    for side in ["source", "target"] {
        breaks_in(side, Rule::OneOwner, |it| it.versions.truncate(1));
    }
    breaks_in("source", Rule::OneOwner, |it| it.operations[4].call = read(2, "box.a box.b"));
    breaks_in("target", Rule::OneOwner, |it| it.operations[4].call = read(2, "box.c"));
    // The move is never answered here, so nothing but the other side shows that this read comes too late.
    let late = |it: &mut History| {
        let kind = Repair::MoveIn { object: "box.b".into() };
        it.operations[3].call = Call::Repair { reason: "split".into(), kind, outcome: Outcome::Unknown };
        it.operations[4].call = read(1, "box.c");
    };
    assert_eq!(broken_rules("target", late), [Rule::OneOwner]);
}

#[test]
fn a_write_that_passes_the_gate_without_clearance_is_caught() {
    let breaks = |change: fn(&mut History)| breaks_in("protected", Rule::Gated, change);
    breaks(|it| it.operations[7].call = lock("B", None, true));
    breaks(|it| it.operations[1].call = Call::Approve { plan: "another".into() });
    breaks(|it| (it.operations[1].start, it.operations[1].end) = (26, 27));
    breaks(|it| (it.operations[5].start, it.operations[5].end) = (16, 17));
    breaks(|it| it.operations[0].call = Call::Plan { id: "P".into(), base: 1 });
    breaks(|it| it.versions[1].lock = None);
    breaks(|it| it.versions[0].pass = Some(Pass::Override));
    breaks(|it| {
        it.operations.drain(5..7);
        it.operations[5].call = lock("B", plan(), true);
        it.versions.truncate(1);
    });
}

#[test]
fn anything_that_is_granted_after_a_revocation_is_caught() {
    for call in [read(1, "it=a"), lock("X", None, false), write("X", None, state(9, "it=x"), false)] {
        assert_eq!(broken_rules("protected", |it| it.operations[6].call = call), [Rule::Revoked]);
    }
    breaks(Rule::Revoked, |it| it.operations[7].credential = APPROVER);
    breaks(Rule::Revoked, |it| it.operations[7].call = Call::Denied);
    // A request that overlaps the revocation may go either way.
    let overlapping = Operation { credential: APPROVER, ..during(51, read(1, "it=a")) };
    assert_eq!(broken_rules("protected", |it| it.operations[6] = overlapping), []);
}
