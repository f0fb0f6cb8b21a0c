//! Metrics, logs and the health command.

use serde_json::Value;

use crate::support::{Caller, Database, Launch, Server, eventually, process::PROGRAM, states::*};

pub async fn metric(caller: &Caller, series: &str) -> u64 {
    let text = caller.with_token("").get("/metrics").await.expect(200).text();
    let value = text.lines().find_map(|line| line.strip_prefix(&format!("statehouse_{series} ")));
    value.unwrap_or_else(|| panic!("no {series} in:\n{text}")).parse().unwrap()
}

#[tokio::test]
async fn every_series_in_the_alert_rules_exists_from_the_start() {
    let text = Server::start().await.admin.get("/metrics").await.text();
    let words = include_str!("../../deploy/prometheus/alerts.yml").split(|c: char| !c.is_alphanumeric() && c != '_');
    let names: Vec<_> = words.filter(|word| word.starts_with("statehouse_")).collect();
    assert!(names.len() > 5);
    for name in names {
        assert!(text.lines().any(|line| line.split(['{', ' ']).next() == Some(name)), "no {name} in:\n{text}");
    }
}

#[tokio::test]
async fn metrics_count_refusals_and_stale_locks_without_names() {
    let server = Server::start().await;
    let (admin, refused) = (&server.admin, r#"refused_writes_total{code="serial_conflict"}"#);
    admin.lock("payroll", "a").await.expect(200);
    server.database.execute("UPDATE locks SET acquired_at = now() - interval '3 hours'").await;
    admin.lock("fresh", "b").await.expect(200);
    for (series, value) in [(refused, 0), ("held_locks", 2), ("stale_locks", 1), ("database_up", 1)] {
        assert_eq!(metric(admin, series).await, value, "{series}");
    }
    admin.write("payroll?ID=a", state(2, "x")).await.expect(200);
    admin.write("payroll?ID=a", state(1, "y")).await.refused(409, "serial_conflict");
    assert_eq!(metric(admin, refused).await, 1);
    assert_eq!(metric(admin, r#"errors_total{code="serial_conflict"}"#).await, 1);
    let text = admin.get("/metrics").await.text();
    assert!(!text.contains("acme") && !text.contains("payroll"), "{text}");
}

#[tokio::test]
async fn scrapes_share_one_count_of_the_locks() {
    let server = Server::start().await;
    let mut counts = std::collections::HashSet::new();
    for n in 0..10 {
        server.admin.lock(&format!("w{n}"), "a").await.expect(200);
        counts.insert(metric(&server.admin, "held_locks").await);
    }
    assert!(counts.len() < 10, "{counts:?}");
}

#[tokio::test]
async fn a_request_id_joins_the_answer_the_json_log_and_the_audit_trail() {
    let database = Database::create().await;
    let process = Launch::on(&database).flags(&["--log-format=json"]).start().await;
    let reply = process.admin().call("POST", "/api/v1/projects", serde_json::json!({ "name": "acme" })).await;
    let id = reply.headers["x-request-id"].to_str().unwrap();
    let lines: Vec<Value> = process.logs().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let [line] = &lines.iter().filter(|line| line["request_id"] == id).collect::<Vec<_>>()[..] else {
        panic!("not one line for {id}: {lines:?}")
    };
    assert_eq!((line["status"].as_u64(), line["principal"].as_str()), (Some(201), Some("admin")));
    assert_eq!(database.count(&format!("audit WHERE request_id = '{id}'")).await, 1);
}

#[tokio::test]
async fn all_log_lines_of_a_request_share_its_span() {
    let setup = Server::start().await;
    setup.admin.write("w", state(1, "x")).await.expect(200);
    setup.database.execute("UPDATE objects SET sealed = 'damaged'").await;
    let process = Launch::on(&setup.database).flags(&["--log-format=json"]).start().await;
    let reply = process.admin().write("w", state(2, "y")).await.expect(200);
    let id = reply.headers["x-request-id"].to_str().unwrap();
    let lines = process.logs().lines().map(|line| line.parse().unwrap()).collect::<Vec<Value>>();
    let mut messages: Vec<_> =
        lines.iter().filter(|line| line["span"]["id"] == id).map(|line| &line["message"]).collect();
    messages.dedup();
    assert_eq!(messages, ["a write found damage, and builds on none of it", "request"]);
}

#[tokio::test]
async fn a_jobs_log_lines_carry_its_name() {
    let setup = Server::start().await;
    setup.database.execute("ALTER TABLE sign_ins RENAME TO out_of_reach").await;
    let process = Launch::on(&setup.database).flags(&["--log-format=json"]).start().await;
    eventually("the job has failed", async || process.logs().contains("it will run again")).await;
    let line: Value = process.logs().lines().find(|line| line.contains("a job failed")).unwrap().parse().unwrap();
    assert_eq!(line["span"]["job"], "expiry");
}

#[tokio::test]
async fn health_succeeds_only_on_a_ready_server() {
    let server = Server::start().await;
    let health = async |url: &str| {
        let mut command = tokio::process::Command::new(PROGRAM);
        command.env_clear().args(["health", "--url", url]).output().await.unwrap()
    };
    assert_eq!(health(&server.url).await.stdout, b"ready\n");
    statehouse::service::ops::database::close(&server.app).await;
    let output = health(&server.url).await;
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("503"), "{output:?}");
}

#[tokio::test]
async fn require_database_rules_out_embedded_mode() {
    let dir = crate::support::DataDir::named("data");
    Launch::embedded(&dir)
        .env("STATEHOUSE_REQUIRE_DATABASE", "true")
        .refused("STATEHOUSE_DATABASE_URL is not set")
        .await;
    assert!(!dir.path.exists());
}

#[tokio::test]
async fn a_full_disk_is_named_and_counted() {
    let server = Server::start_with(&["--database-wait=300ms"]).await;
    server.admin.write("w", state(1, "x")).await.expect(200);
    let fill = "CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
                CREATE TRIGGER no_space BEFORE INSERT ON audit FOR EACH ROW EXECUTE FUNCTION no_space()";
    server.database.execute(fill).await;
    for reply in [server.admin.write("w", state(2, "x")).await, server.admin.lock("w", "a").await] {
        reply.refused(503, "database_unavailable").saying("disk is full");
    }
    assert!(server.admin.get("/metrics").await.text().contains("\nstatehouse_database_disk_full_total 2\n"));

    server.database.execute("DROP FUNCTION no_space CASCADE").await;
    server.admin.write("w", state(2, "x")).await.expect(200);
}

#[tokio::test]
async fn no_part_of_the_database_url_reaches_the_log() {
    let database = Database::create().await;
    let url = format!("{}&sslpassword=hidden&hidden=1", database.url);
    let logs = Launch::on(&Database { url }).flags(&["--log-level=debug"]).start().await.logs();
    assert!(logs.contains("is ignored position=3") && !logs.contains("hidden"), "{logs}");
}
