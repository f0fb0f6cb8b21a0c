//! schemathesis makes requests from openapi.yaml. No answer may be a 5xx, or break the schema.

use std::{collections::BTreeSet, fmt::Write, fs};

use serde_json::{Value, json};
use tokio::process::Command;

use crate::support::{Server, issuer::Issuer, plans, programs, states::*};

/// Named one by one, so that nothing that makes the server call out is ever given a generated address.
const FAMILIES: &[&str] = &[
    "audit",
    "drift",
    "estate",
    "grant",
    "identity",
    "lock",
    "oauth",
    "outputs",
    "override",
    "plan",
    "project",
    "protection",
    "refused",
    "retention",
    "server",
    "state",
    "token",
    "version",
    "workspace",
];

const SETTINGS: &str = r#"
seed = 1
max-redirects = 0
suppress-health-check = ["all"]
generation = { max-examples = 12, database = "none", no-shrink = true, with-security-parameters = false }
"#;

/// Makes what the operation acts on, for it alone, since it may delete or rename it. Returns its path's values.
async fn seed(server: &Server, operation: &str, path: &str) -> Vec<(&'static str, Value)> {
    let (admin, name) = (&server.admin, operation.replace(['.', '_'], "-"));
    let mut values = vec![("project", json!("acme"))];
    if path.contains("{workspace}") {
        admin.write(&name, TERRAFORM_SAMPLE).await.expect(200);
        let mut next: Value = TERRAFORM_SAMPLE.parse().unwrap();
        next["serial"] = 100.into();
        next["resources"][0] = resource("box", "a", json!({ "id": "1" }));
        admin.write(&name, next.to_string()).await.expect(200);
        admin.write(&name, state(1, "refused")).await.expect(409);
        let refused = admin.get(&format!("/api/v1/projects/acme/workspaces/{name}/refused-writes")).await.json();
        values.extend([("workspace", json!(name)), ("version", json!(1)), ("id", refused["items"][0]["id"].clone())]);
        if path.contains("/plans/") {
            let upload = plans::upload(2, &plans::plan(vec![plans::change("box.a", &["delete"])]));
            let plan = server.caller("planner").await.rest("POST", &format!("{name}/plans"), upload).await.expect(201);
            values[3].1 = plan.json()["id"].take();
        }
    } else if let Some(collection) = path.strip_suffix("/{id}") {
        let listed = admin.get(&collection.replace("{project}", "acme")).await.expect(200).json();
        values.push(("id", listed["items"][0]["id"].clone()));
    }
    match operation {
        "project.apply" => {
            server.create_project(&name).await;
            values[0].1 = json!(name);
        }
        "lock.read" => _ = admin.lock(&name, "held").await.expect(200),
        "workspace.restore" => _ = admin.delete(&name).await.expect(200),
        _ => {}
    }
    values.retain(|(key, _)| path.contains(&format!("{{{key}}}")));
    values
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_answer_is_a_server_error_or_breaks_the_schema() {
    let Some(schemathesis) = programs::find("schemathesis") else { return };
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    server.caller("reader").await;
    server.grant("ci", json!({ "sub": "job" }), "reader").await;
    server.admin.with_token(&issuer.token(json!({}))).exchanged().await;
    crate::review::protect(&server, json!({ "workspaces": "elsewhere" })).await;
    let dir = tempfile::tempdir().unwrap();
    let mut settings = SETTINGS.to_owned();
    let mut document = statehouse::http::openapi::document();
    let mut seeded = BTreeSet::new();
    for (method, path, operation) in statehouse::http::middleware::operation::operations(&mut document) {
        let id = operation.operation_id.as_deref().unwrap();
        let enabled = FAMILIES.contains(&id.split('.').next().unwrap());
        writeln!(settings, "[[operations]]\ninclude-operation-id = {id:?}\nenabled = {enabled}").unwrap();
        if !enabled {
            continue;
        }
        let mut url = path.clone();
        for (key, value) in seed(&server, id, &path).await {
            writeln!(settings, "parameters.\"path.{key}\" = {value}").unwrap();
            url = url.replace(&format!("{{{key}}}"), value.to_string().trim_matches('"'));
        }
        seeded.insert(format!("{method} {}{url}", server.url));
    }
    fs::write(dir.path().join("schemathesis.toml"), settings).unwrap();

    let output = Command::new(schemathesis)
        .args(["run", concat!(env!("CARGO_MANIFEST_DIR"), "/openapi.yaml"), "--url", &server.url])
        .args(["--header", &format!("Authorization: Bearer {}", server.admin.token)])
        .args(["--phases", "coverage,fuzzing", "--no-color", "--report", "har", "--report-har-path", "requests.har"])
        .args(["--checks", "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,response_schema_conformance"])
        .current_dir(dir.path())
        .env_clear()
        .env("PYTHONUTF8", "1")
        .kill_on_drop(true)
        .output()
        .await
        .unwrap();
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    println!("{report}");
    assert!(output.status.success(), "schemathesis found faults");

    let log: Value = serde_json::from_slice(&fs::read(dir.path().join("requests.har")).unwrap()).unwrap();
    for entry in log["log"]["entries"].as_array().unwrap() {
        if ![401, 403, 404, 405].contains(&entry["response"]["status"].as_u64().unwrap()) {
            let [method, url] = ["method", "url"].map(|key| entry["request"][key].as_str().unwrap());
            seeded.remove(&format!("{method} {}", url.split('?').next().unwrap()));
        }
    }
    assert!(seeded.is_empty(), "never reached: {seeded:#?}");
}
