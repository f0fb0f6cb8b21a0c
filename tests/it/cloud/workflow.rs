//! A day's work on one workspace.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::{
    clients::{HELD, contents, operations, stored},
    support::{
        Caller, Client, Database, Launch, Server, Stack, eventually,
        native::{HOSTNAME, Native, with_each_block},
        pki::Pki,
        stack::{GATE, data, encryption},
        with_each_client,
    },
};

with_each_block!(over_tls_with_discovery, through_a_host_block_and_the_http_backend_in_turn);
with_each_client!(remote_state_reads_a_workspace_and_is_found_as_a_dependency);

const OUTPUTS: &str = r#"
output "plain" { value = { names = toset(["a"]), nothing = null } }
output "long" { value = 9007199254740993 }
output "secret" {
  value     = "output-secret"
  sensitive = true
}
"#;

async fn from_plan_to_push(stack: &Stack, writer: &Caller) {
    stack.configure(&(data("a", "one") + &data("b", "two") + OUTPUTS));
    stack.run("output").await.saying("No outputs found");
    stack.run("plan -out=saved").await.succeeds();
    stack.run("apply saved").await.succeeds();
    assert_eq!(contents(&stored(writer, "eu/vpc").await), ["a=one", "b=two"]);

    let outputs: Value = stack.run("output -json").await.succeeds().stdout.parse().unwrap();
    assert_eq!(outputs["plain"]["value"], json!({ "names": ["a"], "nothing": null }));
    assert_eq!(outputs["long"]["value"], 9007199254740993_u64);
    assert_eq!([&outputs["secret"]["value"], &outputs["secret"]["sensitive"]], [&json!("output-secret"), &json!(true)]);

    stack.run("state mv terraform_data.b terraform_data.c").await.succeeds();
    stack.run("state rm terraform_data.a").await.succeeds();
    let mut pulled: Value = stack.run("state pull").await.succeeds().stdout.parse().unwrap();
    assert_eq!(contents(&pulled), ["c=two"]);
    pulled["serial"] = json!(10);
    pulled["resources"][0]["name"] = json!("d");
    stack.write("edited.json", pulled.to_string());
    stack.run("state push edited.json").await.succeeds();
    assert_eq!(contents(&stored(writer, "eu/vpc").await), ["d=two"]);
}

async fn over_tls_with_discovery(native: &Native) {
    let pki = Pki::new();
    let server = Server::start_with(&pki.flags().each_ref().map(String::as_str)).await;
    let writer = server.caller("writer").await;

    from_plan_to_push(&native.over_tls(&writer, &pki, "eu~vpc").await, &writer).await;

    assert_eq!(operations(&server).await, ["cloud run"; 4]);
    assert_eq!(server.database.count(HELD).await, 0);
    assert_eq!(server.database.count("audit WHERE refusal IS NOT NULL").await, 0);
}

async fn through_a_host_block_and_the_http_backend_in_turn(native: &Native) {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let stack = native.on(&writer, "eu~vpc").await;
    from_plan_to_push(&stack, &writer).await;
    let http = Stack::on(&native.client, &writer, "eu/vpc").await;

    let holding = http.configure(&(data("d", "two") + GATE)).apply_until_gate().await;
    stack.configure(&(data("d", "three") + GATE));
    let mut waiting = stack.spawn("apply -auto-approve -lock-timeout=2m");
    let refusals = async || server.database.count("audit WHERE refusal = 'locked' AND workspace = 'eu/vpc'").await;
    eventually("the lock is refused", async || refusals().await > 0).await;
    assert!(waiting.child.try_wait().unwrap().is_none());
    http.open_gate();
    holding.finish().await.succeeds();
    waiting.finish().await.succeeds().saying("0 added, 1 changed");

    writer.cloud_action(&writer.cloud_path("eu~vpc").await, "lock").await.expect(200);
    http.run("plan").await.fails().saying("cloud run");
    stack.run("plan").await.fails().saying(r#"lock ID: "acme/eu~vpc""#);
    stack.run("force-unlock -force acme/eu~vpc").await.succeeds();
    http.configure(&(data("d", "three") + GATE)).expect_clean_plan().await;
    assert_eq!(operations(&server).await[4..], ["OperationTypeApply", "cloud run"]);
}

/// All at once, since clients save no sooner than 20 seconds after their first change.
#[tokio::test]
async fn a_long_apply_saves_snapshots_outlives_its_token_and_saves_when_interrupted() {
    const SLOW: &str = r#"
resource "terraform_data" "first" {}
resource "terraform_data" "slow" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" { command = "touch begun; sleep 21" }
}
"#;
    let scenario = async |native: Native| {
        let server = Server::start().await;
        let stack = native.on(&server.caller("writer").await, "w").await;
        let gate = GATE.replace("provisioner", "depends_on = [terraform_data.slow]\nprovisioner");
        let mut apply = stack.configure(&(gate + SLOW)).spawn("apply -auto-approve");
        apply.wait_until("it has begun", |_| stack.path("begun").exists()).await;
        server.database.execute("UPDATE tokens SET expires_at = now()").await;

        apply.wait_until("it is at the gate", |_| stack.is_at_gate()).await;
        eventually("a snapshot is stored", async || server.database.count("versions").await > 0).await;
        assert!(contents(&stored(&server.admin, "w").await).contains(&"slow".to_owned()));
        apply.interrupt();
        apply.finish().await.fails().saying("Interrupt received");

        assert_eq!(contents(&stored(&server.admin, "w").await), ["first", "gate", "slow"]);
        assert_eq!((server.database.count(HELD).await, server.database.count("refused_writes").await), (0, 0));
        stack.run("plan").await.fails().saying("expired at").saying("`tofu login`");
    };
    join_all(Native::all().into_iter().map(scenario)).await;
}

async fn remote_state_reads_a_workspace_and_is_found_as_a_dependency(client: &Client) {
    let server = Server::start().await;
    let native = Native { client: client.clone(), is_cloud: true };
    native.on(&server.admin, "net~vpc").await.configure("output \"id\" { value = \"vpc-1\" }").apply().await;
    let consumer = native.on(&server.admin, "app").await;
    let reading = |name: &str| {
        format!(
            r#"data "terraform_remote_state" "net" {{
  backend = "remote"
  config  = {{ hostname = "{HOSTNAME}", organization = "acme", workspaces = {{ name = "{name}" }} }}
}}
output "seen" {{ value = data.terraform_remote_state.net.outputs.id }}
"#
        )
    };

    consumer.configure(&reading("net~vpc")).apply().await.saying(r#"seen = "vpc-1""#);

    let edges = async |field| server.admin.get("/api/v1/dependencies").await.each(field);
    eventually("the dependency is found", async || edges("producer").await == json!(["acme/net/vpc"])).await;
    assert_eq!(edges("outputs").await, json!([["id"]]));
    let as_reader = consumer.clone().used_by(&server.caller("reader").await);
    as_reader.configure(&reading("net~vcp")).run("plan -lock=false").await.fails().saying("check the name");
}

#[tokio::test]
async fn no_plaintext_beside_an_encrypted_state_is_stored_or_logged() {
    let Some(client) = Client::find("tofu") else { return };
    let database = Database::create().await;
    let process = Launch::on(&database).env("STATEHOUSE_LOG_LEVEL", "trace").start().await;
    let admin = process.admin();
    admin.call("POST", "/api/v1/projects", json!({ "name": "acme" })).await.expect(201);

    for (is_cloud, name) in [(true, "a"), (false, "b")] {
        let stack = Native { client: client.clone(), is_cloud }.on(&admin, name).await;
        stack.write("encryption.tf", encryption("aes_gcm", "unencrypted"));
        stack.configure(&(data("a", "attribute-secret") + OUTPUTS)).apply().await;
        assert_eq!(stack.run("output -raw secret").await.succeeds().stdout, "output-secret");
        assert!(stored(&admin, name).await["encrypted_data"].is_string());
    }

    let seen = database.dump() + &process.logs();
    assert!(seen.contains("state.write"));
    // The last three are `-secret` in base64, wherever it starts.
    for hidden in ["-secret", "terraform_data", "LXNlY3Jl", "1zZWNyZX", "tc2VjcmV0"] {
        assert!(!seen.contains(hidden) && !seen.contains(&hex::encode(hidden)), "{hidden}");
    }
    assert_eq!(database.count("objects").await, 2);
}
