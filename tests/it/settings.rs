//! The real binary's settings, its commands for operators, and its logs.

use std::fs;

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::support::{ADMIN_TOKEN, Caller, Cli, Database, Launch, MASTER_KEY, Server, states::state};

fn file(text: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    file
}

async fn public_url(launch: &Launch) -> Value {
    launch.start().await.admin().get("/api/v1/whoami").await.expect(200).json()["public_url"].take()
}

#[tokio::test]
async fn flags_beat_variables_which_beat_the_file() {
    let config = file("public_url = 'https://file.example'\ndatabase_connections = 3\nallow_plain_http = false");
    let launch = Launch::on(&Database::create().await).flags(&["--config", config.path().to_str().unwrap()]);
    assert_eq!(public_url(&launch).await, "https://file.example");
    let launch = launch.env("STATEHOUSE_PUBLIC_URL", "https://variable.example/");
    assert_eq!(public_url(&launch).await, "https://variable.example");
    assert_eq!(public_url(&launch.flags(&["--public-url", "https://flag.example"])).await, "https://flag.example");
}

#[tokio::test]
async fn a_file_saved_on_windows_is_read() {
    let launch = Launch::on(&Database::create().await);
    let text = "\u{feff}# settings\r\npublic_url = 'https://file.example'\r\n";
    for config in [file(text), file(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())] {
        assert_eq!(public_url(&launch.clone().env("STATEHOUSE_CONFIG", config.path())).await, "https://file.example");
    }
}

#[tokio::test]
async fn mistakes_in_the_file_are_named() {
    let launch = Launch::on(&Database::create().await);
    for (text, reason) in [
        ("lisen = '127.0.0.1:0'", r#"unknown key "lisen""#),
        ("log-level = 'debug'", "write it as log_level"),
        ("[limits]\ncache_size = 0", r#"unknown key "limits""#),
        ("config = 'other.toml'", r#"unknown key "config""#),
        ("max_body_size = 'big'", "max_body_size in the configuration file: write a size like"),
        ("client_timeout = 30", "client_timeout in the configuration file: write a span like"),
        ("log_format = 'xml'", "log_format in the configuration file: write one of text, json"),
        ("max_connections = [1]", "max_connections in the configuration file must be"),
        ("\nadmin_token = hunter2", "line 2"),
    ] {
        let config = file(text);
        let logs = launch.clone().env("STATEHOUSE_CONFIG", config.path()).refused(reason).await;
        assert!(!logs.contains("hunter2"), "{logs}");
    }
    launch.flags(&["--config", "/no/such.toml"]).refused("cannot read /no/such.toml").await;
}

#[tokio::test]
async fn bad_variables_and_flags_are_named() {
    let launch = Launch::on(&Database::create().await);
    for (name, value, reason) in [
        ("STATEHOUSE_MAX_BODY_SIZE", "big", "write a size like"),
        ("STATEHOUSE_ADMIN_TOKEN", "hunter2", "32 characters or more"),
        ("STATEHOUSE_MASTER_KEY", "hunter2", "32 bytes in base64"),
        ("STATEHOUSE_DATABASE_URL", "user:hunter2", "must look like postgres://"),
        ("STATEHOUSE_DATABASE_URL", "", "STATEHOUSE_DATABASE_URL is empty"),
        ("STATEHOUSE_MASTER_KEY_FILE", "/no/such", "not both"),
    ] {
        let logs = launch.clone().env(name, value).refused(reason).await;
        assert!(!logs.contains("hunter2"), "{logs}");
    }
    launch.clone().flags(&["--max-connections", "0"]).refused("--max-connections").await;
    let keyless = launch.without("STATEHOUSE_MASTER_KEY");
    keyless.refused("STATEHOUSE_MASTER_KEY is not set").await;
    keyless.env("STATEHOUSE_MASTER_KEY_FILE", "/no/such").refused("cannot read /no/such").await;
}

#[tokio::test]
async fn secrets_come_from_files() {
    let server = Server::start().await;
    server.admin.write("app", state(1, "kept")).await.expect(200);
    let (mut by_variables, mut by_config) = (Launch::on(&server.database), Launch::on(&server.database));
    let secrets = [("database_url", &*server.database.url), ("master_key", MASTER_KEY), ("admin_token", ADMIN_TOKEN)];
    let files = secrets.map(|(key, secret)| (key, file(format!("{secret}\r\n"))));
    for (key, file) in &files {
        let name = format!("STATEHOUSE_{}", key.to_uppercase());
        by_variables = by_variables.without(&name).env(&format!("{name}_FILE"), file.path());
        by_config = by_config.without(&name);
    }
    let config = file(files.iter().map(|(key, file)| format!("{key}_file = {:?}\n", file.path())).collect::<String>());
    for launch in [by_variables, by_config.env("STATEHOUSE_CONFIG", config.path())] {
        // A secret that went unread must fail here, and not start a cluster in the default folder.
        let process = launch.flags(&["--data-dir", "/dev/null/unused"]).start().await;
        process.admin().read("app").await.serves(state(1, "kept"));
    }
}

#[tokio::test]
async fn plain_http_beyond_loopback_is_refused_before_binding() {
    // The port is taken, so a server that tried to bind first would give another reason.
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("0.0.0.0:{}", taken.local_addr().unwrap().port());
    let launch = Launch::on(&Database::create().await);
    launch.clone().flags(&["--listen", &address]).refused("--allow-plain-http").await;
    let declined = launch.clone().env("STATEHOUSE_ALLOW_PLAIN_HTTP", "false");
    declined.flags(&["--listen", &address]).refused("--allow-plain-http").await;
    launch.flags(&["--listen", &taken.local_addr().unwrap().to_string()]).refused("cannot listen on").await;
}

#[tokio::test]
async fn migrate_needs_no_key_and_a_generated_key_serves() {
    let (server, database) = (Server::start().await, Database::create().await);
    let cli = Cli::of(&server.admin).env("STATEHOUSE_DATABASE_URL", &database.url);
    for _ in 0..2 {
        cli.run(&["migrate"]).await.saying("up to date");
        assert_eq!(database.count("_sqlx_migrations").await, server.database.count("_sqlx_migrations").await);
    }

    let key = cli.run(&["keys", "generate"]).await.success().stdout;
    Launch::on(&database).env("STATEHOUSE_MASTER_KEY", key).start().await.stop().await;
    let other = cli.run(&["keys", "generate", "--json"]).await.json();
    let launch = Launch::on(&database).env("STATEHOUSE_MASTER_KEY", other["master_key"].as_str().unwrap());
    launch.refused("wrong master key").await;
}

#[tokio::test]
async fn logs_hold_no_state_value_and_no_token() {
    const VALUE: &str = "value-that-must-stay-private";
    for format in ["text", "json"] {
        let launch = Launch::on(&Database::create().await).flags(&["--log-level", "debug", "--log-format", format]);
        let mut process = launch.start().await;
        let admin = process.admin();
        admin.call("POST", "/api/v1/projects", json!({ "name": "acme" })).await.expect(201);
        let issued =
            admin.call("POST", "/api/v1/projects/acme/tokens", json!({ "name": "ci", "role": "writer" })).await;
        let writer = Caller::new(&process.url, issued.json()["token"].as_str().unwrap());
        let stranger = Caller::new(&process.url, "a-token-that-nobody-issued");

        let good = state(2, VALUE);
        writer.write("app", &good).await.expect(200);
        writer.read(&format!("app?token={}", writer.token)).await;
        writer.read("app").await.serves(&good);
        writer.write("app", state(1, VALUE)).await.expect(409);
        writer.write("app", &good[..good.len() - 5]).await.expect(400);
        writer.write("app", json!({ "version": 4, "serial": VALUE, "lineage": "main" }).to_string()).await.expect(400);
        writer.write("app", VALUE).await.expect(400);
        stranger.write("app", &good).await.expect(401);
        process.stop().await;

        let logs = process.logs() + &process.stdout();
        assert_eq!(logs.lines().filter(|line| line.contains("request_id")).count(), 10, "{logs}");
        for secret in [VALUE, ADMIN_TOKEN, MASTER_KEY, &writer.token, &stranger.token, "Basic "] {
            assert!(!logs.contains(secret), "{secret} is in:\n{logs}");
        }
        assert!(logs.lines().all(|line| serde_json::from_str::<Value>(line).is_ok() == (format == "json")), "{logs}");
    }
}
