//! Databases written by earlier releases, which every build must migrate and read.

use std::{collections::BTreeMap, fs, path::Path};

use serde::{Deserialize, Serialize};
use serde_json::json;
use statehouse::codec::sha256;

use crate::support::{
    Caller, Cli, Database, MASTER_KEY, Server, eventually, plans, receiver::ALLOW_LOOPBACK, states::*,
};

const FOLDER: &str = "tests/fixtures";

#[derive(Serialize, Deserialize)]
struct Manifest {
    master_key: String,
    token: String,
    keyed_hash_of_nothing: String,
    /// The SHA-256 of what was sent, by the path that serves it.
    states: BTreeMap<String, String>,
    /// Other requests, as `METHOD PATH`, each with words that its answer holds.
    #[serde(default)]
    answers: BTreeMap<String, String>,
}

#[tokio::test]
async fn every_fixture_migrates_and_reads() {
    let files = fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().path());
    let dumps: Vec<_> = files.filter(|path| path.extension().is_some_and(|it| it == "sql")).collect();
    assert!(!dumps.is_empty());
    for dump in dumps {
        let manifest: Manifest = serde_json::from_slice(&fs::read(dump.with_extension("json")).unwrap()).unwrap();
        let database = Database::create().await;
        database.execute(&fs::read_to_string(&dump).unwrap()).await;
        let mut config = Server::config(&[]);
        config.secrets.master_key = Some(manifest.master_key.clone().into());
        let server = Server::on(database, config).await;
        let caller = server.admin.with_token(&manifest.token);
        for (path, hash) in &manifest.states {
            assert_eq!(hex::encode(sha256(&caller.look(path).await.expect(200).body)), *hash, "{dump:?}: {path}");
        }
        for (request, words) in &manifest.answers {
            let (method, path) = request.split_once(' ').unwrap();
            assert!(caller.send(method, path, "").await.expect(200).text().contains(words), "{dump:?}: {request}");
        }
        assert_eq!(hex::encode(server.app.keyed_hash(b"")), manifest.keyed_hash_of_nothing);
        let cli = Cli::offline(&server.database).env("STATEHOUSE_MASTER_KEY", &manifest.master_key);
        let report = cli.run(&["verify", "--json"]).await.json();
        let checked = report["versions"].as_u64().unwrap() + report["refused_writes"].as_u64().unwrap();
        assert_eq!(checked, manifest.states.len() as u64);

        let is_indexed = async || {
            caller.get("/api/v1/search?type=terraform_data").await.each("workspace").to_string().contains("plain")
        };
        eventually("states from before the index are in it", is_indexed).await;
        caller.read("deleted").await.refused(404, "no_state");
        caller.read("delta").await.expect(200);
        caller.write("delta", state(100, &filler(1, 4000))).await.expect(200);
        server.replica().await.admin.read("delta").await.serves(state(100, &filler(1, 4000)));
    }
}

#[tokio::test]
#[ignore = "writes into the repository; run it with scripts/make-fixture"]
async fn make() {
    let dump = Path::new(FOLDER).join(format!("schema-{}.sql", statehouse::store::own_schema()));
    assert!(!dump.exists(), "{dump:?} exists, and a release's fixture never changes");
    let server = Server::start_with(&[ALLOW_LOOPBACK]).await;
    let (caller, mut states) = (server.caller("admin").await, BTreeMap::new());
    let mut record = |path: String, state: &str| states.insert(path, hex::encode(sha256(state.as_bytes())));
    for (name, history) in [
        ("plain", vec![TERRAFORM_SAMPLE.to_owned()]),
        ("delta", (1..=4).map(|serial| state(serial, &filler(1, 4000))).collect()),
        ("encrypted", vec![ENCRYPTED_SAMPLE.to_owned()]),
        ("deleted", vec![state(1, "gone"), empty_state(2)]),
    ] {
        for (version, state) in (1..).zip(history) {
            caller.write(name, &state).await.expect(200);
            record(format!("{name}/versions/{version}/state"), &state);
        }
    }
    caller.delete("deleted").await.expect(200);
    caller.write("delta", state(1, "stale")).await.expect(409);
    let refused = caller.look("delta/refused-writes").await.each("id");
    record(format!("delta/refused-writes/{}/state", refused[0].as_str().unwrap()), &state(1, "stale"));
    assert!(server.database.count("objects WHERE base > 1").await > 0);

    let drift = json!({ "changes": [{ "address": "terraform_data.it", "action": "update", "paths": ["input"] }] });
    caller.rest("POST", "delta/drift-reports", drift).await.expect(201);
    let webhook = json!({ "url": "http://127.0.0.1", "events": ["webhook.test"] });
    let webhook = caller.call("POST", "/api/v1/projects/acme/webhooks", webhook).await.expect(201).json();
    let answers = [
        ("GET /api/v1/search?id=1".to_owned(), "terraform_data.it"),
        ("GET /api/v1/projects/acme/workspaces/delta/drift-reports".to_owned(), "input"),
        // Refused for its address, which shows that it was unsealed.
        (format!("POST /api/v1/projects/acme/webhooks/{}/test", webhook["id"].as_str().unwrap()), "loopback"),
    ];
    let answers = answers
        .into_iter()
        .chain(review_and_operate(&server, &caller, &mut states).await)
        .map(|(request, words)| (request, words.to_owned()))
        .collect();

    let never_expire =
        "UPDATE tokens SET expires_at = '2999-01-01'; UPDATE refused_writes SET expires_at = '2999-01-01';
                        UPDATE plans SET expires_at = '2999-01-01';
                        UPDATE workspaces SET purge_at = '2999-01-01' WHERE purge_at IS NOT NULL";
    server.database.execute(never_expire).await;
    // Without psql's own commands, and a setting that PostgreSQL has only from 17 on.
    let is_portable = |line: &&str| !["\\", "--", "SET transaction_timeout"].iter().any(|it| line.starts_with(it));
    let sql = server.database.dump_with(&["--inserts", "--no-privileges"]);
    let lines: Vec<_> = sql.lines().filter(is_portable).filter(|line| !line.is_empty()).collect();
    let keyed_hash_of_nothing = hex::encode(server.app.keyed_hash(b""));
    let manifest =
        Manifest { master_key: MASTER_KEY.into(), token: caller.token, keyed_hash_of_nothing, states, answers };
    fs::create_dir_all(FOLDER).unwrap();
    fs::write(&dump, lines.join("\n") + "\n").unwrap();
    fs::write(dump.with_extension("json"), format!("{:#}\n", json!(manifest))).unwrap();
}

/// Stores a reviewed plan, a merge, a move and a redaction. Returns the requests that show them, with their words.
async fn review_and_operate(
    server: &Server,
    caller: &Caller,
    states: &mut BTreeMap<String, String>,
) -> Vec<(String, &'static str)> {
    let project = "/api/v1/projects/acme";
    let post = async |path: &str, body| {
        let reply = caller.call("POST", &format!("{project}/{path}"), body).await;
        assert!(reply.status < 300, "{path}: {}", reply.text());
        reply.json()
    };
    let boxes = |serial, names: &[&str]| {
        let one = |name: &&str| resource("box", &name[..1], json!({ "id": name }));
        document("main", serial, names.iter().map(one).collect())
    };
    caller.write("source", boxes(1, &["a-leaked-password"])).await.expect(200);
    caller.write("source", boxes(2, &["a"])).await.expect(200);
    caller.write("source", boxes(3, &["a", "b"])).await.expect(200);
    caller.write("source", boxes(3, &["a", "c"])).await.expect(409);
    let refused = caller.look("source/refused-writes").await.each("id")[0].as_str().unwrap().to_owned();
    post(&format!("workspaces/source/refused-writes/{refused}/merge"), json!({ "base": 2 })).await;
    post("workspaces/source/move", json!({ "to": "acme/target", "addresses": ["box.c"] })).await;
    post("secrets/redact", json!({ "secret": "a-leaked-password", "workspace": "source", "versions": [1] })).await;
    caller.rest("PATCH", "target/tags", json!({ "add": { "team": "network" } })).await.expect(200);
    let paths = (1..=5).map(|version| format!("source/versions/{version}/state"));
    for path in paths.chain(["target/versions/1/state".into(), format!("source/refused-writes/{refused}/state")]) {
        states.insert(path.clone(), hex::encode(sha256(&caller.look(&path).await.expect(200).body)));
    }

    post("grants", json!({ "issuer": "cert", "claims": { "sub": "runner" }, "role": "reader" })).await;
    post("protections", json!({ "workspaces": "target", "approvals": 1 })).await;
    post("policies", json!({ "name": "boxes", "rego": "package main\nwarn contains \"a new box\" if true" })).await;
    let plan = plans::plan(vec![plans::change("box.d", &["create"])]);
    let plan = post("workspaces/target/plans", plans::upload(1, &plan)).await["id"].as_str().unwrap().to_owned();
    let approver = server.caller_with("acme", json!({ "name": "approver", "role": "reader", "approver": true })).await;
    approver.rest("POST", &format!("target/plans/{plan}/approve"), json!({})).await.expect(200);
    statehouse::service::ops::housekeeping::recount(&server.app).await.unwrap();

    let get = |path: &str, words| (format!("GET {project}/{path}"), words);
    vec![
        get(&format!("workspaces/target/plans/{plan}"), r#""status":"approved""#),
        get(&format!("workspaces/target/plans/{plan}?values=true"), "a new box"),
        get(&format!("workspaces/target/plans/{plan}/json"), "box.d"),
        get(&format!("workspaces/target/plans/{plan}/file"), "PK"),
        get("workspaces/target/blame?address=box.c", "source"),
        get("workspaces/target", "network"),
        get("workspaces/source/versions/1/state", "REDACTED-"),
        get("grants", "runner"),
        ("GET /api/v1/inventory".to_owned(), r#""instances":3"#),
        ("GET /api/v1/changes".to_owned(), r#""delete""#),
    ]
}
