//! What the clients saw, and what the server held at the end.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value;

/// How many of each workspace's newest versions retention keeps, unless they are earlier snapshots of a run.
pub const KEPT_VERSIONS: usize = 40;
/// A secret starts with this, and is as long as its marker.
pub const SECRET: &str = "password-";

/// By workspace.
pub type Histories = BTreeMap<String, History>;
pub type State = Arc<str>;

#[derive(Clone, Debug, Default)]
pub struct History {
    pub is_protected: bool,
    pub operations: Vec<Operation>,
    /// Version 1 comes first.
    pub versions: Vec<Version>,
    /// The action of each entry about a version or a lock, and the number or the ID that it names.
    pub audit: Vec<(String, String)>,
    pub audited_reads: usize,
}

/// `start` and `end` are ticks of a clock that all clients share. They span the retries too.
#[derive(Clone, Debug)]
pub struct Operation {
    pub start: u64,
    pub end: u64,
    /// The number of the credential that it was sent with.
    pub credential: u64,
    pub call: Call,
}

/// No two locks share an ID, no two writes a state, and no two repairs a reason.
#[derive(Clone, Debug)]
pub enum Call {
    Lock {
        id: String,
        pass: Option<Pass>,
        granted: bool,
    },
    Unlock {
        id: String,
        forced: bool,
    },
    /// `None` is a 404.
    Read {
        state: Option<State>,
    },
    /// `parent` is the state that the writer had last read or written.
    Write {
        lock: String,
        parent: Option<State>,
        state: State,
        stored: bool,
    },
    Repair {
        reason: String,
        kind: Repair,
        outcome: Outcome,
    },
    /// `versions` are those that the server said it had redacted.
    Redact {
        secret: String,
        versions: Vec<usize>,
    },
    Retain,
    Plan {
        id: String,
        base: usize,
    },
    Approve {
        plan: String,
    },
    Revoke {
        credential: u64,
    },
    /// Any request that got 401 or 403.
    Denied,
}

/// What a run has asked to get through the gate with.
#[derive(Clone, Debug, PartialEq)]
pub enum Pass {
    Plan(String),
    Override,
}

#[derive(Clone, Debug)]
pub enum Repair {
    Rollback {
        source: State,
    },
    Push {
        parent: State,
        state: State,
    },
    Merge {
        base: State,
        refused: State,
    },
    /// A move is in the histories of both its workspaces.
    MoveOut {
        object: String,
    },
    MoveIn {
        object: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Done {
        version: usize,
    },
    Refused,
    /// No answer came, so it may or may not have happened.
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub struct Version {
    pub serial: u64,
    pub lock: Option<String>,
    /// Only a repair's.
    pub reason: Option<String>,
    /// What the server says that it came through the gate with.
    pub pass: Option<Pass>,
    /// None if it is purged.
    pub state: Option<State>,
    pub is_redacted: bool,
}

impl Call {
    /// None for the second side of a move, which is no request of its own.
    pub fn kind(&self) -> Option<String> {
        let either = |holds: bool, yes, no| if holds { yes } else { no };
        let kind = match self {
            Self::Lock { pass: None, granted, .. } => either(*granted, "lock granted", "lock refused"),
            Self::Lock { granted, .. } => either(*granted, "lock with a pass granted", "lock with a pass refused"),
            Self::Unlock { forced, .. } => either(*forced, "unlock forced", "unlock"),
            Self::Read { .. } => "read",
            Self::Write { stored, .. } => either(*stored, "write stored", "write refused"),
            Self::Repair { kind, outcome, .. } => {
                let kind = match kind {
                    Repair::Rollback { .. } => "rollback",
                    Repair::Push { .. } => "push",
                    Repair::Merge { .. } => "merge",
                    Repair::MoveOut { .. } => "move",
                    Repair::MoveIn { .. } => return None,
                };
                let outcome = match outcome {
                    Outcome::Done { .. } => "done",
                    Outcome::Refused => "refused",
                    Outcome::Unknown => "unanswered",
                };
                return Some(format!("{kind} {outcome}"));
            }
            Self::Redact { .. } => "redaction",
            Self::Retain => "retention",
            Self::Plan { .. } => "plan",
            Self::Approve { .. } => "approval",
            Self::Revoke { .. } => "revocation",
            Self::Denied => "denied",
        };
        Some(kind.to_owned())
    }
}

/// 0 for bytes that are no state, which the checker reports.
pub fn serial(state: &str) -> u64 {
    let digits = state.split_once("\"serial\":").and_then(|(_, rest)| rest.split([',', '}']).next());
    digits.and_then(|digits| digits.trim().parse().ok()).unwrap_or(0)
}

/// The attributes of each resource, by its address.
pub fn resources(state: &str) -> BTreeMap<String, Value> {
    let state: Value = state.parse().unwrap_or_default();
    let entry = |it: &Value| {
        (format!("{}.{}", it["type"], it["name"]).replace('"', ""), it["instances"][0]["attributes"].clone())
    };
    state["resources"].as_array().into_iter().flatten().map(entry).collect()
}

/// The addresses of the resources that only moves take from one workspace to another.
pub fn objects(state: &str) -> Vec<String> {
    resources(state).into_keys().filter(|address| address.starts_with("box.")).collect()
}
