//! The metrics that are read off when they are scraped.

use std::time::{Duration, Instant};

use tokio::time::timeout;

use crate::{authz::ServerPermit, service::App};

/// Anyone may scrape, so the database is asked no more often than this.
const CENSUS_INTERVAL: Duration = Duration::from_secs(15);
const CENSUS_WAIT: Duration = Duration::from_secs(2);

pub async fn refresh(app: &App) {
    for usage in app.engine.budget.usage() {
        app.metrics.memory(usage.lane, usage.size, usage.reserved);
    }
    let mut counted = app.lock_census.0.lock().await;
    if counted.is_some_and(|at| at.elapsed() < CENSUS_INTERVAL) {
        return;
    }
    // Before the query, or a scraper that hangs up could repeat it at will.
    *counted = Some(Instant::now());
    let counts =
        timeout(CENSUS_WAIT, app.store.count_locks(&ServerPermit::system(), app.limits().stale_lock_age)).await;
    let counts = counts.ok().and_then(Result::ok);
    app.metrics.database_up.set(counts.is_some().into());
    if let Some((held, stale)) = counts {
        app.metrics.held_locks.set(held);
        app.metrics.stale_locks.set(stale);
    }
}
