//! Reading states while no row is locked. The caller audits any bytes that leave the server.

use std::{pin::pin, sync::Arc};

use bytes::Bytes;
use futures_util::FutureExt;
use uuid::Uuid;

use super::{Content, Engine, Held, Reservation, heads::Loaded};
use crate::{
    domain::{error::Result, version::Stored},
    store::{View, Workspace},
};

/// A view of a workspace, which reserves memory for each state that it loads.
#[derive(derive_more::Deref, derive_more::DerefMut)]
pub struct Reading<'a, A> {
    #[deref]
    #[deref_mut]
    workspace: Workspace<'a, A, View>,
    pub(super) engine: &'a Engine,
    pub(super) room: Reservation,
}

impl Engine {
    pub fn read<'a, A>(&'a self, workspace: Workspace<'a, A, View>) -> Reading<'a, A> {
        let room = self.reservation(workspace.permit.actor());
        self.read_within(workspace, room)
    }

    /// For a request that has its reservation already.
    pub fn read_within<'a, A>(&'a self, workspace: Workspace<'a, A, View>, room: Reservation) -> Reading<'a, A> {
        Reading { workspace, engine: self, room }
    }
}

impl<A> Reading<'_, A> {
    /// See [`Reservation::with_answer`].
    pub fn with_answer(self) -> Self {
        Self { room: self.room.with_answer(), ..self }
    }

    /// Before loading two states, call this for the larger: a request should not wait while it holds the first.
    pub async fn make_room(&mut self, size: usize) -> Result<()> {
        let mut covering = pin!(self.room.cover(size));
        if let Some(outcome) = covering.as_mut().now_or_never() {
            return outcome;
        }
        // It has to wait, and must not hold a connection meanwhile.
        self.workspace.rest();
        covering.await
    }

    pub async fn load(&mut self, stored: Stored) -> Result<Arc<Content>> {
        self.make_room(stored.size).await?;
        self.engine.load(&mut self.workspace, &self.room, stored).await
    }

    pub async fn load_refused(&mut self, id: Uuid, stored: Stored) -> Result<Arc<Content>> {
        self.make_room(stored.size).await?;
        self.engine.load_refused(&mut self.workspace, &self.room, id).await
    }

    /// Rebuilds a version from the database's own bytes, past the cache.
    pub async fn verify(&mut self, stored: Stored) -> Result<()> {
        self.make_room(stored.size).await?;
        self.engine.rebuild(&mut self.workspace, &self.room, stored).await?;
        Ok(())
    }

    /// See [`Engine::gzipped`].
    pub async fn gzipped(&mut self, stored: Stored, content: &Arc<Content>) -> Result<Bytes> {
        self.workspace.rest();
        let head = Loaded { workspace: self.status.id, stored, content: content.clone() };
        self.engine.gzipped(&self.room, &head).await
    }

    pub async fn inspect<T: Send + 'static>(&mut self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        self.workspace.rest();
        self.room.inspect(work).await
    }

    /// See [`Reservation::compute`].
    pub async fn compute<T: Send + 'static>(
        &mut self,
        size: usize,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.rest();
        self.room.compute(size, work).await
    }

    /// Ends the reading, and hands its memory on with its result.
    pub fn finish<T>(self, value: T) -> Held<T> {
        Held { value, room: self.room }
    }
}
