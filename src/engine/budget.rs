//! The memory that states in flight share. Small states have a lane of their own, so large ones cannot stop them,
//! and one principal's requests share half of a lane, so its slow transfers cannot stop another's.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use bytes::Bytes;
use tokio::{sync::watch, time::timeout};

use super::ledger::{Holding, Ledger, Shortage};
use crate::{
    domain::{
        actor::Actor,
        error::{Code, Error, Result},
    },
    store::Lines,
};

/// The largest state of the small lane.
pub const SMALL_STATE: usize = 4 << 20;

pub struct Budget {
    /// The small lane, then the large one.
    lanes: [Lane; 2],
    wait: Duration,
}

struct Lane {
    name: &'static str,
    ledger: watch::Sender<Ledger>,
    /// Requests that hold nothing yet wait in their principal's line and then in the lane's, so that a large one is
    /// not passed for ever.
    lines_of_principals: Lines<String>,
    line: tokio::sync::Mutex<()>,
}

/// In bytes.
pub struct LaneUsage {
    pub lane: &'static str,
    pub size: usize,
    pub reserved: usize,
}

/// What a request asks for.
#[derive(Clone, Copy)]
pub struct Claim {
    /// The size of the state that it is for, which decides the lane.
    pub state_size: usize,
    /// The bytes to hold from now on.
    pub bytes: usize,
    /// The bytes that it will have asked for in the end.
    pub aim: usize,
}

/// One request's memory, which is freed when the last clone is dropped.
#[derive(Clone)]
pub struct Lease(Arc<Account>);

struct Account {
    budget: Arc<Budget>,
    principal: String,
    /// By lane. It holds memory in both only while it moves from the small one to the large.
    holdings: Mutex<[Holding; 2]>,
}

fn lane_of(state_size: usize) -> usize {
    usize::from(state_size > SMALL_STATE)
}

fn busy(shortage: Shortage) -> Error {
    let detail = match shortage {
        Shortage::Share => "Your other requests are using your share of memory_budget. Try again shortly.",
        Shortage::Lane => "Other states are using the server's memory_budget. Try again shortly.",
    };
    Error::new(Code::Busy, detail)
}

impl Budget {
    pub fn new(size: usize, wait: Duration) -> Self {
        let lane = |name, size| Lane {
            name,
            ledger: watch::Sender::new(Ledger::new(size)),
            lines_of_principals: Lines::default(),
            line: Default::default(),
        };
        let small = size / 8;
        Self { lanes: [lane("small", small), lane("large", size - small)], wait }
    }

    pub(super) fn account(self: &Arc<Self>, principal: &str) -> Lease {
        let principal = principal.to_owned();
        Lease(Arc::new(Account { budget: self.clone(), principal, holdings: Mutex::default() }))
    }

    /// For bytes that exist already, so that waiting would not help.
    pub fn lease(self: &Arc<Self>, actor: &Actor, bytes: usize, may_refuse: bool) -> Result<Lease> {
        let lane = lane_of(bytes);
        let shortage = self.lanes[lane].ledger.borrow().overdraft(&actor.principal);
        if may_refuse && let Some(shortage) = shortage {
            return Err(busy(shortage));
        }
        let lease = self.account(&actor.principal);
        lease.0.set(lane, bytes);
        Ok(lease)
    }

    /// What one principal may have of the large lane.
    pub(super) fn large_share(&self) -> usize {
        self.lanes[1].ledger.borrow().size / 2
    }

    /// Waits for `bytes` of the large lane.
    pub(super) async fn lease_large(self: &Arc<Self>, principal: &str, bytes: usize) -> Result<Lease> {
        let lease = self.account(principal);
        lease.take(Claim { state_size: usize::MAX, bytes, aim: bytes }).await?;
        Ok(lease)
    }

    pub fn usage(&self) -> impl Iterator<Item = LaneUsage> {
        self.lanes.iter().map(|lane| {
            let ledger = lane.ledger.borrow();
            LaneUsage { lane: lane.name, size: ledger.size, reserved: ledger.reserved() }
        })
    }
}

impl Account {
    fn holdings(&self) -> MutexGuard<'_, [Holding; 2]> {
        self.holdings.lock().expect("no panic holds this lock")
    }

    /// Replaces its holding in a lane by what `decide` makes of it, and wakes those who wait there.
    fn change(&self, lane: usize, decide: impl FnOnce(&Ledger, Holding) -> Holding) -> Holding {
        let own = &mut self.holdings()[lane];
        self.budget.lanes[lane].ledger.send_if_modified(|ledger| {
            let old = *own;
            *own = decide(ledger, old);
            ledger.replace(&self.principal, old, *own);
            *own != old
        });
        *own
    }

    fn set(&self, lane: usize, bytes: usize) {
        self.change(lane, |_, _| Holding { bytes, aim: bytes, lacks: None });
    }

    fn try_take(&self, lane: usize, claim: Claim) -> Option<Shortage> {
        self.change(lane, |ledger, own| ledger.answer(&self.principal, own, claim.bytes, claim.aim)).lacks
    }

    async fn take(&self, index: usize, claim: Claim) {
        let lane = &self.budget.lanes[index];
        let is_new = self.holdings()[index].bytes == 0;
        let _own_turn = if is_new { Some(lane.lines_of_principals.turn(&self.principal).await) } else { None };
        let mut changes = lane.ledger.subscribe();
        let mut head_of_line = None;
        loop {
            // It waits for its share outside the lane's line, where it holds up no one else.
            let shortage = changes.borrow_and_update().shortage(&self.principal, Holding::default(), claim.aim);
            if shortage == Some(Shortage::Share) {
                head_of_line = None;
            } else if is_new && head_of_line.is_none() {
                head_of_line = Some(lane.line.lock().await);
                continue;
            }
            if self.try_take(index, claim).is_none() {
                return;
            }
            changes.changed().await.expect("the account keeps the budget alive");
        }
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.set(0, 0);
        self.set(1, 0);
    }
}

impl Lease {
    /// Waits for up to `memory_wait`.
    pub(super) async fn take(&self, claim: Claim) -> Result<()> {
        let account = &self.0;
        let lane = lane_of(claim.state_size);
        if timeout(account.budget.wait, account.take(lane, claim)).await.is_err() {
            let own = account.holdings()[lane];
            let shortage = account.budget.lanes[lane].ledger.borrow().shortage(&account.principal, own, claim.aim);
            return Err(busy(shortage.unwrap_or(Shortage::Lane)));
        }
        account.set(1 - lane, 0);
        Ok(())
    }

    /// Holds memory for `bytes`, and for nothing else, until the last of them has been sent.
    pub fn attach(self, bytes: Bytes) -> Bytes {
        struct Unsent(Bytes, #[expect(dead_code, reason = "it acts by being dropped")] Lease);
        impl AsRef<[u8]> for Unsent {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }
        let lane = usize::from(self.0.holdings()[1].bytes > 0);
        self.0.set(lane, bytes.len());
        Bytes::from_owner(Unsent(bytes, self))
    }
}
