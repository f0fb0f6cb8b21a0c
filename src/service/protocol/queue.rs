//! This server's requests that wait for a lock. They hold no connection: one query asks after all of them.
//!
//! It polls, since LISTEN does not pass a pooler, and a lock also comes free by expiring.

use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout};
use uuid::Uuid;

use crate::{domain::error::Result, service::App, store::Presence};

pub const POLL_INTERVAL: Duration = Duration::from_millis(100);
const IDLE_WAIT: Duration = Duration::from_secs(10);

/// A request's place in a queue. Dropping it, as a hang-up does, gives the place up.
pub(in crate::service) struct QueuePlace<'a> {
    app: &'a App,
    request: Uuid,
    is_settled: bool,
}

impl<'a> QueuePlace<'a> {
    pub fn new(app: &'a App, request: Uuid) -> Self {
        Self { app, request, is_settled: false }
    }

    /// Returns when the request should look at the lock again, and whether it may then go on waiting.
    pub async fn wait_until(&self, deadline: Instant) -> Presence {
        let turn = self.app.waiters.all().entry(self.request).or_default().clone();
        self.app.waiters.arrival.notify_one();
        tokio::select! {
            biased;
            () = self.app.leaving.cancelled() => Presence::SentAway,
            () = sleep_until(deadline) => Presence::TimedOut,
            () = turn.notified() => Presence::Waiting,
        }
    }

    /// The lock is taken, or the place is kept for a retry.
    pub fn settle(mut self) {
        self.is_settled = true;
    }
}

impl Drop for QueuePlace<'_> {
    fn drop(&mut self) {
        self.app.waiters.all().remove(&self.request);
        if let (false, Ok(runtime)) = (self.is_settled, tokio::runtime::Handle::try_current()) {
            let store = self.app.store.clone();
            let request = self.request;
            // If this fails, the place lapses by itself.
            runtime.spawn(async move { store.patiently(|| store.abandon_place(request)).await });
        }
    }
}

/// Wakes each waiter whose turn it is. While no one waits, it takes up to [`IDLE_WAIT`].
pub async fn wake_waiters(app: &App) -> Result<()> {
    let requests: Vec<_> = app.waiters.all().keys().copied().collect();
    if requests.is_empty() {
        // Either way there is nothing to do but to look again.
        let _ = timeout(IDLE_WAIT, app.waiters.arrival.notified()).await;
        return Ok(());
    }
    let ready = app.store.patiently(|| app.store.whose_turn(&requests)).await?;
    let waiters = app.waiters.all();
    for turn in ready.iter().filter_map(|request| waiters.get(request)) {
        turn.notify_one();
    }
    Ok(())
}
