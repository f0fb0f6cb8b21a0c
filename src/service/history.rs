//! Reading history. Whatever hands out a value takes a `Read` permit, and is audited before it leaves.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::json;
use uuid::Uuid;

use super::{App, Known, cache::Content, contents, coverage, read::head_of};
use crate::{
    api::{
        page::{Page, Paging},
        version::{Blame, LastTouch, Measure, RefusedWrite, RunTotal, VersionFilter, VersionInfo},
    },
    authz::{Browse, MayRead, Permit, Read},
    domain::{
        error::{Error, Result},
        event::Event,
        version::Stored,
    },
    store::{View, Workspace},
    tfstate::{
        diff::Diff,
        listing::{self, InstanceInfo},
    },
};

/// A request that shows values only if a reader asks for them.
pub enum Sight {
    Shapes(Permit<Browse>),
    Values(Permit<Read>),
}

impl Sight {
    pub fn shows_values(&self) -> bool {
        matches!(self, Self::Values(_))
    }

    pub fn browse(&self) -> Permit<Browse> {
        match self {
            Self::Shapes(permit) => permit.to_browse(),
            Self::Values(permit) => permit.to_browse(),
        }
    }

    pub(super) async fn audit(&self, workspace: &mut Workspace<'_, Browse, View>, event: Event) -> Result<()> {
        if self.shows_values() { workspace.audit(event).await } else { Ok(()) }
    }
}

pub async fn versions<A>(
    app: &App,
    permit: &Permit<A>,
    filter: &VersionFilter,
    paging: &Paging,
) -> Result<Page<VersionInfo>> {
    let mut page = app.store.view(permit).await.known()?.versions(filter, paging).await?;
    page.notes.extend(coverage::of_time_range(filter.since, filter.until));
    Ok(page)
}

pub async fn version<A>(app: &App, permit: &Permit<A>, version: i64) -> Result<VersionInfo> {
    app.store.view(permit).await.known()?.version(version).await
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
    app.store.view(permit).await.known()?.refused_writes().await
}

pub async fn blame(app: &App, permit: &Permit<Browse>, address: &str, paging: &Paging) -> Result<Page<Blame>> {
    if address.is_empty() {
        return Err(Error::invalid("address is empty. Name a resource, an instance, a module or output.NAME."));
    }
    let mut workspace = app.store.view(permit).await.known()?;
    let mut page = workspace.blame(address, paging).await?;
    match workspace.unrecorded_versions().await? {
        0 => {}
        count => page.notes.push(format!(
            "Versions whose changes are unknown, because they or the one before are encrypted or in format 3: {count}."
        )),
    }
    Ok(page)
}

pub async fn state<A: MayRead>(app: &App, permit: &Permit<A>, version: i64) -> Result<Bytes> {
    let mut workspace = app.store.view(permit).await.known()?;
    let stored = workspace.version(version).await?.stored();
    let reservation = contents::reserve(app, &mut workspace, stored.size).await?;
    let content = contents::load(app, &mut workspace, stored).await?;
    workspace.audit(Event::new("version.state", json!({ "version": version }))).await?;
    Ok(reservation.attach(content.bytes.clone()))
}

pub async fn refused_state(app: &App, permit: &Permit<Read>, id: Uuid) -> Result<Bytes> {
    let mut workspace = app.store.view(permit).await.known()?;
    let refused = workspace.refused_write(id).await?;
    let reservation = contents::reserve(app, &mut workspace, refused.size as usize).await?;
    let content = contents::load_refused(app, &mut workspace, &refused).await?;
    workspace.audit(Event::new("refused.state", json!({ "id": id }))).await?;
    Ok(reservation.attach(content.bytes.clone()))
}

pub async fn resources(
    app: &App,
    sight: &Sight,
    version: i64,
    search: String,
    paging: &Paging,
) -> Result<Page<InstanceInfo>> {
    let (permit, with_ids) = (sight.browse(), sight.shows_values());
    let mut workspace = app.store.view(&permit).await.known()?;
    let stored = workspace.version(version).await?.stored();
    let _reservation = contents::reserve(app, &mut workspace, stored.size).await?;
    let content = contents::load(app, &mut workspace, stored).await?;
    let (skip, take) = (paging.after::<u32>()?.unwrap_or(0) as usize, paging.rows()? as usize);
    let found = app
        .workers
        .run(stored.size, move || listing::instances(content.document()?, &search, skip, take, with_ids))
        .await?;
    sight.audit(&mut workspace, Event::new("version.resources", json!({ "version": version }))).await?;
    Ok(paging.page(found, |_| skip + take - 1))
}

/// `to` is the latest version unless given, and `from` the one before `to`. Version 0 is the empty state.
pub async fn diff(app: &App, sight: &Sight, from: Option<i64>, to: Option<i64>) -> Result<(i64, i64, Diff)> {
    let permit = sight.browse();
    let mut workspace = app.store.view(&permit).await.known()?;
    let after = workspace.version(to.unwrap_or(workspace.status.last_version)).await?.stored();
    let before = match from {
        Some(0) => None,
        Some(version) => Some(workspace.version(version).await?),
        None => workspace.version_up_to(after.version - 1).await?,
    };
    let before = before.map(|version| version.stored());
    let _reservation = contents::reserve(app, &mut workspace, after.size.max(size_of(before))).await?;
    let content = contents::load(app, &mut workspace, after).await?;
    let diff = compare(app, sight, &mut workspace, before, content).await?;
    let (from, to) = (before.map_or(0, |before| before.version), after.version);
    sight.audit(&mut workspace, Event::new("version.diff", json!({ "from": from, "to": to }))).await?;
    Ok((from, to, diff))
}

/// From the current state to the refused one.
pub async fn refused_diff(app: &App, sight: &Sight, id: Uuid) -> Result<Diff> {
    let permit = sight.browse();
    let mut workspace = app.store.view(&permit).await.known()?;
    let (refused, head) = (workspace.refused_write(id).await?, workspace.status.head.as_ref().map(|head| head.stored));
    let _reservation = contents::reserve(app, &mut workspace, size_of(head).max(refused.size as usize)).await?;
    let content = contents::load_refused(app, &mut workspace, &refused).await?;
    let diff = compare(app, sight, &mut workspace, head, content).await?;
    sight.audit(&mut workspace, Event::new("refused.diff", json!({ "id": id }))).await?;
    Ok(diff)
}

fn size_of(stored: Option<Stored>) -> usize {
    stored.map_or(0, |stored| stored.size)
}

async fn compare(
    app: &App,
    sight: &Sight,
    workspace: &mut Workspace<'_, Browse, View>,
    before: Option<Stored>,
    after: Arc<Content>,
) -> Result<Diff> {
    let (size, with_values) = (size_of(before).saturating_add(after.bytes.len()), sight.shows_values());
    let before = contents::load_if_any(app, workspace, before).await?;
    let work = move || {
        Ok(Diff::between(before.as_deref().map(Content::document).transpose()?, after.document()?, with_values))
    };
    app.workers.run(size, work).await
}
