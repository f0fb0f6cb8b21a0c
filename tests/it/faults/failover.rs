//! Servers follow the primary, and acknowledge only what the standby has too.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::postgres::Pair;
use crate::support::{Caller, Launch, Reply, eventually, states::state};

const WAITING: &str = "pg_stat_activity WHERE wait_event = 'SyncRep' AND application_name LIKE 'statehouse %'";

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

/// A commit can be visible on the primary and missing on the standby. A repeat that finds it must not say "done".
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

/// The read meets version 2 on a primary that cannot commit, and makes its audit entry on one that never had it.
#[tokio::test]
async fn a_read_does_not_serve_a_version_that_a_failover_undoes_meanwhile() {
    let mut postgres = Pair::start().await;
    let launch = Launch::on(&postgres.database()).flags(&["--database-wait=5m"]);
    let (mut writer, reader) = (launch.start().await, launch.start().await);
    let (admin, database) = (writer.admin(), postgres.database());
    admin.call("POST", "/api/v1/projects", json!({ "name": "acme" })).await.expect(201);
    admin.write("w", state(1, "a")).await.expect(200);

    postgres.standby.crash().await;
    let waiting = "pg_stat_activity WHERE wait_event = 'SyncRep' AND application_name <> 'standby'";
    let commit_waits = async || eventually("a commit waits", async || database.count(waiting).await > 0).await;
    tokio::select! {
        reply = admin.write("w", state(2, "never acknowledged")) => panic!("answered without a standby: {reply:?}"),
        () = commit_waits() => {}
    }
    writer.kill().await;
    postgres.primary.crash().await;
    postgres.primary.start().await;
    assert_eq!(database.count("versions").await, 2);

    let reading = reader.admin();
    let failing_over = async {
        let entry = format!("{waiting} AND query LIKE '%INSERT INTO visits%'");
        eventually("the read's entry waits", async || database.count(&entry).await > 0).await;
        postgres.primary.crash().await;
        postgres.standby.start().await;
        postgres.replace_crashed_primary().await;
    };
    tokio::join!(reading.read("w"), failing_over).0.serves(state(1, "a"));
}

#[tokio::test]
async fn servers_leave_an_old_primary_that_is_back_as_a_standby() {
    let mut postgres = Pair::start().await;
    // One finds the primary behind an address that moves, and one among the hosts that it is given.
    let servers = [Launch::on(&postgres.database()).start().await, Launch::on(&postgres.both_hosts()).start().await];
    let admins = servers.each_ref().map(|server| server.admin());
    admins[0].call("POST", "/api/v1/projects", json!({ "name": "acme" })).await.expect(201);
    admins[1].write("w", state(1, "a")).await.expect(200);

    let mut serial = 1;
    for _ in 0..2 {
        // Requests all the while keep the pools full of connections that are never idle.
        let keep_asking = async |admin: &Caller| loop {
            admin.read("w").await.serves(state(serial, "a"));
        };
        let asking = join_all(admins.iter().cycle().take(8).map(keep_asking));
        tokio::select! {
            _ = asking => {}
            () = postgres.switch_over(Duration::from_secs(1)) => {}
        }
        for admin in &admins {
            admin.read("w").await.serves(state(serial, "a"));
            serial += 1;
            admin.write("w", state(serial, "a")).await.expect(200);
            eventually("it is ready", async || admin.get("/readyz").await.status == 200).await;
        }
    }
}

#[tokio::test]
async fn of_two_hosts_that_take_writes_the_one_promoted_last_is_used() {
    let postgres = Pair::start().await;
    postgres.split().await;
    let server = Launch::on(&postgres.both_hosts()).start().await;
    server.admin().call("POST", "/api/v1/projects", json!({ "name": "acme" })).await.expect(201);
    assert_eq!(postgres.database().count("pg_tables WHERE schemaname = 'public'").await, 0);
    assert!(server.logs().contains("an old primary still takes writes"), "{}", server.logs());
}

#[tokio::test]
async fn a_start_says_that_it_waits_for_the_standby() {
    let postgres = Pair::start().await;
    // The first start waits in its migration, and the second as it checks its key.
    for _ in 0..2 {
        postgres.standby.crash().await;
        let mut server = Launch::on(&postgres.database()).flags(&["--database-wait=5m"]).spawn();
        eventually("it says why", async || server.logs().contains("synchronous standby")).await;
        postgres.standby.start().await;
        assert!(server.comes_up().await, "{}", server.logs());
    }
}
