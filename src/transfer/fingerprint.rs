//! Recognises one state in two spellings, such as its stored bytes and the output of `state pull`.

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::sha256_hex;
use crate::tfstate::Document;

#[derive(Clone, PartialEq)]
pub struct Fingerprint {
    pub lineage: String,
    serial: i64,
    /// A hash of the resources and outputs.
    content: String,
    pub is_empty: bool,
}

/// The rest changes with the client: its version, and the order of the checks' results.
#[derive(Serialize, Deserialize)]
struct Content {
    #[serde(default)]
    resources: Value,
    #[serde(default)]
    outputs: Value,
    /// Format 3, and an encrypted state, hold all they have in these.
    #[serde(default)]
    modules: Value,
    #[serde(default)]
    encrypted_data: Value,
}

fn is_added_by_newer_clients(name: &str, value: &Value) -> bool {
    (name == "identity_schema_version" && *value == 0)
        || (name == "sensitive_attributes" && value.as_array().is_some_and(Vec::is_empty))
}

impl Fingerprint {
    pub fn of(document: &Document) -> Result<Self> {
        let mut content: Content =
            serde_json::from_str(document.text()).map_err(|_| anyhow!("the state nests too deeply to be compared"))?;
        for resource in content.resources.as_array_mut().into_iter().flatten() {
            let instances = resource.get_mut("instances").and_then(Value::as_array_mut);
            for instance in instances.into_iter().flatten().filter_map(Value::as_object_mut) {
                instance.retain(|name, value| !is_added_by_newer_clients(name, value));
            }
        }
        Ok(Self {
            lineage: document.lineage.clone(),
            serial: document.serial,
            content: sha256_hex(&serde_json::to_vec(&content)?),
            is_empty: document.is_empty,
        })
    }
}
