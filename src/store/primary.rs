//! Finds the host that takes writes, at the start and after a failover.

use std::time::Duration;

use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use sqlx::{Connection, PgConnection, PgPool, Row, postgres::PgConnectOptions};
use tokio::time::{sleep, timeout};

use super::{errors::unavailable, fitness::check_new, patience::Trouble};
use crate::domain::error::{Code, Error, Result};

pub(super) const CONNECT_WAIT: Duration = Duration::from_secs(5);
/// For the other hosts, once one has proved fit. A host that is down may not answer at all.
const WAIT_FOR_RIVALS: Duration = Duration::from_secs(1);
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
    let silence = |_| {
        unavailable(format!("no answer within {} s; behind a pooler, the pool may be used up", CONNECT_WAIT.as_secs()))
    };
    timeout(CONNECT_WAIT, connecting).await.map_err(silence)?
}

/// Each promotion raises it. Some hosted services do not tell, but neither do they leave two primaries running.
async fn timeline(connection: &mut PgConnection) -> String {
    let query = sqlx::raw_sql("SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)").fetch_one(connection);
    let row = timeout(CONNECT_WAIT, query).await.ok().and_then(Result::ok);
    row.and_then(|row| row.try_get(0).ok()).unwrap_or_default()
}

/// Points the pool at a host that proves fit, and returns a connection that is not the pool's. Otherwise the error
/// gives each host's reason, which the pool would hide.
///
/// An old primary may come back without having been made a standby. Of several, the one promoted last is the true one.
pub(super) async fn find(pool: &PgPool, hosts: &[PgConnectOptions]) -> Result<PgConnection> {
    let examine = async |host| {
        let mut connection = connect(host).await?;
        let timeline = if hosts.len() > 1 { timeline(&mut connection).await } else { String::new() };
        Ok::<_, Error>((timeline, connection))
    };
    let mut attempts: FuturesUnordered<_> = hosts.iter().map(|host| examine(host).map(move |it| (host, it))).collect();
    let (mut fit, mut reasons, mut may_pass) = (Vec::new(), Vec::new(), false);
    let mut wait = Duration::MAX;
    while let Ok(Some((host, outcome))) = timeout(wait, attempts.next()).await {
        match outcome {
            Ok((timeline, connection)) => {
                fit.push((timeline, host, connection));
                wait = WAIT_FOR_RIVALS;
            }
            Err(error) => {
                may_pass |= error.code == Code::DatabaseUnavailable;
                reasons.push(format!("{}: {}", name_of(host), error.causes().unwrap_or(error.detail)));
            }
        }
    }
    fit.sort_by(|a, b| a.0.cmp(&b.0));
    let Some((latest, host, connection)) = fit.pop() else {
        reasons.sort();
        let reasons = reasons.join("; ");
        return Err(if may_pass { unavailable(reasons) } else { Error::internal(reasons) });
    };
    for (_, outdated, _) in fit.iter().filter(|(timeline, ..)| *timeline < latest) {
        tracing::warn!(host = name_of(outdated), "an old primary still takes writes; make it a standby");
    }
    pool.set_connect_options(host.clone());
    Ok(connection)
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
