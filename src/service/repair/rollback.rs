//! Rolling back: an earlier version is appended again.

use super::replace::{Onlookers, Replacement, check_redaction_is_allowed};
use crate::{
    api::{
        repair::{Repair, Repaired, Rollback},
        version::{VersionFilter, VersionInfo},
    },
    authz::{Administer, Permit, Principal},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        text::check_reason,
        version::Origin,
    },
    engine::{Held, Reservation},
    service::{App, naming::Known},
    store::{Edit, Provenance, Workspace},
};

pub async fn rollback(
    app: &App,
    principal: &Principal,
    permit: &Permit<Administer>,
    request: Rollback,
) -> Result<Held<Repaired>> {
    if !request.dry_run {
        check_reason(request.reason.as_deref().unwrap_or_default())?;
    }
    let onlookers = Onlookers::of(app, principal, permit).await?;
    let mut room = app.engine.reservation(permit.actor()).with_answer();
    loop {
        let outcome = try_rollback(app, permit, &mut room, &request, &onlookers).await;
        if !room.fell_short() {
            return Ok(Held { value: onlookers.complete(outcome?).await?, room });
        }
    }
}

async fn try_rollback(
    app: &App,
    permit: &Permit<Administer>,
    room: &mut Reservation,
    request: &Rollback,
    onlookers: &Onlookers<'_>,
) -> Result<Replacement> {
    let mut workspace = app.engine.edit(permit, room).await.known()?;
    let source = chosen_version(&mut workspace, request).await?;
    let Rollback { reason, dry_run, expect_version, allow_redacted, .. } = request.clone();
    check_redaction_is_allowed(&format!("Version {}", source.version), source.redacted, allow_redacted)?;
    let content = workspace.load(source.stored()).await?;
    let repair = Repair { reason, dry_run, expect_version, allow_redacted };
    let mut replacement = Replacement::prepare(&mut workspace, content, &repair, onlookers).await?;
    let source_version = Some(source.version);
    replacement.report.source_version = source_version;
    replacement.set_redacted(source.redacted);
    if !dry_run {
        let provenance = Provenance { source_version, ..Provenance::repair(Origin::Rollback, &repair.reason) };
        let appended = replacement.append(&mut workspace, provenance).await?;
        let event = Event::WorkspaceRollback { appended, source_version: source.version, reason: repair.reason };
        workspace.commit(event).await?;
    }
    Ok(replacement)
}

async fn chosen_version(workspace: &mut Workspace<'_, Administer, Edit>, request: &Rollback) -> Result<VersionInfo> {
    let serial = match (request.serial, request.version) {
        (None, Some(version)) => return workspace.version(version).await,
        (Some(serial), None) => serial,
        _ => return Err(Error::invalid("Give either serial or version.")),
    };
    let filter = VersionFilter { serial: Some(serial), ..VersionFilter::default() };
    let mut found = workspace.versions_from(i64::MAX, &filter, 100).await?;
    if found.len() > 1 {
        let versions: Vec<_> = found.iter().map(|it| it.version).collect();
        let detail = format!("Serial {serial} belongs to versions {versions:?}. Name the version.");
        return Err(Error { versions, ..Error::new(Code::AmbiguousSerial, detail) });
    }
    found.pop().ok_or_else(|| Error::not_found(format!("No stored version has serial {serial}.")))
}
