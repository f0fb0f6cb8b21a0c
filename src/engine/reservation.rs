//! A request's memory, counted in states, and the heavy work that it pays for.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use super::{
    Lease,
    budget::Claim,
    workers::{Purpose, Workers},
};
use crate::{domain::error::Result, tfstate::diff::max_diff_bytes};

/// A state in flight needs room for itself, the base of its delta, the head that it is compared with, and what is
/// made from them.
const COPIES: usize = 4;

/// Memory that is set aside for work on states up to a size, until this is dropped.
pub struct Reservation {
    lease: Lease,
    workers: Arc<Workers>,
    state_size: usize,
    /// The size that it is growing towards. It never falls, so a reservation never moves back to the small lane.
    final_size: usize,
    is_for_answer: bool,
    /// The size of a state that an edit could not load for lack of room; 0 for none.
    pub(super) shortfall: AtomicUsize,
}

/// A value that is as large as a state may be, with the memory that is set aside for it.
pub struct Held<T> {
    pub value: T,
    pub room: Reservation,
}

impl Reservation {
    pub(super) fn new(lease: Lease, workers: Arc<Workers>) -> Self {
        Self { lease, workers, state_size: 0, final_size: 0, is_for_answer: false, shortfall: AtomicUsize::new(0) }
    }

    /// Makes it cover a diff or a listing too, which may be larger than the states that it is about.
    pub fn with_answer(self) -> Self {
        Self { is_for_answer: true, ..self }
    }

    fn bytes_for(&self, size: usize) -> usize {
        // An answer exists twice while it is being written as JSON.
        let answer = if self.is_for_answer { 2 * max_diff_bytes(size) } else { 0 };
        size * COPIES + answer
    }

    pub fn state_size(&self) -> usize {
        self.state_size
    }

    /// Whether the last edit failed because it met a larger state than this covers. The next edit will cover it.
    pub fn fell_short(&self) -> bool {
        self.shortfall.load(Ordering::Relaxed) > 0
    }

    /// With a margin, since a write is often a little smaller than the head that it is compared with.
    pub(super) fn covers(&self, size: usize) -> bool {
        size <= self.state_size + self.state_size / 4
    }

    /// Waits until it covers `size`.
    pub(super) async fn cover(&mut self, size: usize) -> Result<()> {
        if self.covers(size) { Ok(()) } else { self.grow(size, size).await }
    }

    /// One step on the way to `final_size`.
    pub(super) async fn grow(&mut self, size: usize, final_size: usize) -> Result<()> {
        self.final_size = self.final_size.max(final_size);
        let claim =
            Claim { state_size: self.final_size, bytes: self.bytes_for(size), aim: self.bytes_for(self.final_size) };
        self.lease.take(claim).await?;
        self.state_size = size;
        Ok(())
    }

    /// Keeps the memory set aside for as long as the result lives.
    pub fn lease(&self) -> Lease {
        self.lease.clone()
    }

    /// For work that takes time in proportion to `size`, such as hashing and compression.
    pub async fn compute<T: Send + 'static>(
        &self,
        size: usize,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.workers.compute(size, self.leased(work)).await
    }

    /// For work that looks into states, whose cost depends on what it finds.
    pub async fn inspect<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        self.inspect_for(Purpose::Answer, work).await
    }

    pub(super) async fn inspect_for<T: Send + 'static>(
        &self,
        purpose: Purpose,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.workers.inspect(purpose, self.state_size, self.leased(work)).await
    }

    /// Work cannot be stopped once it has begun, so it must keep its memory even if its request hangs up.
    fn leased<T, F: FnOnce() -> T>(&self, work: F) -> impl FnOnce() -> T + use<T, F> {
        let lease = self.lease();
        move || {
            let _lease = lease;
            work()
        }
    }
}

impl<T> Held<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Held<U> {
        Held { value: change(self.value), room: self.room }
    }
}
