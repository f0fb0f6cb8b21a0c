//! Rolling back: an earlier version is appended again.

use serde_json::json;

use super::replace::{finish, replace_head, reserve_for};
use crate::{
    api::{
        repair::{Repair, Repaired, Rollback},
        version::{VersionFilter, VersionInfo},
    },
    authz::{Administer, Permit, Visibility},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        text::check_reason,
        topic::Topic,
        version::Origin,
    },
    engine::contents,
    service::{App, estate, naming::Known, protocol::locks},
    store::{Mode, Provenance, Workspace},
};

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
    let content = contents::load(&app.engine, &mut workspace, source.stored()).await?;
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
