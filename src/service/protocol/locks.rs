//! Taking and releasing locks.

use std::sync::OnceLock;

use serde_json::{Value, json};
use tokio::time::Instant;
use uuid::Uuid;

use super::queue::Place;
use crate::{
    authz::{Administer, MayLock, Permit, Plan, Principal},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        lock::{Ending, Lock, LockRequest, Waiter},
        lock_body::LockBody,
        role::Role,
        text::{check_reason, moment},
        topic::Topic,
    },
    service::{App, naming::check_name_is_usable},
    store::{Audited, Edit, Presence, Workspace},
};

fn describe(lock: &Lock) -> Value {
    details(&lock.body, &lock.principal)
}

fn details(body: &LockBody, holder: &str) -> Value {
    json!({ "lock_id": body.id, "operation": body.operation, "holder": holder })
}

fn acquired(body: &LockBody) -> Event {
    Event::new("lock.acquire", json!({ "lock_id": body.id, "operation": body.operation, "who": body.who }))
}

/// Ends a lock if the caller may end it in this way, and records that.
pub(in crate::service) async fn end<A: MayLock>(
    workspace: &mut Workspace<'_, A, Edit>,
    lock: &Lock,
    ending: Ending,
    reason: Option<&str>,
) -> Result<Audited> {
    let action = match ending {
        Ending::Released | Ending::Waived => "lock.release",
        Ending::Forced => "lock.force_release",
        Ending::Expired => "lock.expire",
        Ending::Displaced => "lock.displace",
    };
    let event = Event::new(action, describe(lock)).because(reason);
    let details = event.details.clone();
    let audited = workspace.end_lock(lock, ending, event).await?;
    if ending == Ending::Forced {
        workspace.announce(Topic::LockForced, details).await?;
    }
    Ok(audited)
}

/// Opens a workspace for a change. A lock past its expiry is ended first, so `status.lock` is really held.
pub(in crate::service) async fn edit<'p, A: MayLock>(
    app: &App,
    permit: &'p Permit<A>,
) -> Result<Workspace<'p, A, Edit>> {
    loop {
        let mut workspace = app.store.edit(permit).await?;
        let Some(lock) = workspace.status.lock.clone().filter(Lock::has_expired) else { return Ok(workspace) };
        let audited = end(&mut workspace, &lock, Ending::Expired, None).await?;
        workspace.commit_audited(audited).await?;
    }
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
    if !body.is_plan() && !permit.has(Role::Writer) {
        let detail = format!("A planner may take only a plan's lock; \"{}\" needs the role writer.", body.operation);
        return Err(Error::new(Code::Forbidden, detail));
    }
    let (deadline, mut presence) = (Instant::now() + request.wait, Presence::Waiting);
    let place = (!request.wait.is_zero()).then(|| Place::new(app, permit.actor().source.request_id));
    loop {
        let refusal = app.store.patiently(|| try_lock(app, permit, request, presence)).await?;
        match (refusal, &place) {
            (Some(_), Some(place)) if presence == Presence::Waiting => presence = place.wait_until(deadline).await,
            (refusal, _) => {
                place.into_iter().for_each(Place::settle);
                return match refusal {
                    Some(_) if presence == Presence::SentAway => {
                        Err(Error::new(Code::Busy, "This server is shutting down. Ask again: your place is kept."))
                    }
                    refusal => refusal.map_or(Ok(()), Err),
                };
            }
        }
        recheck().await?;
    }
}

/// None if the lock is taken. Otherwise what is in the way, and a request that waits is then in the queue.
async fn try_lock(
    app: &App,
    permit: &Permit<Plan>,
    request: &LockRequest,
    presence: Presence,
) -> Result<Option<Error>> {
    let (body, can_wait) = (&request.body, !request.wait.is_zero());
    if app.store.lock_at_once(permit, request, acquired(body)).await? {
        return Ok(None);
    }
    let mut workspace = edit(app, permit).await?;
    check_name_is_usable(&workspace)?;
    let is_waived = body.is_plan() && !workspace.status.plans_block;
    let obstacle = match workspace.status.lock.clone() {
        Some(held) if held.body.id != body.id || !held.is_owned_by(permit.actor(), permit.role()) => {
            Some(held.in_the_way(permit.target()))
        }
        Some(held) if held.body.is_plan() == body.is_plan() => return workspace.confirm().await.map(|()| None),
        // The answer must not leave a caller believing that its plan's lock permits a write.
        Some(held) => {
            end(&mut workspace, &held, Ending::Released, None).await?;
            None
        }
        None if is_waived => None,
        None => workspace.waiter_ahead(body, can_wait).await?.map(Waiter::refusal),
    };
    match (obstacle, &workspace.status.freeze) {
        (Some(refusal), _) if !can_wait => Ok(Some(refusal)),
        (_, Some(freeze)) => Err(freeze.refusal()),
        (Some(refusal), None) => workspace.join_queue(body, presence, !is_waived).await.map(|()| Some(refusal)),
        (None, None) => {
            workspace.insert_lock(request, is_waived).await?;
            let event = if is_waived { acquired(body).with("waived", true) } else { acquired(body) };
            workspace.commit(event).await.map(|()| None)
        }
    }
}

/// An expired credential may: its run goes on under grace, and must not look dead.
pub async fn heartbeat(app: &App, principal: &Principal, session: Uuid) -> Result<()> {
    match &principal.lapse {
        Some(lapse) if lapse.code != Code::CredentialExpired => Err(lapse.clone()),
        _ => app.store.heartbeat(&principal.actor, session).await,
    }
}

/// Tells webhooks of a stale lock, once.
pub async fn report_if_stale(app: &App, permit: &Permit<Administer>) -> Result<()> {
    let mut workspace = edit(app, permit).await?;
    let Some(lock) = workspace.status.lock.clone().filter(|lock| lock.is_older_than(app.limits().stale_lock_age))
    else {
        return Ok(());
    };
    if !workspace.mark_reported_stale(&lock).await? {
        return Ok(());
    }
    let event = Event::new("lock.stale", describe(&lock))
        .with("acquired_at", moment(lock.acquired_at))
        .with("liveness", lock.liveness());
    workspace.announce(Topic::LockStale, event.details.clone()).await?;
    workspace.commit(event).await
}

/// No `body` is Terraform's `force-unlock`, which sends no ID. Returns whether it released a lock.
pub async fn unlock(app: &App, permit: &Permit<Plan>, body: Option<&LockBody>, reason: Option<&str>) -> Result<bool> {
    reason.map(check_reason).transpose()?;
    // After a lost commit reply, the lock that a repeat finds may be the next run's.
    // Under grace, only the lock that earned it is ever meant.
    let aimed_at = permit.grace_lock().map_or_else(OnceLock::new, OnceLock::from);
    app.store.patiently(|| try_unlock(app, permit, body, reason, &aimed_at)).await
}

async fn try_unlock(
    app: &App,
    permit: &Permit<Plan>,
    body: Option<&LockBody>,
    reason: Option<&str>,
    aimed_at: &OnceLock<i64>,
) -> Result<bool> {
    let is_usual = |body: &&LockBody| !body.is_bare() && (body.is_plan() || permit.has(Role::Writer));
    if let Some(body) = body.filter(is_usual).filter(|_| aimed_at.get().is_none()) {
        let event = Event::new("lock.release", details(body, &permit.actor().principal));
        if app.store.unlock_at_once(permit, body, event).await? {
            return Ok(true);
        }
    }
    let mut workspace = edit(app, permit).await?;
    let Some(held) = workspace.status.lock.clone() else { return workspace.confirm().await.map(|()| false) };
    if *aimed_at.get_or_init(|| held.key) != held.key {
        return workspace.confirm().await.map(|()| false);
    }
    if let Some(body) = body.filter(|body| body.id != held.body.id) {
        return match workspace.ended_lock(&body.id).await? {
            Some(ended) if ended.ending != Some(Ending::Released) => workspace.confirm().await.map(|()| false),
            // The holder's own unlock, sent again.
            Some(ended) if ended.is_held_by(permit.actor()) && ended.body == *body && !body.is_bare() => {
                workspace.confirm().await.map(|()| false)
            }
            _ => Err(held.refusal(Code::LockMismatch, "That is not the ID that you sent.")),
        };
    }
    let is_usual_release = held.is_owned_by(permit.actor(), permit.role())
        && body.is_some_and(|body| !body.is_bare() || held.body.is_bare());
    let ending = if is_usual_release { Ending::Released } else { Ending::Forced };
    let audited = end(&mut workspace, &held, ending, reason).await?;
    workspace.commit_audited(audited).await?;
    Ok(true)
}
