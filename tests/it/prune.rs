//! Purging versions, and retention.

use serde_json::{Value, json};
use statehouse::service::ops::housekeeping;

use crate::support::{Server, states::*};

fn version(number: u64) -> String {
    state(number, &(filler(1, 20_000) + &filler(number, 100)))
}

async fn versions(server: &Server) -> Vec<u64> {
    serde_json::from_value(server.admin.look("w/versions").await.each("version")).unwrap()
}

async fn assert_all_read(server: &Server) {
    for number in versions(server).await {
        server.admin.look(&format!("w/versions/{number}/state")).await.serves(version(number));
    }
}

#[tokio::test]
async fn a_purged_version_is_gone_and_every_other_still_reads() {
    let server = Server::start_with(&["--cache-size=0"]).await;
    for number in 1..=40 {
        server.admin.write("w", version(number)).await.expect(200);
    }
    server.admin.write("w", version(1)).await.expect(409);
    let purge = async |path: String| server.admin.rest("DELETE", &format!("w/versions/{path}"), Value::Null).await;
    purge("40".into()).await.refused(409, "version_in_use");
    purge("1?dry_run=true".into()).await.expect(200);
    assert_eq!(server.database.count("refused_writes").await, 1);

    // The keyframe, its heir, an anchor, a leaf, and the head's own base.
    for number in [1, 2, 19, 7, 36] {
        purge(number.to_string()).await.expect(200);
        server.admin.look(&format!("w/versions/{number}/state")).await.refused(404, "version_purged");
        assert_eq!(server.database.count(&format!("objects WHERE {number} IN (version, base)")).await, 0);
        assert_all_read(&server).await;
    }
    assert_eq!((versions(&server).await.len(), server.database.count("refused_writes").await), (35, 0));
    server.admin.write("w", version(41)).await.expect(200);
    assert_all_read(&server).await;
}

#[tokio::test]
async fn a_purge_names_the_copies_that_remain() {
    let server = Server::start().await;
    server.admin.write("w", version(1)).await.expect(200);
    server.admin.write("w", version(2)).await.expect(200);
    server.admin.rest("POST", "w/rollback", json!({ "version": 1, "reason": "x" })).await.expect(200);
    assert_eq!(server.admin.rest("DELETE", "w/versions/1", Value::Null).await.json()["copies"], json!([3]));
}

#[tokio::test(flavor = "multi_thread")]
async fn retention_keeps_what_its_policy_says() {
    let server = Server::start_with(&["--cache-size=0"]).await;
    // Runs 1-3, 4-6 and, still holding its lock, 7-9.
    for number in 1..=9 {
        let id = ((number - 1) / 3).to_string();
        server.admin.lock("w", &id).await.expect(200);
        server.admin.write(&format!("w?ID={id}"), version(number)).await.expect(200);
        if number == 3 || number == 6 {
            server.admin.unlock("w", &id).await.expect(200);
        }
    }
    server
        .database
        .execute("UPDATE versions SET created_at = now() - (11 - version) * interval '1 day' - interval '1 hour'")
        .await;
    for (policy, expected) in [
        (json!({}), Value::Null),
        (json!({ "keep_versions": 7 }), json!([2, 1])),
        (json!({ "keep_days": 1 }), json!([5, 4, 3, 2, 1])),
        (json!({ "keep_versions": 1 }), json!([5, 4, 3, 2, 1])),
        (json!({ "keep_versions": 3 }), json!([5, 4, 2, 1])),
        (json!({ "keep_days": 7, "keep_versions": 2 }), json!([3, 2, 1])),
        (json!({ "keep_days": 1, "keep_versions": 8 }), json!([1])),
        (json!({ "thin_runs_after_days": 0 }), json!([5, 4, 2, 1])),
        (json!({ "thin_runs_after_days": 6 }), json!([4, 2, 1])),
    ] {
        let report = server
            .admin
            .call("POST", "/api/v1/projects/acme/retention", json!({ "dry_run": true, "retention": policy }))
            .await;
        assert_eq!(report.expect(200).json()["workspaces"][0]["versions"], expected, "{policy}");
    }
    server.configure(json!({ "retention": { "keep_versions": 1 } })).await;
    server.admin.rest("PUT", "w/freeze", json!({ "reason": "incident" })).await.expect(200);
    housekeeping::apply_retention(&server.app).await.unwrap();
    assert_eq!(versions(&server).await.len(), 9);

    server.configure(json!({ "retention": { "thin_runs_after_days": 0 } })).await;
    server.admin.rest("DELETE", "w/freeze", Value::Null).await.expect(200);
    let replica = server.replica().await;
    let run = |it: &Server| {
        let app = it.app.clone();
        tokio::spawn(async move { housekeeping::apply_retention(&app).await })
    };
    for outcome in futures_util::future::join_all([run(&server), run(&replica), run(&server)]).await {
        outcome.unwrap().unwrap();
    }
    assert_eq!(versions(&server).await, [9, 8, 7, 6, 3]);
    assert_all_read(&server).await;
    assert_eq!(
        server.admin.look("w/blame?address=terraform_data.it").await.each("purged").as_array().unwrap().len(),
        9
    );
}

#[tokio::test]
async fn a_state_that_stood_for_long_outlives_the_write_that_replaces_it() {
    let server = Server::start().await;
    server.configure(json!({ "retention": { "keep_days": 30 } })).await;
    server.admin.write("w", version(1)).await.expect(200);
    server.database.execute("UPDATE versions SET created_at = now() - interval '90 days'").await;
    server.admin.write("w", version(2)).await.expect(200);
    housekeeping::apply_retention(&server.app).await.unwrap();
    assert_eq!(versions(&server).await, [2, 1]);
}

#[tokio::test]
async fn a_purge_takes_the_refused_write_that_a_forced_push_repeated() {
    let server = Server::start().await;
    server.admin.write("w", version(5)).await.expect(200);
    for (query, status) in [("", 409), ("?force=true", 201)] {
        server
            .admin
            .send("POST", &format!("/api/v1/projects/acme/workspaces/w/versions{query}"), version(1))
            .await
            .expect(status);
    }
    server.admin.read("w").await.expect(200);
    server.admin.write("w", version(9)).await.expect(200);
    server.admin.rest("DELETE", "w/versions/2", Value::Null).await.expect(200);
    assert_eq!(server.database.count("refused_writes").await, 0);
}

#[tokio::test]
async fn one_run_does_not_push_the_state_before_it_out_of_a_count() {
    let server = Server::start().await;
    server.configure(json!({ "retention": { "keep_versions": 2 } })).await;
    let prune = async || housekeeping::apply_retention(&server.app).await.unwrap();
    server.admin.write("w", version(1)).await.expect(200);
    server.admin.lock("w", "run").await.expect(200);
    for number in 2..=5 {
        server.admin.write("w?ID=run", version(number)).await.expect(200);
        prune().await;
    }
    assert_eq!(versions(&server).await, [5, 4, 3, 2, 1]);
    server.admin.unlock("w", "run").await.expect(200);
    prune().await;
    assert_eq!(versions(&server).await, [5, 4, 1]);
    server.admin.write("w", version(6)).await.expect(200);
    prune().await;
    assert_eq!(versions(&server).await, [6, 5]);
    assert_all_read(&server).await;
}
