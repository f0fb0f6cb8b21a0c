//! Rotating and retiring master keys, on the machine and in a real Vault.

use serde_json::{Value, json};
use sqlx::Connection;
use statehouse::{codec::keys::MasterKey, config::Config, service::ops::database::prepare};

use crate::support::{
    Caller, Cli, Database, MASTER_KEY, Proxy, Reply, Server, daemon::Daemon, eventually, process::path_text, states::*,
};

fn id(key: &str) -> String {
    MasterKey::from_base64(key).unwrap().id().to_owned()
}

fn keyring(current: &str, others: &str, flags: &[&str]) -> Config {
    let mut config = Server::config(&[&["--cache-size=0"], flags].concat());
    (config.secrets.master_key, config.secrets.other_master_keys) = (Some(current.into()), Some(others.into()));
    config
}

fn operator(database: &Database, current: &str, others: &str) -> Cli {
    Cli::offline(database).env("STATEHOUSE_MASTER_KEY", current).env("STATEHOUSE_OTHER_MASTER_KEYS", others)
}

async fn refusal(database: &Database, config: Config) -> String {
    format!("{:#}", prepare(config, database.address()).await.err().expect("a refusal"))
}

#[tokio::test]
async fn a_rotation_goes_on_beside_replicas_old_and_new() {
    let (old, key) = (Server::start_with(&["--cache-size=0"]).await, MasterKey::generate());
    let database = &old.database;
    old.admin.write("before", state(1, "before")).await.expect(200);
    let new = Server::on(database.clone(), keyring(&key, MASTER_KEY, &[])).await;
    new.admin.write("during", state(1, "during")).await.expect(200);
    new.admin.read("before").await.serves(state(1, "before"));
    old.admin.read("during").await.refused(503, "key_unavailable").saying(&id(&key));
    old.admin.write("during", state(2, "lost")).await.refused(503, "key_unavailable");
    assert!(refusal(database, keyring(MASTER_KEY, "", &[])).await.contains(&format!("needs {}", id(&key))));
    assert!(refusal(database, keyring(&key, "", &[])).await.contains(&format!("needs {}", id(MASTER_KEY))));

    let (cli, old_id) = (operator(database, &key, MASTER_KEY), id(MASTER_KEY));
    let (rotate, retire) = (["keys", "rotate", "--json"], ["keys", "retire", &old_id]);
    cli.run(&["keys", "status"]).await.saying("in use");
    cli.run(&retire).await.failure("still in use by data keys");
    cli.run(&["keys", "retire", &id(&key)]).await.failure("still in use as");
    assert!(!cli.run(&["keys", "retire", MASTER_KEY]).await.failure("no master key has").stderr.contains(MASTER_KEY));
    assert_eq!(cli.run(&rotate).await.json(), json!({ "rewrapped": 2, "left": 0, "damaged": [] }));

    old.admin.write("straggler", state(1, "straggler")).await.expect(200);
    cli.run(&retire).await.failure("still in use by data keys");
    assert_eq!(cli.run(&rotate).await.json()["rewrapped"], 1);
    cli.run(&retire).await.saying("Retired");
    old.admin.write("late", state(1, "late")).await.refused(503, "key_unavailable").saying("retired");
    assert!(refusal(database, keyring(MASTER_KEY, &key, &[])).await.contains("is retired"));

    let last = Server::on(database.clone(), keyring(&key, "", &[])).await;
    for name in ["before", "during", "straggler"] {
        last.admin.read(name).await.serves(state(1, name));
    }
    assert_eq!(last.app.keyed_hash(b"a"), old.app.keyed_hash(b"a"));
    assert_ne!(last.app.keyed_hash(b"a"), last.app.keyed_hash(b"b"));
    assert_ne!(last.app.keyed_hash(b"a"), Server::start().await.app.keyed_hash(b"a"));
    assert_eq!(database.count("audit WHERE action LIKE 'key.%'").await, 4);
}

#[tokio::test]
async fn a_killed_rotation_resumes_and_passes_a_damaged_key() {
    let (server, key) = (Server::start().await, MasterKey::generate());
    let (database, names) = (&server.database, ["a", "b", "c"]);
    for name in names {
        server.admin.write(name, state(1, name)).await.expect(200);
    }
    let mut connection = database.connect().await;
    let mut obstacle = connection.begin().await.unwrap();
    sqlx::query("SELECT FROM data_keys ORDER BY id DESC LIMIT 1 FOR UPDATE").execute(&mut *obstacle).await.unwrap();
    let cli = operator(database, &key, MASTER_KEY);
    let mut rotation = cli.command(&["keys", "rotate"]).spawn().unwrap();
    let moved = format!("data_keys WHERE wrapped_by = '{}'", id(&key));
    eventually("all but one have moved", async || database.count(&moved).await == 3).await;
    rotation.kill().await.unwrap();
    obstacle.rollback().await.unwrap();

    let replica = Server::on(database.clone(), keyring(&key, MASTER_KEY, &[])).await;
    for name in names {
        replica.admin.read(name).await.serves(state(1, name));
    }
    assert_eq!(cli.run(&["keys", "rotate", "--json"]).await.json()["rewrapped"], 1);

    database.execute("UPDATE data_keys k SET wrapped = '' FROM workspaces w WHERE w.id = k.id AND name = 'a'").await;
    operator(database, MASTER_KEY, &key).run(&["keys", "rotate"]).await.failure("damaged");
    assert_eq!(database.count(&moved).await, 1);
}

#[tokio::test]
async fn a_bad_keyring_is_refused_with_the_reason() {
    let database = Database::create().await;
    for (current, others, flags, reason) in [
        (MASTER_KEY, "short", &[][..], "STATEHOUSE_OTHER_MASTER_KEYS"),
        ("vault:name", "", &[], "vault:MOUNT/NAME"),
        ("vault:../sys/name", "", &[], "vault:MOUNT/NAME"),
        ("vault:transit/name", "", &[], "needs vault_url"),
        ("vault:transit/name", "", &["--vault-url=http://vault.invalid"], "must be https"),
        ("vault:transit/name", "", &["--vault-url=https://vault.invalid"], "needs vault_token_file"),
    ] {
        let refusal = refusal(&database, keyring(current, others, flags)).await;
        assert!(refusal.contains(reason), "{refusal}");
    }
}

#[tokio::test]
async fn the_key_moves_into_vault_whose_absence_loses_nothing() {
    const KEY: &str = "vault:transit/statehouse";
    let dev = ["server", "-dev", "-dev-no-store-token", "-dev-root-token-id=root", "-dev-listen-address"];
    let args = |_: &_, address: &str| dev.into_iter().chain([address]).map(str::to_owned).collect();
    let Some(vault) = Daemon::start("vault", args).await else { return };
    let caller = Caller::new(&vault.url, "");
    let ask = async |path: &str, body: Value| {
        Reply::to(caller.request("POST", &format!("/v1/{path}")).bearer_auth("root").json(&body)).await
    };
    eventually("Vault is set up", async || ask("sys/mounts/transit", json!({ "type": "transit" })).await.status < 300)
        .await;
    ask("transit/keys/statehouse", json!({})).await.expect(200);
    let policy =
        ["encrypt", "decrypt"].map(|it| format!("path \"transit/{it}/statehouse\" {{ capabilities = [\"update\"] }}"));
    ask("sys/policies/acl/statehouse", json!({ "policy": policy.join("\n") })).await.expect(204);
    let issued = ask("auth/token/create", json!({ "policies": ["statehouse"] })).await.expect(200).json();
    let (token, token_file) =
        (issued["auth"]["client_token"].as_str().unwrap(), path_text(vault.dir.path().join("token")));
    std::fs::write(&token_file, token).unwrap();

    let local = Server::start().await;
    let database = &local.database;
    local.admin.write("w", state(1, "one")).await.expect(200);
    let cli = operator(database, KEY, MASTER_KEY).env("STATEHOUSE_VAULT_URL", &vault.url);
    let cli = cli.env("STATEHOUSE_VAULT_TOKEN_FILE", &token_file);
    cli.run(&["keys", "rotate"]).await.success();
    cli.run(&["keys", "retire", &id(MASTER_KEY)]).await.success();
    ask("transit/keys/statehouse/rotate", json!({})).await.expect(200);
    cli.run(&["keys", "rotate", "--all"]).await.success();
    assert_eq!(database.count("data_keys WHERE wrapped LIKE 'vault:v2:%'").await, 2);

    let (proxy, url) = Proxy::to_server(&vault.url).await;
    let caching =
        |time| keyring(KEY, "", &["--vault-url", &url, "--vault-token-file", &token_file, "--vault-cache-time", time]);
    let (brief, long) =
        (Server::on(database.clone(), caching("1ms")).await, Server::on(database.clone(), caching("1h")).await);
    for server in [&brief, &long] {
        server.admin.read("w").await.serves(state(1, "one"));
    }
    proxy.cut();
    long.admin.read("w").await.serves(state(1, "one"));
    eventually("the key is forgotten", async || brief.admin.read("w").await.status == 503).await;
    brief.admin.write("w", state(2, "two")).await.refused(503, "key_unavailable");
    brief.admin.write("new", state(1, "new")).await.refused(503, "key_unavailable");
    brief.admin.lock("w", "id").await.expect(200);
    brief.admin.unlock("w", "id").await.expect(200);
    assert!(refusal(database, caching("1m")).await.contains(KEY));
    assert_eq!(database.count("versions").await, 1);

    proxy.mend();
    std::fs::write(&token_file, "expired").unwrap();
    brief.admin.read("w").await.refused(503, "key_unavailable");
    std::fs::write(&token_file, token).unwrap();
    brief.admin.write("w", state(2, "two")).await.expect(200);
    brief.admin.write("new", state(1, "new")).await.expect(200);
    cli.run(&["verify"]).await.saying("Versions checked: 3.");

    // A Vault that has not yet seen a rotation is in the same position.
    let too_new = "overlay(wrapped PLACING 'vault:v9' FROM 1)";
    database
        .execute(&format!("UPDATE data_keys SET wrapped = {too_new} WHERE id IN (SELECT id FROM workspaces)"))
        .await;
    long.admin.read("w").await.refused(503, "key_unavailable");
    cli.run(&["verify"]).await.failure("version is too new");

    let servers_own = "(SELECT wrapped FROM data_keys ORDER BY id LIMIT 1)";
    for wrapped in [servers_own, "'junk'", "'vault:v2:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA'"] {
        database
            .execute(&format!("UPDATE data_keys SET wrapped = {wrapped} WHERE id IN (SELECT id FROM workspaces)"))
            .await;
        long.admin.read("w").await.refused(500, "damaged");
    }
}
