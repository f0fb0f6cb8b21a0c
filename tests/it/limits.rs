//! Each limit refuses by name, and leaves other requests moving.

use std::io::Write;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::{
    floods::{LARGE_LANE, stall_near_end},
    monitoring::metric,
    support::{ADMIN_TOKEN, Caller, Reply, Server, eventually, states::*},
};

async fn connect(server: &Server) -> TcpStream {
    TcpStream::connect(server.url.trim_start_matches("http://")).await.unwrap()
}

/// Sends the headers of a write, and none of its body.
async fn begin_write(server: &Server, token: &str, length: usize) -> TcpStream {
    let mut stream = connect(server).await;
    let head = format!(
        "POST /state/acme/w HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n\r\n"
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    stream
}

async fn status(stream: &mut TcpStream) -> String {
    let mut line = [0; 12];
    stream.read_exact(&mut line).await.unwrap();
    String::from_utf8_lossy(&line[9..]).into_owned()
}

#[tokio::test]
async fn an_oversized_state_is_413_however_it_is_sent() {
    let server = Server::start_with(&["--max-state-size=100KiB"]).await;
    let large = state(1, &"x".repeat(200 << 10));
    let chunked = reqwest::Body::wrap_stream(futures_util::stream::iter([std::io::Result::Ok(large.clone())]));
    let gzip = |text: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        server.admin.request("POST", "/state/acme/w").header("content-encoding", "gzip").body(encoder.finish().unwrap())
    };
    for reply in [
        server.admin.write("w", &large).await,
        server.admin.send("POST", "/state/acme/w", chunked).await,
        Reply::to(gzip(&large)).await,
    ] {
        reply.refused(413, "too_large").saying("max_state_size");
    }
    Reply::to(gzip(&state(1, "x"))).await.expect(200);
    server.admin.read("w").await.serves(state(1, "x"));
}

#[tokio::test]
async fn a_refused_upload_is_drained_so_that_its_sender_sees_why() {
    let server = Server::start_with(&["--max-state-size=1MiB"]).await;
    for (token, expected) in [(ADMIN_TOKEN, "413"), ("wrong", "401")] {
        let mut stream = begin_write(&server, token, 24 << 20).await;
        stream.write_all(&vec![b' '; 24 << 20]).await.unwrap();
        assert_eq!(status(&mut stream).await, expected);
    }
}

#[tokio::test]
async fn a_credential_is_checked_before_the_body_arrives() {
    let server = Server::start().await;
    let reader = server.caller("reader").await;
    assert_eq!(status(&mut begin_write(&server, "wrong", 1 << 20).await).await, "401");
    assert_eq!(status(&mut begin_write(&server, &reader.token, 1 << 20).await).await, "403");
}

#[tokio::test]
async fn other_bodies_and_headers_have_their_own_limits() {
    let server = Server::start().await;
    server
        .admin
        .send("LOCK", "/state/acme/w", vec![b' '; 2 << 20])
        .await
        .refused(413, "too_large")
        .saying("max_body_size");
    Caller::new(&server.url, &"x".repeat(60_000))
        .read("w")
        .await
        .refused(431, "headers_too_large")
        .saying("max_header_size");
    Caller::new(&server.url, &"x".repeat(40_000)).read("w").await.expect(401);
}

#[tokio::test]
async fn idle_stalled_and_truncated_requests_end() {
    let server = Server::start_with(&["--client-timeout=1s"]).await;
    let mut idle = connect(&server).await;
    assert_eq!(status(&mut begin_write(&server, ADMIN_TOKEN, 100).await).await, "408");
    assert_eq!(idle.read(&mut [0]).await.unwrap(), 0);

    let whole = state(1, "x");
    let mut stream = begin_write(&server, ADMIN_TOKEN, whole.len() + 1).await;
    stream.write_all(whole.as_bytes()).await.unwrap();
    stream.shutdown().await.unwrap();
    stream.read_to_end(&mut Vec::new()).await.unwrap();
    server.admin.read("w").await.refused(404, "no_state");
}

#[tokio::test]
async fn past_the_memory_budget_large_states_wait_and_small_ones_move() {
    let server = Server::start_with(&["--memory-budget=32MiB", "--memory-wait=200ms"]).await;
    let large = state(1, &"x".repeat(5 << 20));
    let hog = stall_near_end(&server.admin, 20 << 20).await;
    eventually("the budget is taken", async || metric(&server.admin, LARGE_LANE).await == 28 << 20).await;
    server.admin.write("large", &large).await.refused(503, "busy").saying("memory_budget");
    server.admin.lock("small", "a").await.expect(200);
    server.admin.write("small?ID=a", state(1, "x")).await.expect(200);
    server.admin.read("small").await.expect(200);

    drop(hog);
    eventually("the budget is free", async || metric(&server.admin, LARGE_LANE).await == 0).await;
    server.admin.write("large", &large).await.expect(200);
    server.admin.read("large").await.serves(&large);
}

#[tokio::test]
async fn a_slow_body_does_not_outlast_its_senders_revocation() {
    let server = Server::start().await;
    let (writer, text) = (server.caller("writer").await, state(1, "x"));
    let mut stream = begin_write(&server, &writer.token, text.len()).await;
    let begun = "tokens WHERE last_used_at < now() - interval '1 second'";
    eventually("the request has been open for a second", async || server.database.count(begun).await == 1).await;
    server.admin.send("DELETE", "/api/v1/projects/acme/tokens?created_by=admin", "").await.expect(200);
    stream.write_all(text.as_bytes()).await.unwrap();
    assert_eq!(status(&mut stream).await, "401");
    server.admin.read("w").await.expect(404);
}
