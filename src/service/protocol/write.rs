//! A client's write: judged, then stored or kept as refused, in one transaction.

use super::{
    refusal::{Refused, keep_refused},
    staleness::{self, Against, Freshness},
};
use crate::{
    authz::{Permit, Write},
    domain::{
        error::{Code, Error, Result},
        event::{AuditAction, Event},
        grace::Grace,
        write_rule::{Attempt, Situation, Verdict, judge},
    },
    engine::{Checksum, Editing, Held, Reservation, Upload},
    service::{App, naming::check_name_is_usable},
    store::{Edit, Provenance, Status, Workspace},
};

pub struct WriteRequest {
    pub upload: Upload,
    pub checksum: Checksum,
    pub lock_id: Option<String>,
    /// Why the front end will not have it stored. It is kept all the same.
    pub objection: Option<Error>,
    pub purpose: Purpose,
}

/// How the server knows what a write is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The `http` backend names the operation in its lock, and so may `exec`.
    AsLocked,
    /// A `cloud` or `remote` block sends a push as it sends an apply. It marks migrations, and some pushes, as forced.
    Unknown { is_forced: bool },
}

/// Returns its version once the write is durable. Repeating it after a lost commit reply is a retry, which adds nothing.
pub async fn write(app: &App, permit: &Permit<Write>, request: Held<WriteRequest>) -> Result<i64> {
    let Held { value: request, mut room } = request;
    let attempt = write_at_once(app, permit, &request, &room);
    let outcome = app.store.patience().try_once(room.state_size(), attempt).await;
    request.checksum.clone().await?;
    if let Some(version) = outcome?.flatten() {
        return Ok(version);
    }
    match write_patiently(app, permit, &request, &mut room).await {
        // Another spelling of the name came alive in a race. The second look sees it, and keeps the state.
        Err(error) if error.code == Code::NameConflict && !error.audited => {
            write_patiently(app, permit, &request, &mut room).await
        }
        outcome => outcome,
    }
}

/// The usual write: an apply's, under its lock, and stored as it is. None leaves any other to a transaction.
pub(super) async fn write_at_once(
    app: &App,
    permit: &Permit<Write>,
    request: &WriteRequest,
    room: &Reservation,
) -> Result<Option<i64>> {
    if request.lock_id.is_none() || permit.grace_lock().is_some() || permit.actor().expects.covers(permit.target()) {
        return Ok(None);
    }
    let workspace = app.store.view(permit).await?;
    let status = &workspace.status;
    let is_plain = matches!(verdict(&workspace, request)?, Verdict::Store)
        && check_for_staleness(status, request.purpose).is_none();
    let Some(lock) = status.lock.clone().filter(|_| is_plain) else { return Ok(None) };
    let provenance = Provenance::write(Some(&lock), Some(status.head_version()));
    let sent = (&request.upload, request.checksum.clone());
    let version = app.engine.append_at_once(workspace, room, sent, provenance).await?;
    Ok(version.inspect(|_| _ = app.metrics.versions.inc()))
}

async fn write_patiently(
    app: &App,
    permit: &Permit<Write>,
    request: &WriteRequest,
    room: &mut Reservation,
) -> Result<i64> {
    let mut patience = app.store.patience();
    loop {
        let workspace = app.engine.edit(permit, room).await?;
        let size = workspace.room.state_size();
        match patience.try_once(size, store_or_keep(app, workspace, request)).await {
            Ok(Some(version)) => return Ok(version),
            Ok(None) => {}
            // A push is compared with earlier states, and one was larger. Growing may take long, so the wait for the
            // database starts anew.
            Err(_) if room.fell_short() => patience = app.store.patience(),
            Err(error) => return Err(error),
        }
    }
}

/// None for a write that cannot be a push.
fn check_for_staleness(status: &Status, purpose: Purpose) -> Option<Against> {
    let lock = status.lock.as_ref();
    if purpose == Purpose::AsLocked {
        return lock.filter(|lock| lock.body.replaces_state()).map(|_| Against::RefusedWritesAndHistory);
    }
    // A push writes only once.
    let follows_snapshot = lock.zip(status.head.as_ref()).is_some_and(|(lock, head)| head.was_written_under(lock));
    (!follows_snapshot).then_some(Against::RefusedWrites)
}

/// An apply builds on what it read under its lock, so a conflict gives a push away.
fn is_push_after_all(request: &WriteRequest, refusal: &Error) -> bool {
    request.purpose != Purpose::AsLocked && matches!(refusal.code, Code::SerialConflict | Code::LineageConflict)
}

async fn store_or_keep(app: &App, mut workspace: Editing<'_, Write>, request: &WriteRequest) -> Result<i64> {
    let upload = &request.upload;
    let lock_id = request.lock_id.as_deref();
    let serial = upload.content.document()?.serial;

    let freshness = match verdict(&workspace, request)? {
        Verdict::Retry => {
            let version = workspace.status.head_version();
            workspace.confirm().await?;
            return Ok(version);
        }
        Verdict::Invalid(error) => return Err(error),
        Verdict::Refuse(mut refusal) => {
            let base_version = match lock_id {
                Some(_) if is_push_after_all(request, &refusal) => None,
                Some(id) => base_of_refused_run(&mut workspace, id).await?,
                None => base_without_lock(&mut workspace, serial).await?,
            };
            if base_version == Some(0) && refusal.code == Code::LockGone {
                refusal.detail += &staleness::note_on_echo(&mut workspace, &upload.content).await?;
            }
            Freshness::Stale { refusal, base_version }
        }
        Verdict::Store => match check_for_staleness(&workspace.status, request.purpose) {
            Some(against) => staleness::judge(app, &mut workspace, &upload.content, against).await?,
            None => Freshness::Fresh { repeated: Vec::new() },
        },
    };
    let repeated = match freshness {
        Freshness::Fresh { repeated } => repeated,
        Freshness::Stale { refusal, base_version } => {
            let refused = Refused { upload, refusal, lock_id, base_version };
            return Err(keep_refused(app, workspace, AuditAction::StateWrite, refused).await?);
        }
    };

    let lock = workspace.status.lock.clone();
    let base_version = match lock {
        Some(_) => Some(workspace.status.head_version()),
        None => base_without_lock(&mut workspace, serial).await?,
    };
    let appended = workspace.append(upload, Provenance::write(lock.as_ref(), base_version)).await?;
    let version = appended.version;
    workspace.mark_promoted(&repeated, version).await?;
    workspace.commit(Event::StateWrite { appended }).await?;
    app.metrics.versions.inc();
    Ok(version)
}

fn verdict<M>(workspace: &Workspace<'_, Write, M>, request: &WriteRequest) -> Result<Verdict> {
    let status = &workspace.status;
    let document = request.upload.content.document()?;
    let attempt = Attempt {
        applicant: workspace.permit.applicant(),
        lock_id: request.lock_id.as_deref(),
        serial: document.serial,
        lineage: &document.lineage,
        sha256: request.upload.sha256,
        is_forced: request.purpose == Purpose::Unknown { is_forced: true },
    };
    let verdict = if let Err(refusal) = check_name_is_usable(workspace) {
        Verdict::Refuse(refusal)
    } else if let Some(objection) = &request.objection {
        Verdict::Refuse(objection.clone())
    } else {
        judge(&attempt, &Situation { head: status.head.as_ref(), guards: status.guards(), visit: status.visit })
    };
    if has_outlived_grace(workspace) && matches!(verdict, Verdict::Store | Verdict::Refuse(_)) {
        let detail = "The credential has expired, and its lock or its grace has ended.";
        return Ok(Verdict::Refuse(Error::new(Code::CredentialExpired, detail)));
    }
    Ok(verdict)
}

/// Whether the credential has expired, and the lock that excused it no longer does.
fn has_outlived_grace<M>(workspace: &Workspace<'_, Write, M>) -> bool {
    let Some(key) = workspace.permit.grace_lock() else { return false };
    workspace.status.lock.as_ref().is_none_or(|lock| lock.key != key || Grace::of(lock) != Grace::Active)
}

/// The version that the run under `lock_id` last saw.
async fn base_of_refused_run(workspace: &mut Workspace<'_, Write, Edit>, lock_id: &str) -> Result<Option<i64>> {
    let lock = match &workspace.status.lock {
        Some(held) if held.body.id == lock_id => Some(held.clone()),
        _ => workspace.ended_lock(lock_id).await?,
    };
    let Some(lock) = lock else { return Ok(None) };
    // A push has no base: its client reads the current state, and then sends a file from elsewhere.
    if lock.body.replaces_state() || !lock.is_held_by(workspace.permit.actor()) {
        return Ok(None);
    }
    workspace.last_seen_under(&lock).await
}

/// The version that a writer without a lock last saw, as far as its visits tell.
async fn base_without_lock(workspace: &mut Workspace<'_, Write, Edit>, serial: i64) -> Result<Option<i64>> {
    let Some(head) = &workspace.status.head else { return Ok(Some(0)) };
    let has_seen_head = head.principal == workspace.permit.actor().principal
        || workspace.status.visit.read_version == head.stored.version;
    if has_seen_head && head.serial < serial {
        return Ok(Some(head.stored.version));
    }
    workspace.last_seen_by_caller(serial).await
}
