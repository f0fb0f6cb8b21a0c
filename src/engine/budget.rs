//! The memory that states in flight share. Small states have a lane of their own, so large ones cannot stop them,
//! and one principal's requests share half of a lane, so its slow transfers cannot stop another's.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{
    config::Limits,
    domain::{
        actor::Actor,
        error::{Code, Error, Result},
    },
};

pub const SMALL_STATE: usize = 4 << 20;
/// A state in flight needs room for itself, the base of its delta, and the head that it is compared with.
const COPIES: usize = 3;
const UNIT: usize = 1024;
const LANE_IS_FULL: &str = "Other states are using the server's memory_budget. Try again shortly.";
const SHARE_IS_FULL: &str = "Your other requests are using your share of memory_budget. Try again shortly.";

tokio::task_local! {
    static CLAIMANT: Claimant;
}

/// The request that is running.
struct Claimant {
    actor: Arc<Actor>,
    /// For each lane, a marker that its reservations hold.
    holding: [Arc<()>; 2],
}

pub struct Budget {
    lanes: [Lane; 2],
    wait: Duration,
}

struct Lane {
    name: &'static str,
    units: usize,
    free: Arc<Semaphore>,
    shares: Mutex<HashMap<String, Weak<Semaphore>>>,
}

/// What a reservation must take from its principal's share.
struct Claim {
    share: Arc<Semaphore>,
    units: u32,
    marker: Arc<()>,
}

/// Memory set aside until this is dropped.
pub struct Reservation {
    _lane: OwnedSemaphorePermit,
    _share: Option<(OwnedSemaphorePermit, Arc<()>)>,
}

/// In bytes.
pub struct LaneUsage {
    pub lane: &'static str,
    pub size: usize,
    pub reserved: usize,
}

/// Counts what `request` reserves against the share of `actor`'s principal. Tasks that it spawns are not counted.
pub fn on_behalf_of<F: Future>(actor: Arc<Actor>, request: F) -> impl Future<Output = F::Output> {
    CLAIMANT.scope(Claimant { actor, holding: Default::default() }, request)
}

impl Lane {
    fn new(name: &'static str, bytes: usize) -> Self {
        let units = bytes.div_ceil(UNIT).max(1);
        Self { name, units, free: Arc::new(Semaphore::new(units)), shares: Mutex::default() }
    }

    fn share_units(&self) -> usize {
        self.units.div_ceil(2)
    }

    fn share_of(&self, principal: &str) -> Arc<Semaphore> {
        let mut shares = self.shares.lock().expect("no panic holds this lock");
        shares.get(principal).and_then(Weak::upgrade).unwrap_or_else(|| {
            shares.retain(|_, share| share.strong_count() > 0);
            let share = Arc::new(Semaphore::new(self.share_units()));
            shares.insert(principal.to_owned(), Arc::downgrade(&share));
            share
        })
    }
}

impl Budget {
    pub fn new(limits: &Limits) -> Self {
        let small = limits.memory_budget / 8;
        let lanes = [Lane::new("small", small), Lane::new("large", limits.memory_budget - small)];
        Self { lanes, wait: limits.memory_wait }
    }

    /// A state that needs more than a whole lane or share takes all of it, and so runs alone there.
    fn needs(&self, state_size: usize) -> (Arc<Semaphore>, u32, Option<Claim>) {
        let index = usize::from(state_size > SMALL_STATE);
        let lane = &self.lanes[index];
        let units = state_size.saturating_mul(COPIES).div_ceil(UNIT).min(lane.units);
        let claim = CLAIMANT.try_with(|Claimant { actor, holding }| {
            // A request that came back for more would be waiting for itself.
            (Arc::strong_count(&holding[index]) == 1).then(|| Claim {
                share: lane.share_of(&actor.principal),
                units: units.min(lane.share_units()) as u32,
                marker: holding[index].clone(),
            })
        });
        (lane.free.clone(), units as u32, claim.ok().flatten())
    }

    pub fn try_reserve(&self, state_size: usize) -> Option<Reservation> {
        let (free, units, claim) = self.needs(state_size);
        let share = match claim {
            Some(claim) => Some((claim.share.try_acquire_many_owned(claim.units).ok()?, claim.marker)),
            None => None,
        };
        Some(Reservation { _lane: free.try_acquire_many_owned(units).ok()?, _share: share })
    }

    pub async fn reserve(&self, state_size: usize) -> Result<Reservation> {
        let (free, units, claim) = self.needs(state_size);
        let deadline = tokio::time::Instant::now() + self.wait;
        let take = |from: Arc<Semaphore>, units: u32, refusal: &'static str| async move {
            let permit = tokio::time::timeout_at(deadline, from.acquire_many_owned(units)).await;
            permit.ok().and_then(|permit| permit.ok()).ok_or_else(|| Error::new(Code::Busy, refusal))
        };
        // The share comes first, so that a principal's backlog stays out of the lane's queue.
        let share = match claim {
            Some(claim) => Some((take(claim.share, claim.units, SHARE_IS_FULL).await?, claim.marker)),
            None => None,
        };
        Ok(Reservation { _lane: take(free, units, LANE_IS_FULL).await?, _share: share })
    }

    pub fn usage(&self) -> impl Iterator<Item = LaneUsage> {
        self.lanes.iter().map(|lane| LaneUsage {
            lane: lane.name,
            size: lane.units * UNIT,
            reserved: (lane.units - lane.free.available_permits()) * UNIT,
        })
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
