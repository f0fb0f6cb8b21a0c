//! Removing a stored version, or giving it other bytes. The versions that are built on it are stored anew in the same
//! transaction, so all others stay readable.

use bytes::Bytes;
use uuid::Uuid;

use super::{Editing, Upload, contents::version_place};
use crate::{
    authz::Administer,
    codec::object::Base,
    domain::{error::Result, version::Stored},
};

/// How many bytes of states one redaction may store anew. It holds the workspace's row meanwhile.
const RESEAL_BYTES: usize = 48 << 20;
const FEWEST_RESEALS: usize = 4;
const MOST_RESEALS: usize = 64;

impl Editing<'_, Administer> {
    /// Removes a version's bytes for good.
    pub async fn remove_version(&mut self, doomed: Stored) -> Result<()> {
        let dependents = self.built_on(doomed.version).await?;
        self.detach(doomed, &dependents).await?;
        self.remove_object(doomed.version).await?;
        self.engine.cache.remove(self.status.id, doomed.sha256);
        Ok(())
    }

    /// Frees some `dependents` from their `base`. The oldest takes its place, and the others are rebuilt on that one,
    /// so no chain grows.
    async fn detach(&mut self, base: Stored, dependents: &[Stored]) -> Result<()> {
        let Some((&heir, others)) = dependents.split_first() else { return Ok(()) };
        let base_of_base = self.base_of(base).await?;
        self.rebase(heir, base_of_base).await?;
        for other in others {
            self.rebase(*other, Some(heir)).await?;
        }
        Ok(())
    }

    /// False if so many versions are built on `old` that some were only detached from it. Commit, and call it again.
    pub async fn rewrite_version(&mut self, old: Stored, new: &Upload) -> Result<bool> {
        let dependents = self.built_on(old.version).await?;
        let most = (RESEAL_BYTES / old.size.max(1)).clamp(FEWEST_RESEALS, MOST_RESEALS);
        if dependents.len() > most {
            self.detach(old, &dependents[dependents.len() - most..]).await?;
            return Ok(false);
        }
        let bytes = &new.content.bytes;
        // First, while the bytes that they are built on are still there.
        for dependent in dependents {
            let content = self.load_past_cache(dependent).await?;
            self.store_again(dependent, content.bytes.clone(), Some((old.version, bytes.clone()))).await?;
        }
        let base = self.base_of(old).await?;
        let base = self.numbered_bytes(base).await?;
        let stored = new.stored_as(old.version);
        self.store_again(stored, bytes.clone(), base).await?;
        self.note_redacted(stored).await?;
        // Other replicas may keep the old bytes for a while, but under a hash that no longer leads to them.
        self.engine.cache.remove(self.status.id, old.sha256);
        Ok(true)
    }

    pub async fn rewrite_refused(&mut self, id: Uuid, new: &Upload) -> Result<()> {
        let sealed = self.seal_refused(id, new).await?;
        self.replace_refused(id, new.stored_as(0), sealed).await
    }

    async fn base_of(&mut self, stored: Stored) -> Result<Option<Stored>> {
        Ok(self.chain(stored.version).await?.into_iter().rev().nth(1).map(|object| object.link.stored))
    }

    async fn numbered_bytes(&mut self, stored: Option<Stored>) -> Result<Option<(i64, Bytes)>> {
        let Some(stored) = stored else { return Ok(None) };
        Ok(Some((stored.version, self.load(stored).await?.bytes.clone())))
    }

    /// Stores a version again, as a delta against `base` or as a keyframe.
    async fn rebase(&mut self, stored: Stored, base: Option<Stored>) -> Result<()> {
        let content = self.load(stored).await?;
        let base = self.numbered_bytes(base).await?;
        self.store_again(stored, content.bytes.clone(), base).await
    }

    async fn store_again(&mut self, stored: Stored, bytes: Bytes, base: Option<(i64, Bytes)>) -> Result<()> {
        let key = self.engine.data_key(&self.status).await?;
        let place = version_place(self.status.id, stored);
        let base_version = base.as_ref().map(|(version, _)| *version);
        let seal = move || {
            place.seal(&key, &bytes, base.as_ref().map(|(version, content)| Base { version: *version, content }))
        };
        let sealed = self.room.compute(self.room.state_size(), seal).await?;
        self.replace_object(stored.version, base_version, sealed).await
    }
}
