//! Comparing two stored states.

use std::sync::Arc;

use serde_json::json;
use uuid::Uuid;

use super::sight::Sight;
use crate::{
    authz::Browse,
    domain::{error::Result, event::Event, version::Stored},
    engine::{cache::Content, contents},
    service::{App, naming::Known},
    store::{View, Workspace},
    tfstate::diff::Diff,
};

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
    let _reservation = contents::reserve(&app.engine, &mut workspace, after.size.max(size_of(before))).await?;
    let content = contents::load(&app.engine, &mut workspace, after).await?;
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
    let _reservation = contents::reserve(&app.engine, &mut workspace, size_of(head).max(refused.size as usize)).await?;
    let content = contents::load_refused(&app.engine, &mut workspace, &refused).await?;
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
    let before = contents::load_if_any(&app.engine, workspace, before).await?;
    let work = move || {
        Ok(Diff::between(before.as_deref().map(Content::document).transpose()?, after.document()?, with_values))
    };
    app.engine.workers.run(size, work).await
}
