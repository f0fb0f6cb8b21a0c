//! Keeps hashing, parsing and compression of large states off the threads that answer requests.

use std::sync::Arc;

use tokio::sync::Semaphore;

use crate::domain::error::{Error, Result};

/// Up to this size the work takes about a millisecond, which is less than handing it over is worth.
const INLINE_BYTES: usize = 256 << 10;

pub struct Workers(Arc<Semaphore>);

impl Default for Workers {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(std::thread::available_parallelism().map_or(2, usize::from).max(2))))
    }
}

impl Workers {
    pub async fn run<T: Send + 'static>(
        &self,
        size: usize,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if size <= INLINE_BYTES {
            return work();
        }
        let turn = self.0.clone().acquire_owned().await.map_err(Error::internal)?;
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work()
        });
        task.await.map_err(Error::internal)?
    }
}
