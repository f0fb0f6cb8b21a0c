//! An admin's actions on a workspace. A GET previews one, and a POST to the same address, with a reason, does it.

use axum::{Router, extract::State, response::Redirect, routing::get};

use super::{
    diff::PlanView,
    frame::{Frame, PageResult},
    input::Input,
    preview::{ALLOW_REDACTED, Asked, Preview, done},
    show::{Number, Text},
    workspace::Header,
};
use crate::{
    api::{
        estate::Affected,
        page::Paging,
        phrasing::STATE_ONLY,
        repair::{HOLDS_MARKER, Repair, Rollback},
        version::VersionFilter,
        workspace::NewFreeze,
    },
    authz::{Administer, Browse, Permit, Write},
    domain::{
        error::{Code, Error, Result},
        freeze::Freeze,
        lock::{Liveness, check_lock_id},
        lock_body::LockBody,
    },
    http::{
        extract::{IdPath, Path},
        shared::Shared,
    },
    service::{
        App,
        estate::{self, projects},
        history::{self, Sight},
        protocol::locks::{self, Unlocked},
        repair::{self, delete, freezing, lifecycle},
    },
};

type Admin = Permit<Administer>;

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/rollback", get(preview_rollback).post(rollback))
        .route("/refused/{id}/promote", get(preview_promote).post(promote))
        .route("/refused/{id}/discard", get(preview_discard).post(discard))
        .route("/unlock", get(preview_unlock).post(unlock))
        .route("/freeze", get(preview_freeze).post(freeze))
        .route("/unfreeze", get(preview_unfreeze).post(unfreeze))
        .route("/delete", get(preview_delete).post(delete))
        .route("/restore", get(preview_restore).post(restore))
}

async fn preview_rollback(
    State(app): State<Shared>,
    frame: Frame,
    permit: Admin,
    Input(asked): Input<Asked>,
) -> PageResult {
    let request = Rollback { version: asked.version, dry_run: true, allow_redacted: true, ..Rollback::default() };
    let preview = repair::rollback(&app, &frame.principal, &permit, request).await?;
    let header = Header::load(&app, &frame, &permit).await?;
    let title = format!("Roll back to version {}", asked.version.unwrap_or(0));
    Preview::of_repair(&frame, &header, title, preview).await?.show(&frame, &header)
}

async fn rollback(
    State(app): State<Shared>,
    frame: Frame,
    permit: Admin,
    Input(asked): Input<Asked>,
) -> Result<Redirect> {
    let Repair { reason, dry_run, expect_version, allow_redacted } = asked.repair()?;
    let request = Rollback { version: asked.version, serial: None, reason, dry_run, expect_version, allow_redacted };
    repair::rollback(&app, &frame.principal, &permit, request).await?;
    done(&app, &permit, "rollback").await
}

async fn preview_promote(
    State(app): State<Shared>,
    frame: Frame,
    permit: Admin,
    Path(IdPath { id }): Path<IdPath>,
) -> PageResult {
    let request = Repair { dry_run: true, allow_redacted: true, ..Repair::default() };
    let preview = repair::promote(&app, &frame.principal, &permit, id, request).await?;
    let header = Header::load(&app, &frame, &permit).await?;
    Preview::of_repair(&frame, &header, "Promote the refused write".into(), preview).await?.show(&frame, &header)
}

async fn promote(
    State(app): State<Shared>,
    frame: Frame,
    permit: Admin,
    Path(IdPath { id }): Path<IdPath>,
    Input(asked): Input<Asked>,
) -> Result<Redirect> {
    repair::promote(&app, &frame.principal, &permit, id, asked.repair()?).await?;
    done(&app, &permit, "promote").await
}

async fn preview_discard(
    State(app): State<Shared>,
    frame: Frame,
    permit: Admin,
    Path(IdPath { id }): Path<IdPath>,
) -> PageResult {
    let header = Header::load(&app, &frame, &permit).await?;
    let sight = Sight::Shapes(permit.to_browse());
    let plan = Some(PlanView::of(&frame, &header, history::refused_diff(&app, &sight, id).await?).await?);
    let effects = [
        "This deletes it for good. It may be the only record of what an apply created.",
        "It differs from the current state as shown.",
    ];
    Preview { plan, ..Preview::new("Discard the refused write", &effects) }.show(&frame, &header)
}

async fn discard(
    State(app): State<Shared>,
    permit: Admin,
    Path(IdPath { id }): Path<IdPath>,
    Input(asked): Input<Asked>,
) -> Result<Redirect> {
    repair::discard(&app, &permit, id, Some(asked.reason()?)).await?;
    done(&app, &permit, "remove").await
}

async fn preview_unlock(State(app): State<Shared>, frame: Frame, permit: Admin) -> PageResult {
    let header = Header::load(&app, &frame, &permit).await?;
    let lock =
        header.info.lock.as_ref().ok_or_else(|| Error::not_found(format!("{} is not locked.", permit.target())))?;
    let held = format!(
        "This releases lock {}, which {} has held for {}.",
        lock.id,
        lock.principal,
        lock.age_seconds.as_span()
    );
    let effects = [
        &held,
        "If its run is still alive, its writes will be refused, and kept as refused writes.",
        "What the run made after its last snapshot is not in the state.",
    ];
    let is_alive = lock.liveness == Liveness::Alive;
    let warnings =
        is_alive.then(|| "Its run is sending heartbeats: it is slow, not dead.".to_owned()).into_iter().collect();
    Preview { warnings, pinned: vec![("lock_id", lock.id.encoded())], ..Preview::new("Force the lock open", &effects) }
        .show(&frame, &header)
}

async fn unlock(
    State(app): State<Shared>,
    frame: Frame,
    permit: Admin,
    Input(asked): Input<Asked>,
) -> Result<Redirect> {
    // Encoded, since a form's fields are trimmed and an ID may have spaces around it.
    let id = percent_encoding::percent_decode_str(&asked.lock_id).decode_utf8_lossy().into_owned();
    check_lock_id(&id)?;
    let named = LockBody { id, ..LockBody::default() };
    let unlocked =
        locks::unlock(&app, &frame.principal.permit(permit.target())?, Some(&named), Some(asked.reason()?)).await?;
    done(&app, &permit, if unlocked == Unlocked::Released { "unlock" } else { "unlock-nothing" }).await
}

async fn preview_freezing(app: &App, frame: &Frame, permit: &Admin, preview: Preview) -> PageResult {
    let header = Header::load(app, frame, permit).await?;
    let warnings = header.info.freeze.iter().map(|it| format!("It is frozen by {}: {}", it.by, it.reason)).collect();
    Preview { warnings, pinned: vec![("freeze", Freeze::stamp(&header.info.freeze))], ..preview }.show(frame, &header)
}

async fn preview_freeze(State(app): State<Shared>, frame: Frame, permit: Admin) -> PageResult {
    let effects = [
        "New runs will be refused, and shown your reason.",
        "A run that holds the lock may finish. Repairs still work.",
    ];
    preview_freezing(
        &app,
        &frame,
        &permit,
        Preview { option: Some(("allow_plans", "Let plans go on")), ..Preview::new("Freeze", &effects) },
    )
    .await
}

async fn freeze(State(app): State<Shared>, permit: Admin, Input(asked): Input<Asked>) -> Result<Redirect> {
    let new = NewFreeze { reason: asked.reason()?.to_owned(), allow_plans: asked.allow_plans };
    freezing::freeze(&app, &permit, Some(&asked.freeze), &new).await?;
    done(&app, &permit, "freeze").await
}

async fn preview_unfreeze(State(app): State<Shared>, frame: Frame, permit: Admin) -> PageResult {
    preview_freezing(&app, &frame, &permit, Preview::new("Unfreeze", &["Runs will be able to lock and write again."]))
        .await
}

async fn unfreeze(State(app): State<Shared>, permit: Admin, Input(asked): Input<Asked>) -> Result<Redirect> {
    freezing::unfreeze(&app, &permit, Some(&asked.freeze), Some(asked.reason()?)).await?;
    done(&app, &permit, "unfreeze").await
}

async fn preview_delete(State(app): State<Shared>, frame: Frame, permit: Permit<Write>) -> PageResult {
    let header = Header::load(&app, &frame, &permit).await?;
    if header.info.is_stateless() {
        let pinned = vec![("expect_version", history::last_number(&app, &permit).await?.to_string())];
        let preview = Preview::new("Delete", &["It holds no state. This removes its name and its tags, for good."]);
        return Preview { pinned, ..preview }.show(&frame, &header);
    }
    let permit: Admin = frame.principal.permit(permit.target())?;
    let version = header.info.version.ok_or_else(|| Error::new(Code::NoState, "It holds no state to delete."))?;
    let days = projects::read(&app, &frame.principal.browse_project(&permit.target().project)?).await?.purge_after_days;
    let kept = format!("It can be restored for {days} days. Then its history is purged for good.");
    let orphans = match header.info.resources {
        Some(0) => None,
        Some(count) => Some(format!("Instances that will be orphaned, not destroyed: {count}.")),
        None => Some("Its instances will be orphaned, not destroyed.".to_owned()),
    };
    let consumers = estate::consumers(&app, &frame.principal.visibility::<Browse>()?, permit.target()).await?;
    let preview = Preview {
        warnings: orphans.into_iter().collect(),
        consumers: consumers.into_iter().map(Affected::wholly).collect(),
        pinned: vec![("expect_version", version.to_string())],
        ..Preview::new("Delete", &["It will read as having no state, and the next plan will create everything.", &kept])
    };
    preview.show(&frame, &header)
}

async fn delete(
    State(app): State<Shared>,
    frame: Frame,
    permit: Permit<Write>,
    Input(asked): Input<Asked>,
) -> Result<Redirect> {
    if !estate::describe(&app, &permit).await?.is_stateless() {
        frame.principal.permit::<Administer>(permit.target())?;
    }
    delete::delete(&app, &permit, Some(asked.previewed_version()?), Some(asked.reason()?)).await?;
    done(&app, &permit, "delete").await
}

async fn preview_restore(State(app): State<Shared>, frame: Frame, permit: Admin) -> PageResult {
    let header = Header::load(&app, &frame, &permit).await?;
    let newest = history::versions(&app, &permit, &VersionFilter::default(), &Paging::first(1)).await?.items.pop();
    let it = newest
        .filter(|_| header.info.deleted_at.is_some())
        .ok_or_else(|| Error::new(Code::NotDeleted, "It is not deleted."))?;
    let count = it.resources.map(|count| format!(" Its instances: {count}.")).unwrap_or_default();
    let returns = format!(
        "Version {}, by {}, becomes current again, and the purge is called off.{count}",
        it.version, it.principal
    );
    Preview {
        pinned: vec![("expect_version", it.version.to_string())],
        warnings: it.redacted.then(|| HOLDS_MARKER.to_owned()).into_iter().collect(),
        option: it.redacted.then_some(ALLOW_REDACTED),
        ..Preview::new("Restore", &[&returns, STATE_ONLY])
    }
    .show(&frame, &header)
}

async fn restore(State(app): State<Shared>, permit: Admin, Input(asked): Input<Asked>) -> Result<Redirect> {
    lifecycle::restore(&app, &permit, Some(asked.previewed_version()?), Some(asked.reason()?), asked.allow_redacted)
        .await?;
    done(&app, &permit, "restore").await
}
