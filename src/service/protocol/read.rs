//! A client's read of the current state.

use std::sync::Arc;

use bytes::Bytes;

use crate::{
    api::version::VersionInfo,
    authz::{Permit, Read},
    domain::{
        error::{Code, Error, Result},
        version::Stored,
    },
    engine::{Content, Held, Reading},
    service::{App, naming::check_name_is_usable},
    store::{Patience, View, Workspace},
};

/// The head, as it is sent.
pub struct Served {
    pub stored: Stored,
    pub bytes: Bytes,
}

pub(in crate::service) fn head_of<A>(workspace: &Workspace<'_, A, View>) -> Result<Stored> {
    check_name_is_usable(workspace)?;
    workspace.status.head_stored().ok_or_else(|| no_state(workspace.permit))
}

pub(in crate::service) fn no_state<A>(permit: &Permit<A>) -> Error {
    Error::new(Code::NoState, format!("{} holds no state.", permit.target()))
}

/// What a read would serve, without serving it.
pub async fn peek(app: &App, permit: &Permit<Read>) -> Result<Stored> {
    head_of(&app.store.patiently(|| app.store.view(permit)).await?)
}

/// The workspace, with its head if it has one.
pub(in crate::service) async fn load_head<'a, A>(
    app: &'a App,
    permit: &'a Permit<A>,
) -> Result<(Reading<'a, A>, Option<(Stored, Arc<Content>)>)> {
    let mut patience = app.store.patience();
    loop {
        let mut workspace = app.engine.read(app.store.patiently(|| app.store.view(permit)).await?);
        check_name_is_usable(&workspace)?;
        let Some(head) = workspace.status.head_stored() else { return Ok((workspace, None)) };
        // Apart from the load, since a wait for memory is no sign that the database is away.
        workspace.make_room(head.size).await?;
        match patience.try_once(head.size, workspace.load(head)).await {
            Ok(Some(content)) => return Ok((workspace, Some((head, content)))),
            Ok(None) => {}
            // The head was replaced and pruned meanwhile. A client would take this 404 for "no state".
            Err(error) if error.code == Code::VersionPurged => {}
            Err(error) => return Err(error),
        }
    }
}

/// Like [`load_head`], with the read in the audit trail. With `wanted`, a head of another version is not read.
async fn read_head<'a>(
    app: &'a App,
    permit: &'a Permit<Read>,
    wanted: Option<i64>,
) -> Result<(Reading<'a, Read>, Option<(Stored, Arc<Content>)>)> {
    let mut patience = app.store.patience();
    loop {
        let (mut workspace, head) = load_head(app, permit).await?;
        if wanted.is_some_and(|version| version != workspace.status.head_version()) {
            return Ok((workspace, None));
        }
        if note_read(&mut workspace, &mut patience).await? {
            return Ok((workspace, head));
        }
    }
}

/// Tries again without loading the head anew. False if the database no longer has that head.
async fn note_read(workspace: &mut Reading<'_, Read>, patience: &mut Patience) -> Result<bool> {
    loop {
        match patience.try_once(0, workspace.note_read()).await? {
            Some(is_noted) => return Ok(is_noted),
            None => workspace.rest(),
        }
    }
}

async fn serve(
    mut workspace: Reading<'_, Read>,
    stored: Stored,
    content: &Arc<Content>,
    gzip: bool,
) -> Result<Held<Served>> {
    let bytes = if gzip { workspace.gzipped(stored, content).await? } else { content.bytes.clone() };
    Ok(workspace.finish(Served { stored, bytes }))
}

/// The bytes are compressed if `gzip`.
pub async fn read(app: &App, permit: &Permit<Read>, gzip: bool) -> Result<Held<Served>> {
    let (workspace, head) = read_head(app, permit, None).await?;
    let (stored, content) = head.ok_or_else(|| no_state(permit))?;
    serve(workspace, stored, &content, gzip).await
}

/// The first step of a read in two. A client that finds no state takes no second one, and so has read it here.
pub async fn current_version(app: &App, permit: &Permit<Read>) -> Result<VersionInfo> {
    let look = || async {
        let mut workspace = app.store.view(permit).await?;
        check_name_is_usable(&workspace)?;
        match workspace.status.head_stored() {
            Some(head) => workspace.version(head.version).await.map(Some),
            None => workspace.note_read().await.map(|_| None),
        }
    };
    match app.store.patiently(look).await {
        // The head was replaced and pruned meanwhile. A client would take this 404 for "no state".
        Err(error) if error.code == Code::VersionPurged => {
            Err(Error::new(Code::Busy, "The state has just changed. Ask again."))
        }
        found => found?.ok_or_else(|| no_state(permit)),
    }
}

/// The second step. None if `version` is not the current one.
pub async fn read_if_current(
    app: &App,
    permit: &Permit<Read>,
    version: i64,
    gzip: bool,
) -> Result<Option<Held<Served>>> {
    if app.store.patiently(|| app.store.view(permit)).await?.status.head_version() != version {
        return Ok(None);
    }
    let (workspace, head) = read_head(app, permit, Some(version)).await?;
    let Some((stored, content)) = head else { return Ok(None) };
    serve(workspace, stored, &content, gzip).await.map(Some)
}
