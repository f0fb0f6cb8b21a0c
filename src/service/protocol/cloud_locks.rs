//! Which lock a `cloud` or `remote` block means. Its requests name none, so a lock's holder is the exact credential
//! that took it, together with the `session` of the `exec` that it runs under.

use uuid::Uuid;

use super::locks;
use crate::{
    authz::{MayLock, Permit, Plan},
    domain::{
        error::{Code, Result},
        lock::Lock,
    },
    service::App,
};

async fn own_latest<A: MayLock>(app: &App, permit: &Permit<A>, session: Option<Uuid>) -> Result<Option<Lock>> {
    app.store.patiently(|| app.store.own_cloud_lock(permit, session)).await
}

/// The lock that a write of the caller's is made under. None for a run with `-lock=false`.
pub async fn written_under<A: MayLock>(app: &App, permit: &Permit<A>, session: Option<Uuid>) -> Result<Option<Lock>> {
    Ok(own_latest(app, permit, session).await?.filter(Lock::may_still_be_written_under))
}

/// Notes that the caller begins a command, whose writes have nothing to do with a lock that it lost before.
pub async fn begin_command(app: &App, permit: &Permit<Plan>, session: Option<Uuid>) -> Result<()> {
    match written_under(app, permit, session).await? {
        Some(lost) if lost.ended_at.is_some() => {
            app.store.patiently(|| app.store.mark_holder_moved_on(permit, &lost)).await
        }
        _ => Ok(()),
    }
}

/// Succeeds also when nothing is held, and when the caller repeats its unlock after the next run has taken the lock.
pub async fn unlock(app: &App, permit: &Permit<Plan>, session: Option<Uuid>) -> Result<()> {
    if let Some(own) = own_latest(app, permit, session).await?.filter(Lock::may_still_be_released) {
        return locks::unlock(app, permit, Some(&own.body), None).await.map(drop);
    }
    let held = app.store.patiently(|| app.store.view(permit)).await?.status.lock;
    let advice = "Only the run that took it may release it. If that run is dead, use force-unlock.";
    held.filter(|lock| !lock.has_expired()).map_or(Ok(()), |lock| Err(lock.refusal(Code::NotLockHolder, advice)))
}
