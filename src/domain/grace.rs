//! What an expired credential may still do for a lock that it took. Clients never renew one during an apply.

use chrono::Duration;

use super::lock::Lock;

const GRACE: Duration = Duration::hours(4);
const AFTERMATH: Duration = Duration::hours(24);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grace {
    /// It may read, write and unlock.
    Active,
    /// Its write is kept as a refused write, and its repeated unlock succeeds.
    Aftermath,
    Over,
}

impl Grace {
    pub fn of(lock: &Lock) -> Self {
        let end = [lock.ended_at, lock.expires_at].into_iter().flatten().fold(lock.acquired_at + GRACE, Ord::min);
        match lock.seen_at {
            now if now < end && lock.ended_at.is_none() => Self::Active,
            now if now < end + AFTERMATH => Self::Aftermath,
            _ => Self::Over,
        }
    }
}
