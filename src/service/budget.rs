//! The memory that states in flight share. Small states have a lane of their own, so large ones cannot stop them.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{
    config::Limits,
    domain::error::{Code, Error, Result},
};

pub const SMALL_STATE: usize = 4 << 20;
/// A state in flight needs room for itself, the base of its delta, and the head that it is compared with.
const COPIES: usize = 3;
const UNIT: usize = 1024;

pub struct Budget {
    small: Lane,
    large: Lane,
    wait: Duration,
}

struct Lane {
    units: usize,
    free: Arc<Semaphore>,
}

/// Memory set aside until this is dropped.
pub struct Reservation(#[expect(dead_code)] OwnedSemaphorePermit);

impl Lane {
    fn new(bytes: usize) -> Self {
        let units = bytes.div_ceil(UNIT).max(1);
        Self { units, free: Arc::new(Semaphore::new(units)) }
    }
}

impl Budget {
    pub fn new(limits: &Limits) -> Self {
        let small = limits.memory_budget / 8;
        Self { small: Lane::new(small), large: Lane::new(limits.memory_budget - small), wait: limits.memory_wait }
    }

    /// A state that needs more than its whole lane takes the lane, and so runs alone.
    fn share(&self, state_size: usize) -> (Arc<Semaphore>, u32) {
        let lane = if state_size <= SMALL_STATE { &self.small } else { &self.large };
        (lane.free.clone(), (state_size.saturating_mul(COPIES)).div_ceil(UNIT).min(lane.units) as u32)
    }

    pub fn try_reserve(&self, state_size: usize) -> Option<Reservation> {
        let (free, units) = self.share(state_size);
        free.try_acquire_many_owned(units).ok().map(Reservation)
    }

    pub async fn reserve(&self, state_size: usize) -> Result<Reservation> {
        let (free, units) = self.share(state_size);
        match tokio::time::timeout(self.wait, free.acquire_many_owned(units)).await {
            Ok(Ok(permit)) => Ok(Reservation(permit)),
            _ => Err(Error::new(Code::Busy, "Other states are using the server's memory_budget. Try again shortly.")),
        }
    }
}

impl Reservation {
    /// Holds the memory until the last of `bytes` has been sent.
    pub fn attach(self, bytes: Bytes) -> Bytes {
        struct Held(Bytes, #[expect(dead_code)] Reservation);
        impl AsRef<[u8]> for Held {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }
        Bytes::from_owner(Held(bytes, self))
    }
}
