//! Clients that are slow or relentless cost the server a bounded amount, and stop nobody else.

use std::{io::Write, time::Duration};

use futures_util::future::join_all;
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    monitoring::metric,
    support::{
        Caller, Client, Launch, Reply, Server, Stack, eventually, issuer::Issuer, programs, stack::data, states::*,
    },
};

pub const SMALL_LANE: &str = r#"memory_reserved_bytes{lane="small"}"#;
pub const LARGE_LANE: &str = r#"memory_reserved_bytes{lane="large"}"#;

/// Sends a request's headers, and then neither writes nor reads.
pub async fn stall(caller: &Caller, method: &str, path: &str, length: usize) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(64 << 10).unwrap();
    let mut stream = socket.connect(caller.url.trim_start_matches("http://").parse().unwrap()).await.unwrap();
    let headers = format!("Host: x\r\nAuthorization: Bearer {}\r\nContent-Length: {length}", caller.token);
    stream.write_all(format!("{method} {path} HTTP/1.1\r\n{headers}\r\n\r\n").as_bytes()).await.unwrap();
    stream
}

/// Sends all of a state but its last byte, as fast as the server takes it, until the result is dropped.
pub async fn stall_near_end(caller: &Caller, length: usize) -> AbortOnDropHandle<()> {
    let mut stream = stall(caller, "POST", "/state/acme/w", length).await;
    AbortOnDropHandle::new(tokio::spawn(async move {
        // It fails if the server has refused the upload meanwhile.
        let _ = tokio::io::copy(&mut tokio::io::repeat(b' ').take(length as u64 - 1), &mut stream).await;
        std::future::pending().await
    }))
}

#[tokio::test]
async fn stalled_uploads_hold_only_their_principals_share() {
    let server = Server::start_with(&["--memory-budget=96MiB", "--memory-wait=1s", "--client-timeout=1h"]).await;
    let hog = server.caller("writer").await;
    let _stalled = join_all((0..8).map(|_| stall_near_end(&hog, 512 << 10))).await;
    eventually("the share is taken", async || metric(&hog, SMALL_LANE).await >= 6 << 20).await;
    hog.write("w", state(1, "x")).await.refused(503, "busy").saying("your share");
    assert_eq!(metric(&hog, SMALL_LANE).await, 6 << 20);
    server.admin.write("w", state(1, "x")).await.expect(200);
}

#[tokio::test]
async fn a_trickling_download_is_cut_off_and_frees_its_memory() {
    let large = state(1, &"x".repeat(16 << 20));
    let setup = Server::start().await;
    setup.admin.write("w", &large).await.expect(200);
    let impatient = Server::config(&["--client-timeout=2s", "--min-download-rate=1GiB"]);
    let server = Server::on(setup.database.clone(), impatient).await;
    let mut stream = stall(&server.admin, "GET", "/state/acme/w", 0).await;
    // Steady enough that the connection is never quiet.
    let (mut buffer, mut received) = (vec![0; 32 << 10], 0);
    while let Ok(bytes @ 1..) = stream.read(&mut buffer).await {
        received += bytes;
        tokio::time::sleep(Duration::from_millis(15)).await;
    }
    assert!((1..large.len()).contains(&received), "{received}");
    eventually("the memory is free", async || metric(&server.admin, LARGE_LANE).await == 0).await;
}

#[tokio::test]
async fn outsiders_add_a_bounded_number_of_rows() {
    let issuer = Issuer::start().await;
    let server = Server::start_from(Server::config_with_file(&["--outsider-allowance=3"], &issuer.toml(""))).await;
    let (expired, stranger) = (server.caller("writer").await, server.admin.with_token(&issuer.token(json!({}))));
    server.database.execute("UPDATE tokens SET expires_at = now()").await;
    let reader = server.caller("reader").await;
    for n in 0..6 {
        expired.read("w").await.refused(401, "credential_expired");
        expired.exchange_with(&[]).await.expect(400);
        stranger.read("w").await.refused(403, "forbidden");
        stranger.exchange_with(&[]).await.expect(if n < 3 { 200 } else { 429 });
        reader.delete("w").await.refused(403, "forbidden");
    }
    for (rows, expected) in [
        ("audit WHERE action = 'state.read'", 6),
        ("audit WHERE action = 'oauth.exchange'", 6),
        ("audit WHERE action = 'state.delete'", 6),
        ("audit WHERE details ? 'allowance_spent'", 3),
        ("exchanged_tokens", 3),
    ] {
        assert_eq!(server.database.count(rows).await, expected, "{rows}");
    }
    assert_eq!(metric(&server.admin, "unaudited_refusals_total").await, 9);
    server.grant("ci", json!({ "sub": "job" }), "reader").await;
    stranger.exchanged().await;
}

#[tokio::test]
async fn an_apply_succeeds_amid_floods_under_a_memory_cap() {
    let (Some(client), Some(prlimit)) = (Client::find("tofu"), programs::find("prlimit")) else { return };
    let setup = Server::start().await;
    let limits = ["--memory-budget=128MiB", "--max-state-size=8MiB", "--cache-size=16MiB", "--max-refused-writes=5"];
    let launch = Launch::on(&setup.database).flags(&limits).flags(&["--client-timeout=1h", "--memory-wait=1h"]);
    // The cap also counts address space: threads' stacks, which follow the machine's cores, and the allocator's reserve.
    let launch = launch.env("MIMALLOC_ARENA_RESERVE", "32MiB");
    let mut process = launch.env("TOKIO_WORKER_THREADS", "2").env("MALLOC_ARENA_MAX", "2").start().await;
    let cap = ["--data=402653184", "--pid", &process.pid().to_string()].map(String::from);
    assert!(std::process::Command::new(prlimit).args(cap).status().unwrap().success());
    let writer =
        async |name| setup.caller_with("acme", json!({ "name": name, "role": "writer" })).await.via(&process.url);
    let (slow, noisy, honest) = (writer("slow").await, writer("noisy").await, writer("honest").await);
    slow.write("large", state(1, &"x".repeat(7 << 20))).await.expect(200);
    noisy.write("taken", state(9, "x")).await.expect(200);

    // The uploads alone, or the bomb alone, would pass the cap.
    let _readers = join_all((0..40).map(|_| stall(&slow, "GET", "/state/acme/large", 0))).await;
    let _uploads = join_all((0..160).map(|_| stall_near_end(&slow, 3 << 20))).await;
    let mut member = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    member.write_all(&vec![b' '; 1 << 20]).unwrap();
    let bomb = member.finish().unwrap().repeat(512);
    eventually("both lanes are in use", async || {
        metric(&honest, SMALL_LANE).await > 0 && metric(&honest, LARGE_LANE).await > 0
    })
    .await;

    let (applied, rounds) = (std::cell::Cell::new(false), std::cell::Cell::new(0));
    let flood = async || {
        while !applied.get() || rounds.get() < 16 {
            let round = rounds.replace(rounds.get() + 1);
            let inflating =
                noisy.request("POST", "/state/acme/w").header("content-encoding", "gzip").body(bomb.clone());
            Reply::to(inflating).await.refused(413, "too_large");
            noisy.write("taken", state(1, &filler(round, 64 << 10))).await.refused(409, "serial_conflict");
            let guess = async |n| noisy.with_token(&format!("{}{n}", noisy.token)).read("w").await.status;
            let answers = join_all((0..10).map(guess)).await;
            assert_eq!(answers, [401; 10]);
        }
    };
    let apply = async {
        let stack = Stack::on(&client, &honest, "app").await;
        stack.configure(&data("it", "honest")).apply().await;
        stack.expect_clean_plan().await;
        applied.set(true);
    };
    tokio::join!(join_all((0..4).map(|_| flood())), apply);
    assert!(honest.read("app").await.expect(200).text().contains("honest"));
    assert_eq!(setup.database.count("refused_writes").await, 5);
    assert!(process.is_running());
}
