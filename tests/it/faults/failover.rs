//! A commit can be visible on the primary and missing on the standby. A repeat that finds it must not say "done".

use serde_json::{Value, json};

use super::postgres::Pair;
use crate::support::{Launch, Reply, eventually, states::state};

const WAITING: &str = "pg_stat_activity WHERE wait_event = 'SyncRep' AND application_name = 'statehouse'";

/// Ends the request's wait for the standby, so that the server repeats it, and then loses the primary.
async fn across_failover(postgres: &mut Pair, request: impl Future<Output = Reply>) -> Reply {
    let database = postgres.database();
    postgres.standby.crash().await;
    let waiter = async |other_than: i64| {
        let query = format!("SELECT coalesce(max(pid), 0)::bigint FROM {WAITING} AND pid <> {other_than}");
        eventually("a commit waits for the standby", async || database.number(&query).await > 0).await;
        database.number(&query).await
    };
    let interrupting = async {
        let first = waiter(0).await;
        database.execute(&format!("SELECT pg_terminate_backend({first})")).await;
        waiter(first).await;
    };
    let mut request = std::pin::pin!(request);
    tokio::select! {
        reply = &mut request => panic!("answered while the standby lacks the change: {reply:?}"),
        () = interrupting => {}
    }
    postgres.standby.start().await;
    let reply = request.await;
    postgres.fail_over().await;
    reply
}

#[tokio::test]
async fn a_repeat_is_acknowledged_only_once_the_standby_has_the_change() {
    let mut postgres = Pair::start().await;
    let server = Launch::on(&postgres.database()).start().await;
    let admin = server.admin();
    admin.call("POST", "/api/v1/projects", json!({ "name": "acme" })).await.expect(201);

    across_failover(&mut postgres, admin.lock("w", "A")).await.expect(200);
    admin.lock("w", "B").await.refused(423, "locked");

    across_failover(&mut postgres, admin.write("w?ID=A", state(1, "a"))).await.expect(200);
    admin.read("w").await.serves(state(1, "a"));
    assert_eq!(admin.look("w/versions").await.each("version"), Value::from([1]));

    across_failover(&mut postgres, admin.unlock("w", "A")).await.expect(200);
    admin.lock("w", "B").await.expect(200);
}
