//! Lets the exact credential that took a lock finish its run after it expires.

use crate::{
    authz::{Ability, Permit, Principal},
    domain::{
        error::{Code, Result},
        grace::Grace,
        lock::Lock,
        names::{ProjectName, Target},
    },
    service::App,
};

fn has_expired(principal: &Principal) -> bool {
    principal.lapse.as_ref().is_some_and(|lapse| lapse.code == Code::CredentialExpired)
}

/// A permit, under grace if need be and if `applies` says so of the credential's latest lock on `target`.
async fn permit<A: Ability>(
    app: &App,
    principal: &Principal,
    target: &Target,
    applies: fn(&Lock) -> bool,
) -> Result<Permit<A>> {
    if has_expired(principal) {
        let lock = app.store.patiently(|| app.store.own_latest_lock(&principal.actor, target)).await?;
        if let Some(lock) = lock.filter(applies) {
            return principal.permit_under_grace(target, &lock);
        }
    }
    principal.permit(target)
}

pub async fn to_read<A: Ability>(app: &App, principal: &Principal, target: &Target) -> Result<Permit<A>> {
    permit(app, principal, target, |lock| Grace::of(lock) == Grace::Active).await
}

/// The write itself is stored only while grace is active, and is otherwise kept as refused.
pub async fn to_write<A: Ability>(app: &App, principal: &Principal, target: &Target) -> Result<Permit<A>> {
    permit(app, principal, target, |lock| Grace::of(lock) != Grace::Over).await
}

pub async fn to_unlock<A: Ability>(app: &App, principal: &Principal, target: &Target) -> Result<Permit<A>> {
    permit(app, principal, target, |lock| match Grace::of(lock) {
        Grace::Active => true,
        Grace::Aftermath => lock.ended_at.is_some() || lock.has_expired(),
        Grace::Over => false,
    })
    .await
}

/// Whether the credential has expired, and a lock in the project still excuses it.
pub async fn is_active_in(app: &App, principal: &Principal, project: &ProjectName) -> Result<bool> {
    if !has_expired(principal) {
        return Ok(false);
    }
    let locks = app.store.patiently(|| app.store.own_locks_in(&principal.actor, project)).await?;
    Ok(locks.iter().any(|lock| Grace::of(lock) == Grace::Active))
}
