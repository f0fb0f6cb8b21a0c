//! Valid states that cost far more than their size to look into. The benchmark uses them too.

use serde_json::{Value, json};

pub fn with_instances(serial: u64, module: &str, instances: &str, outputs: &str) -> String {
    let resource =
        format!(r#"{{"module":{},"mode":"managed","type":"t","name":"r","instances":[{instances}]}}"#, json!(module));
    format!(r#"{{"version":4,"serial":{serial},"lineage":"one","outputs":{{{outputs}}},"resources":[{resource}]}}"#)
}

/// A sensitive value of `length` bytes inside 48 lists.
pub fn nested_secret(serial: u64, length: usize) -> String {
    let value = format!(r#"{}"{}"{}"#, "[".repeat(48), "x".repeat(length), "]".repeat(48));
    let instance = json!({ "attributes": { "id": "i", "v": serial } }).to_string();
    with_instances(serial, "", &instance, &format!(r#""s":{{"value":{value},"type":"string","sensitive":true}}"#))
}

/// One instance with `count` sensitive paths, as `sensitive()` in a loop makes.
pub fn many_marks(serial: u64, count: usize) -> String {
    let keys = || (0..count).map(|n| format!("k{n}"));
    let mark = |key| json!([{ "type": "get_attr", "value": "m" }, { "type": "index", "value": { "value": key, "type": "string" } }]);
    let marked: Value = keys().map(|key| (key.clone(), format!("secret-{key}"))).collect();
    let attributes = json!({ "id": "i", "v": serial, "m": marked, "copy": format!("{serial} secret-k99") });
    let instance = json!({ "attributes": attributes, "sensitive_attributes": keys().map(mark).collect::<Value>() });
    with_instances(serial, "", &instance.to_string(), "")
}

/// Many changed items below one long key, which each of their paths repeats.
pub fn long_path(serial: u64, length: usize) -> String {
    let items: Vec<_> = (serial..serial + length as u64).collect();
    let instance = json!({ "attributes": { "id": "i", "v": { "k".repeat(length): items } } });
    with_instances(serial, "", &instance.to_string(), "")
}

/// `count` tiny instances that all change with the serial.
pub fn all_changed(serial: u64, count: usize) -> String {
    all_changed_in("", serial, count)
}

/// As many instances as their module's address has characters.
pub fn long_module(serial: u64, count: usize) -> String {
    all_changed_in(&format!(r#"module.m["{}"]"#, "k".repeat(count)), serial, count)
}

fn all_changed_in(module: &str, serial: u64, count: usize) -> String {
    let instance = |n| format!(r#"{{"index_key":{n},"attributes":{{"id":"i-{n}","v":{serial}}}}}"#);
    with_instances(serial, module, &(0..count).map(instance).collect::<Vec<_>>().join(","), "")
}
