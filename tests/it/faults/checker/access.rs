//! Nothing is granted after a revocation, and nothing passes the gate without an approved plan or an override.

use std::collections::{HashMap, HashSet};

use super::{Rule, Violations, Workspace};
use crate::faults::history::{Call, Histories, Operation, Pass};

/// The request that revoked each credential.
type Revocations<'a> = HashMap<u64, &'a Operation>;

pub fn revocations(histories: &Histories) -> Revocations<'_> {
    let operations = histories.values().flat_map(|history| &history.operations);
    operations
        .filter_map(|it| if let Call::Revoke { credential } = it.call { Some((credential, it)) } else { None })
        .collect()
}

fn is_revoked_before(revocations: &Revocations, credential: u64, operation: &Operation) -> bool {
    revocations.get(&credential).is_some_and(|revocation| revocation.end < operation.start)
}

pub fn check(workspace: &Workspace, revocations: &Revocations, found: &mut Violations) {
    for operation in &workspace.history.operations {
        let is_right = match operation.call {
            Call::Denied => revocations.get(&operation.credential).is_some_and(|it| it.start < operation.end),
            _ => !is_revoked_before(revocations, operation.credential, operation),
        };
        found.require(Rule::Revoked, is_right, operation);
    }
    if workspace.history.is_protected {
        check_gate(workspace, revocations, found);
    }
}

fn check_gate(workspace: &Workspace, revocations: &Revocations, found: &mut Violations) {
    let history = workspace.history;
    let (mut bases, mut approvals) = (HashMap::new(), HashMap::new());
    for operation in &history.operations {
        match &operation.call {
            Call::Plan { id, base } => _ = bases.insert(id, *base),
            Call::Approve { plan } => _ = approvals.insert(plan, operation),
            _ => {}
        }
    }

    let (mut passes, mut used) = (HashMap::new(), HashSet::new());
    for lock in &history.operations {
        let Call::Lock { id, pass, granted: true } = &lock.call else { continue };
        let is_cleared = match pass {
            Some(Pass::Plan(plan)) => {
                let stands =
                    |it: &&Operation| it.start < lock.end && !is_revoked_before(revocations, it.credential, lock);
                approvals.get(plan).is_some_and(stands) && used.insert(plan)
            }
            other => other.is_some(),
        };
        found.require(Rule::Gated, is_cleared, lock);
        passes.insert(id, pass);
    }

    for (before, version) in history.versions.iter().enumerate() {
        let pass = version.lock.as_ref().and_then(|lock| passes.get(lock)?.as_ref());
        let continues_run = before > 0 && history.versions[before - 1].lock == version.lock;
        let is_as_planned = match pass {
            Some(Pass::Plan(plan)) => continues_run || bases.get(plan) == Some(&before),
            other => other.is_some(),
        };
        found.require(Rule::Gated, is_as_planned && version.pass.as_ref() == pass, (before + 1, version));
    }
}
