//! Puts another state in the head's place. It appends a version, and never rewrites history.

use std::sync::Arc;

use crate::{
    api::{
        estate::{Affected, Dependency},
        repair::{OTHER_LINEAGE, Repair, Repaired},
    },
    authz::{Administer, MayWrite},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        lock::Ending,
        write_rule::check_serial_leaves_room,
    },
    engine::{cache::Content, contents, upload::Upload},
    service::{App, naming::check_name_is_usable, protocol::locks},
    store::{Edit, Mode, Provenance, Workspace},
    tfstate::{
        Format,
        diff::{Diff, ownership_changes},
    },
};

/// Checks that the head is the expected one, and that no run is writing. A plan's lock gives way.
pub(in crate::service) async fn clear_the_way<A: MayWrite>(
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

pub(in crate::service) async fn displace_plan<A: MayWrite>(workspace: &mut Workspace<'_, A, Edit>) -> Result<()> {
    match workspace.status.lock.clone() {
        Some(lock) if lock.body.is_plan() => locks::end(workspace, &lock, Ending::Displaced, None).await.map(drop),
        Some(lock) => Err(lock.in_the_way(workspace.permit.target())),
        None => Ok(()),
    }
}

/// The same state under a serial above every earlier one, so that saved plans are stale and the next apply works.
/// Refused writes count, since their `errored.tfstate` may still be lying around.
pub(in crate::service) async fn with_next_serial<A>(
    app: &App,
    workspace: &mut Workspace<'_, A, Edit>,
    content: Arc<Content>,
) -> Result<Upload> {
    let refused = workspace.refused_writes().await?.into_iter().map(|it| it.serial);
    let usable = refused.filter(|serial| check_serial_leaves_room(*serial, workspace.status.head.as_ref()).is_ok());
    let highest = usable.fold(workspace.status.highest_serial, i64::max);
    let serial = highest.checked_add(1).ok_or_else(|| Error::invalid("No higher serial is left."))?;
    app.engine.workers.run(content.bytes.len(), move || Ok(Upload::of(content.document()?.with_serial(serial)?))).await
}

/// Puts `content` in the head's place unless it is a dry run. The caller commits.
pub(super) async fn replace_head(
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
    let (diff, [forgets, reclaims]) =
        match contents::load_if_any(&app.engine, workspace, head.map(|head| head.stored)).await {
            Err(error) if error.code == Code::Damaged => (Diff::unavailable(error.detail), Default::default()),
            before => {
                let (before, after) = (before?, upload.content.clone());
                let compare = move || {
                    let (before, after) = (before.as_deref().map(Content::document).transpose()?, after.document()?);
                    Ok((Diff::between(before, after, false), ownership_changes(before, after)))
                };
                app.engine.workers.run(usize::MAX, compare).await?
            }
        };
    let (previous_version, source_version) = (workspace.status.head_version(), provenance.source_version);
    let version = workspace.status.last_version + 1;
    if !request.dry_run {
        let provenance = Provenance { base_version: Some(previous_version), ..provenance };
        contents::append(&app.engine, workspace, &upload, provenance).await?;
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

pub(super) async fn finish(
    workspace: Workspace<'_, Administer, Edit>,
    event: Event,
    repaired: Repaired,
) -> Result<Repaired> {
    if !repaired.dry_run {
        workspace.commit(event.with("version", repaired.version).with("serial", repaired.serial)).await?;
    }
    Ok(repaired)
}

/// Sets memory aside before the row lock is taken.
pub(super) async fn reserve_for<M: Mode>(
    app: &App,
    mut workspace: Workspace<'_, Administer, M>,
    size: i64,
) -> Result<impl Sized + use<M>> {
    let head = workspace.status.head.as_ref().map_or(0, |head| head.stored.size);
    contents::reserve(&app.engine, &mut workspace, head.max(size as usize)).await
}
