//! Repairs: rollback and promotion. Each appends a version, and none rewrites history.

use std::sync::Arc;

use serde_json::json;
use uuid::Uuid;

use super::{App, Known, cache::Content, check_name_is_usable, contents, estate, locks, staleness, upload::Upload};
use crate::{
    api::{
        estate::{Affected, Dependency},
        repair::{OTHER_LINEAGE, Repair, Repaired, Rollback},
        version::{VersionFilter, VersionInfo},
    },
    authz::{Administer, MayWrite, Permit, Visibility},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        lock::Ending,
        text::check_reason,
        topic::Topic,
        version::Origin,
        write_rule::check_serial_leaves_room,
    },
    store::{Edit, Mode, Provenance, Workspace},
    tfstate::{
        Format,
        diff::{Diff, ownership_changes},
    },
};

/// Checks that the head is the expected one, and that no run is writing. A plan's lock gives way.
pub(super) async fn clear_the_way<A: MayWrite>(
    workspace: &mut Workspace<'_, A, Edit>,
    expected: Option<i64>,
) -> Result<()> {
    check_name_is_usable(workspace)?;
    let current = workspace.status.head_version();
    if let Some(expected) = expected.filter(|expected| *expected != current) {
        let detail = format!(
            "The current version is {current}, not the expected {expected}. Look at what changed, and try again."
        );
        return Err(Error::new(Code::HeadMoved, detail));
    }
    displace_plan(workspace).await
}

pub(super) async fn displace_plan<A: MayWrite>(workspace: &mut Workspace<'_, A, Edit>) -> Result<()> {
    match workspace.status.lock.clone() {
        Some(lock) if lock.body.is_plan() => locks::end(workspace, &lock, Ending::Displaced, None).await.map(drop),
        Some(lock) => Err(lock.in_the_way(workspace.permit.target())),
        None => Ok(()),
    }
}

/// The same state under a serial above every earlier one, so that saved plans are stale and the next apply works.
/// Refused writes count, since their `errored.tfstate` may still be lying around.
pub(super) async fn with_next_serial<A>(
    app: &App,
    workspace: &mut Workspace<'_, A, Edit>,
    content: Arc<Content>,
) -> Result<Upload> {
    let refused = workspace.refused_writes().await?.into_iter().map(|it| it.serial);
    let usable = refused.filter(|serial| check_serial_leaves_room(*serial, workspace.status.head.as_ref()).is_ok());
    let highest = usable.fold(workspace.status.highest_serial, i64::max);
    let serial = highest.checked_add(1).ok_or_else(|| Error::invalid("No higher serial is left."))?;
    app.workers.run(content.bytes.len(), move || Ok(Upload::of(content.document()?.with_serial(serial)?))).await
}

/// Puts `content` in the head's place unless it is a dry run. The caller commits.
async fn replace_head(
    app: &App,
    workspace: &mut Workspace<'_, Administer, Edit>,
    content: Arc<Content>,
    request: &Repair,
    provenance: Provenance<'_>,
    consumers: Vec<Dependency>,
) -> Result<Repaired> {
    let mut warnings = Vec::new();
    match clear_the_way(workspace, request.expect_version).await {
        Err(locked) if locked.code == Code::Locked && request.dry_run => warnings.push(locked.detail),
        outcome => outcome?,
    }
    let upload = with_next_serial(app, workspace, content).await?;
    let (document, head) = (upload.content.document()?, workspace.status.head.clone());
    if document.format == Format::Encrypted {
        warnings.push("An encrypted state keeps its own serial, so plans saved earlier may not be detected as stale. Discard them.".into());
    }
    if head.as_ref().is_some_and(|head| head.lineage != document.lineage) {
        warnings.push(OTHER_LINEAGE.into());
    }

    // Rolling back past damage is what a repair is for.
    let (diff, [forgets, reclaims]) = match contents::load_if_any(app, workspace, head.map(|head| head.stored)).await {
        Err(error) if error.code == Code::Damaged => (Diff::unavailable(error.detail), Default::default()),
        before => {
            let (before, after) = (before?, upload.content.clone());
            let compare = move || {
                let (before, after) = (before.as_deref().map(Content::document).transpose()?, after.document()?);
                Ok((Diff::between(before, after, false), ownership_changes(before, after)))
            };
            app.workers.run(usize::MAX, compare).await?
        }
    };
    let (previous_version, source_version) = (workspace.status.head_version(), provenance.source_version);
    let version = workspace.status.last_version + 1;
    if !request.dry_run {
        let provenance = Provenance { base_version: Some(previous_version), ..provenance };
        contents::append(app, workspace, &upload, provenance).await?;
    }
    let (dry_run, serial, consumers) = (request.dry_run, document.serial, Affected::by(&diff, consumers));
    Ok(Repaired {
        dry_run,
        previous_version,
        source_version,
        version,
        serial,
        diff,
        forgets,
        reclaims,
        consumers,
        warnings,
    })
}

async fn finish(workspace: Workspace<'_, Administer, Edit>, event: Event, repaired: Repaired) -> Result<Repaired> {
    if !repaired.dry_run {
        workspace.commit(event.with("version", repaired.version).with("serial", repaired.serial)).await?;
    }
    Ok(repaired)
}

/// Sets memory aside before the row lock is taken.
async fn reserve_for<M: Mode>(
    app: &App,
    mut workspace: Workspace<'_, Administer, M>,
    size: i64,
) -> Result<impl Sized + use<M>> {
    let head = workspace.status.head.as_ref().map_or(0, |head| head.stored.size);
    contents::reserve(app, &mut workspace, head.max(size as usize)).await
}

async fn chosen_version<M: Mode>(
    workspace: &mut Workspace<'_, Administer, M>,
    request: &Rollback,
) -> Result<VersionInfo> {
    let serial = match (request.serial, request.version) {
        (None, Some(version)) => return workspace.version(version).await,
        (Some(serial), None) => serial,
        _ => return Err(Error::invalid("Give either serial or version.")),
    };
    let mut found = workspace
        .versions_from(i64::MAX, &VersionFilter { serial: Some(serial), ..VersionFilter::default() }, 100)
        .await?;
    if found.len() > 1 {
        let versions: Vec<_> = found.iter().map(|it| it.version).collect();
        let detail = format!("Serial {serial} belongs to versions {versions:?}. Name the version.");
        return Err(Error { versions, ..Error::new(Code::AmbiguousSerial, detail) });
    }
    found.pop().ok_or_else(|| Error::not_found(format!("No stored version has serial {serial}.")))
}

/// `visibility` decides which consumers the answer names.
pub async fn rollback(
    app: &App,
    permit: &Permit<Administer>,
    visibility: &Visibility,
    request: Rollback,
) -> Result<Repaired> {
    if !request.dry_run {
        check_reason(request.reason.as_deref().unwrap_or_default())?;
    }
    let mut view = app.store.view(permit).await.known()?;
    let size = chosen_version(&mut view, &request).await?.size;
    let _reservation = reserve_for(app, view, size).await?;
    let consumers = estate::consumers(app, visibility, permit.target()).await?;

    let mut workspace = locks::edit(app, permit).await.known()?;
    let source = chosen_version(&mut workspace, &request).await?;
    let content = contents::load(app, &mut workspace, source.stored()).await?;
    let repair = Repair { reason: request.reason, dry_run: request.dry_run, expect_version: request.expect_version };
    let provenance =
        Provenance { source_version: Some(source.version), ..Provenance::repair(Origin::Rollback, &repair.reason) };
    let repaired = replace_head(app, &mut workspace, content, &repair, provenance, consumers).await?;
    let data = json!({ "version": repaired.version, "source_version": source.version, "reason": repair.reason });
    workspace.announce(Topic::RolledBack, data).await?;
    finish(
        workspace,
        Event::new("workspace.rollback", json!({ "source_version": source.version, "reason": repair.reason })),
        repaired,
    )
    .await
}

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
    let content = contents::load_refused(app, &mut workspace, &refused).await?;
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
