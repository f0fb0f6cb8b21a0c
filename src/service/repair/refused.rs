//! What an admin does with a refused write.

use serde_json::json;
use uuid::Uuid;

use super::replace::{finish, replace_head, reserve_for};
use crate::{
    api::repair::{Repair, Repaired},
    authz::{Administer, Permit, Visibility},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        text::check_reason,
        version::Origin,
    },
    engine::contents,
    service::{
        App, estate,
        naming::Known,
        protocol::{locks, staleness},
    },
    store::Provenance,
};

pub async fn promote(
    app: &App,
    permit: &Permit<Administer>,
    visibility: &Visibility,
    id: Uuid,
    request: Repair,
) -> Result<Repaired> {
    request.reason.as_deref().map(check_reason).transpose()?;
    let mut view = app.store.view(permit).await.known()?;
    let size = view.refused_write(id).await?.size;
    let _reservation = reserve_for(app, view, size).await?;
    let consumers = estate::consumers(app, visibility, permit.target()).await?;

    let mut workspace = locks::edit(app, permit).await.known()?;
    let refused = workspace.refused_write(id).await?;
    if let Some(version) = refused.promoted_version {
        return Err(Error::new(
            Code::AlreadyExists,
            format!("It was promoted already, as version {version}. If you want that state back, roll back to it."),
        ));
    }
    let content = contents::load_refused(&app.engine, &mut workspace, &refused).await?;
    let provenance = Provenance::repair(Origin::Promote, &request.reason);
    let repaired = replace_head(app, &mut workspace, content.clone(), &request, provenance, consumers).await?;
    if !request.dry_run {
        // A client sends one state under several serials: in a last snapshot, at the end, and in a push.
        let mut repeated = staleness::repeated_refusals(app, &mut workspace, &content).await?;
        // The search may run out of time before it reaches this one.
        repeated.push(refused);
        workspace.mark_promoted(&repeated, repaired.version).await?;
    }
    finish(workspace, Event::new("refused.promote", json!({ "id": id, "reason": request.reason })), repaired).await
}

pub async fn discard(app: &App, permit: &Permit<Administer>, id: Uuid, reason: Option<&str>) -> Result<()> {
    reason.map(check_reason).transpose()?;
    let mut workspace = app.store.edit(permit).await.known()?;
    let refused = workspace.refused_write(id).await?;
    workspace.discard_refused(id).await?;
    workspace
        .commit(
            Event::new("refused.discard", json!({ "id": id, "serial": refused.serial, "sent_by": refused.principal }))
                .because(reason),
        )
        .await
}
