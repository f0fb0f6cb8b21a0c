//! Keeps hashing, parsing and compression of large states off the threads that answer requests.

use std::sync::Arc;

use tokio::sync::{Semaphore, SemaphorePermit};

use super::budget::SMALL_STATE;
use crate::{
    config::Limits,
    domain::error::{Error, Result},
};

/// Up to this size the work takes about a millisecond, which is less than handing it over is worth.
const INLINE_BYTES: usize = 256 << 10;

pub struct Workers {
    threads: Arc<Semaphore>,
    large_writes: Semaphore,
}

impl Workers {
    pub fn new(limits: &Limits) -> Self {
        let threads = std::thread::available_parallelism().map_or(2, usize::from).max(2);
        let large_writes = threads.min(limits.database_connections as usize / 2).max(1);
        Self { threads: Arc::new(Semaphore::new(threads)), large_writes: Semaphore::new(large_writes) }
    }

    /// A write holds a connection while it compresses. Large ones queue here, and leave connections for locks.
    pub async fn turn_to_store(&self, size: usize) -> Option<SemaphorePermit<'_>> {
        if size <= SMALL_STATE { None } else { self.large_writes.acquire().await.ok() }
    }

    pub async fn run<T: Send + 'static>(
        &self,
        size: usize,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if size <= INLINE_BYTES {
            return work();
        }
        let turn = self.threads.clone().acquire_owned().await.map_err(Error::internal)?;
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work()
        });
        task.await.map_err(Error::internal)?
    }
}
