//! A client's read of the current state.

use std::{io::Write, sync::Arc};

use bytes::Bytes;
use flate2::{Compression, write::GzEncoder};
use serde_json::json;
use uuid::Uuid;

use crate::{
    authz::{Permit, Read},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        version::Stored,
    },
    engine::{budget::Reservation, cache::Content, contents},
    service::{App, naming::check_name_is_usable},
    store::{View, Workspace},
};

pub(in crate::service) fn head_of<A>(workspace: &Workspace<'_, A, View>) -> Result<Stored> {
    check_name_is_usable(workspace)?;
    let none = || Error::new(Code::NoState, format!("{} holds no state.", workspace.permit.target()));
    workspace.status.head.as_ref().map(|head| head.stored).ok_or_else(none)
}

/// What a read would serve, without serving it.
pub async fn peek(app: &App, permit: &Permit<Read>) -> Result<Stored> {
    head_of(&app.store.patiently(|| app.store.view(permit)).await?)
}

enum Outcome {
    Served(Uuid, Stored, Arc<Content>, Option<Reservation>),
    /// The head is this large, and needs memory or time set aside first.
    Large(usize),
}

/// The head, and its bytes: compressed if `gzip`.
pub async fn read(app: &App, permit: &Permit<Read>, gzip: bool) -> Result<(Stored, Bytes)> {
    let (mut room, mut reservation) = (0, None);
    loop {
        match app.store.patiently_for_size(room, || attempt(app, permit, room)).await? {
            Outcome::Served(workspace, stored, content, own) => {
                let bytes = if gzip { gzipped(app, workspace, stored, &content).await? } else { content.bytes.clone() };
                let reservation = own.or(reservation).expect("one of the two made room");
                return Ok((stored, reservation.attach(bytes)));
            }
            Outcome::Large(size) => {
                drop(reservation);
                (room, reservation) = (size, Some(app.engine.budget.reserve(size).await?));
            }
        }
    }
}

async fn gzipped(app: &App, workspace: Uuid, stored: Stored, content: &Arc<Content>) -> Result<Bytes> {
    let compress = || {
        let bytes = content.bytes.clone();
        app.engine.workers.run(bytes.len(), move || {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
            encoder
                .write_all(&bytes)
                .and_then(|()| encoder.finish())
                .map(|it| it.into_boxed_slice().into())
                .map_err(Error::internal)
        })
    };
    let is_new = !content.gzipped.initialized();
    let bytes = content.gzipped.get_or_try_init(compress).await?.clone();
    if is_new {
        // It weighs more now.
        app.engine.cache.insert(workspace, stored.sha256, content.clone());
    }
    Ok(bytes)
}

/// `room` is the size that the caller has set memory and time aside for.
async fn attempt(app: &App, permit: &Permit<Read>, room: usize) -> Result<Outcome> {
    let mut workspace = app.store.view(permit).await?;
    let head = match head_of(&workspace) {
        Err(error) if error.code == Code::NoState => return workspace.note_read(None).await.and(Err(error)),
        head => head?,
    };
    let mut reservation = None;
    // A head that grew a little during the wait must not send the reader to the back of the queue.
    if head.size > room.saturating_mul(2) || room == 0 {
        reservation = app.engine.budget.try_reserve(head.size).filter(|_| head.size <= QUICK_STATE);
        if reservation.is_none() {
            return Ok(Outcome::Large(head.size.max(1)));
        }
    }
    let content = contents::load(&app.engine, &mut workspace, head).await?;
    workspace.note_read(Some(Event::new("state.read", json!({ "version": head.version })))).await?;
    Ok(Outcome::Served(workspace.status.id, head, content, reservation))
}

/// Rebuilds well within any `database_wait`.
const QUICK_STATE: usize = 32 << 20;
