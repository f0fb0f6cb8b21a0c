//! Reading and storing states while rows are locked.
//!
//! Memory is reserved before a row is locked, never while it is: a request that waited for memory with a row in hand
//! would hold up that workspace, and could be waiting for a request that needs the row.

use std::sync::{Arc, atomic::Ordering};

use tokio::sync::SemaphorePermit;

use super::{Content, Engine, Reservation, budget::SMALL_STATE, contents::version_place, workers::Purpose};
use crate::{
    api::version::RefusedWrite,
    authz::{Administer, MayLock, Permit},
    codec::{keys::DataKey, object::Base},
    domain::{
        error::{Error, Result},
        event::Event,
        version::Stored,
    },
    store::{Edit, Workspace},
};

/// An edit of a workspace, with memory for its head. Loading a larger state fails the edit: a caller that loads others
/// than the head starts again for as long as [`Reservation::fell_short`].
#[derive(derive_more::Deref, derive_more::DerefMut)]
pub struct Editing<'a, A> {
    #[deref]
    #[deref_mut]
    pub(super) workspace: Workspace<'a, A, Edit>,
    pub(super) engine: &'a Engine,
    pub room: &'a Reservation,
    _large_edit: Option<SemaphorePermit<'a>>,
}

impl Engine {
    pub async fn edit<'a, A: MayLock>(
        &'a self,
        permit: &'a Permit<A>,
        room: &'a mut Reservation,
    ) -> Result<Editing<'a, A>> {
        self.edit_together(permit, &[], room).await
    }

    /// Opens one transaction for these workspaces, waiting for a database that is away.
    ///
    /// How large their heads are is known only once the rows are locked. If `room` then proves too small, the rows are
    /// let go, `room` grows, and they are locked again.
    pub async fn edit_together<'a, A: MayLock>(
        &'a self,
        first: &'a Permit<A>,
        others: &[&'a Permit<A>],
        room: &'a mut Reservation,
    ) -> Result<Editing<'a, A>> {
        let shortfall = std::mem::take(room.shortfall.get_mut());
        room.cover(shortfall).await?;
        let mut large_edit = None;
        loop {
            let mut workspace = self.store.patiently(|| self.store.edit_together(first, others)).await?;
            let mut largest_head = 0;
            for permit in others.iter().copied().chain([first]) {
                workspace.turn_to(permit);
                largest_head = largest_head.max(workspace.status.head_stored().map_or(0, |head| head.size));
            }
            let is_large = room.state_size() > SMALL_STATE;
            if is_large && large_edit.is_none() {
                large_edit = self.large_edits.try_acquire().ok();
            }
            if room.covers(largest_head) && (large_edit.is_some() || !is_large) {
                return Ok(Editing { workspace, engine: self, room, _large_edit: large_edit });
            }

            drop(workspace);
            drop(large_edit.take());
            room.cover(largest_head).await?;
            if room.state_size() > SMALL_STATE {
                large_edit = self.large_edits.acquire().await.ok();
            }
        }
    }
}

impl<'a, A> AsRef<Workspace<'a, A, Edit>> for Editing<'a, A> {
    fn as_ref(&self) -> &Workspace<'a, A, Edit> {
        &self.workspace
    }
}

impl<A> Editing<'_, A> {
    fn check_has_room_for(&self, stored: Stored) -> Result<()> {
        if self.room.covers(stored.size) {
            return Ok(());
        }
        self.room.shortfall.store(stored.size, Ordering::Relaxed);
        Err(Error::internal("an edit met a state that it has no room for, and was not tried again"))
    }

    /// See [`Reservation::inspect`].
    pub fn inspect<T, F>(&self, work: F) -> impl Future<Output = Result<T>>
    where
        T: Send + 'static,
        F: FnOnce() -> Result<T> + Send + 'static,
    {
        self.room.inspect_for(Purpose::Edit, work)
    }

    pub async fn load(&mut self, stored: Stored) -> Result<Arc<Content>> {
        self.check_has_room_for(stored)?;
        self.engine.load(&mut self.workspace, self.room, stored).await
    }

    /// None if there is no state.
    pub async fn load_head(&mut self) -> Result<Option<Arc<Content>>> {
        match self.status.head_stored() {
            Some(head) => Ok(Some(self.load(head).await?)),
            None => Ok(None),
        }
    }

    pub async fn load_refused(&mut self, refused: &RefusedWrite) -> Result<Arc<Content>> {
        self.check_has_room_for(refused.stored())?;
        self.engine.load_refused(&mut self.workspace, self.room, refused.id, refused.stored()).await
    }

    pub async fn commit(self, event: Event) -> Result<()> {
        self.workspace.commit(event).await
    }

    /// See [`Workspace::confirm`].
    pub async fn confirm(self) -> Result<()> {
        self.workspace.confirm().await
    }
}

impl<A: MayLock> Editing<'_, A> {
    /// The workspace's key, which its first object creates.
    pub(super) async fn sealing_key(&mut self) -> Result<DataKey> {
        if self.status.key.is_none() && self.status.last_version == 0 {
            let key = self.engine.keyring.new_key(self.status.id).await?;
            self.insert_key(key).await?;
        }
        self.engine.data_key(&self.status).await
    }
}

impl Editing<'_, Administer> {
    /// Removes a version's bytes for good. The oldest version that is built on it takes its place, and the others are
    /// rebuilt on that one, so no chain grows.
    pub async fn remove_version(&mut self, doomed: Stored) -> Result<()> {
        let dependents = self.built_on(doomed.version).await?;
        if let Some((&heir, others)) = dependents.split_first() {
            let chain = self.chain(doomed.version).await?;
            let base_of_doomed = chain.into_iter().rev().nth(1).map(|object| object.link.stored);
            self.rebase(heir, base_of_doomed).await?;
            for other in others {
                self.rebase(*other, Some(heir)).await?;
            }
        }
        self.remove_object(doomed.version).await?;
        self.engine.cache.remove(self.status.id, doomed.sha256);
        Ok(())
    }

    /// Stores a version again, as a delta against `base` or as a keyframe.
    async fn rebase(&mut self, stored: Stored, base: Option<Stored>) -> Result<()> {
        let content = self.load(stored).await?;
        let base_content = match base {
            Some(base) => Some((base.version, self.load(base).await?)),
            None => None,
        };
        let key = self.engine.data_key(&self.status).await?;
        let place = version_place(self.status.id, stored);
        let seal = move || {
            let base = base_content.as_ref().map(|(version, it)| Base { version: *version, content: &it.bytes });
            place.seal(&key, &content.bytes, base)
        };
        let sealed = self.room.compute(self.room.state_size(), seal).await?;
        self.replace_object(stored.version, base.map(|base| base.version), sealed).await
    }
}
