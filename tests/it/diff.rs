//! What a diff says, and what it hides.

use serde_json::{Value, json};
use statehouse::tfstate::{Document, diff::Diff, encoding::to_utf8};

use crate::support::{Cli, Server, states::*};

fn diff(before: impl AsRef<[u8]>, after: impl AsRef<[u8]>) -> Value {
    let [before, after] = [before.as_ref(), after.as_ref()]
        .map(|bytes| Document::parse_stored(to_utf8(bytes.to_vec().into()).unwrap()).unwrap());
    json!(Diff::between(Some(&before), &after, true))
}

fn with(attributes: Value, marks: Value) -> String {
    let mut it = resource("t", "n", attributes);
    it["instances"][0]["sensitive_attributes"] = marks;
    document("main", 1, vec![it])
}

#[test]
fn paths_name_exactly_what_changed() {
    let before = json!({ "id": "1", "tags": { "a.b": "x", "same": 1 }, "rules": [{ "port": 1 }], "input": { "value": { "k": 1 }, "type": ["map", "number"] }, "shape": "flat" });
    let after = json!({ "id": "1", "tags": { "a.b": "y", "same": 1 }, "rules": [{ "port": 2 }, 7], "input": { "value": { "k": 2 }, "type": ["map", "number"] }, "shape": { "k": [] } });
    let change = &diff(with(before, json!([])), with(after, json!([])))["changes"][0];
    assert_eq!(change["paths"], json!(["input.k", "rules[0].port", "rules[1]", "shape", "shape.k", "tags[\"a.b\"]"]));
    assert_eq!(change["values"][1], json!({ "path": "rules[0].port", "before": 1, "after": 2, "sensitive": false }));
}

#[test]
fn a_copy_of_a_secret_is_masked_however_deep_or_wide_the_marked_value_is() {
    let deep = |depth: usize, secret: &str| format!(r#"{}"{secret}"{}"#, "[".repeat(depth), "]".repeat(depth));
    let shapes: [&dyn Fn(&str) -> String; 5] = [
        &|secret| deep(48, secret),
        &|secret| deep(49, secret),
        &|secret| deep(400, secret),
        &|secret| format!(r#"[{}"{secret}"]"#, r#""","#.repeat(500_001)),
        &|secret| json!(deep(400, secret)).to_string(),
    ];
    for (number, shape) in shapes.into_iter().enumerate() {
        let [before, after] = ["first-of-two-long-secrets", "second-of-two-long-secrets"].map(|secret| {
            let text =
                with_outputs(1, json!({ "secret": "PLACE" }), vec![resource("t", "n", json!({ "copy": secret }))]);
            text.replace(r#""PLACE""#, &shape(secret))
        });
        let found = diff(before, after);
        assert_eq!(found["changes"][0]["values"][0]["sensitive"], true, "{number}");
        assert!(!found.to_string().contains("long-secrets"), "{number}");
    }
}

#[test]
fn a_marked_value_is_masked_wherever_it_appears() {
    let attr = |name: &str| json!({ "type": "get_attr", "value": name });
    let marks = json!([[attr("password")], [attr("map")], [attr("pin")], [attr("set"), { "type": "index", "value": { "value": { "odd": 1 }, "type": ["object", {}] } }], [attr("pair"), attr("value")]]);
    let version = |n: u32| {
        let (secret, map) = (format!("s3cr3t-{n}"), json!({ format!("s3cr3t-key-{n}"): "x" }));
        let attributes = json!({
            "id": secret, "password": secret, "url": format!("postgres://app:{secret}@db"), "map": map, "by_name": { &secret: 1 },
            "copy": { "value": map, "type": ["map", "string"] }, "pin": 987_650 + n, "pin_text": (987_650 + n).to_string(),
            "set": [format!("s3cr3t-set-{n}")], "pair": { "type": "string", "value": format!("s3cr3t-pair-{n}") }, "open": format!("plain-{n}"),
        });
        with(attributes, marks.clone())
    };
    for (before, after) in [
        (version(1), version(2)),
        (empty_state(1), version(2)),
        (version(2), with(json!({ "id": "s3cr3t-2", "password": "s3cr3t-now-unmarked" }), json!([]))),
    ] {
        let shown = diff(before, after).to_string();
        assert!(!shown.contains("s3cr3t") && !shown.contains("98765") && shown.contains("plain-2"), "{shown}");
    }
}

#[test]
fn a_file_saved_another_way_has_no_changes() {
    let sorted = serde_json::from_str::<Value>(TERRAFORM_SAMPLE).unwrap();
    let mut reordered = sorted.clone();
    reordered["check_results"].as_array_mut().unwrap().reverse();
    // Parsing rounds the sample's 23-digit number, so that is put back.
    let text = |value: &Value| {
        value
            .to_string()
            .replace("1.2345678901234568e22", "12345678901234567890123")
            .replace("1.2345678901234568e+22", "12345678901234567890123")
    };
    let utf16: Vec<u8> = format!("\u{feff}{TERRAFORM_SAMPLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [text(&sorted).into(), text(&reordered).into(), TERRAFORM_SAMPLE.replace('\n', "\r\n").into(), utf16] {
        assert_eq!(diff(TERRAFORM_SAMPLE, &saved), json!({ "changes": [], "outputs": [], "unavailable": null }));
        assert_eq!(diff(empty_state(1), &saved), diff(empty_state(1), TERRAFORM_SAMPLE));
    }
}

#[test]
fn modules_keys_deposed_objects_and_data_sources_have_their_addresses() {
    let created = diff(empty_state(1), include_str!("../samples/state-opentofu-1.11.5.json"));
    let find = |address: &str| {
        created["changes"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["address"] == address)
            .map(|it| json!([it["deposed"], it["tainted"]]))
            .collect::<Value>()
    };
    assert_eq!(find("terraform_data.cbd"), json!([[null, true], ["c594e298", false]]));
    for address in [
        "terraform_data.counted[1]",
        "terraform_data.keyed[\"b.c\"]",
        "module.m[\"k\"].module.inner[0].terraform_data.deep",
    ] {
        assert_eq!(find(address), json!([[null, false]]), "{address}");
    }
    let source = |id| document("main", 1, vec![resource("t", "n", json!({ "id": id }))]).replace("managed", "data");
    let change = &diff(source("1"), source("2"))["changes"][0];
    assert_eq!((&change["address"], &change["action"]), (&json!("data.t.n"), &json!("update")));
}

#[test]
fn opaque_states_say_so() {
    for (state, why) in [(ENCRYPTED_SAMPLE, "encrypted"), (r#"{"version":3,"serial":1}"#, "format 3")] {
        assert!(diff(state, TERRAFORM_SAMPLE)["unavailable"].as_str().unwrap().contains(why));
    }
}

fn instance(fields: &str) -> String {
    let resource = format!(r#"{{"mode":"managed","type":"t","name":"n","instances":[{{{fields}}}]}}"#);
    format!(r#"{{"version":4,"serial":1,"lineage":"main","resources":[{resource}]}}"#)
}

fn output(fields: &str) -> String {
    format!(r#"{{"version":4,"serial":1,"outputs":{{"o":{{{fields}}}}}}}"#)
}

#[test]
fn another_spelling_is_no_change() {
    for (before, after) in [
        (instance(r#""dependencies":["a.b","a.c"]"#), instance(r#""dependencies":["a.c","a.b"]"#)),
        (instance(r#""attributes":{"n":[1e-8,100]}"#), instance(r#""attributes":{"n":[0.00000001,1E2]}"#)),
        (instance(r#""attributes":{"id":"1"}"#), instance(r#""attributes":{"id":"1","new":null}"#)),
        (output(r#""value":1.0,"sensitive":false"#), output(r#""value":1"#)),
    ] {
        assert_eq!(diff(&before, after), json!({ "changes": [], "outputs": [], "unavailable": null }), "{before}");
    }
}

#[test]
fn every_change_says_what_changed() {
    let typed = |kind: &str| instance(&format!(r#""attributes":{{"v":{{"value":["a"],"type":["{kind}","string"]}}}}"#));
    let nulls = instance(r#""attributes":{"v":{"a":null}}"#);
    for (before, after) in [(typed("list"), typed("set")), (instance(r#""attributes":{}"#), nulls)] {
        assert_eq!(diff(before, after)["changes"][0]["paths"], json!(["v"]));
    }
    for (after, path) in [(r#""type":"number","sensitive":true"#, "@sensitive"), (r#""type":"dynamic""#, "@type")] {
        let change =
            &diff(output(r#""value":1,"type":"number""#), output(&format!(r#""value":1,{after}"#)))["outputs"][0];
        assert_eq!((&change["paths"], &change["values"]), (&json!([path]), &Value::Null));
    }
}

#[test]
fn a_remote_state_shows_where_it_reads_and_nothing_else() {
    let token = format!("sth_{}", filler(1, 64));
    let outputs = json!({ "password": "s3cr3t-output", "is_open": true, "nested": { "pin": 987_654 } });
    let mut source = remote_state("acme/net", outputs);
    let config = &mut source["instances"][0]["attributes"]["config"]["value"];
    config["secret_key"] = "s3cr3t-key".into();
    config["lock_address"] = "https://me:s3cr3t@state.example/".into();
    let copies = json!({ "url": "db://app:s3cr3t-output@host", "env": format!("TOKEN={token}"), "is_on": true });
    let created = diff(empty_state(1), document("main", 2, vec![source, resource("t", "n", copies)]));

    let values = created["changes"].as_array().unwrap().iter().flat_map(|it| it["values"].as_array().unwrap());
    let shown: Vec<_> = values.filter(|it| it["sensitive"] == false).map(|it| it["path"].as_str().unwrap()).collect();
    assert_eq!(shown, ["backend", "config.address", "is_on"]);
    let text = created.to_string();
    assert!(text.contains("outputs.password") && !text.contains("s3cr3t") && !text.contains(&token), "{text}");
}

#[test]
fn a_secret_is_masked_inside_a_json_document() {
    let marks = json!([[{ "type": "get_attr", "value": "password" }]]);
    let attributes = json!({ "password": "a&b\"s3cr3t", "policy": r#"{"key":"a\u0026b\"s3cr3t"}"# });
    assert!(!diff(empty_state(1), with(attributes, marks)).to_string().contains("s3cr3t"));
}

#[test]
fn a_secret_is_masked_in_part_and_in_other_encodings() {
    let marks = json!(["password", "key", "account"].map(|name| json!([{ "type": "get_attr", "value": name }])));
    let password = "a&b \"s3cr3t*~";
    let attributes = json!({
        "password": password,
        "key": "-----BEGIN KEY-----\nfirst-line-of-s3cr3t\nsecond-line-of-s3cr3t\n-----END KEY-----\n",
        "account": r#"{"client":{"secret":"the-accounts-s3cr3t"}}"#,
        "url": "db://app:a%26b+%22s3cr3t%2A~@host",
        "twice": json!({ "inner": json!({ "password": password }).to_string() }).to_string(),
        "indented": "key: |\n  -----BEGIN KEY-----\n  first-line-of-s3cr3t\n  second-line-of-s3cr3t",
        "decoded": "the-accounts-s3cr3t",
        "public": "-----BEGIN KEY-----\nanother",
    });
    let shown = diff(empty_state(1), with(attributes, marks)).to_string();
    assert!(!shown.contains("s3cr3t") && shown.contains("another"), "{shown}");
}

#[test]
fn a_new_mark_is_a_change_and_their_order_is_none() {
    let marked = |names: &[&str]| {
        let marks: Vec<_> = names.iter().map(|name| json!([{ "type": "get_attr", "value": name }])).collect();
        with(json!({ "a": 1, "b": 2 }), json!(marks))
    };
    assert_eq!(diff(marked(&["a"]), marked(&["a", "b"]))["changes"][0]["paths"], json!(["@sensitive"]));
    assert_eq!(diff(marked(&["b", "a"]), marked(&["a", "b"]))["changes"], json!([]));
}

#[tokio::test]
async fn an_output_may_pass_on_a_remote_states_output_but_not_its_password() {
    let server = Server::start().await;
    let outputs = json!({ "url": "https://app.production.example", "leak": "consumer-password" });
    let source = remote_state("acme/net", json!({ "env": "production" }));
    server.admin.write("w", with_outputs(1, outputs, vec![source])).await.expect(200);
    let values = server.admin.look("w/outputs?values=true").await.each("value");
    assert_eq!(values, json!([null, "https://app.production.example"]));
}

#[tokio::test]
async fn a_change_that_cannot_be_seen_is_spelled_out() {
    let server = Server::start().await;
    server.admin.write("w", state(1, "ab")).await.expect(200);
    server.admin.write("w", state(2, "a\u{200b}b")).await.expect(200);
    Cli::of(&server.admin).run(&["diff", "acme/w", "--values"]).await.saying(r#""ab" -> "a\u200bb""#);
}

#[tokio::test]
async fn big_numbers_and_the_ends_of_long_values_are_shown() {
    let server = Server::start().await;
    for (serial, effect) in [(1, "Deny"), (2, "Allow")] {
        let policy = json!(json!({ "Sid": "x".repeat(500), "Statement": [{ "Effect": effect }] }).to_string());
        let state =
            instance(&format!(r#""attributes":{{"big":10000000000000000000000000000{serial},"policy":{policy}}}"#));
        server.admin.write("w", state.replace(r#""serial":1"#, &format!(r#""serial":{serial}"#))).await.expect(200);
    }
    let cli = Cli::of(&server.admin);
    let shown = cli.run(&["diff", "acme/w", "--values"]).await;
    shown
        .saying("~ big = 100000000000000000000000000001 -> 100000000000000000000000000002\n")
        .saying(r#"~ jsondecode(policy).Statement[0].Effect = "Deny" -> "Allow""#);
    cli.run(&["diff", "acme/w", "--values", "--json"]).await.saying(r#""after": 100000000000000000000000000002,"#);
}
