//! What is recorded about versions and refused writes. None of it opens a state.

use uuid::Uuid;

use crate::{
    api::{
        changes::{Period, WorkspaceChange},
        cloud::{Counted, Stretch},
        page::{Page, Paging},
        version::{LastTouch, Measure, RefusedWrite, VersionFilter, VersionInfo},
    },
    authz::{Permit, Principal},
    domain::{error::Result, role::Role},
    service::{
        App,
        estate::{changes::hide_former_names, coverage},
        naming::Known,
        protocol::read::head_of,
    },
};

/// With the plain hash, someone who knows all of a state but one weak secret could test guesses. The keyed one differs
/// by workspace, or they could store their guesses in a workspace of their own and compare.
fn hide_hash<A>(app: &App, permit: &Permit<A>, workspace: Uuid, sha256: &mut String) {
    if !permit.has(Role::Reader) {
        *sha256 = hex::encode(app.keyed_hash(&[b"state hash", &workspace.as_bytes()[..], sha256.as_bytes()].concat()));
    }
}

pub async fn versions<A>(
    app: &App,
    permit: &Permit<A>,
    filter: &VersionFilter,
    paging: &Paging,
) -> Result<Page<VersionInfo>> {
    let mut workspace = app.store.view(permit).await.known()?;
    let mut page = workspace.versions(filter, paging).await?;
    page.items.iter_mut().for_each(|it| hide_hash(app, permit, workspace.status.id, &mut it.sha256));
    page.notes.extend(coverage::of_time_range(filter.since, filter.until));
    Ok(page)
}

/// With the workspace's ID.
pub async fn numbered_versions<A>(
    app: &App,
    permit: &Permit<A>,
    stretch: Stretch,
) -> Result<(Uuid, Counted<VersionInfo>)> {
    let mut workspace = app.store.view(permit).await.known()?;
    let mut page = workspace.numbered_versions(stretch).await?;
    page.items.iter_mut().for_each(|it| hide_hash(app, permit, workspace.status.id, &mut it.sha256));
    Ok((workspace.status.id, page))
}

pub async fn version<A>(app: &App, permit: &Permit<A>, version: i64) -> Result<VersionInfo> {
    let mut workspace = app.store.view(permit).await.known()?;
    let mut version = workspace.version(version).await?;
    hide_hash(app, permit, workspace.status.id, &mut version.sha256);
    Ok(version)
}

/// The number of the current version.
pub async fn latest<A>(app: &App, permit: &Permit<A>) -> Result<i64> {
    Ok(head_of(&app.store.view(permit).await.known()?)?.version)
}

pub async fn measures<A>(app: &App, permit: &Permit<A>, most: i64) -> Result<Vec<Measure>> {
    app.store.view(permit).await.known()?.measures(most).await
}

pub async fn timeline<A>(
    app: &App,
    principal: &Principal,
    permit: &Permit<A>,
    period: &Period,
    paging: &Paging,
) -> Result<Page<WorkspaceChange>> {
    let mut page = app.store.view(permit).await.known()?.timeline(period, paging).await?;
    hide_former_names(principal, &mut page.items);
    page.notes.extend(coverage::of_time_range(period.since, period.until));
    Ok(page)
}

pub async fn last_touches<A>(
    app: &App,
    permit: &Permit<A>,
    addresses: &[String],
    newest: i64,
) -> Result<Vec<LastTouch>> {
    app.store.view(permit).await.known()?.last_touches(addresses, newest).await
}

pub async fn refused_writes<A>(app: &App, permit: &Permit<A>) -> Result<Vec<RefusedWrite>> {
    let mut workspace = app.store.view(permit).await.known()?;
    let mut refused = workspace.refused_writes().await?;
    refused.iter_mut().for_each(|it| hide_hash(app, permit, workspace.status.id, &mut it.sha256));
    Ok(refused)
}

pub async fn refused_write<A>(app: &App, permit: &Permit<A>, id: Uuid) -> Result<RefusedWrite> {
    let mut workspace = app.store.view(permit).await.known()?;
    let mut refused = workspace.refused_write(id).await?;
    hide_hash(app, permit, workspace.status.id, &mut refused.sha256);
    Ok(refused)
}
