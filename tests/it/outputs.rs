//! Outputs without the rest of the state.

use serde_json::{Value, json};

use crate::support::{Caller, Cli, Client, Server, Stack, states::*, with_each_client};

with_each_client!(a_consumer_gets_outputs_and_no_secret, a_format_3_state_has_outputs_too);

fn consumer_of(server: &Server, workspace: &str, caller: &Caller) -> String {
    let config = format!(
        r#"address = "{}/outputs/acme/{workspace}", username = "x", password = "{}""#,
        server.url, caller.token
    );
    format!("data \"terraform_remote_state\" \"net\" {{\n backend = \"http\"\n config = {{ {config} }}\n}}\n")
        + r#"output "all" { value = data.terraform_remote_state.net.outputs }"#
}

async fn a_consumer_gets_outputs_and_no_secret(client: &Client) {
    let server = Server::start().await;
    let producer = Stack::on(client, &server.admin, "prod/net").await;
    let hcl = "resource \"terraform_data\" \"db\" { input = \"attribute-secret\" }\n\
               output \"vpc\" { value = { id = \"vpc-1\", zones = [1, 2] } }\n\
               output \"password\" {\n value = \"output-secret\"\n sensitive = true\n}\n";
    producer.configure(hcl).apply().await;
    let outputs = server.caller("outputs").await;
    outputs.read("prod/net").await.refused(403, "forbidden");

    let consumer = Stack::on(client, &server.caller("writer").await, "app").await;
    consumer.configure(&consumer_of(&server, "prod/net", &outputs)).apply().await;
    let stored = server.admin.read("app").await;
    assert_eq!(stored.json()["outputs"]["all"]["value"], json!({ "vpc": { "id": "vpc-1", "zones": [1, 2] } }));
    assert!(!stored.text().contains("-secret"));

    let edge = json!({
        "consumer": "acme/app", "address": "data.terraform_remote_state.net", "producer": "acme/prod/net", "outputs": ["vpc"], "broken": false,
    });
    assert_eq!(server.admin.get("/api/v1/dependencies").await.json()["items"], json!([edge]));
}

async fn a_format_3_state_has_outputs_too(client: &Client) {
    let server = Server::start().await;
    let output = |value: &str, sensitive| json!({ "value": value, "type": "string", "sensitive": sensitive });
    let modules = json!([
        { "path": ["root", "child"], "outputs": { "inner": output("inner-secret", false) } },
        { "path": ["root"], "outputs": { "vpc": output("vpc-1", false), "key": output("output-secret", true) } },
    ]);
    server
        .admin
        .write("old", json!({ "version": 3, "serial": 1, "lineage": "a", "modules": modules }).to_string())
        .await
        .expect(200);
    let (consumer, outputs) = (Stack::on(client, &server.admin, "app").await, server.caller("outputs").await);
    consumer.configure(&consumer_of(&server, "old", &outputs)).apply().await;
    assert_eq!(server.admin.read("app").await.json()["outputs"]["all"]["value"], json!({ "vpc": "vpc-1" }));
    Cli::of(&outputs).run(&["outputs", "acme/old", "vpc"]).await.saying("vpc-1");
}

async fn with_secrets() -> Server {
    let server = Server::start().await;
    let outputs = json!({ "vpc": "vpc-1", "secret_key": "hunter2-key", "url": "db://app:hunter2-key@host" });
    server
        .admin
        .write("net", with_outputs(7, outputs, vec![resource("box", "a", json!({ "id": "1" }))]))
        .await
        .expect(200);
    server
}

#[tokio::test]
async fn sensitive_outputs_need_their_own_leave() {
    let server = with_secrets().await;
    let trusted =
        server.caller_with("acme", json!({ "name": "x", "role": "outputs", "sensitive_outputs": true })).await;
    for (caller, sees_key) in
        [(server.caller("outputs").await, false), (trusted, true), (server.caller("reader").await, true)]
    {
        let state = caller.get("/outputs/acme/net").await.expect(200).json();
        assert_eq!((&state["serial"], &state["lineage"], &state["resources"]), (&json!(7), &json!("main"), &json!([])));
        assert_eq!(
            (state["outputs"].get("secret_key").is_some(), &state["outputs"]["vpc"]["value"]),
            (sees_key, &json!("vpc-1"))
        );
    }
    let viewer = server.caller_with("acme", json!({ "name": "x", "role": "viewer", "sensitive_outputs": true })).await;
    viewer.get("/outputs/acme/net").await.refused(403, "forbidden");
    assert_eq!(server.database.count("audit WHERE action = 'outputs.read' AND workspace = 'net'").await, 4);

    assert_eq!(viewer.look("net/outputs").await.each("value"), json!([null, null, null]));
    viewer.look("net/outputs?values=true").await.refused(403, "forbidden");
    assert_eq!(server.admin.look("net/outputs?values=true").await.each("value"), json!([null, null, "vpc-1"]));
}

#[tokio::test]
async fn the_address_answers_as_a_states_does() {
    let server = with_secrets().await;
    let outputs = server.caller("outputs").await;
    server.admin.write("sealed", ENCRYPTED_SAMPLE).await.expect(200);
    outputs.get("/outputs/acme/sealed").await.refused(409, "opaque_state");
    outputs.get("/outputs/acme/none").await.refused(404, "no_state");
    outputs.get("/outputs/acme/NET").await.refused(409, "name_conflict");
    outputs.get("/outputs/other/net").await.refused(403, "forbidden");
    outputs.get("/outputs/acme/net/lock").await.refused(400, "invalid_name");
    for method in ["POST", "DELETE", "LOCK"] {
        server.admin.send(method, "/outputs/acme/net", state(8, "x")).await.refused(405, "method_not_allowed");
    }
    server.database.execute("UPDATE tokens SET expires_at = now()").await;
    outputs.get("/outputs/acme/net").await.refused(401, "credential_expired");
}

#[tokio::test]
async fn the_command_hides_sensitive_values_unless_asked() {
    let server = with_secrets().await;
    let cli = Cli::of(&server.admin);
    cli.run(&["outputs", "acme/net"]).await.saying("(sensitive value)").saying("vpc-1");
    assert_eq!(cli.run(&["outputs", "acme/net", "--json"]).await.json()["secret_key"]["value"], Value::Null);
    assert_eq!(cli.run(&["outputs", "acme/net", "secret_key"]).await.success().stdout, "hunter2-key\n");
    Cli::of(&server.caller("outputs").await).run(&["outputs", "acme/net", "secret_key"]).await.failure("has no output");
}
