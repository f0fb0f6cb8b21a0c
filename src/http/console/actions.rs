//! An admin's repairs, locks and freezes. A GET previews one, and a POST to the same address, with a reason, does it.

use axum::{Router, extract::State, response::Response, routing::get};
use serde::Deserialize;

use super::{
    diff::PlanView,
    fields::FormFields,
    frame::Frame,
    header::Header,
    input::Input,
    preview::{Preview, at_redaction_box, confirmed_reason, confirmed_repair, done},
    receipt::Acted,
    show::Text,
};
use crate::{
    api::{
        repair::{Repair, Rollback},
        workspace::NewFreeze,
    },
    authz::{Administer, Permit},
    domain::{
        error::Result,
        freeze::Freeze,
        lock::{Liveness, check_lock_id},
        lock_body::LockBody,
        stamp::Expectations,
        text::moment,
    },
    http::{
        extract::{IdPath, Path},
        shared::Shared,
    },
    service::{
        history::{self, Sight},
        protocol::locks::{self, Unlocked},
        repair::{self, freezing},
    },
};

const PLAN_NEXT: &str = "Next, run a plan with the code that matches this state.";

type Admin = Permit<Administer>;

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/rollback", get(preview_rollback).post(rollback))
        .route("/refused/{id}/promote", get(preview_promote).post(promote))
        .route("/refused/{id}/discard", get(preview_discard).post(discard))
        .route("/unlock", get(preview_unlock).post(unlock))
        .route("/freeze", get(preview_freeze).post(freeze))
        .route("/unfreeze", get(preview_unfreeze).post(unfreeze))
}

#[derive(Deserialize)]
struct Source {
    version: i64,
}

async fn preview_rollback(
    State(app): State<Shared>,
    frame: Frame,
    permit: Admin,
    Input(to): Input<Source>,
) -> Result<Response> {
    let header = Header::load(&app, &frame, &permit).await?;
    let request = Rollback { version: Some(to.version), dry_run: true, allow_redacted: true, ..Rollback::default() };
    let repaired = repair::rollback(&app, &frame.principal, &permit, request).await?;
    let preview =
        Preview::of_repair(&frame, &header, &format!("Roll back to version {}", to.version), repaired).await?;
    Preview { fields: frame.fields.only(&["version"]), ..preview }.show(&frame, &header)
}

async fn rollback(State(app): State<Shared>, frame: Frame, permit: Admin, Input(to): Input<Source>) -> Acted {
    let Repair { reason, allow_redacted, .. } = confirmed_repair(&frame)?;
    let request = Rollback { version: Some(to.version), reason, allow_redacted, ..Rollback::default() };
    at_redaction_box(repair::rollback(&app, &frame.principal, &permit, request).await)?;
    done(&app, &permit, &format!("Rolled back. {PLAN_NEXT}")).await
}

async fn preview_promote(
    State(app): State<Shared>,
    frame: Frame,
    permit: Admin,
    Path(IdPath { id }): Path<IdPath>,
) -> Result<Response> {
    let header = Header::load(&app, &frame, &permit).await?;
    let subject = Some(history::refused_write(&app, &permit, id).await?);
    let request = Repair { dry_run: true, allow_redacted: true, ..Repair::default() };
    let repaired = repair::promote(&app, &frame.principal, &permit, id, request).await?;
    let preview = Preview::of_repair(&frame, &header, "Promote the refused write", repaired).await?;
    Preview { subject, ..preview }.show(&frame, &header)
}

async fn promote(State(app): State<Shared>, frame: Frame, permit: Admin, Path(IdPath { id }): Path<IdPath>) -> Acted {
    at_redaction_box(repair::promote(&app, &frame.principal, &permit, id, confirmed_repair(&frame)?).await)?;
    done(&app, &permit, &format!("Promoted. {PLAN_NEXT}")).await
}

async fn preview_discard(
    State(app): State<Shared>,
    frame: Frame,
    permit: Admin,
    Path(IdPath { id }): Path<IdPath>,
) -> Result<Response> {
    let header = Header::load(&app, &frame, &permit).await?;
    let subject = Some(history::refused_write(&app, &permit, id).await?);
    let sight = Sight::Shapes(permit.to_browse());
    let plan = Some(PlanView::of(&frame, &header, history::refused_diff(&app, &sight, id).await?).await?);
    let effects = [
        "This deletes it for good. It may be the only record of what an apply created.",
        "It differs from the current state as shown.",
    ];
    Preview { subject, plan, ..Preview::new(&header, "Discard the refused write", &effects) }.show(&frame, &header)
}

async fn discard(State(app): State<Shared>, frame: Frame, permit: Admin, Path(IdPath { id }): Path<IdPath>) -> Acted {
    repair::discard(&app, &permit, id, Some(confirmed_reason(&frame)?)).await?;
    done(&app, &permit, "Discarded.").await
}

async fn preview_unlock(State(app): State<Shared>, frame: Frame, permit: Admin) -> Result<Response> {
    const TITLE: &str = "Force the lock open";
    let header = Header::load(&app, &frame, &permit).await?;
    let Some(lock) = &header.info.lock else {
        let obstacle = Some(format!("{} is not locked.", header.target));
        return Preview { obstacle, ..Preview::new(&header, TITLE, &[]) }.show(&frame, &header);
    };
    let held = format!("This releases lock {}, which {} took at {}.", lock.id, lock.holder(), moment(lock.acquired_at));
    let written = match (lock.last_written_at, header.info.version) {
        (Some(at), Some(version)) => format!("Its run last wrote at {}, which made version {version}.", moment(at)),
        _ => "Its run has written nothing.".to_owned(),
    };
    let effects = [
        &held,
        &written,
        "If its run is still alive, its writes will be refused, and kept as refused writes.",
        "What the run made after its last snapshot is not in the state.",
    ];
    let is_alive = lock.liveness == Liveness::Alive;
    let warnings = Vec::from_iter(is_alive.then(|| "Its run is sending heartbeats: it is slow, not dead.".to_owned()));
    // Encoded, since a form's fields are trimmed and an ID may have spaces around it.
    let fields = FormFields::default().with("lock_id", &lock.id.encoded());
    Preview { warnings, fields, ..Preview::new(&header, TITLE, &effects) }.show(&frame, &header)
}

async fn unlock(State(app): State<Shared>, frame: Frame, permit: Admin) -> Acted {
    let reason = confirmed_reason(&frame)?;
    let id = percent_encoding::percent_decode_str(frame.fields.get("lock_id")).decode_utf8_lossy().into_owned();
    check_lock_id(&id)?;
    let named = LockBody { id, ..LockBody::default() };
    let said = match locks::unlock(&app, &frame.principal.permit(permit.target())?, Some(&named), Some(reason)).await? {
        Unlocked::Released => "Unlocked. Read the next plan with care.",
        Unlocked::NothingHeld => "That lock had ended already, so nothing was released.",
    };
    done(&app, &permit, said).await
}

/// It is tied to the freeze alone, so that a run which is writing cannot keep an admin from freezing.
fn of_freezing(header: &Header, title: &str, effects: &[&str]) -> Preview {
    Preview {
        warnings: header.info.freeze.iter().map(|it| format!("It is frozen by {}: {}", it.by, it.reason)).collect(),
        fields: FormFields::default().with("freeze", &Freeze::stamp(&header.info.freeze)),
        stamps: Expectations::default(),
        ..Preview::new(header, title, effects)
    }
}

async fn preview_freeze(State(app): State<Shared>, frame: Frame, permit: Admin) -> Result<Response> {
    let header = Header::load(&app, &frame, &permit).await?;
    let effects = [
        "New runs will be refused, and shown your reason.",
        "A run that holds the lock may finish. Repairs still work.",
    ];
    let option = Some(("allow_plans", "Let plans go on"));
    Preview { option, ..of_freezing(&header, "Freeze", &effects) }.show(&frame, &header)
}

async fn freeze(State(app): State<Shared>, frame: Frame, permit: Admin) -> Acted {
    let allow_plans = frame.fields.get("allow_plans") == "true";
    let new = NewFreeze { reason: confirmed_reason(&frame)?.to_owned(), allow_plans };
    freezing::freeze(&app, &permit, Some(frame.fields.get("freeze")), &new).await?;
    done(&app, &permit, "Frozen.").await
}

async fn preview_unfreeze(State(app): State<Shared>, frame: Frame, permit: Admin) -> Result<Response> {
    let header = Header::load(&app, &frame, &permit).await?;
    let obstacle = header.info.freeze.is_none().then(|| format!("{} is not frozen.", header.target));
    let preview = of_freezing(&header, "Unfreeze", &["Runs will be able to lock and write again."]);
    Preview { obstacle, ..preview }.show(&frame, &header)
}

async fn unfreeze(State(app): State<Shared>, frame: Frame, permit: Admin) -> Acted {
    freezing::unfreeze(&app, &permit, Some(frame.fields.get("freeze")), Some(confirmed_reason(&frame)?)).await?;
    done(&app, &permit, "No longer frozen.").await
}
