//! What a plan would do, in a form that two plans can be compared by.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde_json::Value;

use crate::transfer::sha256_hex;

/// A hash of each change, by the address of its instance or output.
pub struct PlannedChanges(BTreeMap<String, String>);

#[derive(Deserialize)]
struct ShownPlan {
    #[serde(default)]
    resource_changes: Vec<ShownResource>,
    #[serde(default)]
    output_changes: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
struct ShownResource {
    address: String,
    previous_address: Option<String>,
    deposed: Option<String>,
    change: Value,
}

fn does_something(change: &Value) -> bool {
    change["actions"][0] != "no-op" || !change["importing"].is_null()
}

impl PlannedChanges {
    /// `json` is what `show -json` printed.
    pub fn of(json: &[u8]) -> Result<Self> {
        let plan: ShownPlan = serde_json::from_slice(json).map_err(|_| anyhow!("`show -json` printed no plan"))?;
        let resources = plan.resource_changes.into_iter();
        let resources = resources.filter(|it| does_something(&it.change) || it.previous_address.is_some()).map(|it| {
            (it.deposed.map_or(it.address.clone(), |key| format!("{} (deposed {key})", it.address)), it.change)
        });
        let outputs = plan.output_changes.into_iter().filter(|(_, change)| does_something(change));
        let all = resources.chain(outputs.map(|(name, change)| (format!("output.{name}"), change)));
        Ok(Self(all.map(|(address, change)| (address, sha256_hex(change.to_string().as_bytes()))).collect()))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The addresses for which the two plans differ.
    pub fn differences<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a String> {
        self.0.keys().chain(other.0.keys()).filter(|address| self.0.get(*address) != other.0.get(*address)).collect()
    }
}
