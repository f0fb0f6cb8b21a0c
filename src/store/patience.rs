//! Waiting out a database that is away. Clients give up after three seconds of errors, so the server waits for them.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::time::{Instant, sleep, timeout_at};

use super::errors::unavailable;
use crate::domain::error::{Code, Result};

/// How long connections go on proving themselves after a failure.
const TROUBLE_LASTS: Duration = Duration::from_secs(5);
/// What an attempt gets beyond `database_wait`, however small its state.
const LEAST_WORK_TIME: Duration = Duration::from_secs(2);
/// The slowest pace at which work on a large state still counts as progress.
const SLOWEST_BYTES_PER_SECOND: u64 = 2 << 20;
const PAUSE: Duration = Duration::from_millis(100);

/// When a request last failed on the database.
#[derive(Clone, Default)]
pub(super) struct Trouble(Arc<Mutex<Option<Instant>>>);

impl Trouble {
    pub fn note(&self) {
        *self.0.lock().expect("no panic holds this lock") = Some(Instant::now());
    }

    pub fn is_recent(&self) -> bool {
        self.0.lock().expect("no panic holds this lock").is_some_and(|at| at.elapsed() < TROUBLE_LASTS)
    }
}

/// One request's allowance of `database_wait`, which starts with its first attempt.
pub struct Patience {
    wait: Duration,
    deadline: Option<Instant>,
    trouble: Trouble,
}

impl Patience {
    pub(super) fn new(wait: Duration, trouble: Trouble) -> Self {
        Self { wait, deadline: None, trouble }
    }

    /// Runs `attempt`, with time for work on `size` bytes. None means that the database was away, and that the caller
    /// should try again. A commit may land without its answer, so the attempt must be safe to repeat.
    pub async fn try_once<T>(&mut self, size: usize, attempt: impl Future<Output = Result<T>>) -> Result<Option<T>> {
        let deadline = *self.deadline.get_or_insert(Instant::now() + self.wait);
        let work_time = LEAST_WORK_TIME + Duration::from_secs(size as u64 / SLOWEST_BYTES_PER_SECOND);
        // Outlives the timeout, so that the trouble is noted before its connection goes back to the pool.
        let mut running = Box::pin(attempt);
        let error = match timeout_at(deadline.max(Instant::now()) + work_time, &mut running).await {
            Ok(Ok(value)) => return Ok(Some(value)),
            Ok(Err(error)) if error.code != Code::DatabaseUnavailable => return Err(error),
            Ok(Err(error)) => error,
            Err(_) => unavailable("no answer within database_wait; if PostgreSQL is up, check its synchronous standby"),
        };
        self.trouble.note();
        drop(running);
        if Instant::now() >= deadline {
            return Err(error);
        }
        sleep(PAUSE).await;
        Ok(None)
    }
}
