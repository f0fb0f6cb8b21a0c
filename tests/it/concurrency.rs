//! Races between replicas, lost replies, and a database that goes away.

use futures_util::future::join_all;

use crate::support::{Caller, Database, Proxy, Server, states::*};

async fn contenders() -> (Server, Server, Vec<Caller>) {
    let first = Server::start().await;
    let second = first.replica().await;
    let mut callers = Vec::new();
    for url in [&first.url, &second.url].repeat(16) {
        callers.push(first.caller("writer").await.via(url));
    }
    (first, second, callers)
}

#[track_caller]
fn one_winner(statuses: &[u16], loss: u16) -> usize {
    assert_eq!(statuses.iter().filter(|status| **status == loss).count(), statuses.len() - 1, "{statuses:?}");
    statuses.iter().position(|status| *status == 200).expect("a winner")
}

#[tokio::test(flavor = "multi_thread")]
async fn simultaneous_locks_have_one_winner() {
    let (_first, _second, callers) = contenders().await;
    for _ in 0..3 {
        let replies =
            join_all(callers.iter().enumerate().map(async |(n, it)| it.lock("w", &n.to_string()).await)).await;
        let winner = one_winner(&replies.iter().map(|reply| reply.status).collect::<Vec<_>>(), 423);
        let id = winner.to_string();
        assert!(replies.iter().all(|reply| reply.status == 200 || reply.json()["ID"] == id));
        callers[winner].unlock("w", &winner.to_string()).await.expect(200);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn simultaneous_first_writes_have_one_winner() {
    let (first, _second, callers) = contenders().await;
    let own_state = |n: usize| state_in(&format!("lineage-{n}"), 1, "x");
    let statuses =
        join_all(callers.iter().enumerate().map(async |(n, it)| it.write("w", own_state(n)).await.status)).await;
    first.admin.read("w").await.serves(own_state(one_winner(&statuses, 409)));
    assert_eq!((first.database.count("versions").await, first.database.count("refused_writes").await), (1, 31));

    let spelling = |n: usize| -> String {
        "names".chars().enumerate().map(|(at, c)| if n >> at & 1 == 1 { c.to_ascii_uppercase() } else { c }).collect()
    };
    let statuses =
        join_all(callers.iter().enumerate().map(async |(n, it)| it.write(&spelling(n), own_state(n)).await.status))
            .await;
    one_winner(&statuses, 409);
    assert_eq!(first.database.count("refused_writes").await, 62);
}

#[tokio::test]
async fn replicas_can_start_together() {
    let database = Database::create().await;
    let servers = join_all([(); 4].map(|()| Server::on(database.clone(), Server::config(&[])))).await;
    for server in servers {
        server.admin.get("/readyz").await.expect(200);
    }
}

async fn assert_one_of_each(database: &Database) {
    let changes = database.texts("SELECT action FROM audit WHERE workspace = 'w' ORDER BY id").await;
    assert_eq!(changes, ["lock.acquire", "state.write", "lock.release"]);
    assert_eq!((database.count("versions").await, database.count("refused_writes").await), (1, 0));
}

fn one_run() -> [(&'static str, &'static str, String); 3] {
    let lock = lock_body("a", "OperationTypeApply").to_string();
    [
        ("LOCK", "/state/acme/w", lock.clone()),
        ("POST", "/state/acme/w?ID=a", state(1, "x")),
        ("UNLOCK", "/state/acme/w", lock),
    ]
}

#[tokio::test]
async fn a_request_resent_after_its_reply_was_lost_adds_nothing() {
    let server = Server::start().await;
    let (replica, writer) = (server.replica().await, server.caller("writer").await);
    let (proxy, lossy) = Proxy::to_server(&server.url).await;
    for (method, path, body) in one_run() {
        proxy.drop_reply_with(&["HTTP/1.1 200"]);
        assert!(writer.via(&lossy).request(method, path).body(body.clone()).send().await.is_err());
        assert!(proxy.has_dropped_reply());
        writer.via(&replica.url).send(method, path, body).await.expect(200);
    }
    assert_one_of_each(&server.database).await;

    server.admin.lock("w", "next").await.expect(200);
    writer.unlock("w", "a").await.expect(200);
    writer.lock("w", "b").await.refused(423, "locked");
}

#[tokio::test]
async fn a_commit_whose_reply_was_lost_is_not_made_twice() {
    let direct = Server::start().await;
    let (proxy, database) = Proxy::to_database(&direct.database).await;
    let server = Server::on(database, Server::config(&[])).await;
    for (method, path, body) in one_run() {
        proxy.drop_reply_with(crate::support::COMMITTED);
        server.admin.send(method, path, body).await.expect(200);
        assert!(proxy.has_dropped_reply());
    }
    assert_one_of_each(&direct.database).await;
}

#[tokio::test]
async fn a_database_that_is_away_is_503_and_never_404() {
    let direct = Server::start().await;
    let (proxy, database) = Proxy::to_database(&direct.database).await;
    let impatient = Server::on(database.clone(), Server::config(&["--database-wait=300ms"])).await;
    let patient = Server::on(database, Server::config(&[])).await;
    for fault in [Proxy::cut, Proxy::stall] {
        fault(&proxy);
        let outage = async {
            let reply = impatient.admin.read("w").await.refused(503, "database_unavailable");
            assert_eq!(reply.headers["retry-after"], "10");
            impatient.admin.get("/readyz").await.expect(503);
            impatient.admin.get("/healthz").await.expect(200);
            proxy.mend();
        };
        tokio::join!(patient.admin.lock("w", "a"), outage).0.expect(200);
    }
}
