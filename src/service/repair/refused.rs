//! What an admin does with a refused write.

use uuid::Uuid;

use super::replace::Replacement;
use crate::{
    api::{
        estate::Dependency,
        repair::{Repair, Repaired},
        version::RefusedWrite,
    },
    authz::{Administer, Permit, Visibility},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        text::check_reason,
        version::Origin,
    },
    engine::{Held, Reservation},
    service::{App, estate, naming::Known, protocol::staleness},
    store::Provenance,
};

/// `visibility` decides which consumers the answer names.
pub async fn promote(
    app: &App,
    permit: &Permit<Administer>,
    visibility: &Visibility,
    id: Uuid,
    request: Repair,
) -> Result<Held<Repaired>> {
    request.reason.as_deref().map(check_reason).transpose()?;
    let consumers = estate::consumers(app, visibility, permit.target()).await?;
    let mut room = app.engine.reservation(permit.actor()).with_answer();
    loop {
        let outcome = try_promote(app, permit, &mut room, id, &request, &consumers).await;
        if !room.fell_short() {
            return Ok(Held { value: outcome?, room });
        }
    }
}

async fn try_promote(
    app: &App,
    permit: &Permit<Administer>,
    room: &mut Reservation,
    id: Uuid,
    request: &Repair,
    consumers: &[Dependency],
) -> Result<Repaired> {
    let mut workspace = app.engine.edit(permit, room).await.known()?;
    let refused = workspace.refused_write(id).await?;
    if let Some(version) = refused.promoted_version {
        let detail =
            format!("It was promoted already, as version {version}. If you want that state back, roll back to it.");
        return Err(Error::new(Code::AlreadyExists, detail));
    }
    let content = workspace.load_refused(&refused).await?;
    let replacement = Replacement::prepare(&mut workspace, content.clone(), request, consumers).await?;
    if !request.dry_run {
        let appended = replacement.append(&mut workspace, Provenance::repair(Origin::Promote, &request.reason)).await?;
        // A client sends one state under several serials: in a last snapshot, at the end, and in a push.
        let mut repeated = staleness::repeated_refusals(app, &mut workspace, &content).await?;
        // That search may run out of time before it reaches this one.
        repeated.push(refused);
        workspace.mark_promoted(&repeated, appended.version).await?;
        workspace.commit(Event::RefusedPromote { appended, id, reason: request.reason.clone() }).await?;
    }
    Ok(replacement.report)
}

pub async fn discard(app: &App, permit: &Permit<Administer>, id: Uuid, reason: Option<&str>) -> Result<()> {
    reason.map(check_reason).transpose()?;
    let mut workspace = app.store.edit(permit).await.known()?;
    let RefusedWrite { serial, principal, .. } = workspace.refused_write(id).await?;
    workspace.discard_refused(id).await?;
    workspace.commit(Event::RefusedDiscard { id, serial, sent_by: principal, reason: reason.map(str::to_owned) }).await
}
