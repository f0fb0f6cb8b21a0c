//! From stored objects to a state's verified bytes.

use std::{sync::Arc, time::Duration};

use uuid::Uuid;

use super::{Content, Engine, Reservation};
use crate::{
    codec::{
        keys::DataKey,
        object::{Base, Place, Slot},
    },
    domain::{
        error::{Code, Error, Result},
        version::Stored,
    },
    store::{Mode, SealedLink, Status, Workspace},
};

pub(super) fn version_place(workspace: Uuid, stored: Stored) -> Place {
    Place { workspace, slot: Slot::Version(stored.version), size: stored.size, sha256: stored.sha256 }
}

pub(super) fn refused_place(workspace: Uuid, id: Uuid, stored: Stored) -> Place {
    Place { slot: Slot::RefusedWrite(id), ..version_place(workspace, stored) }
}

/// Generously.
fn time_to_load(stored: Stored) -> Duration {
    Duration::from_millis(1000 + 10 * (stored.size as u64 >> 20))
}

/// None if an object is damaged. Damage to older versions must not stop a new one from being stored.
pub fn unless_damaged<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.code == Code::Damaged => {
            tracing::error!(error = error.report(), "a write found damage, and builds on none of it");
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

impl Engine {
    pub(super) async fn data_key(&self, status: &Status) -> Result<DataKey> {
        let missing = || Error::new(Code::Damaged, "The workspace's data key is missing.");
        let wrapped = status.key.as_ref().ok_or_else(missing)?;
        Ok(self.keyring.unwrap(status.id, wrapped).await?.data_key())
    }

    pub(super) async fn load<A, M: Mode>(
        &self,
        workspace: &mut Workspace<'_, A, M>,
        room: &Reservation,
        stored: Stored,
    ) -> Result<Arc<Content>> {
        let id = workspace.status.id;
        let is_head = workspace.status.head_stored() == Some(stored);
        if is_head {
            self.cache.note_head(workspace.permit.target(), id, stored);
        }
        if let Some(content) = self.cache.get(id, stored.sha256) {
            return Ok(content);
        }
        // An edit does not stand in line: it holds a connection, and the one ahead may be waiting for one.
        workspace.rest();
        let key = (id, stored.version, stored.sha256);
        let mut turn = if M::RESTS { self.loads.turn_within(&key, time_to_load(stored)).await } else { None };
        if let Some(Some(content)) = turn.as_deref() {
            return Ok(content.clone());
        }
        let (found, content) = self.rebuild(workspace, room, stored).await?;
        self.cache.insert(id, found.sha256, content.clone());
        // A client would take the marker for the current value.
        if found != stored && is_head {
            return Err(Error::new(Code::Busy, "The state has just been replaced, and redacted. Ask again."));
        }
        if let Some(left) = turn.as_deref_mut().filter(|_| found == stored) {
            *left = Some(content.clone());
        }
        Ok(content)
    }

    /// From the database's own bytes, past the cache. With its size and hash as they are now, since a view holds no
    /// row, and the version may have been redacted since it was looked up.
    pub(super) async fn rebuild<A, M: Mode>(
        &self,
        workspace: &mut Workspace<'_, A, M>,
        room: &Reservation,
        stored: Stored,
    ) -> Result<(Stored, Arc<Content>)> {
        let chain = workspace.chain(stored.version).await?;
        let stored = chain.last().map_or(stored, |own| own.link.stored);
        workspace.rest();
        let key = self.data_key(&workspace.status).await?;
        let wanted = version_place(workspace.status.id, stored);
        let size = chain.iter().map(|object| object.link.stored.size).fold(0, usize::saturating_add);
        Ok((stored, room.compute(size, move || open_chain(&key, wanted, chain)).await?))
    }

    pub(super) async fn load_refused<A, M: Mode>(
        &self,
        workspace: &mut Workspace<'_, A, M>,
        room: &Reservation,
        id: Uuid,
    ) -> Result<Arc<Content>> {
        let (stored, sealed) = workspace.refused_object(id).await?;
        workspace.rest();
        let key = self.data_key(&workspace.status).await?;
        let place = refused_place(workspace.status.id, id, stored);
        let open = move || {
            let bytes = place.open(&key, sealed, None)?;
            place.verify(&bytes)?;
            Ok(Content::new(bytes.into()))
        };
        room.compute(place.size, open).await
    }
}

/// Opens the keyframe, and then each delta against the version before it in the chain.
fn open_chain(key: &DataKey, wanted: Place, chain: Vec<SealedLink>) -> Result<Arc<Content>> {
    let mut version = None;
    let mut bytes = Vec::new();
    for SealedLink { link, sealed } in chain {
        let base = version.map(|version| Base { version, content: &bytes });
        bytes = version_place(wanted.workspace, link.stored).open(key, sealed, base)?;
        version = Some(link.stored.version);
    }
    wanted.verify(&bytes)?;
    Ok(Content::new(bytes.into()))
}
