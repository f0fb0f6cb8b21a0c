//! Addresses are spelled exactly as the clients print them.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::{Cli, Client, Server, Stack, states::*, with_each_client};

with_each_client!(generated_keys_are_spelled_as_state_list_does, every_character_is_spelled_as_state_list_does);

async fn assert_same_addresses(stack: &Stack, server: &Server) -> BTreeSet<String> {
    let theirs = stack.run("state list").await.succeeds().stdout;
    let theirs: BTreeSet<_> = theirs.split_terminator('\n').map(str::to_owned).collect();
    let shown = Cli::of(&server.admin).run(&["show", "acme/w", "--json"]).await.json();
    let ours = shown["resources"].as_array().unwrap().iter().map(|it| it["address"].as_str().unwrap().to_owned());
    let differing: Vec<_> = theirs.symmetric_difference(&ours.collect()).take(2).cloned().collect();
    assert_eq!(differing, [""; 0]);
    theirs
}

async fn generated_keys_are_spelled_as_state_list_does(client: &Client) {
    let alphabet: Vec<_> =
        "$%{}\"\\[]. au\n\r\t\u{1}\u{7f}\u{a0}\u{ad}é\u{301}\u{200b}\u{2028}本😀\u{e0001}".chars().collect();
    let mut random = fastrand::Rng::with_seed(11);
    let mut key = || (0..random.usize(0..7)).map(|_| alphabet[random.usize(..alphabet.len())]).collect::<String>();
    let keys: Vec<_> = (0..60).map(|_| key()).chain(["${x}", "$${x}", "%{if}"].map(String::from)).collect();

    let server = Server::start().await;
    let stack = Stack::new(client).address(&format!("{}/state/acme/w", server.url)).token(&server.admin.token);
    let each = r#"for_each = toset(jsondecode(file("keys.json")))"#;
    stack.write("keys.json", json!(keys).to_string());
    stack.write("m/main.tf", r#"resource "terraform_data" "inner" {}"#);
    stack.configure(&format!(
        "resource \"terraform_data\" \"k\" {{\n{each}\n}}\nmodule \"m\" {{\nsource = \"./m\"\n{each}\n}}\n"
    ));
    stack.init().await;
    stack.apply().await;

    for address in assert_same_addresses(&stack, &server).await {
        let encoded = statehouse::domain::backend::encoded(&address);
        let blame = server.admin.look(&format!("w/blame?address={encoded}")).await.each("changes");
        assert_eq!(blame, json!([[{ "address": address, "action": "create" }]]));
        assert_eq!(
            server.admin.get(&format!("/api/v1/search?address={encoded}")).await.each("address"),
            json!([address])
        );
    }
}

/// All planes that hold characters, but for those of private use.
async fn every_character_is_spelled_as_state_list_does(client: &Client) {
    let characters: Vec<_> = ('\0'..'\u{33000}').chain('\u{e0000}'..'\u{e0200}').chain(['\u{10fffd}']).collect();
    let instance = |key: &[char]| json!({ "index_key": String::from_iter(key), "attributes": { "id": "1" } });
    let mut keyed = resource("terraform_data", "k", json!({}));
    keyed["instances"] = characters.chunks(500).map(instance).collect();
    let server = Server::start().await;
    server.admin.write("w", document("main", 1, vec![keyed])).await.expect(200);
    assert_same_addresses(&Stack::on(client, &server.admin, "w").await, &server).await;
}
