//! Stopping a server, and real applies that outlast restarts and outages with their default retries.

use std::{fs, process::Stdio, time::Duration};

use nix::sys::signal::Signal;
use serde_json::json;
use sqlx::PgConnection;
use tempfile::TempDir;
use tokio::{
    net::{TcpStream, UnixStream},
    process::{Child, Command},
    task::JoinHandle,
};

use crate::support::{
    Client, Database, Launch, Proxy, Stack, eventually, process::Process, programs, stack::GATE, states::state,
    with_each_client,
};

with_each_client!(an_apply_survives_a_rolling_restart_behind_nginx);

async fn start(database: &Database, flags: &[&str]) -> Process {
    let server = Launch::on(database).flags(flags).start().await;
    server.admin().call("POST", "/api/v1/projects", json!({ "name": "acme" })).await.expect(201);
    server
}

fn address(server: &Process) -> String {
    server.url.trim_start_matches("http://").to_owned()
}

/// Writes wait for as long as the returned connection lives.
async fn hold_up_writes(database: &Database) -> PgConnection {
    let mut connection = database.connect().await;
    sqlx::raw_sql("BEGIN; LOCK objects IN SHARE MODE").execute(&mut connection).await.unwrap();
    connection
}

async fn until_a_write_waits(database: &Database) {
    let waiting = "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    eventually("a write waits", async || database.count(waiting).await > 0).await;
}

async fn write_in_flight(server: &Process, database: &Database) -> JoinHandle<reqwest::Result<reqwest::Response>> {
    let writing = tokio::spawn(server.admin().request("POST", "/state/acme/w").body(state(1, "a")).send());
    until_a_write_waits(database).await;
    writing
}

async fn tell_to_stop(server: &mut Process) {
    server.signal(Signal::SIGTERM);
    eventually("the server stops listening", async || TcpStream::connect(address(server)).await.is_err()).await;
}

#[tokio::test]
async fn readiness_drops_first_and_requests_are_served_during_the_delay() {
    let mut server = start(&Database::create().await, &["--shutdown-delay", "1h"]).await;
    server.admin().get("/readyz").await.expect(200);
    server.signal(Signal::SIGTERM);
    eventually("readiness drops", async || server.admin().get("/readyz").await.status != 200).await;

    server.admin().get("/readyz").await.refused(503, "busy").saying("shutting down");
    server.admin().get("/healthz").await.expect(200);
    server.admin().write("w", state(1, "a")).await.expect(200);
}

#[tokio::test]
async fn a_write_in_flight_is_stored_and_answered() {
    let database = Database::create().await;
    let mut server = start(&database, &["--shutdown-delay", "50ms"]).await;
    let obstacle = hold_up_writes(&database).await;
    let writing = write_in_flight(&server, &database).await;
    tell_to_stop(&mut server).await;
    drop(obstacle);

    assert_eq!(writing.await.unwrap().unwrap().status(), 200);
    assert!(server.wait().await.success());
    Launch::on(&database).start().await.admin().read("w").await.serves(state(1, "a"));
}

#[tokio::test]
async fn a_stuck_write_is_left_unanswered_after_the_timeout() {
    let database = Database::create().await;
    let mut server = start(&database, &["--shutdown-timeout", "100ms", "--database-wait", "1h"]).await;
    let _obstacle = hold_up_writes(&database).await;
    let writing = write_in_flight(&server, &database).await;
    server.stop().await;

    assert!(writing.await.unwrap().is_err());
    assert!(server.logs().contains("shutdown_timeout has passed"), "{}", server.logs());
    assert_eq!(database.count("versions").await, 0);
}

struct Nginx {
    url: String,
    _parts: (Child, Proxy, TempDir),
}

impl Nginx {
    /// It listens on a socket file, since it cannot pick a free port and say which.
    async fn before(servers: &[Process; 2]) -> Option<Self> {
        let (program, folder) = (programs::find("nginx")?, TempDir::new().unwrap());
        let (socket, file) = (folder.path().join("socket"), folder.path().join("nginx.conf"));
        let (listen, [first, second]) = (socket.to_str().unwrap(), servers.each_ref().map(address));
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|it| format!("{it}_temp_path {it};"));
        let configuration = format!(
            "daemon off; master_process off; pid pid; events {{}}
             http {{
                 access_log off; {}
                 upstream statehouse {{ server {first} max_fails=0; server {second} max_fails=0; }}
                 server {{ listen unix:{listen}; location / {{ proxy_pass http://statehouse; }} }}
             }}",
            temporary.join(" ")
        );
        fs::write(&file, configuration).unwrap();
        let mut command = Command::new(program);
        command.arg("-p").arg(folder.path()).arg("-c").arg(file).args(["-e", "errors"]);
        let child = command.stdin(Stdio::null()).kill_on_drop(true).spawn().unwrap();
        eventually("nginx listens", async || UnixStream::connect(&socket).await.is_ok()).await;
        let (proxy, url) = Proxy::to_server(listen).await;
        Some(Self { url, _parts: (child, proxy, folder) })
    }
}

async fn an_apply_survives_a_rolling_restart_behind_nginx(client: &Client) {
    let database = Database::create().await;
    let mut servers = [start(&database, &[]).await, Launch::on(&database).start().await];
    let Some(nginx) = Nginx::before(&servers).await else { return };
    let stack = Stack::on(client, &servers[0].admin().via(&nginx.url), "w").await;
    let applying = stack.configure(GATE).apply_until_gate().await;
    let successor = |server: &Process| Launch::on(&database).flags(&["--listen", &address(server)]);

    // With the first server away, the apply's write must reach the second, which is stopped with it in flight.
    servers[0].stop().await;
    let obstacle = hold_up_writes(&database).await;
    stack.open_gate();
    until_a_write_waits(&database).await;
    servers[0] = successor(&servers[0]).start().await;
    tell_to_stop(&mut servers[1]).await;
    drop(obstacle);
    assert!(servers[1].wait().await.success());
    servers[1] = successor(&servers[1]).start().await;

    applying.finish().await.succeeds();
    assert_eq!(database.count("locks WHERE ended_at IS NULL").await, 0);
    stack.expect_clean_plan().await;
}

/// Both clients share the one outage, which is the slow part.
#[tokio::test]
async fn applies_survive_a_database_outage_of_30_seconds() {
    let database = Database::create().await;
    let (link, through_link) = Proxy::to_database(&database).await;
    let server = start(&through_link, &[]).await;
    let token = json!({ "name": "deploy", "role": "writer" });
    let issued = server.admin().call("POST", "/api/v1/projects/acme/tokens", token).await.expect(201).json();
    let writer = server.admin().with_token(issued["token"].as_str().unwrap());
    let mut applies = Vec::new();
    for client in ["terraform", "tofu"].into_iter().filter_map(Client::find) {
        let stack = Stack::on(&client, &writer, client.name).await;
        applies.push((stack.configure(GATE).apply_until_gate().await, stack));
    }

    link.cut();
    applies.iter().for_each(|(_, stack)| stack.open_gate());
    tokio::time::sleep(Duration::from_secs(30)).await;
    server.admin().get("/readyz").await.expect(503);
    link.mend();

    for (applying, stack) in applies {
        applying.finish().await.succeeds();
        stack.expect_clean_plan().await;
    }
    assert_eq!(database.count("locks WHERE ended_at IS NULL").await, 0);
}
