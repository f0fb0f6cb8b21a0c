//! What the clients of one workspace saw, and what the server held for it at the end.

#[derive(Clone, Debug, Default)]
pub struct History {
    pub operations: Vec<Operation>,
    /// Version 1 comes first.
    pub versions: Vec<Version>,
    /// The action of each entry that is no refusal, and the version or lock ID that it names.
    pub audit: Vec<(String, String)>,
}

/// `start` and `end` are ticks of a clock that all clients share. They span the retries too.
#[derive(Clone, Debug)]
pub struct Operation {
    pub start: u64,
    pub end: u64,
    pub call: Call,
}

/// No two locks share an ID, no two writes a state, and no two rollbacks a reason.
#[derive(Clone, Debug)]
pub enum Call {
    Lock {
        id: String,
        granted: bool,
    },
    Unlock {
        id: String,
    },
    /// `None` is a 404.
    Read {
        state: Option<String>,
    },
    /// `parent` is the state that the writer had last read or written.
    Write {
        lock: String,
        parent: Option<String>,
        state: String,
        stored: bool,
    },
    Rollback {
        reason: String,
        source: String,
        outcome: Outcome,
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

#[derive(Clone, Debug)]
pub struct Version {
    pub state: String,
    pub reason: Option<String>,
}

impl Call {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Lock { granted: true, .. } => "lock granted",
            Self::Lock { .. } => "lock refused",
            Self::Unlock { .. } => "unlock",
            Self::Read { .. } => "read",
            Self::Write { stored: true, .. } => "write stored",
            Self::Write { .. } => "write refused",
            Self::Rollback { outcome: Outcome::Done { .. }, .. } => "rollback done",
            Self::Rollback { outcome: Outcome::Refused, .. } => "rollback refused",
            Self::Rollback { .. } => "rollback unanswered",
        }
    }
}

/// 0 for bytes that are no state, which the checker reports.
pub fn serial(state: &str) -> u64 {
    serde_json::from_str::<serde_json::Value>(state).ok().and_then(|state| state["serial"].as_u64()).unwrap_or(0)
}
