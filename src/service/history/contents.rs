//! What one stored state holds. Whatever hands out a value takes a `Read` permit, and is audited before it leaves.

use bytes::Bytes;
use uuid::Uuid;

use super::sight::Sight;
use crate::{
    api::page::{Page, Paging},
    authz::{MayRead, Permit, Read},
    domain::{error::Result, event::Event},
    engine::Held,
    service::{
        App,
        naming::{Known, check_may_open_refused},
        protocol::read::{load_head, no_state},
    },
    tfstate::{
        listing::{self, InstanceInfo},
        outputs::{self, OutputInfo},
    },
};

pub async fn state<A: MayRead>(app: &App, permit: &Permit<A>, version: i64) -> Result<Held<Bytes>> {
    let mut workspace = app.engine.read(app.store.view(permit).await.known()?);
    let stored = workspace.version(version).await?.stored();
    let content = workspace.load(stored).await?;
    workspace.audit(Event::VersionState { version }).await?;
    Ok(workspace.finish(content.bytes.clone()))
}

pub async fn refused_state(app: &App, permit: &Permit<Read>, id: Uuid) -> Result<Held<Bytes>> {
    let mut workspace = app.engine.read(app.store.view(permit).await.known()?);
    check_may_open_refused(&workspace)?;
    let stored = workspace.refused_write(id).await?.stored();
    let content = workspace.load_refused(id, stored).await?;
    workspace.audit(Event::RefusedState { id }).await?;
    Ok(workspace.finish(content.bytes.clone()))
}

/// The instances whose address holds `search`.
pub async fn resources(
    app: &App,
    sight: &Sight,
    version: i64,
    search: String,
    paging: &Paging,
) -> Result<Held<Page<InstanceInfo>>> {
    let permit = sight.browse();
    let mut workspace = app.engine.read(app.store.view(&permit).await.known()?).with_answer();
    let stored = workspace.version(version).await?.stored();
    let content = workspace.load(stored).await?;

    let with_ids = sight.shows_values();
    let skip = paging.skipped()? as usize;
    let take = paging.rows()? as usize;
    let list = move || listing::instances(content.document()?, &search, skip, take, with_ids);
    let page = paging.page_by_position(workspace.inspect(list).await?)?;
    sight.audit(&mut workspace, Event::VersionResources { version }).await?;
    Ok(workspace.finish(page))
}

/// The current state's outputs by name.
pub async fn outputs(app: &App, sight: &Sight, paging: &Paging) -> Result<Held<Page<OutputInfo>>> {
    let permit = sight.browse();
    app.store.view(&permit).await.known()?;
    let (mut workspace, head) = load_head(app, &permit).await?;
    let (head, content) = head.ok_or_else(|| no_state(&permit))?;

    let with_values = sight.shows_values();
    let paging = paging.clone();
    let page = workspace.inspect(move || paging.slice(outputs::list(content.document()?, with_values)?)).await?;
    sight.audit(&mut workspace, Event::OutputsList { version: head.version }).await?;
    Ok(workspace.finish(page))
}
