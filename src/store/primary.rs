//! Finds the host that takes writes, at the start and after a failover.

use std::time::Duration;

use futures_util::{StreamExt, stream::FuturesUnordered};
use sqlx::{Connection, PgConnection, PgPool, postgres::PgConnectOptions};
use tokio::time::{sleep, timeout};

use super::{errors::unavailable, fitness::check_new, patience::Trouble};
use crate::domain::error::{Code, Error, Result};

pub(super) const CONNECT_WAIT: Duration = Duration::from_secs(5);
const SEARCH_INTERVAL: Duration = Duration::from_millis(250);

fn name_of(host: &PgConnectOptions) -> String {
    match host.get_socket() {
        Some(folder) => folder.display().to_string(),
        None => format!("{}:{}", host.get_host(), host.get_port()),
    }
}

async fn connect(host: &PgConnectOptions) -> Result<PgConnection> {
    let connecting = async {
        let mut connection = PgConnection::connect_with(host).await?;
        check_new(&mut connection).await?;
        Ok(connection)
    };
    let silence = |_| unavailable(format!("no answer within {} s", CONNECT_WAIT.as_secs()));
    timeout(CONNECT_WAIT, connecting).await.map_err(silence)?
}

/// Points the pool at the first of `hosts` that proves fit, and returns a connection that is not the pool's.
/// Otherwise the error gives each host's reason, which the pool would hide.
pub(super) async fn find(pool: &PgPool, hosts: &[PgConnectOptions]) -> Result<PgConnection> {
    let mut attempts: FuturesUnordered<_> =
        hosts.iter().map(|host| async move { (host, connect(host).await) }).collect();
    let mut reasons = Vec::new();
    let mut may_pass = false;
    while let Some((host, outcome)) = attempts.next().await {
        match outcome {
            Ok(connection) => {
                pool.set_connect_options(host.clone());
                return Ok(connection);
            }
            Err(error) => {
                may_pass |= error.code == Code::DatabaseUnavailable;
                reasons.push(format!("{}: {}", name_of(host), error.causes().unwrap_or(error.detail)));
            }
        }
    }
    reasons.sort();
    let reasons = reasons.join("; ");
    Err(if may_pass { unavailable(reasons) } else { Error::internal(reasons) })
}

/// Moves the pool to another of `hosts` whenever its own has failed. It stays with one that still takes writes.
pub(super) async fn follow(pool: PgPool, hosts: Vec<PgConnectOptions>, trouble: Trouble) {
    loop {
        sleep(SEARCH_INTERVAL).await;
        if !trouble.is_recent() {
            continue;
        }
        let former = pool.connect_options();
        let connection = match connect(&former).await {
            Ok(connection) => connection,
            Err(_) => {
                let Ok(connection) = find(&pool, &hosts).await else { continue };
                tracing::info!(host = name_of(&pool.connect_options()), "found the primary");
                connection
            }
        };
        let _ = timeout(CONNECT_WAIT, connection.close()).await;
    }
}
