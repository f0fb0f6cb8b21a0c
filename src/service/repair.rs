//! Repairs: rollback, promotion and forced uploads. Each appends a version, and none rewrites history.

use std::sync::Arc;

use serde_json::json;
use uuid::Uuid;

use super::{App, Known, cache::Content, check_name_is_usable, contents, estate, locks, upload::Upload, write};
use crate::{
    authz::{Administer, MayWrite, Permit, Visibility, Write},
    domain::{
        audit::Event,
        error::{Code, Error, Result},
        estate::{Affected, Dependency},
        lock::Ending,
        repair::{Repair, Repaired, Rollback, UploadOptions, check_reason},
        state::{
            Format,
            diff::{Diff, ownership_changes},
        },
        version::{Origin, VersionFilter, VersionInfo},
        webhook::Topic,
        write_rule::{check_serial_leaves_room, check_succession},
    },
    store::{Edit, Mode, Provenance, Workspace},
};

/// Checks that the head is the expected one, and that no run is writing. A plan's lock gives way.
async fn clear_the_way<A: MayWrite>(workspace: &mut Workspace<'_, A, Edit>, expected: Option<i64>) -> Result<()> {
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
        Some(lock) if lock.body.is_plan() => locks::end(workspace, &lock, Ending::Displaced, "lock.displace").await,
        Some(lock) => Err(lock.refusal(Code::Locked, "Wait for it, or run `statehouse unlock` if its run is dead.")),
        None => Ok(()),
    }
}

/// The same state under a serial above every earlier one, so that saved plans are stale and the next apply works.
async fn with_next_serial<A>(app: &App, workspace: &Workspace<'_, A, Edit>, content: Arc<Content>) -> Result<Upload> {
    let serial =
        workspace.status.highest_serial.checked_add(1).ok_or_else(|| Error::invalid("No higher serial is left."))?;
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
        warnings.push("Its lineage is not the current state's: it may describe other infrastructure.".into());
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
            format!("It was promoted already, as version {version}. Roll back to that."),
        ));
    }
    let content = contents::load_refused(app, &mut workspace, &refused).await?;
    let repaired = replace_head(
        app,
        &mut workspace,
        content,
        &request,
        Provenance::repair(Origin::Promote, &request.reason),
        consumers,
    )
    .await?;
    workspace.mark_promoted(&refused.stored().sha256, repaired.version).await?;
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

/// Stores a file. Returns its version, and whether that is new. `force` and `verbatim` need `admin`.
pub async fn upload(
    app: &App,
    permit: &Permit<Write>,
    admin: Option<&Permit<Administer>>,
    file: Upload,
    options: &UploadOptions,
) -> Result<(VersionInfo, bool)> {
    options.reason.as_deref().map(check_reason).transpose()?;
    if (options.force && options.verbatim) || (options.written_at.is_some() && !options.verbatim) {
        return Err(Error::invalid("force and verbatim exclude each other, and written_at needs verbatim."));
    }
    let _turn = app.workers.turn_to_store(file.size()).await;
    let mut workspace = locks::edit(app, permit).await?;
    let head = workspace.status.head.clone();
    if let Some(head) = head.as_ref().filter(|head| head.stored.sha256 == file.sha256) {
        let info = workspace.version(head.stored.version).await?;
        return workspace.confirm().await.map(|()| (info, false));
    }
    let sent = file.sha256;
    let (force, checked) = (options.force && admin.is_some(), admin.is_none());
    let file = if force && workspace.status.last_version > 0 {
        with_next_serial(app, &workspace, file.content).await?
    } else {
        file
    };
    let document = file.content.document()?;
    if !force || workspace.status.last_version == 0 || document.format == Format::Encrypted {
        check_serial_leaves_room(document.serial, head.as_ref())?;
    }
    // Only an admin's repair displaces a plan, or passes a freeze.
    if checked && let Some(lock) = &workspace.status.lock {
        return Err(lock.refusal(Code::Locked, "Wait for it to end."));
    }
    if checked && let Some(freeze) = &workspace.status.freeze {
        return Err(freeze.refusal());
    }
    clear_the_way(&mut workspace, options.expect_version).await?;
    if checked && let Err(conflict) = check_succession(document.serial, &document.lineage, head.as_ref(), true) {
        return Err(write::keep_refused(app, workspace, &file, None, "version.upload", conflict).await?);
    }

    let provenance =
        Provenance { written_at: options.written_at, ..Provenance::repair(Origin::Import, &options.reason) };
    let stored = contents::append(app, &mut workspace, &file, provenance).await?;
    workspace.mark_promoted(&sent, stored.version).await?;
    let info = workspace.version(stored.version).await?;
    let details = json!({ "version": info.version, "serial": info.serial, "force": force, "verbatim": options.verbatim, "reason": options.reason });
    workspace.commit(Event::new("version.upload", details)).await?;
    Ok((info, true))
}
