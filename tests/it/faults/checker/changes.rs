//! What each version must hold, when it is made and at the end.

use super::{Rule, Violations, Workspace};
use crate::faults::history::{Call, KEPT_VERSIONS, Outcome, Repair, SECRET, resources, serial};

pub fn check(workspace: &Workspace, found: &mut Violations) {
    let versions = &workspace.history.versions;
    for operation in &workspace.history.operations {
        let version = workspace.version_of(&operation.call);
        match &operation.call {
            Call::Write { stored: true, .. } => found.require(Rule::NothingLost, version.is_some(), operation),
            Call::Repair { outcome: Outcome::Done { version: told }, .. } => {
                found.require(Rule::NothingLost, version == Some(*told), operation);
            }
            Call::Read { state: Some(state) } => {
                let original = version.and_then(|version| workspace.originals.get(&version));
                found.require(Rule::ExactReads, original == Some(&state), operation);
            }
            Call::Redact { secret, versions: redacted } => {
                let mut states = redacted.iter().filter_map(|number| versions.get(number - 1)?.state.as_ref());
                found.require(Rule::Redacted, !states.any(|state| state.contains(secret)), operation);
            }
            _ => {}
        }
    }
    for number in 1..=versions.len() {
        check_making(workspace, number, found);
        check_is_kept(workspace, number, found);
    }
}

fn check_making(workspace: &Workspace, number: usize, found: &mut Violations) {
    let versions = &workspace.history.versions;
    let is_later = number == 1 || versions[number - 2].serial < versions[number - 1].serial;
    let author = workspace.authors.get(&number).filter(|_| is_later);
    found.require(Rule::NothingInvented, author.is_some(), (number, &versions[number - 1]));
    let Some(author) = author else { return };
    let [before, made] = [number - 1, number].map(|number| workspace.originals.get(&number).copied());
    let evidence = (author, "follows", before, "and made", made);
    match (&author.call, before, made) {
        (Call::Write { parent, .. }, ..) => {
            let follows_parent = before == parent.as_ref() && (parent.is_some() || number == 1);
            found.require(Rule::NothingOverwritten, follows_parent, evidence);
        }
        // A rollback may have brought back what the file was made from, under another serial.
        (Call::Repair { kind: Repair::Push { parent, .. }, .. }, Some(before), _) => {
            found.require(Rule::NothingOverwritten, resources(parent) == resources(before), evidence);
        }
        (Call::Repair { kind: Repair::Rollback { source }, .. }, _, Some(made)) => {
            let field = |state| format!("\"serial\":{},", serial(state));
            found.require(Rule::NothingInvented, **made == source.replacen(&field(source), &field(made), 1), evidence);
        }
        (Call::Repair { kind: Repair::Merge { base, refused }, .. }, Some(before), Some(made)) => {
            let (base, mut expected) = (resources(base), resources(before));
            expected.extend(resources(refused).into_iter().filter(|(address, it)| base.get(address) != Some(it)));
            found.require(Rule::NothingOverwritten, resources(made) == expected, evidence);
        }
        (
            Call::Repair { kind: Repair::MoveOut { object } | Repair::MoveIn { object }, .. },
            Some(before),
            Some(made),
        ) => {
            let [mut before, mut made] = [before, made].map(|state| resources(state));
            before.remove(object);
            made.remove(object);
            found.require(Rule::NothingOverwritten, before == made, evidence);
        }
        _ => {}
    }
}

/// A version keeps its bytes, but for the secrets that were redacted, until retention may take it.
fn check_is_kept(workspace: &Workspace, number: usize, found: &mut Violations) {
    let versions = &workspace.history.versions;
    let version = &versions[number - 1];
    let is_kept = match (&version.state, workspace.originals.get(&number)) {
        (None, _) => {
            let is_snapshot = version.lock.is_some() && versions.get(number).is_some_and(|it| it.lock == version.lock);
            is_snapshot || number + KEPT_VERSIONS <= versions.len()
        }
        (Some(state), Some(original)) => {
            let is_marker = |old: &str, new: &str| old.starts_with(SECRET) && new.starts_with("REDACTED-");
            let mut pieces = original.split('"').zip(state.split('"'));
            state.len() == original.len()
                && pieces.all(|(old, new)| old == new || version.is_redacted && is_marker(old, new))
        }
        (Some(_), None) => true,
    };
    found.require(Rule::NothingLost, is_kept, (number, version, "was made as", workspace.originals.get(&number)));
}
