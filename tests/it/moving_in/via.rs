//! `import --via`: backends that are read through their own client.

use std::{fs, path::Path};

use serde_json::json;

use super::{files_below, history};
use crate::support::{
    Caller, Client, Database, Server, Stack,
    daemon::{Daemon, free_port},
    eventually,
    pki::Pki,
    stack::{data, encryption, statehouse},
    with_each_client,
};

with_each_client!(a_pg_backend, an_http_backend_has_one_workspace);

/// Writes two workspaces to the backend, and moves them in as `name`.
async fn moves_in(stack: Stack, client: &Client, server: &Server, name: &str, backend: &str) {
    stack.write("backend.tf", format!("terraform {{\n  backend {backend}\n}}\n"));
    stack.init().await;
    stack.configure(&data("it", "one")).apply().await;
    stack.run("workspace new dev").await.succeeds();
    stack.configure(&data("it", "two")).apply().await;
    let pulled: serde_json::Value = stack.run("state pull").await.succeeds().stdout.parse().unwrap();

    let before = files_below(&stack.path(""));
    let import =
        async || statehouse(&stack, &server.admin, &format!("import . acme/{name} --via {}", client.name)).await;
    import().await.succeeds().saying("2 imported");
    import().await.succeeds().saying("0 imported, 2 unchanged");
    assert!(files_below(&stack.path("")) == before, "the folder has changed");
    let dev = format!("{name}/dev");
    for field in ["lineage", "serial"] {
        assert_eq!(history(server, &dev, field).await, json!([pulled[field]]));
    }
    for (workspace, input) in [(name, "one"), (&dev, "two")] {
        Stack::on(client, &server.admin, workspace).await.configure(&data("it", input)).expect_clean_plan().await;
    }
}

async fn with_both_clients(backend: impl Fn(&str) -> String) {
    let server = Server::start().await;
    for client in ["terraform", "tofu"].into_iter().filter_map(Client::find) {
        moves_in(Stack::empty(&client), &client, &server, client.name, &backend(client.name)).await;
    }
}

fn words(text: String) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

async fn a_pg_backend(client: &Client) {
    let (server, old) = (Server::start().await, Database::create().await);
    let stack = Stack::empty(client).env("PG_CONN_STR", &old.conn_str());
    moves_in(stack, client, &server, "net", "\"pg\" {}").await;
}

#[tokio::test]
async fn a_consul_backend() {
    let arguments = |folder: &Path, address: &str| {
        let port: u16 = address.rsplit(':').next().unwrap().parse().unwrap();
        let ports = json!({ "http": port, "server": free_port(), "serf_lan": free_port(), "serf_wan": -1, "dns": -1, "grpc": -1 });
        fs::write(folder.join("c.json"), json!({ "ports": ports, "disable_update_check": true }).to_string()).unwrap();
        words("agent -dev -bind 127.0.0.1 -node test -config-file c.json".to_owned())
    };
    let Some(consul) = Daemon::start("consul", arguments).await else { return };
    let api = Caller::new(&consul.url, "");
    eventually("the node is healthy", async || api.get("/v1/health/node/test").await.text().contains("passing")).await;
    let address = consul.url.trim_start_matches("http://");
    with_both_clients(|name| format!("\"consul\" {{\naddress = \"{address}\"\npath = \"{name}\"\ngzip = true\n}}"))
        .await;
}

#[tokio::test]
async fn a_kubernetes_backend() {
    let etcd = |_: &Path, address: &str| {
        let peer = format!("http://127.0.0.1:{}", free_port());
        words(format!(
            "--listen-client-urls http://{address} --advertise-client-urls http://{address} --listen-peer-urls {peer}
             --initial-advertise-peer-urls {peer} --initial-cluster default={peer} --unsafe-no-fsync"
        ))
    };
    let Some(etcd) = Daemon::start("etcd", etcd).await else { return };
    let pki = Pki::new();
    let [authority, certificate, key] = ["ca.pem", "server.pem", "server.key"].map(|file| pki.path(file));
    let arguments = |folder: &Path, address: &str| {
        fs::write(folder.join("tokens"), "token,admin,1,system:masters\n").unwrap();
        let (port, certificate, key) = (address.rsplit(':').next().unwrap(), certificate.display(), key.display());
        words(format!(
            "--etcd-servers {} --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port {port}
             --endpoint-reconciler-type none --service-cluster-ip-range 127.1.0.0/24 --token-auth-file tokens
             --tls-cert-file {certificate} --tls-private-key-file {key} --service-account-issuer https://localhost
             --service-account-key-file {certificate} --service-account-signing-key-file {key}",
            etcd.url
        ))
    };
    let Some(apiserver) = Daemon::start("kube-apiserver", arguments).await else { return };
    let host = apiserver.url.replace("http:", "https:");
    let api = Caller::new(&host, "").over_tls(&authority, None);
    let has_namespace = async || {
        let answer = api.request("GET", "/api/v1/namespaces/default").bearer_auth("token").send().await;
        answer.is_ok_and(|answer| answer.status().is_success())
    };
    eventually("the namespace exists", has_namespace).await;
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "it",
        "clusters": [{ "name": "it", "cluster": { "server": host, "certificate-authority": authority } }],
        "users": [{ "name": "it", "user": { "token": "token" } }],
        "contexts": [{ "name": "it", "context": { "cluster": "it", "user": "it" } }],
    });
    let file = pki.path("kubeconfig");
    fs::write(&file, config.to_string()).unwrap();
    with_both_clients(|name| format!("\"kubernetes\" {{\nconfig_path = {file:?}\nsecret_suffix = \"{name}\"\n}}"))
        .await;
}

async fn an_http_backend_has_one_workspace(client: &Client) {
    let (old, server) = (Server::start().await, Server::start().await);
    let import = format!("import . acme/net --via {}", client.name);
    statehouse(&Stack::empty(client), &server.admin, &import).await.fails().saying("not a folder with a configuration");
    statehouse(&Stack::new(client), &server.admin, &import).await.fails().saying("initialization required");
    let stack = Stack::on(client, &old.admin, "w").await;
    statehouse(&stack, &server.admin, &import).await.fails().saying("no state was found");
    stack.write("more.tf.json", r#"{"locals": {"encryption": "is only a word here"}}"#);
    stack.configure(&data("it", "one")).apply().await;
    statehouse(&stack, &server.admin, &import).await.succeeds();
    assert_eq!(history(&server, "net", "lineage").await, history(&old, "w", "lineage").await);
}

#[tokio::test]
async fn an_encrypted_state_is_stored_in_plaintext_only_on_request() {
    let Some(tofu) = Client::find("tofu") else { return };
    let (server, stack) = (Server::start().await, Stack::empty(&tofu));
    let import = async |words: &str| statehouse(&stack, &server.admin, &format!("import . acme/{words}")).await;
    let settings = encryption("aes_gcm", "unencrypted");
    let with_variable = settings.replace("\"a passphrase for this test\"", "var.key") + "variable \"key\" {}\n";
    stack.write("encryption.tofu", format!("\u{feff}{}", with_variable.replace('\n', "\r\n")));
    stack.write("terraform.tfvars", "key = \"a passphrase for this test\"");
    stack.run("workspace new dev").await.succeeds();
    stack.configure(&data("it", "hunter2")).apply().await;
    let (files, own) = (files_below(&stack.path("")), stack.read_json("terraform.tfstate.d/dev/terraform.tfstate"));
    import("block --via tofu").await.succeeds().saying("1 imported");
    import("block --via tofu").await.succeeds().saying("1 unchanged");
    assert!(files_below(&stack.path("")) == files, "the folder has changed");
    let stored = server.admin.read("block/dev").await.json();
    assert_eq!((&stored["lineage"], &stored["serial"]), (&own["lineage"], &own["serial"]));

    // A new key, under the same serial.
    let rotated = with_variable.replace("\"key\" {\n", "\"new\" {\n").replace("pbkdf2.key", "pbkdf2.new");
    let plaintext = stack.run("state pull").await.succeeds().stdout;
    fs::remove_file(stack.path("terraform.tfstate.d/dev/terraform.tfstate")).unwrap();
    stack.write("encryption.tofu", &rotated);
    stack.typing(&plaintext.replace("\"serial\":1", "\"serial\":0")).run("state push -").await.succeeds();
    import("block --via tofu").await.succeeds().saying("1 imported");
    assert_eq!(history(&server, "block/dev", "serial").await, json!([1, 1]));

    stack.write("terraform.tfstate.d/dev/terraform.tfstate", &plaintext);
    stack.write("encryption.tofu", with_variable.replace("var.key", "\"${var.key}${path.cwd}\""));
    import("by-folder --via tofu").await.fails().saying("its key depends on the folder");
    stack.write("terraform.tfstate.d/dev/terraform.tfstate", own.to_string());

    stack.write("encryption.tofu", encryption("unencrypted", "aes_gcm"));
    import("leaving --via tofu").await.fails().saying("stored only with --decrypt");

    fs::remove_file(stack.path("encryption.tofu")).unwrap();
    fs::remove_file(stack.path("terraform.tfvars")).unwrap();
    let inner = settings.split_once("encryption {").unwrap().1.rsplitn(3, '}').last().unwrap();
    stack.write("settings", inner);
    stack.write("wrapper", "#!/bin/sh\nTF_ENCRYPTION=$(cat settings) exec tofu \"$@\"\n");
    stack.shell("chmod +x wrapper").await.succeeds();
    import("wrapped --via ./wrapper").await.succeeds().saying("1 imported");
    assert_eq!(server.database.texts("SELECT format FROM versions").await, ["encrypted"; 3]);
    import("plain --via ./wrapper --decrypt").await.succeeds();
    server.admin.read("plain/dev").await.holding("hunter2");
}
