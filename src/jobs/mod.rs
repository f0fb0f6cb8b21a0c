//! Background work. Every replica runs all of it.

mod deliveries;

use std::{sync::Arc, time::Duration};

use crate::{
    domain::error::Result,
    service::{
        App,
        ops::housekeeping::{housekeeping, report_stale_locks},
        protocol::queue,
    },
};

const HOUSEKEEPING_INTERVAL: Duration = Duration::from_secs(600);

/// Also how long a key that its issuer has retired may still be trusted.
const KEY_REFRESH_INTERVAL: Duration = Duration::from_secs(300);

/// After a failure of a job that otherwise runs without end.
const RESTART_DELAY: Duration = Duration::from_secs(1);

pub async fn run(app: Arc<App>) {
    let stale_lock_interval = app.limits().stale_lock_age.clamp(Duration::from_secs(1), Duration::from_secs(30));
    tokio::join!(
        every(HOUSEKEEPING_INTERVAL, "housekeeping", || housekeeping(&app)),
        every(KEY_REFRESH_INTERVAL, "key refresh", || refresh_issuer_keys(&app)),
        every(stale_lock_interval, "stale locks", || report_stale_locks(&app)),
        every(RESTART_DELAY, "lock queues", || queue::watch(&app)),
        every(RESTART_DELAY, "webhooks", || deliveries::send(&app)),
    );
}

async fn every<F: Future<Output = Result<()>>>(interval: Duration, job: &str, run: impl Fn() -> F) {
    loop {
        if let Err(error) = run().await {
            tracing::warn!(job, error = error.report(), "a job failed; it will run again");
        }
        tokio::time::sleep(interval).await;
    }
}

async fn refresh_issuer_keys(app: &App) -> Result<()> {
    futures_util::future::join_all(app.authenticator.issuers.iter().map(|issuer| issuer.keys.refresh())).await;
    Ok(())
}
