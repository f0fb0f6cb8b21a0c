//! Comparing two stored states.

use std::sync::Arc;

use uuid::Uuid;

use super::sight::Sight;
use crate::{
    api::version::VersionDiff,
    authz::Browse,
    domain::{error::Result, event::Event, version::Stored},
    engine::{Content, Held, Reading},
    service::{
        App,
        naming::{Known, check_may_open_refused},
    },
    tfstate::diff::Diff,
};

/// `to` is the latest version unless given, and `from` what `to` replaced. Version 0 is the empty state.
pub async fn diff(app: &App, sight: &Sight, from: Option<i64>, to: Option<i64>) -> Result<Held<VersionDiff>> {
    let permit = sight.browse();
    let mut workspace = app.engine.read(app.store.view(&permit).await.known()?).with_answer();
    let was_deleted = to.is_none() && workspace.status.deleted_head.is_some();
    let to = to.unwrap_or(workspace.status.last_version);
    let after = workspace.version(to).await?.stored();
    let follows_deletion = from.is_none() && workspace.follows_deletion(to).await?;
    let before = match from {
        Some(0) => None,
        Some(version) => Some(workspace.version(version).await?.stored()),
        None if follows_deletion => None,
        None => workspace.version_up_to(to - 1).await?.map(|version| version.stored()),
    };
    let is_default = from.is_none();
    let from = before.map_or(0, |before| before.version);
    let skips_purged = is_default && from < to - 1 && !follows_deletion;
    let note = skips_purged.then(|| {
        format!(
            "Version {}, which version {to} replaced, is purged. So this also shows what earlier versions changed.",
            to - 1
        )
    });
    let deleted = was_deleted.then(|| format!("The whole state was deleted after version {to}."));
    let note = note.into_iter().chain(deleted).reduce(|first, second| format!("{first} {second}"));

    make_room_for_both(&mut workspace, before, after).await?;
    let content = workspace.load(after).await?;
    let diff = compare(sight, &mut workspace, before, content).await?;
    sight.audit(&mut workspace, Event::VersionDiff { from, to }).await?;
    Ok(workspace.finish(VersionDiff { from, to, note, diff }))
}

/// From the current state to the refused one.
pub async fn refused_diff(app: &App, sight: &Sight, id: Uuid) -> Result<Held<Diff>> {
    let permit = sight.browse();
    let mut workspace = app.engine.read(app.store.view(&permit).await.known()?).with_answer();
    check_may_open_refused(&workspace)?;
    let refused = workspace.refused_write(id).await?.stored();
    let head = workspace.status.head_stored();

    make_room_for_both(&mut workspace, head, refused).await?;
    let content = workspace.load_refused(id, refused).await?;
    let diff = compare(sight, &mut workspace, head, content).await?;
    sight.audit(&mut workspace, Event::RefusedDiff { id }).await?;
    Ok(workspace.finish(diff))
}

async fn make_room_for_both(workspace: &mut Reading<'_, Browse>, before: Option<Stored>, after: Stored) -> Result<()> {
    workspace.make_room(after.size.max(before.map_or(0, |before| before.size))).await
}

async fn compare(
    sight: &Sight,
    workspace: &mut Reading<'_, Browse>,
    before: Option<Stored>,
    after: Arc<Content>,
) -> Result<Diff> {
    let before = match before {
        Some(stored) => Some(workspace.load(stored).await?),
        None => None,
    };
    let with_values = sight.shows_values();
    let compare = move || {
        let after = after.document_like(before.as_deref().and_then(Content::if_parsed))?;
        let before = before.as_deref().map(|before| before.document_like(Some(after))).transpose()?;
        Ok(Diff::between(before, after, with_values))
    };
    workspace.inspect(compare).await
}
