//! What an admin does with a refused write.

use std::sync::Arc;

use uuid::Uuid;

use super::replace::{Onlookers, Replacement, check_redaction_is_allowed, holds_redaction};
use crate::{
    api::{
        repair::{Repair, Repaired},
        version::RefusedWrite,
    },
    authz::{Administer, Permit, Principal},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        text::check_reason,
        version::Origin,
    },
    engine::{Content, Editing, Held, Reservation},
    service::{
        App,
        naming::{Known, check_refused_has_a_home},
        protocol::staleness,
    },
    store::Provenance,
};

pub async fn promote(
    app: &App,
    principal: &Principal,
    permit: &Permit<Administer>,
    id: Uuid,
    request: Repair,
) -> Result<Held<Repaired>> {
    request.reason.as_deref().map(check_reason).transpose()?;
    let onlookers = Onlookers::of(app, principal, permit).await?;
    let mut room = app.engine.reservation(permit.actor()).with_answer();
    loop {
        let outcome = try_promote(app, permit, &mut room, id, &request, &onlookers).await;
        if !room.fell_short() {
            return Ok(Held { value: onlookers.complete(outcome?).await?, room });
        }
    }
}

async fn try_promote(
    app: &App,
    permit: &Permit<Administer>,
    room: &mut Reservation,
    id: Uuid,
    request: &Repair,
    onlookers: &Onlookers<'_>,
) -> Result<Replacement> {
    let mut workspace = app.engine.edit(permit, room).await.known()?;
    let refused = unsettled(&mut workspace, id).await?;
    let content = workspace.load_refused(&refused).await?;
    let is_redacted = refused.redacted || holds_redaction(&mut workspace, &content).await?;
    check_redaction_is_allowed(&format!("Refused write {id}"), is_redacted, request.allow_redacted)?;
    let mut replacement = Replacement::prepare(&mut workspace, content.clone(), request, onlookers).await?;
    replacement.set_redacted(is_redacted);
    if !request.dry_run {
        let provenance = Provenance::repair(Origin::Promote, &request.reason);
        let appended = replacement.append(&mut workspace, provenance).await?;
        let settled = settled_by(app, &mut workspace, &refused, &content).await?;
        workspace.mark_promoted(&settled, appended.version).await?;
        workspace.commit(Event::RefusedPromote { appended, id, reason: request.reason.clone() }).await?;
    }
    Ok(replacement)
}

/// A refused write that may yet be promoted or merged.
pub(super) async fn unsettled(workspace: &mut Editing<'_, Administer>, id: Uuid) -> Result<RefusedWrite> {
    let refused = workspace.refused_write(id).await?;
    check_refused_has_a_home(workspace, id)?;
    if let Some(version) = refused.promoted_version {
        if !refused.is_open() {
            let detail = format!(
                "It was merged or promoted already, as version {version}. If you want that state back, roll back to it."
            );
            return Err(Error::new(Code::AlreadyExists, detail));
        }
        workspace.reopen_refused(&refused).await?;
    }
    Ok(refused)
}

/// `refused` and its copies. A client sends one state under several serials: in a last snapshot, at the end, and in a
/// push.
pub(super) async fn settled_by(
    app: &App,
    workspace: &mut Editing<'_, Administer>,
    refused: &RefusedWrite,
    content: &Arc<Content>,
) -> Result<Vec<RefusedWrite>> {
    let mut repeated = staleness::repeated_refusals(app, workspace, content).await?;
    // That search may run out of time before it reaches this one.
    repeated.push(refused.clone());
    Ok(repeated)
}

pub async fn discard(app: &App, permit: &Permit<Administer>, id: Uuid, reason: Option<&str>) -> Result<()> {
    reason.map(check_reason).transpose()?;
    let mut workspace = app.store.edit(permit).await.known()?;
    let RefusedWrite { serial, principal, .. } = workspace.refused_write(id).await?;
    workspace.discard_refused(id).await?;
    workspace.commit(Event::RefusedDiscard { id, serial, sent_by: principal, reason: reason.map(str::to_owned) }).await
}
