//! Background work. Every replica runs all of it, each job as a task of its own.

mod deliveries;
mod supervisor;

use std::{sync::Arc, time::Duration};

use self::{deliveries::Couriers, supervisor::Supervisor};
use crate::service::{App, ops::housekeeping, protocol::queue, review::standing};

const HOUSEKEEPING_INTERVAL: Duration = Duration::from_secs(600);

/// How long a list may call a plan pending only because the rules have changed.
const JUDGING_INTERVAL: Duration = Duration::from_secs(30);

/// Each question across the estate counts anew what was written since the last round.
const COUNTING_INTERVAL: Duration = Duration::from_secs(20);

/// Also how long a key that its issuer has retired may still be trusted.
const KEY_REFRESH_INTERVAL: Duration = Duration::from_secs(300);

/// The jobs run until the result is dropped.
pub fn start(app: &Arc<App>) -> Supervisor {
    let stale_lock_interval = app.limits().stale_lock_age.clamp(Duration::from_secs(1), Duration::from_secs(30));
    let couriers = Arc::new(tokio::sync::Mutex::new(Couriers::default()));

    let mut jobs = Supervisor::new(app.clone());
    jobs.add("expiry", HOUSEKEEPING_INTERVAL, |app| async move { housekeeping::forget_expired(&app).await });
    jobs.add("purge", HOUSEKEEPING_INTERVAL, |app| async move { housekeeping::purge_deleted(&app).await });
    jobs.add("index", HOUSEKEEPING_INTERVAL, |app| async move { housekeeping::index_unindexed(&app).await });
    jobs.add("tallies", COUNTING_INTERVAL, |app| async move { housekeeping::recount(&app).await });
    jobs.add("retention", HOUSEKEEPING_INTERVAL, |app| async move { housekeeping::apply_retention(&app).await });
    jobs.add("audit_retention", HOUSEKEEPING_INTERVAL, |app| async move { housekeeping::prune_audit(&app).await });
    jobs.add("plans", JUDGING_INTERVAL, |app| async move { standing::judge_outdated(&app).await });
    jobs.add("issuer_keys", KEY_REFRESH_INTERVAL, |app| async move { housekeeping::refresh_issuer_keys(&app).await });
    jobs.add("stale_locks", stale_lock_interval, |app| async move { housekeeping::report_stale_locks(&app).await });
    jobs.add("lock_queues", queue::POLL_INTERVAL, |app| async move { queue::wake_waiters(&app).await });
    jobs.add("webhooks", Duration::ZERO, move |app| {
        let couriers = couriers.clone();
        async move { couriers.lock().await.dispatch(&app).await }
    });
    jobs
}
