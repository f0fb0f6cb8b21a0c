//! The slowest that a client may take its answers: an unsent state holds a part of the memory budget.

use std::{
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard},
    task::{Context, Poll},
    time::Duration,
};

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use hyper::body::{Frame, SizeHint};
use tokio::time::{Instant, sleep_until};

use crate::config::Limits;

/// One connection's account. Time spends it while anything is unsent, and bytes earn it back.
pub struct Pace {
    patience: Duration,
    min_rate: f64,
    account: Mutex<Account>,
}

struct Account {
    unsent: usize,
    due: Instant,
}

pub struct Watched(Body, Arc<Pace>);

/// Hyper drops a chunk once it is written, so this sees a full socket and a closed HTTP/2 window alike.
struct Unsent(Bytes, Arc<Pace>);

impl Pace {
    pub fn new(limits: &Limits) -> Arc<Self> {
        let account = Mutex::new(Account { unsent: 0, due: Instant::now() });
        Arc::new(Self { patience: limits.client_timeout, min_rate: limits.min_download_rate as f64, account })
    }

    fn account(&self) -> MutexGuard<'_, Account> {
        self.account.lock().expect("no panic holds this lock")
    }

    pub fn watch(self: Arc<Self>, body: Body) -> Watched {
        Watched(body, self)
    }

    fn hold(self: &Arc<Self>, chunk: Bytes) -> Bytes {
        let mut account = self.account();
        if account.unsent == 0 {
            account.due = Instant::now() + self.patience;
        }
        account.unsent += 1;
        drop(account);
        Bytes::from_owner(Unsent(chunk, self.clone()))
    }

    pub fn earn(&self, bytes: usize) {
        let mut account = self.account();
        let earned = Duration::from_secs_f64(bytes as f64 / self.min_rate);
        account.due = (account.due + earned).min(Instant::now() + self.patience);
    }

    pub async fn fallen_behind(&self) {
        loop {
            let now = Instant::now();
            let due = Some(self.account()).filter(|account| account.unsent > 0).map(|account| account.due);
            match due {
                Some(due) if due <= now => return tracing::info!("closed a connection below min_download_rate"),
                due => sleep_until(due.unwrap_or(now + self.patience)).await,
            }
        }
    }
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Unsent {
    fn drop(&mut self) {
        self.1.account().unsent -= 1;
    }
}

impl HttpBody for Watched {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let polled = Pin::new(&mut self.0).poll_frame(cx);
        polled.map_ok(|frame| frame.map_data(|chunk| self.1.hold(chunk)))
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}
