//! What a server gives away to those who can reach it: guesses at credentials and at states, and its metrics.

use serde_json::{Value, json};
use statehouse::codec::sha256;

use crate::support::{Caller, Reply, Server, states::*, visitor::Visitor};

#[track_caller]
fn is_delayed(reply: Reply) -> bool {
    assert!((400..500).contains(&reply.status), "{reply:?}");
    reply.text().contains("max_failed_sign_ins")
}

async fn from(address: &str, caller: &Caller) -> Reply {
    Reply::to(caller.request("GET", "/api/v1/whoami").header("x-forwarded-for", address)).await
}

#[tokio::test]
async fn failed_sign_ins_are_throttled_by_address_and_good_ones_never() {
    let server = Server::start_with(&["--max-failed-sign-ins=2", "--trusted-proxies=127.0.0.0/8"]).await;
    let (wrong, nobody) = (server.admin.with_token("a-guess"), server.admin.with_token(""));
    for address in ["2001:db8::1", "2001:db8::2"] {
        from(address, &nobody).await.expect(401);
        assert!(!is_delayed(from(address, &wrong).await));
    }
    // What the client itself puts in the header stands on the left.
    from("192.0.2.1, 2001:db8::3", &wrong).await.refused(401, "unauthenticated").saying("max_failed_sign_ins");
    from("2001:db8::1", &server.admin).await.expect(200);
    from("2001:db8::1", &server.caller("viewer").await).await.expect(200);
    assert!(!is_delayed(from("2001:db8:1::1", &wrong).await));

    // The console and the token exchange count with the rest.
    let exchange = [
        ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
        ("subject_token_type", "urn:ietf:params:oauth:token-type:jwt"),
        ("subject_token", "a-guess"),
    ];
    Reply::to(nobody.request("POST", "/oauth/token").form(&exchange)).await;
    assert!(!is_delayed(Visitor::try_sign_in(&wrong, "/ui").await));
    assert!(is_delayed(Visitor::try_sign_in(&wrong, "/ui").await));
    assert!(Visitor::sign_in(&server.admin).await.is_signed_in().await);
}

#[tokio::test]
async fn an_untrusted_peer_cannot_choose_its_address() {
    let server = Server::start_with(&["--max-failed-sign-ins=1"]).await;
    let wrong = server.admin.with_token("a-guess");
    assert!(!is_delayed(from("192.0.2.1", &wrong).await));
    assert!(is_delayed(from("192.0.2.2", &wrong).await));
}

#[tokio::test]
async fn a_viewer_gets_no_hash_to_test_guesses_against() {
    let server = Server::start().await;
    let (stored, refused) = (state(2, "weak"), state(1, "weaker"));
    for name in ["w", "own"] {
        server.admin.write(name, &stored).await.expect(200);
    }
    server.admin.write("w", &refused).await.expect(409);
    let plain = [&stored, &refused].map(|it| hex::encode(sha256(it.as_bytes())));
    let hashes = async |caller: &Caller| -> [Value; 4] {
        [
            caller.look("w/versions").await.each("sha256")[0].clone(),
            caller.look("w/versions/1").await.json()["sha256"].clone(),
            caller.look("own/versions/latest").await.json()["sha256"].clone(),
            caller.look("w/refused-writes").await.each("sha256")[0].clone(),
        ]
    };
    assert_eq!(hashes(&server.caller("reader").await).await, [0, 0, 0, 1].map(|index| json!(plain[index])));

    let viewer = server.caller_with("acme", json!({ "name": "v", "role": "viewer", "auditor": true })).await;
    let seen = hashes(&viewer).await;
    assert!(seen.iter().all(|it| it.as_str().is_some_and(|it| it.len() == 64 && !plain.contains(&it.into()))));
    assert!(seen[0] == seen[1] && seen[0] != seen[2], "{seen:?}");
    assert_eq!(hashes(&viewer.via(&server.replica().await.url)).await, seen);
    let others = [viewer.look("w").await, viewer.get("/api/v1/audit").await].map(|it| it.expect(200).text()).concat();
    assert!(plain.iter().all(|hash| !others.contains(hash)));
}

#[tokio::test]
async fn private_metrics_are_not_served_through_a_proxy() {
    for (flags, status) in [(&[][..], 200), (&["--private-metrics"], 403)] {
        let server = Server::start_with(flags).await;
        server.admin.get("/metrics").await.expect(200);
        for header in ["x-forwarded-for", "forwarded"] {
            Reply::to(server.admin.request("GET", "/metrics").header(header, "192.0.2.1")).await.expect(status);
        }
    }
}
