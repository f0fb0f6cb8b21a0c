//! What is recorded about versions and refused writes. None of it opens a state.

use uuid::Uuid;

use crate::{
    api::{
        cloud::{Counted, Stretch},
        page::{Page, Paging},
        version::{LastTouch, Measure, RefusedWrite, RunTotal, VersionFilter, VersionInfo},
    },
    authz::Permit,
    domain::{error::Result, role::Role},
    service::{App, estate::coverage, naming::Known, protocol::read::head_of},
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

/// The highest number that a version has had, even if it is gone; 0 for none.
pub async fn last_number<A>(app: &App, permit: &Permit<A>) -> Result<i64> {
    Ok(app.store.view(permit).await?.status.last_version)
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

/// Of the runs on a page of versions.
pub async fn run_totals<A>(app: &App, permit: &Permit<A>, page: &[VersionInfo]) -> Result<Vec<RunTotal>> {
    let Some((newest, oldest)) = page.first().zip(page.last()) else { return Ok(Vec::new()) };
    app.store.view(permit).await.known()?.run_totals(oldest.run, newest.version).await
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
