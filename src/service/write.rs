//! A client's write: judged, then stored or kept as refused, in one transaction.

use serde_json::json;
use uuid::Uuid;

use super::{App, check_name_is_usable, contents, locks, upload::Upload};
use crate::{
    authz::{MayWrite, Permit, Write},
    codec::object::{Place, Slot},
    domain::{
        audit::Event,
        error::{Code, Error, Result},
        grace::Grace,
        webhook::Topic,
        write_rule::{Attempt, Situation, Verdict, judge},
    },
    store::{Edit, NewRefusedWrite, Provenance, Workspace},
};

const ACTION: &str = "state.write";

/// Returns once the write is durable. Repeating it after a lost commit reply is a retry, which adds nothing.
pub async fn write(app: &App, permit: &Permit<Write>, upload: &Upload, lock_id: Option<&str>) -> Result<()> {
    let _turn = app.workers.turn_to_store(upload.size()).await;
    let run = || app.store.patiently_for_size(upload.size(), || attempt(app, permit, upload, lock_id));
    match run().await {
        // Another spelling of the name came alive in a race. The second look sees it, and keeps the state.
        Err(error) if error.code == Code::NameConflict && !error.audited => run().await,
        outcome => outcome,
    }
}

async fn attempt(app: &App, permit: &Permit<Write>, upload: &Upload, lock_id: Option<&str>) -> Result<()> {
    let mut workspace = locks::edit(app, permit).await?;
    let (document, status) = (upload.content.document()?, &workspace.status);
    let lock = status.lock.clone();
    let verdict = match check_name_is_usable(&workspace) {
        Err(refusal) => Verdict::Refuse(refusal),
        Ok(()) => judge(
            &Attempt {
                actor: permit.actor(),
                lock_id,
                serial: document.serial,
                lineage: &document.lineage,
                sha256: upload.sha256,
            },
            &Situation {
                head: status.head.as_ref(),
                lock: lock.as_ref(),
                freeze: status.freeze.as_ref(),
                visit: status.visit,
                require_lock: status.require_lock,
            },
        ),
    };
    let outlived_grace = permit
        .grace_lock()
        .is_some_and(|key| !lock.as_ref().is_some_and(|it| it.key == key && Grace::of(it) == Grace::Active));
    match verdict {
        Verdict::Store | Verdict::Refuse(_) if outlived_grace => {
            let refusal =
                Error::new(Code::CredentialExpired, "The credential has expired, and its lock or its grace has ended.");
            Err(keep_refused(app, workspace, upload, lock_id, ACTION, refusal).await?)
        }
        Verdict::Retry => workspace.confirm().await,
        Verdict::Invalid(error) => Err(error),
        Verdict::Refuse(refusal) => Err(keep_refused(app, workspace, upload, lock_id, ACTION, refusal).await?),
        Verdict::Store => {
            let stored = contents::append(app, &mut workspace, upload, Provenance::write(lock.as_ref())).await?;
            workspace
                .commit(Event::new(ACTION, json!({ "version": stored.version, "serial": document.serial })))
                .await?;
            app.metrics.versions.inc();
            Ok(())
        }
    }
}

/// Keeps the state, and returns the refusal to send.
pub(super) async fn keep_refused<A: MayWrite>(
    app: &App,
    mut workspace: Workspace<'_, A, Edit>,
    upload: &Upload,
    lock_id: Option<&str>,
    action: &str,
    mut refusal: Error,
) -> Result<Error> {
    let id = match workspace.renew_refused(&upload.sha256, app.limits()).await? {
        Some(id) => id,
        None => {
            let (id, sha256, bytes) = (Uuid::new_v4(), upload.sha256, upload.content.bytes.clone());
            let place =
                Place { workspace: workspace.status.id, slot: Slot::RefusedWrite(id), size: bytes.len(), sha256 };
            let key = contents::sealing_key(app, &mut workspace).await?;
            let sealed = app.workers.run(place.size, move || place.seal(&key, &bytes, None)).await?;
            let new = NewRefusedWrite {
                id,
                document: upload.content.document()?,
                sha256,
                refusal: &refusal,
                lock_id,
                sealed,
            };
            workspace.insert_refused(new, app.limits()).await?;
            let data =
                json!({ "refused_write": id, "code": refusal.code, "serial": upload.content.document()?.serial });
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
