//! What the database holds, and what happens when it is tampered with.

use statehouse::{codec::keys::MasterKey, service::ops::database::prepare};

use crate::support::{Server, states::*};

async fn write_history(server: &Server, name: &str, versions: u64) {
    for serial in 1..=versions {
        server.admin.write(name, state(serial, &filler(1, 100_000))).await.expect(200);
    }
}

#[tokio::test]
async fn a_dump_and_the_metrics_hold_no_value_and_no_token() {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let secret = "s3cr3t-value";
    let resources = || vec![resource("random_password", "db", serde_json::json!({ "id": secret, "result": secret }))];
    for (serial, status) in [(2, 200), (3, 200), (1, 409)] {
        writer.write("tenant-name", document("main", serial, resources())).await.expect(status);
    }
    let (dump, metrics) = (server.database.dump(), server.admin.get("/metrics").await.expect(200).text());
    assert!(dump.contains("random_password.db"));
    for hidden in [secret, &writer.token[4..], &server.admin.token, crate::support::MASTER_KEY] {
        assert!(!dump.contains(hidden) && !dump.contains(&hex::encode(hidden)), "{hidden}");
    }
    assert!(metrics.contains(r#"statehouse_refused_writes_total{code="serial_conflict"} 1"#), "{metrics}");
    assert!(!metrics.contains("tenant-name") && !metrics.contains("acme"));
}

#[tokio::test]
async fn history_is_stored_as_small_deltas() {
    let server = Server::start().await;
    write_history(&server, "w", 40).await;
    assert_eq!(server.database.count("objects WHERE base IS NULL").await, 1);
    assert_eq!(server.database.count("objects WHERE length(sealed) < 300").await, 39);
}

#[tokio::test]
async fn an_altered_or_moved_ciphertext_fails_to_read() {
    let of = |name: &str| format!("(SELECT id FROM workspaces WHERE name = '{name}')");
    let (w, twin) = (of("w"), of("twin"));
    let flip = "set_byte(sealed, 20, get_byte(sealed, 20) # 1)";
    for tampering in [
        format!("UPDATE objects SET sealed = {flip} WHERE version = 3"),
        format!("UPDATE objects SET sealed = {flip} WHERE version = 1"),
        "UPDATE objects SET sealed = '' WHERE version = 2".to_owned(),
        "UPDATE objects SET base = 1 WHERE version = 3".to_owned(),
        "DELETE FROM objects WHERE version = 3".to_owned(),
        "DELETE FROM versions WHERE version = 3".to_owned(),
        "UPDATE versions SET size = 1::bigint << 60".to_owned(),
        format!(
            "UPDATE objects SET (sealed, base) = (SELECT sealed, base FROM objects WHERE workspace_id = {w} AND version = 2) WHERE version = 3"
        ),
        format!(
            "UPDATE objects o SET sealed = t.sealed FROM objects t WHERE t.workspace_id = {twin} AND t.version = o.version"
        ),
        format!("UPDATE data_keys SET wrapped = (SELECT wrapped FROM data_keys WHERE id = {twin}) WHERE id = {w}"),
        format!("DELETE FROM data_keys WHERE id = {w}"),
    ] {
        let server = Server::start_with(&["--cache-size=0"]).await;
        write_history(&server, "w", 3).await;
        write_history(&server, "twin", 3).await;
        server.admin.read("w").await.expect(200);
        server.database.execute(&tampering).await;
        let reply = server.admin.read("w").await;
        assert_eq!((reply.status, reply.json()["code"].as_str()), (500, Some("damaged")), "{tampering}");
    }
}

#[tokio::test]
async fn a_write_never_builds_on_a_damaged_object() {
    let server = Server::start().await;
    write_history(&server, "w", 3).await;
    server.database.execute("UPDATE objects SET sealed = sealed || '\\x00'::bytea WHERE version = 1").await;
    let next = state(4, &filler(1, 100_000));
    server.admin.write("w", &next).await.expect(200);
    server.replica().await.admin.read("w").await.serves(next);
}

#[tokio::test]
async fn a_server_refuses_the_wrong_key_and_a_newer_schema() {
    let server = Server::start().await;
    let refusal = async |config| prepare(config, server.database.address()).await.err().expect("a refusal").to_string();
    let mut config = Server::config(&[]);
    config.secrets.master_key = Some(MasterKey::generate().into());
    assert!(refusal(config).await.contains("wrong master key"));

    let newer = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time) VALUES (9999, '', true, '', 0)";
    server.database.execute(newer).await;
    assert!(refusal(Server::config(&[])).await.contains("newer release"));
}

#[tokio::test]
async fn a_small_state_is_not_built_on_a_large_one() {
    let server = Server::start().await;
    write_history(&server, "w", 1).await;
    server.admin.write("w", empty_state(2)).await.expect(200);
    assert_eq!(
        server.database.count("objects JOIN versions USING (version) WHERE base IS NULL AND removed = 1").await,
        1
    );
}
