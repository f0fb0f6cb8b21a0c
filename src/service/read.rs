//! A client's read of the current state.

use bytes::Bytes;
use serde_json::json;

use super::{App, budget::Reservation, check_name_is_usable, contents};
use crate::{
    authz::{Permit, Read},
    domain::{
        audit::Event,
        error::{Code, Error, Result},
        version::Stored,
    },
    store::{View, Workspace},
};

fn head_of(workspace: &Workspace<'_, Read, View>) -> Result<Stored> {
    check_name_is_usable(workspace)?;
    let none = || Error::new(Code::NoState, format!("{} holds no state.", workspace.permit.target()));
    workspace.status.head.as_ref().map(|head| head.stored).ok_or_else(none)
}

/// What a read would serve, without serving it.
pub async fn peek(app: &App, permit: &Permit<Read>) -> Result<Stored> {
    head_of(&app.store.patiently(|| app.store.view(permit)).await?)
}

enum Outcome {
    Served(Stored, Bytes, Option<Reservation>),
    /// The head is this large, and needs memory or time set aside first.
    Large(usize),
}

pub async fn read(app: &App, permit: &Permit<Read>) -> Result<(Stored, Bytes)> {
    let (mut room, mut reservation) = (0, None);
    loop {
        match app.store.patiently_for_size(room, || attempt(app, permit, room)).await? {
            Outcome::Served(stored, bytes, own) => {
                let reservation = own.or(reservation).expect("one of the two made room");
                return Ok((stored, reservation.attach(bytes)));
            }
            Outcome::Large(size) => {
                drop(reservation);
                (room, reservation) = (size, Some(app.budget.reserve(size).await?));
            }
        }
    }
}

/// `room` is the size that the caller has set memory and time aside for.
async fn attempt(app: &App, permit: &Permit<Read>, room: usize) -> Result<Outcome> {
    let mut workspace = app.store.view(permit).await?;
    let head = match head_of(&workspace) {
        Err(error) if error.code == Code::NoState => return workspace.note_read().await.and(Err(error)),
        head => head?,
    };
    let mut reservation = None;
    // A head that grew a little during the wait must not send the reader to the back of the queue.
    if head.size > room.saturating_mul(2) || room == 0 {
        reservation = app.budget.try_reserve(head.size).filter(|_| head.size <= QUICK_STATE);
        if reservation.is_none() {
            return Ok(Outcome::Large(head.size.max(1)));
        }
    }
    let content = contents::load(app, &mut workspace, head).await?;
    workspace.note_read().await?;
    workspace.audit(Event::new("state.read", json!({ "version": head.version }))).await?;
    Ok(Outcome::Served(head, content.bytes.clone(), reservation))
}

/// Rebuilds well within any `database_wait`.
const QUICK_STATE: usize = 32 << 20;
