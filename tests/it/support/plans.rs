//! JSON plans shaped like the clients' own.

use serde_json::{Value, json};

/// The start of a zip file, in base64. Only a client could tell that it is no plan.
const FILE: &str = "UEsDBA==";

/// An instance of the root module or of one module, whose only attribute is its ID.
pub fn change(address: &str, actions: &[&str]) -> Value {
    let block = address.split('[').next().unwrap_or_default();
    let (module, kind, name) = match block.split('.').collect::<Vec<_>>()[..] {
        ["module", module, kind, name] => (Some(format!("module.{module}")), kind, name),
        [kind, name] => (None, kind, name),
        _ => panic!("{address} is not simple enough"),
    };
    let side = |is_absent| if is_absent { Value::Null } else { json!({ "id": address }) };
    json!({
        "address": address, "module_address": module, "mode": "managed", "type": kind, "name": name,
        "change": { "actions": actions, "before": side(actions == ["create"]), "after": side(actions == ["delete"]) },
    })
}

pub fn plan(changes: Vec<Value>) -> Value {
    let module = |side: &str| {
        let standing = changes.iter().filter(|it| !it["change"][side].is_null());
        let resource = |it: &Value| json!({ "address": it["address"], "mode": it["mode"], "type": it["type"], "values": it["change"][side] });
        json!({ "root_module": { "resources": standing.map(resource).collect::<Value>() } })
    };
    json!({
        "format_version": "1.2",
        "terraform_version": "1.11.5",
        "planned_values": module("after"),
        "prior_state": { "values": module("before") },
        "resource_changes": changes,
    })
}

/// The state that it was made from.
pub fn state_before(plan: &Value, serial: i64) -> Value {
    let resource = |it: &Value| {
        let address = it["previous_address"].as_str().or(it["address"].as_str()).unwrap_or_default();
        let (block, key) = address.strip_suffix(']').and_then(|it| it.split_once('[')).unwrap_or((address, "null"));
        let place = change(block, &[]);
        let mut instance = json!({ "attributes": it["change"]["before"] });
        if key != "null" {
            instance["index_key"] = key.parse().unwrap_or_default();
        }
        let mut resource = json!({ "mode": "managed", "type": place["type"], "name": place["name"], "provider": "p", "instances": [instance] });
        if place["module_address"].is_string() {
            resource["module"] = place["module_address"].clone();
        }
        resource
    };
    let changes = plan["resource_changes"].as_array().into_iter().flatten();
    let resources: Value = changes
        .filter(|it| it["change"]["before"].is_object() && it["change"]["importing"].is_null())
        .map(resource)
        .collect();
    json!({ "version": 4, "terraform_version": "1.11.5", "serial": serial, "lineage": "main", "outputs": {}, "resources": resources })
}

pub fn upload(base_version: i64, plan: &Value) -> Value {
    json!({ "base_version": base_version, "file": FILE, "json": plan })
}

/// Of every ten changes, one destroys, one replaces, two create and six update. Each side has about 0.5 kB.
pub fn large(count: usize) -> Value {
    let attributes = |at: usize, size: &str| {
        let id = format!("i-{:017x}", at.wrapping_mul(0x9e37_79b9));
        json!({
            "id": id, "arn": format!("arn:aws:ec2:eu-west-1:123456789012:instance/{id}"), "instance_type": size,
            "ami": "ami-0123456789abcdef0", "subnet_id": format!("subnet-{:08x}", at % 64), "monitoring": true,
            "private_ip": format!("10.{}.{}.{}", at >> 16, at >> 8 & 255, at & 255), "password": format!("secret-{id}"),
            "root_block_device": [{ "encrypted": true, "volume_size": 40, "volume_type": "gp3", "iops": 3000 }],
            "tags": { "owner": "platform", "cost-centre": "4711", "Name": format!("worker-{at}") },
            "vpc_security_group_ids": ["sg-0123456789abcdef0", "sg-0123456789abcdef1"],
        })
    };
    let one = |at: usize| {
        let actions: &[&str] = match at % 10 {
            0 => &["delete"],
            1 => &["delete", "create"],
            2 | 3 => &["create"],
            _ => &["update"],
        };
        let mut it = change(&format!("module.team{}.aws_instance.worker[\"k{at}\"]", at % 37), actions);
        for (side, size) in [("before", "m6i.large"), ("after", "m7i.large")] {
            if !it["change"][side].is_null() {
                it["change"][side] = attributes(at, size);
                it["change"][format!("{side}_sensitive")] = json!({ "password": true });
            }
        }
        it["change"]["replace_paths"] = if at % 10 == 1 { json!([["instance_type"]]) } else { Value::Null };
        it
    };
    plan((0..count).map(one).collect())
}
