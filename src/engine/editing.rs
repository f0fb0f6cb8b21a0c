//! Reading and storing states while rows are locked.
//!
//! Memory is reserved before a row is locked, never while it is: a request that waited for memory with a row in hand
//! would hold up that workspace, and could be waiting for a request that needs the row.

use std::sync::{Arc, atomic::Ordering};

use tokio::sync::SemaphorePermit;

use super::{Content, Engine, Reservation, budget::SMALL_STATE, workers::Purpose};
use crate::{
    api::version::RefusedWrite,
    authz::{MayLock, Permit},
    codec::keys::DataKey,
    domain::{
        error::{Code, Error, Result},
        event::Event,
        text::rough_size,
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
    fn check_has_room_for(&self, size: usize) -> Result<()> {
        if self.room.covers(size) {
            return Ok(());
        }
        self.room.shortfall.store(size, Ordering::Relaxed);
        Err(Error::internal("an edit met a state that it has no room for, and was not tried again"))
    }

    /// For an edit that makes new states out of two of these sizes. None of them may outgrow `max_state_size`.
    pub fn check_has_room_for_both(&self, a: usize, b: usize) -> Result<()> {
        self.check_has_room_for((a + b).min(self.engine.limits.max_state_size).max(a).max(b))
    }

    /// For a state that the server has made, and that clients must be able to write again.
    pub fn check_size(&self, size: usize, name: &str) -> Result<()> {
        let limit = self.engine.limits.max_state_size;
        if size > limit {
            let detail = format!("{name} would be larger than max_state_size, {}.", rough_size(limit));
            return Err(Error::new(Code::TooLarge, detail));
        }
        self.check_has_room_for(size)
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
        self.check_has_room_for(stored.size)?;
        self.engine.load(&mut self.workspace, self.room, stored).await
    }

    /// For a version that no one is likely to ask for next.
    pub async fn load_past_cache(&mut self, stored: Stored) -> Result<Arc<Content>> {
        self.check_has_room_for(stored.size)?;
        Ok(self.engine.rebuild(&mut self.workspace, self.room, stored).await?.1)
    }

    /// None if there is no state.
    pub async fn load_head(&mut self) -> Result<Option<Arc<Content>>> {
        match self.status.head_stored() {
            Some(head) => Ok(Some(self.load(head).await?)),
            None => Ok(None),
        }
    }

    pub async fn load_refused(&mut self, refused: &RefusedWrite) -> Result<Arc<Content>> {
        self.check_has_room_for(refused.stored().size)?;
        self.engine.load_refused(&mut self.workspace, self.room, refused.id).await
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
