//! The write rules, names and deletion, over HTTP.

use serde_json::json;
use statehouse::service::ops::housekeeping;

use crate::support::{Reply, Server, states::*};

#[tokio::test]
async fn the_exact_bytes_come_back() {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let format_3 = r#"{"version":3,"serial":0,"lineage":"","modules":[{"path":["root"],"resources":{"a.b":{}}}]}"#;
    let odd = r#"{"version":4,"serial":1,"extra":1e999,"resources":[null,7,{"type":"a\u0000","name":"\ud800","instances":3},
        {"type":"t\u0000","name":"n","instances":[null,{"index_key":"\u0000","attributes":[]},{"index_key":{}}]}]}"#;
    let crlf = TERRAFORM_SAMPLE.replace('\n', "\r\n");
    for (name, text) in
        [("plain", TERRAFORM_SAMPLE), ("sealed", ENCRYPTED_SAMPLE), ("old", format_3), ("odd", odd), ("crlf", &crlf)]
    {
        writer.read(name).await.refused(404, "no_state");
        writer.write(name, text).await.expect(200);
        writer.via(&server.replica().await.url).read(name).await.serves(text);
    }
    let head = Reply::to(writer.request("HEAD", "/state/acme/plain")).await.expect(200);
    assert_eq!(head.headers["content-length"], TERRAFORM_SAMPLE.len().to_string());
}

#[tokio::test]
async fn a_bom_or_utf16_is_stored_as_plain_utf8() {
    let server = Server::start().await;
    let text = state(1, "héllo 🌍");
    let marked = format!("\u{feff}{text}");
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
    let saved = [
        marked.clone().into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(&text, u16::to_le_bytes),
    ];
    for (name, bytes) in saved.iter().enumerate() {
        server.admin.write(&name.to_string(), bytes).await.expect(200);
        server.admin.read(&name.to_string()).await.serves(&text);
    }
}

#[tokio::test]
async fn conflicts_are_refused_and_kept_once() {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    writer.lock("w", "a").await.expect(200);
    writer.write("w?ID=a", state(5, "first")).await.expect(200);
    writer.write("w?ID=a", state(9, "after a gap")).await.expect(200);
    for _ in 0..2 {
        writer.write("w?ID=a", state(9, "rival")).await.refused(409, "serial_conflict").saying("kept as refused write");
        writer.write("w?ID=a", state_in("other", 10, "x")).await.refused(409, "lineage_conflict");
    }
    writer.read("w").await.serves(state(9, "after a gap"));
    assert_eq!(server.database.count("refused_writes").await, 2);
    assert_eq!(
        server.database.texts("SELECT version || ' ' || run || ' ' || serial FROM versions ORDER BY 1").await,
        ["1 1 5", "2 1 9"]
    );
}

#[tokio::test]
async fn a_flood_of_refused_writes_evicts_only_its_own() {
    let server = Server::start_with(&["--max-refused-writes=3"]).await;
    let (victim, flooder) = (server.caller("writer").await, server.caller("writer").await);
    victim.write("w?ID=gone", state(77, "the only record")).await.refused(409, "lock_gone");
    for serial in 1..=6 {
        flooder.write("w?ID=gone", state(serial, "noise")).await.refused(409, "lock_gone");
    }
    assert_eq!(server.database.texts("SELECT serial::text FROM refused_writes ORDER BY 1").await, ["5", "6", "77"]);
    victim.read("w").await.refused(404, "no_state");
}

#[tokio::test]
async fn a_refused_unlocked_run_cannot_win_by_raising_its_serial() {
    let server = Server::start().await;
    let (stale, rival) = (server.caller("writer").await, server.caller("writer").await);
    rival.write("w", state(1, "start")).await.expect(200);
    stale.read("w").await.expect(200);
    rival.write("w", state(2, "rival")).await.expect(200);
    stale.write("w", state(2, "stale")).await.refused(409, "serial_conflict");
    stale.write("w", state(3, "stale")).await.refused(409, "stale_writer");
    stale.read("w").await.serves(state(2, "rival"));
    stale.write("w", state(3, "fresh")).await.expect(200);
}

#[tokio::test]
async fn an_echo_of_a_state_that_was_read_is_no_retry() {
    let server = Server::start().await;
    let shared = server.caller("writer").await;
    shared.write("w", state(1, "x")).await.expect(200);
    shared.write("w", state(1, "x")).await.expect(200);
    shared.read("w").await.expect(200);
    shared.write("w", state(1, "x")).await.refused(409, "serial_conflict");
    assert_eq!(server.database.count("versions").await, 1);
}

#[tokio::test]
async fn a_project_can_require_locks() {
    let server = Server::start().await;
    server.configure(json!({ "require_lock": true })).await;
    server.admin.write("w", state(1, "x")).await.refused(409, "lock_required");
    server.admin.lock("w", "a").await.expect(200);
    server.admin.write("w?ID=a", state(1, "x")).await.expect(200);
}

#[tokio::test]
async fn a_huge_serial_must_stay_near_the_stored_one() {
    let (server, free) = (Server::start().await, 1 << 53);
    server.admin.write("w", state(free + 1, "x")).await.refused(400, "invalid_state").saying("2^53");
    server.admin.write("w", state(free, "x")).await.expect(200);
    server.admin.write("w", state(free + 1001, "x")).await.refused(400, "invalid_state");
    server.admin.write("w", state(free + 1000, "x")).await.expect(200);
}

#[tokio::test]
async fn names_are_exact_and_a_near_miss_is_never_404() {
    let server = Server::start().await;
    let names = ["a", "a.b", "a.tfstate", "a/b", "lock/a", "Prod/Café"];
    for name in names {
        server.admin.write(name, state(1, name)).await.expect(200);
    }
    for name in names {
        server.admin.read(&format!("{name}/")).await.serves(state(1, name));
    }
    server.admin.read("Prod%2FCafe\u{301}").await.serves(state(1, "Prod/Café"));
    server.admin.read("prod/CAFÉ").await.refused(409, "name_conflict");
    server.admin.lock("prod/CAFÉ", "a").await.refused(409, "name_conflict");
    server.admin.write("prod/CAFÉ", state(2, "x")).await.refused(409, "name_conflict");
    for path in
        ["/", "/state", "/state/", "/states/acme/a", "//state/acme/a", "/acme/a", "/state/acme", "/state/nowhere/a"]
    {
        server.admin.get(path).await.expect(400);
    }
    server.admin.read("a/lock").await.refused(405, "method_not_allowed");
}

#[tokio::test]
async fn a_run_that_loses_its_name_to_another_spelling_keeps_its_state() {
    let server = Server::start().await;
    server.admin.lock("prod", "a").await.expect(200);
    server.admin.write("Prod", state(1, "first")).await.expect(200);
    server.admin.write("prod?ID=a", state(1, "second")).await.refused(409, "name_conflict").saying("kept");
    server.admin.unlock("prod", "a").await.expect(200);
}

#[tokio::test]
async fn deletion_is_soft_and_guarded() {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    writer.write("w", state(1, "x")).await.expect(200);
    writer.delete("w").await.refused(403, "forbidden");
    server.admin.call("DELETE", "/state/acme/w", lock_body("a", "")).await.refused(400, "misaddressed_unlock");
    let forced = server.admin.request("DELETE", "/state/acme/w").header("content-md5", "1B2M2Y8AsgTpgAmY7PhCfg==");
    Reply::to(forced).await.refused(400, "misaddressed_unlock");
    writer.lock("w", "a").await.expect(200);
    writer.write("w?ID=a", empty_state(2)).await.expect(200);
    server.admin.delete("w").await.refused(423, "locked");
    writer.unlock("w", "a").await.expect(200);

    writer.delete("w").await.expect(200);
    writer.read("w").await.refused(404, "no_state");
    assert_eq!(server.database.count("workspaces WHERE purge_at IS NOT NULL").await, 0);
    server.admin.delete("w").await.expect(200);
    assert_eq!(server.database.count("workspaces WHERE purge_at > now() + interval '29 days'").await, 1);

    writer.write("w", state_in("afresh", 1, "y")).await.expect(200);
    assert_eq!(server.database.count("workspaces WHERE purge_at IS NULL AND head = 3").await, 1);
}

#[tokio::test]
async fn housekeeping_purges_only_what_is_due() {
    let server = Server::start().await;
    for name in ["due", "recent", "live"] {
        server.admin.write(name, state(1, name)).await.expect(200);
        server.admin.write(name, state(2, name)).await.expect(200);
        server.admin.write(name, state(1, "late")).await.expect(409);
    }
    server.admin.delete("due").await.expect(200);
    server.admin.delete("recent").await.expect(200);
    server.database.execute("UPDATE workspaces SET purge_at = now() WHERE name = 'due'").await;
    server
        .database
        .execute("UPDATE refused_writes SET expires_at = now() FROM workspaces w WHERE w.id = workspace_id AND live")
        .await;
    housekeeping::forget_expired(&server.app).await.unwrap();
    housekeeping::purge_deleted(&server.app).await.unwrap();

    assert_eq!(server.database.texts("SELECT name FROM workspaces ORDER BY 1").await, ["live", "recent"]);
    assert_eq!(server.database.count("objects").await, 4);
    assert_eq!(server.database.count("refused_writes").await, 1);
    assert_eq!(server.database.count("audit WHERE action = 'workspace.purge' AND workspace = 'due'").await, 1);
}

#[tokio::test]
async fn a_client_that_asks_for_gzip_gets_it() {
    let server = Server::start().await;
    let read = |accepted| Reply::to(server.admin.request("GET", "/state/acme/w").header("accept-encoding", accepted));
    for serial in [1, 2] {
        let text = state(serial, &filler(serial, 400_000));
        server.admin.write("w", &text).await.expect(200);
        for accepted in ["gzip", "br, GZIP;q=0.5"] {
            let reply = read(accepted).await.expect(200);
            assert_eq!(reply.headers["content-encoding"], "gzip");
            assert!(std::io::read_to_string(flate2::read::GzDecoder::new(&reply.body[..])).unwrap() == text);
        }
        read("gzip;q=0, identity").await.serves(&text);
    }
}
