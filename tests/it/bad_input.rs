//! Bad input gets a 4xx that names the cause, and changes nothing.

use serde_json::json;

use crate::support::{Reply, Server, states::*};

async fn assert_nothing_stored(server: &Server) {
    assert_eq!(server.database.count("workspaces").await, 0);
}

#[tokio::test]
async fn bodies_that_are_not_states() {
    let server = Server::start().await;
    let with = |fields: &str| format!(r#"{{"version":4,{fields}}}"#);
    let nested = |depth: usize| with(&format!(r#""serial":1,"x":{}{}"#, "[".repeat(depth), "]".repeat(depth)));
    for (body, cause) in [
        ("".into(), "empty"),
        (" \n".into(), "empty"),
        (TERRAFORM_SAMPLE[..5000].into(), "truncated"),
        (state(1, "x").repeat(2), "trailing characters"),
        ("null".into(), "not a JSON object"),
        ("[4,1]".into(), "not a JSON object"),
        ("<html>".into(), "not a JSON object"),
        ("{}".into(), "no \"version\""),
        (lock_body("a", "").to_string(), "no \"version\""),
        (r#"{"format_version":"1.0","values":{}}"#.into(), "show -json"),
        (r#"{"version":3,"serial":1,"backend":{"type":"http"}}"#.into(), "backend settings"),
        (r#"{"version":5,"serial":1}"#.into(), "version 5"),
        (r#"{"version":"s3cr3t","serial":1}"#.into(), "number 3 or 4"),
        (r#"{"serial":1,"encryption_version":"v0"}"#.into(), "encrypted_data"),
        (with(r#""lineage":"x""#), "no \"serial\""),
        (with(r#""serial":"s3cr3t""#), "is a string"),
        (with(r#""serial":-1"#), "0 to 2^63-1"),
        (with(r#""serial":1.5"#), "0 to 2^63-1"),
        (with(r#""serial":9223372036854775808"#), "0 to 2^63-1"),
        (with(r#""serial":9223372036854775807"#), "too large"),
        (with(r#""serial":1,"serial":2"#), "duplicate field `serial`"),
        (with(r#""serial":1,"lineage":7"#), "must be a string"),
        (with(r#""serial":1,"lineage":"a\u0000""#), "U+0000"),
        (with(r#""serial":1,"resources":"s3cr3t""#), "must be a list"),
        (with(r#""serial":1,"outputs":["s3cr3t"]"#), "must be an object"),
        (nested(512), "max_json_depth"),
        (with(&format!(r#""serial":1,"resources":[{{}},{}{}]"#, "[".repeat(511), "]".repeat(511))), "max_json_depth"),
        (nested(1_000_000), "max_json_depth"),
    ] {
        let reply = server.admin.write("w", body).await.refused(400, "invalid_state").saying(cause);
        assert!(!reply.text().contains("s3cr3t"), "{}", reply.text());
    }
    server
        .admin
        .write("w", b"{\"version\":4,\"serial\":1,\"x\":\"\xe9\"}")
        .await
        .refused(400, "invalid_state")
        .saying("UTF-8");
    server.admin.write("w", b"\xff\xfe{\0\"").await.refused(400, "invalid_state").saying("UTF-16");
    assert_nothing_stored(&server).await;
    server.admin.write("w", nested(511)).await.expect(200);
}

#[tokio::test]
async fn the_deepest_state_can_follow_another() {
    let server = Server::start().await;
    for serial in [1, 2] {
        let value = format!("{}{serial}{}", "[".repeat(500), "]".repeat(500));
        server.admin.write("w", state(serial, "VALUE").replace("\"VALUE\"", &value)).await.expect(200);
    }
    assert_eq!(server.database.count("versions WHERE changed = 1").await, 1);
}

#[tokio::test]
async fn checksums_and_encodings() {
    let server = Server::start().await;
    let post = |header, value| {
        Reply::to(
            server.admin.request("POST", "/state/acme/w").header(header, value).body(r#"{"version":4,"serial":1}"#),
        )
    };
    post("content-md5", "1B2M2Y8AsgTpgAmY7PhCfg==").await.refused(400, "checksum_mismatch").saying("does not match");
    post("content-md5", "not base64").await.refused(400, "checksum_mismatch").saying("base64");
    post("content-encoding", "br").await.refused(415, "unsupported_encoding");
    post("content-encoding", "gzip").await.refused(400, "invalid_state").saying("gzip");
    assert_nothing_stored(&server).await;
    post("content-md5", "bRDF/NcW0TZul7ix9VPl6Q==").await.expect(200);
}

#[tokio::test]
async fn names() {
    let server = Server::start().await;
    let long = "x".repeat(256);
    for name in ["a%00b", "a%0Ab", "a%1B", "a%FF", "a%20b", "a//b", "a%2F..%2Fb", "lock", "a%E2%80%AEb", "%", &long] {
        server.admin.read(name).await.refused(400, "invalid_name");
        server.admin.write(name, state(1, "x")).await.refused(400, "invalid_name");
        server.admin.lock(name, "a").await.refused(400, "invalid_name");
    }
    server.admin.get("/state/Acme%00/w").await.refused(400, "invalid_name");
    server.admin.send("POST", "/state/nowhere/w", state(1, "x")).await.refused(400, "unknown_project");
    assert_nothing_stored(&server).await;
}

#[tokio::test]
async fn lock_bodies() {
    let server = Server::start().await;
    for (body, cause) in [
        (json!([]), "JSON object"),
        (json!({}), "ID is missing"),
        (json!({ "ID": 7 }), "must be a string"),
        (json!({ "ID": "a\0" }), "U+0000"),
        (json!({ "ID": "a", "Who": "me\u{1b}[2J" }), "Who holds the control character U+001B"),
        (json!({ "ID": "a", "Info": "x\nheld by admin" }), "U+000A"),
        (json!({ "ID": "a", "Path": "x".repeat(2000) }), "limit is 1024"),
        (json!({ "ID": "a", "Created": "noon" }), "RFC 3339"),
    ] {
        for method in ["LOCK", "UNLOCK"] {
            server.admin.call(method, "/state/acme/w", body.clone()).await.refused(400, "invalid_lock").saying(cause);
        }
    }
    server.admin.send("LOCK", "/state/acme/w", "").await.refused(400, "invalid_lock");
    server.admin.write("w?ID=a%00", state(1, "x")).await.refused(400, "invalid_lock");
    server.admin.write("w?ID=a&ID=b", state(1, "x")).await.refused(400, "invalid_request");
    assert_nothing_stored(&server).await;
}

#[tokio::test]
async fn rest_requests() {
    let server = Server::start().await;
    let tokens = "/api/v1/projects/acme/tokens";
    for (body, cause) in [
        (json!({ "name": "a\0", "role": "reader" }), "U+0000"),
        (json!({ "name": " ", "role": "reader" }), "empty"),
        (json!({ "name": "a", "role": "root" }), "expected one of"),
        (json!({ "name": "a", "role": "reader", "workspace": "prod" }), "unknown field `workspace`"),
        (json!({ "name": "a", "role": "reader", "workspaces": "" }), "pattern"),
        (json!({ "name": "a", "role": "reader", "expires_in": 0 }), "max_token_lifetime"),
        (json!({ "name": "a", "role": "reader", "expires_in": u64::MAX }), "max_token_lifetime"),
        (json!(["a", "reader"]), "JSON object"),
    ] {
        server.admin.call("POST", tokens, body).await.refused(400, "invalid_request").saying(cause);
    }
    for query in ["limit=0", "limit=-1", "cursor=!", "cursor=AA"] {
        server.admin.get(&format!("/api/v1/projects?{query}")).await.refused(400, "invalid_request");
    }
    server.admin.send("DELETE", &format!("{tokens}?created_by=%00"), "").await.refused(400, "invalid_request");
    server.admin.send("DELETE", &format!("{tokens}/7"), "").await.refused(400, "invalid_request");
    server.admin.call("PATCH", "/api/v1/projects/acme", json!({ "plan_lock_seconds": 0 })).await.expect(400);
    server.admin.call("POST", "/api/v1/projects", json!({ "name": "acme" })).await.refused(409, "already_exists");
    assert_eq!(server.database.count("tokens").await, 0);
}

#[tokio::test]
async fn a_state_that_would_swell_when_opened_is_stored_without_its_changes() {
    let server = Server::start().await;
    let swollen = |name: &str, instances: String| {
        format!(
            r#"{{"version":4,"serial":1,"resources":[{{"type":"t","name":"{name}","instances":[{instances}{{}}]}}]}}"#
        )
    };
    for (name, text) in [
        ("long", swollen(&"n".repeat(4000), "{},".repeat(70_000))),
        ("many", format!(r#"{{"version":4,"serial":1,"resources":[{}0]}}"#, "0,".repeat(600_000))),
    ] {
        server.admin.write(name, &text).await.expect(200);
        server.admin.read(name).await.serves(&text);
    }
    assert_eq!(server.database.count("versions WHERE touched IS NULL AND NOT is_empty").await, 2);
}
