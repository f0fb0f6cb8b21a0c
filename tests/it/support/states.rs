//! Small documents shaped like the clients' own.

use serde_json::{Value, json};

pub const TERRAFORM_SAMPLE: &str = include_str!("../../samples/state-terraform-1.15.5.json");
pub const ENCRYPTED_SAMPLE: &str = include_str!("../../samples/state-opentofu-1.11.5-encrypted.json");

/// One resource, whose `input` is `value`, in the lineage `main`.
pub fn state(serial: u64, value: &str) -> String {
    state_in("main", serial, value)
}

pub fn state_in(lineage: &str, serial: u64, value: &str) -> String {
    document(lineage, serial, vec![resource("terraform_data", "it", json!({ "id": "1", "input": value }))])
}

pub fn empty_state(serial: u64) -> String {
    document("main", serial, Vec::new())
}

pub fn resource(kind: &str, name: &str, attributes: Value) -> Value {
    let provider = r#"provider["terraform.io/builtin/terraform"]"#;
    let instance = json!({ "schema_version": 0, "attributes": attributes, "sensitive_attributes": [] });
    json!({ "mode": "managed", "type": kind, "name": name, "provider": provider, "instances": [instance] })
}

pub fn document(lineage: &str, serial: u64, resources: Vec<Value>) -> String {
    let resources = Value::from(resources);
    format!(
        r#"{{"version":4,"terraform_version":"1.11.5","serial":{serial},"lineage":"{lineage}","outputs":{{}},"resources":{resources}}}"#
    ) + "\n"
}

/// Text that compresses about as well as identifiers do, and is the same for the same seed.
pub fn filler(seed: u64, bytes: usize) -> String {
    let words = (0..bytes.div_ceil(16) as u64).map(|n| (n ^ seed.rotate_left(40)).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    words.map(|word| format!("{:016x}", word ^ word >> 29)).collect()
}

pub fn lock_body(id: &str, operation: &str) -> Value {
    json!({
        "ID": id, "Operation": operation, "Info": "", "Who": "user@host", "Version": "1.11.5",
        "Created": "2026-01-31T09:30:00.123456789Z", "Path": "",
    })
}

/// A state whose outputs are `name: value`, sensitive if the name starts with `secret`.
pub fn with_outputs(serial: u64, outputs: Value, resources: Vec<Value>) -> String {
    let mut state: Value = document("main", serial, resources).parse().unwrap();
    for (name, value) in outputs.as_object().unwrap() {
        state["outputs"][name] = json!({ "value": value, "type": "string", "sensitive": name.starts_with("secret") });
    }
    state.to_string()
}

pub fn data_source(kind: &str, name: &str, attributes: Value) -> Value {
    let mut source = resource(kind, name, attributes);
    source["mode"] = "data".into();
    source
}

/// A `terraform_remote_state` that has read `outputs` from the workspace `producer`.
pub fn remote_state(producer: &str, outputs: Value) -> Value {
    let config =
        json!({ "address": format!("https://state.example/outputs/{producer}"), "password": "consumer-password" });
    let dynamic = |value| json!({ "value": value, "type": ["object", {}] });
    let attributes = json!({ "backend": "http", "config": dynamic(config), "outputs": dynamic(outputs) });
    data_source("terraform_remote_state", producer.rsplit('/').next().unwrap(), attributes)
}
