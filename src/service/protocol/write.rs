//! A client's write: judged, then stored or kept as refused, in one transaction.

use serde_json::json;
use uuid::Uuid;

use super::{
    locks,
    staleness::{self, Freshness},
};
use crate::{
    authz::{MayWrite, Permit, Write},
    codec::object::{Place, Slot},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        grace::Grace,
        topic::Topic,
        write_rule::{Attempt, Situation, Verdict, judge},
    },
    engine::{contents, upload::Upload},
    service::{App, naming::check_name_is_usable},
    store::{Edit, NewRefusedWrite, Provenance, Workspace},
};

const ACTION: &str = "state.write";

pub struct WriteRequest {
    pub upload: Upload,
    pub lock_id: Option<String>,
    /// Why the front end will not have it stored. It is kept all the same.
    pub objection: Option<Error>,
}

/// A state that is not stored, with what is known of its sender.
pub(in crate::service) struct Refused<'a> {
    pub upload: &'a Upload,
    pub refusal: Error,
    pub lock_id: Option<&'a str>,
    pub base_version: Option<i64>,
}

/// Returns once the write is durable. Repeating it after a lost commit reply is a retry, which adds nothing.
pub async fn write(app: &App, permit: &Permit<Write>, request: &WriteRequest) -> Result<()> {
    let size = request.upload.size();
    let _turn = app.engine.workers.turn_to_store(size).await;
    let run = || app.store.patiently_for_size(size, || attempt(app, permit, request));
    match run().await {
        // Another spelling of the name came alive in a race. The second look sees it, and keeps the state.
        Err(error) if error.code == Code::NameConflict && !error.audited => run().await,
        outcome => outcome,
    }
}

fn verdict(workspace: &Workspace<'_, Write, Edit>, request: &WriteRequest) -> Result<Verdict> {
    let (permit, status) = (workspace.permit, &workspace.status);
    let document = request.upload.content.document()?;
    let attempt = Attempt {
        actor: permit.actor(),
        lock_id: request.lock_id.as_deref(),
        serial: document.serial,
        lineage: &document.lineage,
        sha256: request.upload.sha256,
    };
    let situation = Situation {
        head: status.head.as_ref(),
        lock: status.lock.as_ref(),
        freeze: status.freeze.as_ref(),
        visit: status.visit,
        require_lock: status.require_lock,
    };
    let verdict = match check_name_is_usable(workspace).err().or_else(|| request.objection.clone()) {
        Some(refusal) => Verdict::Refuse(refusal),
        None => judge(&attempt, &situation),
    };
    let is_in_grace = |key| status.lock.as_ref().is_some_and(|it| it.key == key && Grace::of(it) == Grace::Active);
    let outlived_grace = permit.grace_lock().is_some_and(|key| !is_in_grace(key));
    Ok(match verdict {
        Verdict::Store | Verdict::Refuse(_) if outlived_grace => Verdict::Refuse(Error::new(
            Code::CredentialExpired,
            "The credential has expired, and its lock or its grace has ended.",
        )),
        verdict => verdict,
    })
}

async fn attempt(app: &App, permit: &Permit<Write>, request: &WriteRequest) -> Result<()> {
    let (upload, lock_id) = (&request.upload, request.lock_id.as_deref());
    let serial = upload.content.document()?.serial;
    let mut workspace = locks::edit(app, permit).await?;
    match verdict(&workspace, request)? {
        Verdict::Store => {}
        Verdict::Retry => return workspace.confirm().await,
        Verdict::Invalid(error) => return Err(error),
        Verdict::Refuse(refusal) => {
            let base_version = match lock_id {
                Some(id) => base_of_refused_run(&mut workspace, id).await?,
                None => base_without_lock(&mut workspace, serial).await?,
            };
            return Err(keep_refused(app, workspace, ACTION, Refused { upload, refusal, lock_id, base_version }).await?);
        }
    }

    let lock = workspace.status.lock.clone();
    let mut settled = Vec::new();
    if lock.as_ref().is_some_and(|lock| lock.body.replaces_state()) {
        match staleness::judge(app, &mut workspace, &upload.content).await? {
            Freshness::Fresh(repeated) => settled = repeated,
            Freshness::Stale(refusal, base_version) => {
                let refused = Refused { upload, refusal, lock_id, base_version };
                return Err(keep_refused(app, workspace, ACTION, refused).await?);
            }
        }
    }
    let base_version = match lock {
        Some(_) => Some(workspace.status.head_version()),
        None => base_without_lock(&mut workspace, serial).await?,
    };
    let stored =
        contents::append(&app.engine, &mut workspace, upload, Provenance::write(lock.as_ref(), base_version)).await?;
    workspace.mark_promoted(&settled, stored.version).await?;
    workspace.commit(Event::new(ACTION, json!({ "version": stored.version, "serial": serial }))).await?;
    app.metrics.versions.inc();
    Ok(())
}

/// A push has none: its client reads the current state, and then sends a file from elsewhere.
async fn base_of_refused_run(workspace: &mut Workspace<'_, Write, Edit>, lock_id: &str) -> Result<Option<i64>> {
    let lock = match workspace.status.lock.clone().filter(|held| held.body.id == lock_id) {
        Some(held) => Some(held),
        None => workspace.ended_lock(lock_id).await?,
    };
    match lock.filter(|lock| lock.is_held_by(workspace.permit.actor()) && !lock.body.replaces_state()) {
        Some(lock) => workspace.last_seen_under(&lock).await,
        None => Ok(None),
    }
}

async fn base_without_lock(workspace: &mut Workspace<'_, Write, Edit>, serial: i64) -> Result<Option<i64>> {
    let Some(head) = &workspace.status.head else { return Ok(Some(0)) };
    let has_seen_head = head.principal == workspace.permit.actor().principal
        || workspace.status.visit.read_version == head.stored.version;
    if has_seen_head && head.serial < serial {
        return Ok(Some(head.stored.version));
    }
    workspace.last_seen_by_caller(serial).await
}

/// Keeps the state, and returns the refusal to send.
pub(in crate::service) async fn keep_refused<A: MayWrite>(
    app: &App,
    mut workspace: Workspace<'_, A, Edit>,
    action: &str,
    refused: Refused<'_>,
) -> Result<Error> {
    let Refused { upload, mut refusal, lock_id, base_version } = refused;
    let id = match workspace.renew_refused(&upload.sha256, app.limits()).await? {
        Some(id) => id,
        None => {
            let (id, sha256, bytes) = (Uuid::new_v4(), upload.sha256, upload.content.bytes.clone());
            let place =
                Place { workspace: workspace.status.id, slot: Slot::RefusedWrite(id), size: bytes.len(), sha256 };
            let key = contents::sealing_key(&app.engine, &mut workspace).await?;
            let sealed = app.engine.workers.run(place.size, move || place.seal(&key, &bytes, None)).await?;
            let document = upload.content.document()?;
            let new = NewRefusedWrite { id, document, sha256, refusal: &refusal, lock_id, base_version, sealed };
            workspace.insert_refused(new, app.limits()).await?;
            let data = json!({ "refused_write": id, "code": refusal.code, "serial": document.serial });
            workspace.announce(Topic::WriteRefused, data).await?;
            id
        }
    };
    workspace.note_refusal().await?;
    refusal.detail += &format!(" The state that you sent is kept as refused write {id}.");
    workspace.commit(Event::refused(action, &refusal).with("refused_write", id)).await?;
    app.metrics.refused_write(refusal.code);
    Ok(Error { audited: true, ..refusal })
}
