//! Taking and releasing locks.

use std::sync::OnceLock;

use tokio::time::Instant;
use uuid::Uuid;

use super::queue::QueuePlace;
use crate::{
    authz::{Administer, Permit, Plan, Principal},
    domain::{
        admission::{Admission, Intent},
        error::{Code, Error, Result},
        event::Event,
        facts::LockFacts,
        lock::{Ending, Lock, LockRequest, Waiter},
        lock_body::LockBody,
        text::{check_reason, moment},
    },
    service::{App, naming::check_name_is_usable, review::gate::Presented},
    store::{Edit, Presence, Workspace},
};

enum Locked {
    Taken,
    /// With the holder, or the waiter ahead. A request that can wait has a place in the queue by now.
    NotYet(Error),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unlocked {
    Released,
    /// The lock that was meant had ended already.
    NothingHeld,
}

/// Takes the lock, waiting in its queue for as long as the request allows. `recheck` runs after each wait, since
/// the caller's rights may have ended meanwhile.
pub async fn lock<F: Future<Output = Result<()>>>(
    app: &App,
    permit: &Permit<Plan>,
    request: &LockRequest,
    recheck: impl Fn() -> F,
) -> Result<()> {
    let body = &request.body;
    if !permit.may_lock_for(body) {
        let detail = format!("A planner may take only a plan's lock; \"{}\" needs the role writer.", body.operation);
        return Err(Error::new(Code::Forbidden, detail));
    }
    let attempt = |presence| app.store.patiently(move || try_lock(app, permit, request, presence));
    if request.wait.is_zero() {
        return match attempt(Presence::Waiting).await? {
            Locked::Taken => Ok(()),
            Locked::NotYet(refusal) => Err(refusal),
        };
    }

    let deadline = Instant::now() + request.wait;
    let place = QueuePlace::new(app, permit.actor().source.request_id);
    let mut presence = Presence::Waiting;
    let outcome = loop {
        let Locked::NotYet(refusal) = attempt(presence).await? else { break Ok(()) };
        match presence {
            Presence::Waiting => presence = place.wait_until(deadline).await,
            Presence::TimedOut => break Err(refusal),
            Presence::SentAway => {
                break Err(Error::new(Code::Busy, "This server is shutting down. Ask again: your place is kept."));
            }
        }
        recheck().await?;
    };
    place.settle();
    outcome
}

async fn try_lock(app: &App, permit: &Permit<Plan>, request: &LockRequest, presence: Presence) -> Result<Locked> {
    if app.store.lock_at_once(permit, request).await? {
        return Ok(Locked::Taken);
    }
    let presented = Presented::with(app, permit, request).await?;
    let mut workspace = app.store.edit(permit).await?;
    check_name_is_usable(&workspace)?;
    let passage = match presented {
        Some(presented) => presented.judge(&mut workspace, request).await?,
        None => None,
    };
    let pass = passage.as_ref().map(|judged| judged.as_ref().map(drop));
    let body = &request.body;
    let can_wait = !request.wait.is_zero();
    let is_waived = body.is_plan() && !workspace.status.plans_block;

    let obstacle = match workspace.enter(Intent::Lock { body, can_wait, pass }).await {
        Ok(Admission::AlreadyHeld) => {
            workspace.confirm().await?;
            return Ok(Locked::Taken);
        }
        Ok(Admission::Clear) if !is_waived => workspace.waiter_ahead(body, can_wait).await?.map(Waiter::refusal),
        // The caller held the lock until now, or its lock will hold up no one, so it passes the queue.
        Ok(_) => None,
        Err(held) if held.code == Code::Locked => Some(held),
        Err(error) => return Err(error),
    };
    if let Some(refusal) = obstacle {
        if can_wait {
            workspace.join_queue(body, presence, !is_waived).await?;
        }
        return Ok(Locked::NotYet(refusal));
    }
    let used = match passage.transpose()? {
        Some(passage) => Some(passage.record(&mut workspace, request).await?),
        None => None,
    };
    workspace.insert_lock(request, is_waived, used.as_ref()).await?;
    workspace.commit(Event::lock_acquired(body, is_waived)).await?;
    Ok(Locked::Taken)
}

/// An expired credential may send one: its run goes on under grace, and must not look dead.
pub async fn heartbeat(app: &App, principal: &Principal, session: Uuid) -> Result<()> {
    match &principal.lapse {
        Some(lapse) if lapse.code != Code::CredentialExpired => Err(lapse.clone()),
        _ => app.store.heartbeat(&principal.actor, session).await,
    }
}

/// Tells webhooks of a stale lock, once.
pub async fn report_if_stale(app: &App, permit: &Permit<Administer>) -> Result<()> {
    let mut workspace = app.store.edit(permit).await?;
    let Some(lock) = workspace.status.lock.clone() else { return Ok(()) };
    if !lock.is_older_than(app.limits().stale_lock_age) || !workspace.mark_reported_stale(&lock).await? {
        return Ok(());
    }
    let event = Event::LockStale {
        lock: LockFacts::new(&lock.body, &lock.principal, None),
        acquired_at: moment(lock.acquired_at),
        liveness: lock.liveness(),
    };
    workspace.commit(event).await
}

/// No `body` is Terraform's `force-unlock`, which sends no ID.
pub async fn unlock(
    app: &App,
    permit: &Permit<Plan>,
    body: Option<&LockBody>,
    reason: Option<&str>,
) -> Result<Unlocked> {
    reason.map(check_reason).transpose()?;
    // The lock that the first attempt finds. After a lost commit reply, a repeat may find the next run's instead.
    // Under grace, only the lock that earned the grace is ever meant.
    let meant = permit.grace_lock().map_or_else(OnceLock::new, OnceLock::from);
    app.store.patiently(|| try_unlock(app, permit, body, reason, &meant)).await
}

async fn try_unlock(
    app: &App,
    permit: &Permit<Plan>,
    body: Option<&LockBody>,
    reason: Option<&str>,
    meant: &OnceLock<i64>,
) -> Result<Unlocked> {
    if let Some(body) = body
        && meant.get().is_none()
        && app.store.unlock_at_once(permit, body).await?
    {
        return Ok(Unlocked::Released);
    }

    let mut workspace = app.store.edit(permit).await?;
    let Some(held) = lock_to_end(&mut workspace, body, meant).await? else {
        workspace.confirm().await?;
        return Ok(Unlocked::NothingHeld);
    };
    // A `force-unlock` sends no body or a bare one, unless the lock was taken with a bare one too.
    let is_forced_form = body.is_none_or(|body| body.is_bare() && !held.body.is_bare());
    let is_own = held.is_owned_by(permit.actor(), permit.role());
    let ending = if is_own && !is_forced_form { Ending::Released } else { Ending::Forced };
    let audited = workspace.end_lock(ending, reason).await?;
    workspace.commit_audited(audited).await?;
    Ok(Unlocked::Released)
}

/// The lock that is held, if it is the one that the caller means. None if that one has ended.
async fn lock_to_end(
    workspace: &mut Workspace<'_, Plan, Edit>,
    body: Option<&LockBody>,
    meant: &OnceLock<i64>,
) -> Result<Option<Lock>> {
    let Some(held) = workspace.status.lock.clone() else { return Ok(None) };
    if *meant.get_or_init(|| held.key) != held.key {
        return Ok(None);
    }
    let Some(body) = body.filter(|body| body.id != held.body.id) else { return Ok(Some(held)) };

    if let Some(ended) = workspace.ended_lock(&body.id).await? {
        let was_taken_away = ended.ending != Some(Ending::Released);
        let is_repeat = ended.is_held_by(workspace.permit.actor()) && ended.body == *body && !body.is_bare();
        if was_taken_away || is_repeat {
            return Ok(None);
        }
    }
    Err(held.refusal(Code::LockMismatch, "That is not the ID that you sent."))
}
