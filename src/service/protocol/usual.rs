//! The usual lock, read, write and unlock, for a principal that is only recalled.
//!
//! Each takes effect in one statement, which also checks the principal's [grounds](crate::domain::actor::Grounds).
//! Whatever does not succeed is left to the ordinary way. So nothing is refused here, and no error tells of the data.

use bytes::Bytes;

use super::{
    read::Served,
    receive::{self, Envelope},
    write::{self, Purpose, WriteRequest},
};
use crate::{
    authz::{Plan, Read, Recalled, Write},
    domain::{
        error::{Code, Error, Result},
        lock::LockRequest,
        lock_body::LockBody,
        names::Target,
    },
    engine::Held,
    service::App,
};

/// Keeps only the errors that end a long wait, which the ordinary way would sit out again.
fn unless_unusual<T: Default>(outcome: Result<T>) -> Result<T> {
    let ends_wait = |error: &Error| matches!(error.code, Code::DatabaseUnavailable | Code::Busy | Code::KeyUnavailable);
    outcome.or_else(|error| if ends_wait(&error) { Err(error) } else { Ok(T::default()) })
}

async fn once(app: &App, size: usize, attempt: impl Future<Output = Result<bool>>) -> Result<bool> {
    Ok(unless_unusual(app.store.patience().try_once(size, attempt).await)?.unwrap_or(false))
}

pub async fn lock(app: &App, caller: &Recalled, target: &Target, request: &LockRequest) -> Result<bool> {
    let Some(permit) = caller.permit::<Plan>(target) else { return Ok(false) };
    once(app, 0, app.store.lock_at_once(&permit, request)).await
}

pub async fn unlock(app: &App, caller: &Recalled, target: &Target, body: &LockBody) -> Result<bool> {
    let Some(permit) = caller.permit::<Plan>(target) else { return Ok(false) };
    once(app, 0, app.store.unlock_at_once(&permit, body)).await
}

pub async fn read(app: &App, caller: &Recalled, target: &Target, gzip: bool) -> Result<Option<Held<Served>>> {
    let Some(permit) = caller.permit::<Read>(target) else { return Ok(None) };
    let Some(Held { value: head, room }) = app.engine.likely_head(&permit) else { return Ok(None) };
    if !once(app, 0, app.store.read_at_once(&permit, head.workspace, head.stored)).await? {
        return Ok(None);
    }
    let bytes = if gzip { app.engine.gzipped(&room, &head).await? } else { head.content.bytes.clone() };
    Ok(Some(Held { value: Served { stored: head.stored, bytes }, room }))
}

/// A write under a lock, as it has arrived.
pub struct Sent {
    pub lock_id: String,
    pub envelope: Envelope,
    pub chunks: Vec<Bytes>,
}

pub async fn write(app: &App, caller: &Recalled, target: &Target, sent: Sent) -> Result<bool> {
    let Some(permit) = caller.permit::<Write>(target) else { return Ok(false) };
    let Sent { lock_id, envelope, chunks } = sent;
    let receiving = async {
        let mut arrival = receive::begin(app, &permit, envelope)?;
        for chunk in chunks {
            arrival.add(chunk).await?;
        }
        arrival.finish_unchecked().await.map(Some)
    };
    let Some((Held { value: upload, room }, checksum)) = unless_unusual(receiving.await)? else { return Ok(false) };
    let request =
        WriteRequest { upload, checksum, lock_id: Some(lock_id), objection: None, purpose: Purpose::AsLocked };
    let storing = async { Ok(write::write_at_once(app, &permit, &request, &room).await?.is_some()) };
    once(app, room.state_size(), storing).await
}
