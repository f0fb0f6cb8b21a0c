//! What one stored state holds. Whatever hands out a value takes a `Read` permit, and is audited before it leaves.

use bytes::Bytes;
use serde_json::json;
use uuid::Uuid;

use super::sight::Sight;
use crate::{
    api::page::{Page, Paging},
    authz::{MayRead, Permit, Read},
    domain::{error::Result, event::Event},
    engine::contents,
    service::{App, naming::Known, protocol::read::head_of},
    tfstate::{
        listing::{self, InstanceInfo},
        outputs::{self, OutputInfo},
    },
};

pub async fn state<A: MayRead>(app: &App, permit: &Permit<A>, version: i64) -> Result<Bytes> {
    let mut workspace = app.store.view(permit).await.known()?;
    let stored = workspace.version(version).await?.stored();
    let reservation = contents::reserve(&app.engine, &mut workspace, stored.size).await?;
    let content = contents::load(&app.engine, &mut workspace, stored).await?;
    workspace.audit(Event::new("version.state", json!({ "version": version }))).await?;
    Ok(reservation.attach(content.bytes.clone()))
}

pub async fn refused_state(app: &App, permit: &Permit<Read>, id: Uuid) -> Result<Bytes> {
    let mut workspace = app.store.view(permit).await.known()?;
    let refused = workspace.refused_write(id).await?;
    let reservation = contents::reserve(&app.engine, &mut workspace, refused.size as usize).await?;
    let content = contents::load_refused(&app.engine, &mut workspace, &refused).await?;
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
    let _reservation = contents::reserve(&app.engine, &mut workspace, stored.size).await?;
    let content = contents::load(&app.engine, &mut workspace, stored).await?;
    let (skip, take) = (paging.after::<u32>()?.unwrap_or(0) as usize, paging.rows()? as usize);
    let found = app
        .engine
        .workers
        .run(stored.size, move || listing::instances(content.document()?, &search, skip, take, with_ids))
        .await?;
    sight.audit(&mut workspace, Event::new("version.resources", json!({ "version": version }))).await?;
    Ok(paging.page(found, |_| skip + take - 1))
}

/// The current state's outputs by name.
pub async fn outputs(app: &App, sight: &Sight) -> Result<Vec<OutputInfo>> {
    let (permit, with_values) = (sight.browse(), sight.shows_values());
    let mut workspace = app.store.view(&permit).await.known()?;
    let head = head_of(&workspace)?;
    let _reservation = contents::reserve(&app.engine, &mut workspace, head.size).await?;
    let content = contents::load(&app.engine, &mut workspace, head).await?;
    let found = app.engine.workers.run(head.size, move || outputs::list(content.document()?, with_values)).await?;
    sight.audit(&mut workspace, Event::new("outputs.list", json!({ "version": head.version }))).await?;
    Ok(found)
}
