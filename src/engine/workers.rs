//! Keeps heavy work off the threads that answer requests, and bounds how much of it runs at once.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tracing::Span;

use crate::{
    domain::error::{Error, Result},
    tfstate::OPENING_ALLOWANCE,
};

/// Up to this size, hashing or compression takes about a millisecond, which is less than handing it over is worth.
pub const TINY_STATE: usize = 256 << 10;
/// Each may take a few dozen times its state's size, beside the budget.
const TINY_INSPECTIONS: usize = 3;
/// What comparing two large states may take beside their reservation.
const LARGE_INSPECTION_BYTES: usize = 2 * OPENING_ALLOWANCE;

/// From this size on, what the allocator keeps for reuse would add much to the server's peak.
pub const HUGE_STATE: usize = 32 << 20;

/// Call this before a step that takes new memory for a state of `size` bytes.
pub fn return_freed_memory(size: usize) {
    if size >= HUGE_STATE {
        mimalloc::collect(true);
    }
}

/// What an inspection is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// An edit, which holds a row and a connection while it waits.
    Edit,
    Answer,
}

pub struct Workers {
    computations: Arc<Semaphore>,
    /// Apart from the large ones, so that a small write does not wait for a long diff.
    tiny: Inspectors,
    large: Inspectors,
    part_of_budget: usize,
}

struct Inspectors {
    threads: Arc<Semaphore>,
    /// Answers may have all threads but one. If there is only one, an edit waits for a single answer at most.
    answers: Arc<Semaphore>,
}

impl Inspectors {
    fn new(threads: usize) -> Self {
        Self { threads: Arc::new(Semaphore::new(threads)), answers: Arc::new(Semaphore::new((threads - 1).max(1))) }
    }
}

impl Workers {
    /// One large inspection runs beside `memory_budget`. Up to a quarter of the budget pays for more.
    pub fn new(cores: usize, memory_budget: usize) -> Self {
        let further = (memory_budget / 4 / LARGE_INSPECTION_BYTES).min(cores - 1);
        Self {
            computations: Arc::new(Semaphore::new(cores)),
            tiny: Inspectors::new(TINY_INSPECTIONS),
            large: Inspectors::new(1 + further),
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
        purpose: Purpose,
        size: usize,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let inspectors = if size <= TINY_STATE { &self.tiny } else { &self.large };
        let turn = match purpose {
            Purpose::Edit => None,
            Purpose::Answer => Some(inspectors.answers.clone().acquire_owned().await.map_err(Error::internal)?),
        };
        let work = move || {
            let _turn = turn;
            if size < HUGE_STATE { work() } else { on_passing_thread(work) }
        };
        on_own_thread(&inspectors.threads, work).await
    }
}

/// The allocator takes back what other threads have freed only once the thread that allocated it works again, or ends.
fn on_passing_thread<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let span = Span::current();
    let outcome = std::thread::scope(|threads| threads.spawn(|| span.in_scope(work)).join());
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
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
    async fn neither_an_edit_nor_a_tiny_state_waits_for_long_diffs() {
        let workers = Workers::new(2, 2 << 30);
        let (finish, may_finish) = mpsc::channel();
        let long = workers.inspect(Purpose::Answer, usize::MAX, move || may_finish.recv().map_err(Error::internal));
        let (finish_next, next_may_finish) = mpsc::channel();
        let next =
            workers.inspect(Purpose::Answer, usize::MAX, move || next_may_finish.recv().map_err(Error::internal));
        let others = async {
            for (purpose, size) in [(Purpose::Answer, 1), (Purpose::Edit, usize::MAX)] {
                let inspector = workers.inspect(purpose, size, || Ok(thread::current().id())).await.unwrap();
                assert_ne!(inspector, thread::current().id());
            }
            finish.send(()).unwrap();
            finish_next.send(()).unwrap();
            Ok(())
        };
        tokio::try_join!(long, next, others).unwrap();
    }
}
