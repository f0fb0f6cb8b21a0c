//! Which lock a request below `/api/v2` means. It names none, so it means the latest of its credential and its holder.

use super::locks;
use crate::{
    authz::{MayLock, Permit, Plan},
    domain::{
        error::{Code, Result},
        lock::Lock,
        lock_body::CloudHolder,
    },
    service::App,
};

async fn own_latest<A: MayLock>(app: &App, permit: &Permit<A>, holder: CloudHolder) -> Result<Option<Lock>> {
    app.store.patiently(|| app.store.own_cloud_lock(permit, holder)).await
}

/// The lock that a write of the caller's is made under. None for a run with `-lock=false`.
pub async fn written_under<A: MayLock>(app: &App, permit: &Permit<A>, holder: CloudHolder) -> Result<Option<Lock>> {
    Ok(own_latest(app, permit, holder).await?.filter(Lock::may_still_be_written_under))
}

/// Succeeds also when nothing is held, and when the caller repeats its unlock after the next run has taken the lock.
pub async fn unlock(app: &App, permit: &Permit<Plan>, holder: CloudHolder) -> Result<()> {
    if let Some(own) = own_latest(app, permit, holder).await?.filter(Lock::may_still_be_released) {
        return locks::unlock(app, permit, Some(&own.body), None).await.map(drop);
    }
    let held = app.store.patiently(|| app.store.view(permit)).await?.status.lock;
    let advice = "Only the run that took it may release it. If that run is dead, use force-unlock.";
    held.filter(|lock| !lock.has_expired()).map_or(Ok(()), |lock| Err(lock.refusal(Code::NotLockHolder, advice)))
}
