//! Webhooks, delivered on loopback.

use serde_json::{Value, json};

use crate::support::{
    Caller, Cli, Database, Launch, Server, eventually,
    receiver::{ALLOW_LOOPBACK, HANG, Receiver},
    states::*,
    visitor::Visitor,
};

const WEBHOOKS: &str = "/api/v1/projects/acme/webhooks";
const SKIP_THE_WAIT: &str = "UPDATE deliveries SET next_attempt_at = now() WHERE status = 'pending'";

fn path(webhook: &Value, rest: &str) -> String {
    format!("{WEBHOOKS}/{}{rest}", webhook["id"].as_str().unwrap())
}

/// The newest delivery, once it has had this many attempts.
async fn after_attempts(admin: &Caller, webhook: &Value, count: usize) -> Value {
    let newest = async || admin.get(&path(webhook, "/deliveries")).await.json()["items"][0].clone();
    eventually("the attempt is recorded", async || {
        newest().await["attempts"].as_array().is_some_and(|all| all.len() == count)
    })
    .await;
    newest().await
}

fn boxes(serial: u64, count: usize) -> String {
    document(
        "main",
        serial,
        (0..count).map(|n| resource("box", &format!("b{n}"), json!({ "id": format!("value-{n}") }))).collect(),
    )
}

#[tokio::test]
async fn each_event_is_sent_once_signed_and_without_values() {
    let (server, receiver) =
        (Server::start_with(&[ALLOW_LOOPBACK, "--stale-lock-age=1s"]).await, Receiver::start().await);
    let _replica = Server::on(server.database.clone(), Server::config(&[ALLOW_LOOPBACK, "--stale-lock-age=1s"])).await;
    let (admin, webhook) = (&server.admin, receiver.subscribe(&server.admin, json!({ "workspaces": "prod/**" })).await);
    admin.write("dev", boxes(1, 1)).await.expect(200);
    for (serial, count, status) in [(1, 8, 200), (2, 4, 200), (3, 1, 200), (3, 1, 200), (2, 9, 409), (2, 9, 409)] {
        admin.write("prod/w", boxes(serial, count)).await.expect(status);
    }
    admin.rest("POST", "prod%2Fw/rollback", json!({ "version": 1, "dry_run": true })).await.expect(200);
    admin.rest("POST", "prod%2Fw/rollback", json!({ "version": 1, "reason": "oops" })).await.expect(200);
    server.caller("writer").await.lock("prod/w", "a").await.expect(200);
    receiver.calls(8).await;
    admin.force_unlock("prod/w").await.expect(200);

    let calls = receiver.calls(9).await;
    let mut events: Vec<_> = calls.iter().map(|call| call.verified(&webhook)).collect();
    events.sort_by_key(|it| it["timestamp"].as_str().unwrap().parse::<chrono::DateTime<chrono::Utc>>().unwrap());
    let types: Vec<_> = events.iter().map(|it| it["type"].as_str().unwrap()).collect();
    let expected = "version.created version.created version.created version.mass_removal write.refused version.created \
                    workspace.rolled_back lock.stale lock.forced";
    assert_eq!((types.join(" "), server.database.count("deliveries").await), (expected.to_owned(), 9));
    let removal = &events[3]["data"];
    assert_eq!(
        [&removal["workspace"], &removal["removed"], &removal["resources_before"]],
        [&json!("prod/w"), &json!(3), &json!(4)]
    );
    assert!(calls.iter().all(|call| !call.body.contains("value-")));

    let secrets =
        ["secret-path".to_owned(), hex::encode("secret-path"), webhook["secret"].as_str().unwrap()[6..].to_owned()];
    for text in [server.database.dump(), admin.get(WEBHOOKS).await.text()] {
        assert!(secrets.iter().all(|secret| !text.contains(secret)));
    }
}

#[tokio::test]
async fn a_failed_delivery_backs_off_and_is_given_up_and_no_redirect_is_followed() {
    let (server, receiver) = (Server::start_with(&[ALLOW_LOOPBACK]).await, Receiver::start().await);
    let webhook = receiver.subscribe(&server.admin, json!({ "events": ["version.created"] })).await;
    receiver.answer(307);
    server.admin.write("w", boxes(1, 1)).await.expect(200);
    let mut waits = Vec::new();
    for attempts in 1..=8 {
        let delivery = after_attempts(&server.admin, &webhook, attempts).await;
        let time = |text: &Value| text.as_str().unwrap().parse::<chrono::DateTime<chrono::Utc>>().unwrap();
        waits.push(time(&delivery["next_attempt_at"]) - time(&delivery["attempts"][attempts - 1]["at"]));
        server.database.execute(SKIP_THE_WAIT).await;
    }
    assert!(waits.is_sorted() && waits[0].num_seconds() >= 5 && waits[7].num_hours() == 12, "{waits:?}");
    let delivery = after_attempts(&server.admin, &webhook, 9).await;
    assert_eq!(
        [&delivery["status"], &delivery["next_attempt_at"], &delivery["attempts"][8]["status"]],
        [&json!("failed"), &json!(null), &json!(307)]
    );
    let calls = receiver.calls(9).await;
    assert!(calls.iter().all(
        |call| call.path == "/hooks/secret-path" && call.headers["webhook-id"] == delivery["id"].as_str().unwrap()
    ));
    assert!(!delivery.to_string().contains("own words"));
}

#[tokio::test]
async fn an_event_outlives_a_killed_server_and_a_hung_receiver_holds_up_no_other() {
    let (database, slow, quick) = (Database::create().await, Receiver::start().await, Receiver::start().await);
    let launch = Launch::on(&database).flags(&[ALLOW_LOOPBACK]);
    let mut first = launch.start().await;
    first.admin().call("POST", "/api/v1/projects", json!({ "name": "acme" })).await.expect(201);
    let webhook = slow.subscribe(&first.admin(), json!({})).await;
    quick.subscribe(&first.admin(), json!({})).await;
    slow.answer(HANG);
    for serial in [1, 2] {
        first.admin().write("w", boxes(serial, 1)).await.expect(200);
    }
    quick.calls(2).await;
    assert_eq!(slow.calls(1).await.len(), 1);
    first.kill().await;

    slow.answer(200);
    database.execute(SKIP_THE_WAIT).await;
    let second = launch.start().await;
    let statuses = async || second.admin().get(&path(&webhook, "/deliveries")).await.each("status");
    eventually("both are delivered", async || statuses().await == json!(["delivered", "delivered"])).await;
    let mut versions: Vec<_> =
        slow.calls(3).await.iter().map(|call| call.verified(&webhook)["data"]["version"].as_i64()).collect();
    versions.sort();
    assert_eq!(versions, [Some(1), Some(1), Some(2)]);
}

#[tokio::test]
async fn loopback_is_called_only_where_the_settings_allow_it() {
    let (strict, receiver) = (Server::start().await, Receiver::start().await);
    let by_name = receiver.url.replace("127.0.0.1", "localhost");
    for url in [
        &receiver.url,
        &by_name,
        &receiver.url.replace("127.0.0.1", "2130706433"),
        &receiver.url.replace("127.0.0.1", "[::ffff:127.0.0.1]"),
    ] {
        strict
            .admin
            .call("POST", WEBHOOKS, json!({ "url": url }))
            .await
            .refused(400, "invalid_request")
            .saying("webhook_networks");
    }
    for bad in
        [json!({ "url": "file:///tmp/x" }), json!({ "url": "" }), json!({ "url": receiver.url, "events": ["nope"] })]
    {
        strict.admin.call("POST", WEBHOOKS, bad).await.refused(400, "invalid_request");
    }

    // The rule holds again when it is sent, whatever held when it was added.
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "webhook_networks = ['127.0.0.1', '::1/128']").unwrap();
    let lenient = Launch::on(&strict.database).env("STATEHOUSE_CONFIG", file.path()).start().await;
    for (url, sent) in [(&receiver.url, 1), (&by_name, 2)] {
        let test =
            path(&lenient.admin().call("POST", WEBHOOKS, json!({ "url": url })).await.expect(201).json(), "/test");
        let refused = strict.admin.call("POST", &test, json!({})).await.expect(200).json();
        assert!(
            refused["status"] == "failed" && refused["attempts"][0]["error"].as_str().unwrap().contains("loopback"),
            "{refused}"
        );
        assert_eq!(lenient.admin().call("POST", &test, json!({})).await.json()["status"], "delivered");
        assert_eq!(receiver.calls(sent).await.len(), sent);
    }
}

#[tokio::test]
async fn slack_gets_plain_text_and_the_commands_work() {
    let (server, receiver) = (Server::start_with(&[ALLOW_LOOPBACK]).await, Receiver::start().await);
    let cli = Cli::of(&server.admin);
    let webhook = cli
        .run(&[
            "webhook",
            "add",
            "acme",
            &receiver.url,
            "--format=slack",
            "--events=workspace.rolled_back,lock.forced",
            "--json",
        ])
        .await
        .json();
    let id = webhook["id"].as_str().unwrap();
    server.admin.write("w", boxes(1, 1)).await.expect(200);
    server
        .admin
        .rest("POST", "w/rollback", json!({ "version": 1, "reason": "<!channel> & <http://x|*y*>" }))
        .await
        .expect(200);
    let message = receiver.calls(1).await[0].verified(&webhook);
    assert_eq!(message["text"], "acme/w: admin rolled back to version 1: &lt;!channel&gt; &amp; &lt;http://x|*y*&gt;");
    assert_eq!((&message["mrkdwn"], &message["blocks"][0]["text"]["type"]), (&json!(false), &json!("plain_text")));

    cli.run(&["webhook", "test", "acme", id]).await.saying("HTTP 204");
    receiver.answer(500);
    cli.run(&["webhook", "test", "acme", id]).await.failure("not accepted");
    cli.run(&["webhook", "deliveries", "acme", id]).await.saying("workspace.rolled_back").saying("HTTP 500");
    server.create_project("other").await;
    for command in ["test", "deliveries", "remove"] {
        cli.run(&["webhook", command, "other", id, "--yes"]).await.failure("has no webhook");
    }
    cli.run(&["webhook", "remove", "acme", id, "--yes"]).await.success();
    cli.run(&["webhook", "list", "acme"]).await.saying("None.");
}

#[tokio::test]
async fn a_receiver_that_is_gone_disables_its_webhook_until_it_accepts_a_test() {
    let (server, receiver) = (Server::start_with(&[ALLOW_LOOPBACK]).await, Receiver::start().await);
    let (admin, webhook) = (&server.admin, receiver.subscribe(&server.admin, json!({})).await);
    let (cli, id) = (Cli::of(admin), webhook["id"].as_str().unwrap());
    for (serial, status) in [(1, 500), (2, 410)] {
        receiver.answer(status);
        admin.write("w", boxes(serial, 1)).await.expect(200);
        eventually("it is tried", async || server.database.count("deliveries WHERE attempts = '[]'").await == 0).await;
    }
    admin.write("w", boxes(3, 1)).await.expect(200);
    assert_eq!(admin.get(&path(&webhook, "/deliveries")).await.each("status"), json!(["failed", "failed"]));
    cli.run(&["webhook", "test", "acme", id]).await.failure("not accepted");
    assert!(cli.run(&["webhook", "list", "acme"]).await.success().stderr.contains("answered 410"));
    assert!(Visitor::sign_in(admin).await.get("/ui/projects/acme/webhooks").await.text().contains("answered 410"));

    receiver.answer(204);
    cli.run(&["webhook", "test", "acme", id]).await.success();
    assert_eq!(cli.run(&["webhook", "list", "acme"]).await.success().stderr, "");
    admin.write("w", boxes(4, 1)).await.expect(200);
    let delivery = after_attempts(admin, &webhook, 1).await;
    assert_eq!([&delivery["status"], &delivery["data"]["version"]], [&json!("delivered"), &json!(4)]);
    let actions = admin.get("/api/v1/audit?action=webhook&project=acme").await.each("action");
    assert_eq!(actions, json!(["webhook.enable", "webhook.test", "webhook.test", "webhook.disable", "webhook.create"]));
}

#[tokio::test]
async fn retry_after_holds_back_all_of_a_webhooks_events() {
    let in_two_hours = (chrono::Utc::now() + chrono::Duration::hours(2)).format("%a, %d %b %Y %T GMT").to_string();
    for (status, wait, hours) in [(429, "3600", 1), (503, &in_two_hours, 2), (429, "999999999999", 24)] {
        let server = Server::start_with(&[ALLOW_LOOPBACK]).await;
        let (busy, other) = (Receiver::start().await, Receiver::start().await);
        let (admin, webhook) = (&server.admin, busy.subscribe(&server.admin, json!({})).await);
        other.subscribe(admin, json!({})).await;
        busy.answer_retry_after(status, wait);
        admin.write("w", boxes(1, 1)).await.expect(200);
        after_attempts(admin, &webhook, 1).await;
        for end in ["max(next_attempt_at) FROM deliveries", "max(paused_until) FROM webhooks"] {
            let left = format!("SELECT round(extract(epoch FROM (SELECT {end}) - now()) / 3600)::bigint");
            assert_eq!(server.database.number(&left).await, hours, "{wait}");
        }

        // The other webhook's events show that deliveries have been looked for since.
        for serial in [2, 3] {
            admin.write("w", boxes(serial, 1)).await.expect(200);
            other.calls(serial as usize).await;
        }
        assert_eq!(busy.calls(1).await.len(), 1);
        busy.answer(204);
        server.database.execute("UPDATE webhooks SET paused_until = now()").await;
        busy.calls(3).await;
    }
}

#[tokio::test]
async fn too_many_requests_without_a_time_pause_a_webhook_too() {
    let (server, receiver) = (Server::start_with(&[ALLOW_LOOPBACK]).await, Receiver::start().await);
    let webhook = receiver.subscribe(&server.admin, json!({})).await;
    receiver.answer_retry_after(429, "soon");
    server.admin.call("POST", &path(&webhook, "/test"), json!({})).await.expect(200);
    assert_eq!(server.database.count("webhooks WHERE paused_until > created_at + interval '4 s'").await, 1);
}
