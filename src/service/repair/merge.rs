//! Merging a refused write into the current state.

use std::sync::Arc;

use uuid::Uuid;

use super::{
    refused::{settled_by, unsettled},
    replace::{Onlookers, Replacement, check_redaction_is_allowed, head_is_redacted, holds_redaction},
};
use crate::{
    api::{
        repair::Repair,
        surgery::{Merge, Merged},
        version::{ECHO, RefusedWrite},
    },
    authz::{Administer, Permit, Principal},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        text::check_reason,
        version::{Origin, Surgery},
    },
    engine::{Content, Editing, Held, Reservation},
    service::{App, naming::Known, protocol::staleness::way_to_merge_file},
    store::Provenance,
    tfstate::{
        leak::holds_marker,
        surgery::merge::{self, Choices, MergeConflict, Outcome, check_all_are_settled},
    },
};

const ADDS_NOTHING: &str =
    "This write adds nothing. If its run created something that the state lacks, keep that run's errored.tfstate.";
const FROM_NOTHING: &str =
    "With --base 0, the merge keeps all that either side holds, even what the other has destroyed.";

pub async fn merge(
    app: &App,
    principal: &Principal,
    permit: &Permit<Administer>,
    id: Uuid,
    request: Merge,
) -> Result<Held<Merged>> {
    request.reason.as_deref().map(check_reason).transpose()?;
    let onlookers = Onlookers::of(app, principal, permit).await?;
    let mut room = app.engine.reservation(permit.actor()).with_answer();
    loop {
        let outcome = try_merge(app, permit, &mut room, id, &request, &onlookers).await;
        if !room.fell_short() {
            let (replacement, base_version, conflicts) = outcome?;
            let repaired = onlookers.complete(replacement).await?;
            return Ok(Held { value: Merged { repaired, base_version, conflicts }, room });
        }
    }
}

async fn try_merge(
    app: &App,
    permit: &Permit<Administer>,
    room: &mut Reservation,
    id: Uuid,
    request: &Merge,
    onlookers: &Onlookers<'_>,
) -> Result<(Replacement, i64, Vec<MergeConflict>)> {
    let mut workspace = app.engine.edit(permit, room).await.known()?;
    let refused = unsettled(&mut workspace, id).await?;
    if refused.is_echo() {
        let detail = format!("There is nothing to merge in this write. {ECHO} {}", way_to_merge_file(permit.target()));
        return Err(Error::new(Code::MergeConflict, detail));
    }
    if let Some(version) = refused.promoted_version.filter(|_| !refused.rolled_back && request.base.is_none()) {
        return Err(Error::invalid(format!(
            "All that this write holds went into version {version}, and it was only sent again. A second merge would \
             bring back what has been destroyed since, so discard it. To merge it all the same, give its base (--base)."
        )));
    }
    let theirs = workspace.load_refused(&refused).await?;
    let has_marker = refused.redacted || holds_redaction(&mut workspace, &theirs).await?;
    let mut settled = settled_by(app, &mut workspace, &refused, &theirs).await?;
    let (base_version, Outcome { merged, conflicts, abandoned, warnings }) =
        merge_with_head(&mut workspace, &refused, &settled, theirs, request).await?;
    workspace.check_size(merged.bytes().len(), "The merged state")?;

    let is_redacted = (has_marker || head_is_redacted(&mut workspace).await?) && holds_marker(merged.text());
    let needs_consent = refused.redacted || (has_marker && is_redacted);
    check_redaction_is_allowed(&format!("Refused write {id}"), needs_consent, request.allow_redacted)?;

    let Merge { reason, dry_run, expect_version, allow_redacted, .. } = request.clone();
    let repair = Repair { reason, dry_run, expect_version, allow_redacted };
    let mut replacement = Replacement::prepare(&mut workspace, Content::parsed(merged), &repair, onlookers).await?;
    replacement.set_redacted(is_redacted);
    let report = &mut replacement.report;
    report.warnings.extend(warnings);
    if report.diff.changes.is_empty() && report.diff.outputs.is_empty() && conflicts.is_empty() {
        report.warnings.push(ADDS_NOTHING.into());
    }
    report.forgets.extend(abandoned.into_iter().map(|address| format!("{address} (as the refused write has it)")));
    if dry_run {
        return Ok((replacement, base_version, conflicts));
    }

    check_all_are_settled(&conflicts)?;
    let provenance =
        Provenance { surgery: Some(Surgery::Merge), ..Provenance::repair(Origin::Promote, &repair.reason) };
    let appended = replacement.append(&mut workspace, provenance).await?;
    // The earlier snapshots of its run hold nothing that it does not know of.
    let is_earlier = |it: &RefusedWrite| (it.serial < refused.serial || it.is_echo()) && it.lineage == refused.lineage;
    let is_same_run = |it: &RefusedWrite| {
        it.lock_id.is_some() && (&it.lock_id, it.first().principal) == (&refused.lock_id, refused.first().principal)
    };
    settled.extend(workspace.refused_writes().await?.into_iter().filter(|it| is_earlier(it) && is_same_run(it)));
    workspace.mark_promoted(&settled, appended.version).await?;
    let event = Event::RefusedMerge { appended, id, base_version, conflicts: conflicts.len(), reason: repair.reason };
    workspace.commit(event).await?;
    Ok((replacement, base_version, conflicts))
}

/// With the base's number. `copies` are the refused writes of the same state.
async fn merge_with_head(
    workspace: &mut Editing<'_, Administer>,
    refused: &RefusedWrite,
    copies: &[RefusedWrite],
    theirs: Arc<Content>,
    request: &Merge,
) -> Result<(i64, Outcome)> {
    // Before any complaint about the base, since no other base would help.
    let advice =
        |error: Error| Error { detail: error.detail.clone() + " `refused promote` takes it as a whole.", ..error };
    refused.format.check_is_editable("The refused write").map_err(advice)?;
    let head = workspace.load_head().await?;
    let base_version = match head {
        Some(_) => {
            let exact = || refused.exact_base().or(copies.iter().filter_map(RefusedWrite::exact_base).min());
            request.base.or_else(exact).ok_or_else(|| unknown_base(refused))?
        }
        // With no state to merge into, all of the refused write is taken.
        None => 0,
    };
    let base = match base_version {
        0 => None,
        version => Some(load_base(workspace, refused, version).await?),
    };
    let has_other_lineage = workspace.status.head.as_ref().is_some_and(|head| head.lineage != refused.lineage);
    let choices = Choices { keep_current: request.keep_current.clone(), keep_refused: request.keep_refused.clone() };
    let work = move || {
        let [base, head] = [&base, &head].map(|it| it.as_deref().map(Content::document).transpose());
        merge::merge(base?, head?, theirs.document()?, &choices)
    };
    let mut outcome = workspace.inspect(work).await?;
    if has_other_lineage {
        let warning = "The refused write has another lineage. That is so when two first runs each made a state, but \
                       also when a run used the wrong workspace.";
        outcome.warnings.push(warning.into());
    }
    Ok((base_version, outcome))
}

/// With too late a base, the refused write would seem to have removed what it only never saw.
fn unknown_base(refused: &RefusedWrite) -> Error {
    let guess = refused.base_version.map(|version| format!(" It may be version {version}, or an earlier one."));
    Error::invalid(format!(
        "No run's lock shows which version this write was made from.{} Find it in the history, and give it as the \
         base (--base). If in doubt, take the earlier one.",
        guess.unwrap_or_default()
    ))
}

async fn load_base(
    workspace: &mut Editing<'_, Administer>,
    refused: &RefusedWrite,
    version: i64,
) -> Result<Arc<Content>> {
    let base = match workspace.version(version).await {
        Err(error) if error.code == Code::VersionPurged => {
            let detail =
                format!("The base, version {version}, is purged. Name an earlier one with --base. {FROM_NOTHING}");
            return Err(Error::new(Code::VersionPurged, detail));
        }
        outcome => outcome?,
    };
    // Otherwise that side would seem to have removed everything.
    if base.lineage != refused.lineage
        || workspace.status.head.as_ref().is_some_and(|head| head.lineage != base.lineage)
    {
        let detail = format!(
            "The refused write, the current state and version {version} do not share a lineage, so that version cannot \
             be their base. The write may belong to another workspace. {FROM_NOTHING}"
        );
        return Err(Error::new(Code::LineageConflict, detail));
    }
    workspace.load(base.stored()).await
}
