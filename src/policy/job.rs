//! What the server and a policy's process tell each other.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub rego: String,
    /// Further files, by name.
    pub modules: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Allowance {
    pub memory: usize,
    /// Of processor time.
    pub seconds: u64,
}

/// The first line of the process's input. The plan's JSON follows, or nothing if the policy is only to be compiled.
#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    pub source: Source,
    pub allowance: Allowance,
}

/// What a policy says of a plan. It may hold any of the plan's values.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Messages {
    pub denials: Vec<String>,
    pub warnings: Vec<String>,
    /// How many more there were of each.
    pub more_denials: usize,
    pub more_warnings: usize,
}

/// The process's output. The error says why the policy failed.
pub(super) type Answer = Result<Messages, String>;
