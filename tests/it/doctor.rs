//! `doctor`, against real PostgreSQL and nginx.

use serde_json::Value;
use statehouse::codec::keys::MasterKey;

use crate::support::{Cli, DataDir, Launch, MASTER_KEY, Server, cli::Output, daemon::Daemon, process::path_text};

/// The checks with this verdict.
fn named(output: &Output, verdict: &str) -> Vec<String> {
    let report: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let checks = report["checks"].as_array().unwrap().iter().filter(|check| check["verdict"] == verdict);
    checks.map(|check| check["name"].as_str().unwrap().to_owned()).collect()
}

async fn nginx(location: &str) -> Option<Daemon> {
    Daemon::start("nginx", |dir, address| {
        let folders =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|it| format!("{it}_temp_path {it};")).concat();
        let site = format!("server {{ listen {address}; location / {{ {location} }} }}");
        let top = "daemon off; master_process off; pid pid; error_log stderr; events {}";
        std::fs::write(dir.join("nginx.conf"), format!("{top} http {{ access_log off; {folders} {site} }}")).unwrap();
        vec!["-p".into(), path_text(dir), "-c".into(), "nginx.conf".into()]
    })
    .await
}

#[tokio::test]
async fn each_fault_of_a_proxy_is_told_apart() {
    let server = Server::start().await;
    let (url, audited) = (&server.url, server.database.count("audit").await);
    let good = format!("client_max_body_size 512m; proxy_pass {url}");
    for (location, faults) in [
        (format!("{good};"), &[][..]),
        (format!("proxy_pass {url};"), &["large body"]),
        (format!("{good}/;"), &["%2F"]),
        (format!("{good}; limit_except GET POST {{ deny all; }}"), &["LOCK", "UNLOCK"]),
        (format!("return 301 {url}$request_uri;"), &["public URL"]),
        ("return 401;".to_owned(), &["public URL"]),
    ] {
        let Some(proxy) = nginx(&location).await else { return };
        let args = ["doctor", "--json", "--proxy-only", "--body-size=8MiB", "--public-url", &proxy.url];
        let output = Cli::of(&server.admin).run(&args).await;
        assert_eq!(named(&output, "failed"), faults, "{location}: {output:?}");
        assert_eq!(output.code, Some(i32::from(!faults.is_empty())));
    }
    assert_eq!((server.database.count("workspaces").await, server.database.count("audit").await), (0, audited));
}

#[tokio::test]
async fn a_careless_installation_is_found_out() {
    let server = Server::start().await;
    let name = &server.database.texts("SELECT current_database()::text").await[0];
    let careless = format!(
        "CREATE FUNCTION clock_timestamp() RETURNS timestamptz RETURN now() - interval '1 hour';
         ALTER DATABASE {name} SET search_path = public, pg_catalog;
         ALTER DATABASE {name} SET synchronous_commit = off"
    );
    server.database.execute(&careless).await;
    let cli = Cli::offline(&server.database).env("STATEHOUSE_MASTER_KEY", MasterKey::generate());
    assert_eq!(named(&cli.run(&["doctor", "--json"]).await, "failed"), ["start"]);

    let issuer = format!("[[oidc]]\nname = \"ci\"\nissuer = \"{}\"\naudiences = [\"statehouse\"]\n", server.url);
    std::fs::write(cli.home().join("config.toml"), issuer).unwrap();
    let cli = cli.env("STATEHOUSE_OTHER_MASTER_KEYS", MASTER_KEY);
    let output = cli.run(&["doctor", "--json", "--config=config.toml"]).await.failure("checks failed");
    assert_eq!(named(&output, "failed"), ["clock", "issuer ci"]);
    // The tests' cluster runs without fsync.
    assert_eq!(named(&output, "warning"), ["fsync", "synchronous_commit", "keys", "public URL"]);
}

#[tokio::test]
async fn embedded_mode_is_sound() {
    let dir = DataDir::named("data");
    let process = Launch::embedded(&dir).start().await;
    let cli = Cli::of(&dir.admin(&process)).env("STATEHOUSE_POSTGRES_BIN", std::env::var("TEST_POSTGRES_BIN").unwrap());
    let output = cli.run(&["doctor", "--json", "--data-dir", &path_text(&dir.path)]).await.success();
    assert_eq!(named(&output, "ok"), ["schema", "fsync", "full_page_writes", "synchronous_commit", "clock", "keys"]);
}
