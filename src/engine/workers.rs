//! Keeps heavy work off the threads that answer requests, and bounds how much of it runs at once.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tracing::Span;

use crate::{
    domain::error::{Error, Result},
    tfstate::OPENING_ALLOWANCE,
};

/// Up to this size, hashing or compression takes about a millisecond, which is less than handing it over is worth.
const TINY_STATE: usize = 256 << 10;
/// Each may take a few dozen times its state's size, beside the budget.
const TINY_INSPECTIONS: usize = 3;
/// What comparing two large states may take beside their reservation.
const LARGE_INSPECTION_BYTES: usize = 2 * OPENING_ALLOWANCE;

pub struct Workers {
    computations: Arc<Semaphore>,
    /// Apart from the large ones, so that a small write does not wait for a long diff.
    tiny_inspections: Arc<Semaphore>,
    large_inspections: Arc<Semaphore>,
    part_of_budget: usize,
}

impl Workers {
    /// One large inspection runs beside `memory_budget`. Up to a quarter of the budget pays for more.
    pub fn new(cores: usize, memory_budget: usize) -> Self {
        let further = (memory_budget / 4 / LARGE_INSPECTION_BYTES).min(cores - 1);
        Self {
            computations: Arc::new(Semaphore::new(cores)),
            tiny_inspections: Arc::new(Semaphore::new(TINY_INSPECTIONS)),
            large_inspections: Arc::new(Semaphore::new(1 + further)),
            part_of_budget: further * LARGE_INSPECTION_BYTES,
        }
    }

    pub fn part_of_budget(&self) -> usize {
        self.part_of_budget
    }

    pub async fn compute<T: Send + 'static>(
        &self,
        size: usize,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if size <= TINY_STATE { work() } else { on_own_thread(&self.computations, work).await }
    }

    /// Never on the request's thread: even a tiny state can be costly to look into.
    pub async fn inspect<T: Send + 'static>(
        &self,
        size: usize,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        on_own_thread(if size <= TINY_STATE { &self.tiny_inspections } else { &self.large_inspections }, work).await
    }
}

async fn on_own_thread<T: Send + 'static>(
    threads: &Arc<Semaphore>,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let turn = threads.clone().acquire_owned().await.map_err(Error::internal)?;
    let span = Span::current();
    let task = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        span.in_scope(work)
    });
    task.await.map_err(Error::internal)?
}

#[cfg(test)]
mod tests {
    use std::{sync::mpsc, thread};

    use super::*;

    #[tokio::test]
    async fn a_tiny_state_is_inspected_off_the_request_thread_while_a_large_one_takes_long() {
        let workers = Workers::new(2, 0);
        let (finish, may_finish) = mpsc::channel();
        let long = workers.inspect(usize::MAX, move || may_finish.recv().map_err(Error::internal));
        let short = async {
            let inspector = workers.inspect(1, || Ok(thread::current().id())).await.unwrap();
            assert_ne!(inspector, thread::current().id());
            finish.send(()).unwrap();
        };
        tokio::join!(long, short).0.unwrap();
    }
}
