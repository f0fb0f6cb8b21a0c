//! Moving instances from one workspace to another, in one transaction.

use std::sync::Arc;

use uuid::Uuid;

use super::replace::{clear_or_warn, head_is_redacted, with_next_serial};
use crate::{
    api::{
        estate::{Affected, Dependency},
        repair::HOLDS_MARKER,
        surgery::{Move, MoveSide, Moved},
        workspace::NewFreeze,
    },
    authz::{Administer, Browse, Permit, Principal},
    domain::{
        error::{Error, Result},
        event::Event,
        facts::MoveFacts,
        text::check_reason,
        version::{Origin, Surgery},
    },
    engine::{Content, Editing, Held, Reservation, Upload},
    service::{App, estate, naming::Known, protocol::read::no_state},
    store::Provenance,
    tfstate::{
        Document,
        leak::holds_marker,
        surgery::moving::{Outcome, Relocation, blank, move_between},
    },
};

type Admin = Permit<Administer>;

const AWAITS_CODE: &str = "resources were moved, and the code must follow";

/// One of the two workspaces, with its next state.
struct Prepared<'p> {
    permit: &'p Admin,
    id: Uuid,
    upload: Upload,
    is_redacted: bool,
    report: MoveSide,
}

/// Needs `admin` on both: it takes from one, and shows the values to the readers of the other.
pub async fn move_instances(app: &App, principal: &Principal, source: &Admin, request: Move) -> Result<Held<Moved>> {
    let target: Admin = principal.permit(&request.to.parse()?)?;
    if target.target() == source.target() {
        return Err(Error::invalid(
            "The source is also the target. Within one state, use a moved block, or `state mv`.",
        ));
    }
    request.reason.as_deref().map(check_reason).transpose()?;
    request.selection().check()?;
    let consumers = estate::consumers(app, &principal.visibility::<Browse>()?, source.target()).await?;
    let mut room = app.engine.reservation(source.actor()).with_answer();
    loop {
        let outcome = try_move(app, [source, &target], &mut room, &request, &consumers).await;
        if !room.fell_short() {
            // A refusal goes into the source's trail, whose readers may have no role on the target.
            let value = outcome.map_err(|error| Error { is_confidential: true, ..error })?;
            return Ok(Held { value, room });
        }
    }
}

async fn try_move(
    app: &App,
    [source, target]: [&Admin; 2],
    room: &mut Reservation,
    request: &Move,
    consumers: &[Dependency],
) -> Result<Moved> {
    let mut both = app.engine.edit_together(source, &[target], room).await.known()?;
    let mut warnings = Vec::new();
    warnings.extend(clear_or_warn(&mut both, request.expect_version, request.dry_run).await?);
    let source_head = both.status.head_stored().ok_or_else(|| no_state(source))?;
    let was_protected = both.status.is_protected;
    let mut has_marker = head_is_redacted(&mut both).await?;
    both.turn_to(target);
    has_marker |= head_is_redacted(&mut both).await?;
    warnings.extend(clear_or_warn(&mut both, request.expect_target_version, request.dry_run).await?);
    if was_protected && !both.status.is_protected {
        warnings.push(format!("{} is protected, and {} is not.", source.target(), target.target()));
    }
    if both.status.deleted_head.is_some() {
        warnings
            .push(format!("{} is deleted. It starts afresh, and `restore` no longer applies to it.", target.target()));
    }

    both.check_has_room_for_both(source_head.size, both.status.head_stored().map_or(0, |head| head.size))?;
    let target_content = both.load_head().await?;
    both.turn_to(source);
    let source_content = both.load(source_head).await?;
    let outcome = edit_states(&both, [source, target], source_content, target_content, request).await?;
    warnings.extend(outcome.warnings);

    let leaving = prepare(&mut both, source, outcome.source, request.freeze, has_marker).await?;
    let arriving = prepare(&mut both, target, outcome.target, request.freeze, has_marker).await?;
    if arriving.is_redacted {
        warnings.push(format!("The new state of {} is redacted. {HOLDS_MARKER}", target.target()));
    }
    if !request.dry_run {
        let count = outcome.moved.len();
        let facts = append(&mut both, &leaving, &arriving, Surgery::MoveOut, &outcome.renames, count, request).await?;
        both.record(Event::WorkspaceMoveOut { facts }).await?;
        let facts = append(&mut both, &arriving, &leaving, Surgery::MoveIn, &outcome.renames, count, request).await?;
        both.commit(Event::WorkspaceMoveIn { facts }).await?;
    }
    let lost_outputs: Vec<_> = outcome.moved.iter().filter_map(|it| it.from.strip_prefix("output.")).collect();
    Ok(Moved {
        dry_run: request.dry_run,
        source: leaving.report,
        target: arriving.report,
        consumers: consumers.iter().filter_map(|it| Affected::by_loss(it, &lost_outputs)).collect(),
        moved: outcome.moved,
        warnings,
    })
}

async fn edit_states(
    both: &Editing<'_, Administer>,
    permits: [&Admin; 2],
    source: Arc<Content>,
    target: Option<Arc<Content>>,
    request: &Move,
) -> Result<Outcome> {
    let [source_name, target_name] = permits.map(|permit| permit.target().to_string());
    let selection = request.selection();
    let edit = move || {
        let source = source.document()?;
        let first = blank(source, &Uuid::new_v4().to_string())?;
        let target = target.as_deref().map_or(Ok(&first), Content::document)?;
        move_between((source, &source_name), (target, &target_name), &selection)
    };
    both.inspect(edit).await
}

async fn prepare<'p>(
    both: &mut Editing<'p, Administer>,
    permit: &'p Admin,
    state: Document,
    freeze: bool,
    may_be_redacted: bool,
) -> Result<Prepared<'p>> {
    both.turn_to(permit);
    both.check_size(state.bytes().len(), &format!("The state of {}", permit.target()))?;
    let is_redacted = may_be_redacted && holds_marker(state.text());
    let upload = with_next_serial(both, Content::parsed(state)).await?;
    let status = &both.status;
    let report = MoveSide {
        workspace: permit.target().to_string(),
        previous_version: status.head_version(),
        version: status.last_version + 1,
        serial: upload.content.document()?.serial,
        frozen: freeze || status.freeze.is_some(),
    };
    Ok(Prepared { permit, id: status.id, upload, is_redacted, report })
}

async fn append<'p>(
    both: &mut Editing<'p, Administer>,
    side: &Prepared<'p>,
    other: &Prepared<'p>,
    surgery: Surgery,
    renames: &[Relocation],
    count: usize,
    request: &Move,
) -> Result<MoveFacts> {
    both.turn_to(side.permit);
    // A freeze that is there already may be stricter, and has a reason of its own.
    if request.freeze && both.status.freeze.is_none() {
        let reason = request.reason.clone().unwrap_or_else(|| AWAITS_CODE.into());
        both.set_freeze(Some(&NewFreeze { reason: reason.clone(), allow_plans: true })).await?;
        both.record(Event::WorkspaceFreeze { reason, allow_plans: true }).await?;
    }
    let provenance = Provenance {
        surgery: Some(surgery),
        redacted: side.is_redacted,
        base_version: Some(side.report.previous_version),
        // Or an import would take it for a copy of another backend's history.
        pushed: true,
        ..Provenance::repair(Origin::Import, &request.reason)
    };
    let appended = both.append(&side.upload, provenance).await?;
    both.insert_move(appended.version, (other.id, other.report.version), renames).await?;
    let other_workspace = other.report.workspace.clone();
    Ok(MoveFacts {
        appended,
        other_workspace,
        other_version: other.report.version,
        count,
        reason: request.reason.clone(),
    })
}
