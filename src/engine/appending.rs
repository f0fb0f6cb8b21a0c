//! Storing a state: as the next version, or as a refused write.

use std::sync::Arc;

use uuid::Uuid;

use super::{
    Content, Editing, Upload,
    contents::{refused_place, version_place},
    unless_damaged,
};
use crate::{
    authz::MayWrite,
    codec::{
        chain::{Link, next_base},
        keys::DataKey,
        object::Base,
    },
    domain::{
        error::Result,
        facts::{Appended, Effect},
        version::Stored,
    },
    store::{NewVersion, Provenance, SealedLink},
    tfstate::{
        Format,
        changes::Summary,
        index::{Before, IndexChange, describe_version},
    },
};

/// The version that a new one is stored as a delta against.
struct DeltaBase {
    stored: Stored,
    content: Arc<Content>,
}

/// The head's content, with its count of instances.
type Predecessor = (Arc<Content>, i32);

impl<A: MayWrite> Editing<'_, A> {
    /// The object for the refused write `id`.
    pub async fn seal_refused(&mut self, id: Uuid, upload: &Upload) -> Result<Vec<u8>> {
        let key = self.sealing_key().await?;
        let place = refused_place(self.status.id, id, upload.stored_as(0));
        let bytes = upload.content.bytes.clone();
        self.room.compute(place.size, move || place.seal(&key, &bytes, None)).await
    }

    /// Stores `upload` as the next version, and makes it the head.
    pub async fn append(&mut self, upload: &Upload, provenance: Provenance<'_>) -> Result<Appended> {
        let document = upload.content.document()?;
        let stored = upload.stored_as(self.status.last_version + 1);
        let head = self.status.head.clone();
        let key = self.sealing_key().await?;

        let mut predecessor = None;
        let mut base = None;
        // An encrypted state shares nothing with the one before it.
        if let Some(head) = &head
            && document.format != Format::Encrypted
        {
            if let Some(count) = head.resources {
                predecessor = unless_damaged(self.load(head.stored).await)?.map(|content| (content, count));
            }
            base = unless_damaged(self.choose_base(head.stored, stored.size).await)?.flatten();
        }
        let base_stored = base.as_ref().map(|base| base.stored);
        let ((summary, index), sealed) =
            tokio::try_join!(self.compare(predecessor, upload), self.seal(key, upload, stored, base))?;

        let effect = Effect {
            origin: provenance.origin,
            surgery: provenance.surgery,
            resources_before: head.as_ref().and_then(|head| head.resources),
            resources: summary.resources,
            added: summary.added,
            changed: summary.changed,
            removed: summary.removed,
            moved: summary.moved,
        };
        let run = match (&head, provenance.lock) {
            (Some(head), Some(lock)) if head.was_written_under(lock) => head.run,
            _ => stored.version,
        };
        let base = base_stored.map(|base| base.version);
        self.insert_version(NewVersion { stored, run, document, summary, index, provenance, base, sealed }).await?;

        // Safe before the commit: the cache only maps a hash to its bytes.
        if let Some(head) = head
            && base_stored != Some(head.stored)
        {
            self.engine.cache.remove(self.status.id, head.stored.sha256);
        }
        self.engine.cache.insert(self.status.id, stored.sha256, upload.content.clone());
        Ok(Appended { version: stored.version, serial: document.serial, effect })
    }

    /// None if a state of `size` bytes had better be a keyframe.
    async fn choose_base(&mut self, head: Stored, size: usize) -> Result<Option<DeltaBase>> {
        let mut chain = self.chain(head.version).await?;
        let links: Vec<Link> = chain.iter().map(|object| object.link).collect();
        let Some(Link { stored: base, .. }) = next_base(&links) else { return Ok(None) };
        // Reading a version must not cost much more than its own size.
        if links.iter().any(|link| link.stored.size / 2 > size) {
            return Ok(None);
        }

        // The cache may hold a base that is damaged on disk, and a delta against that would be lost with it.
        chain.retain(|object| object.link.stored.version <= base.version);
        let id = self.status.id;
        let key = self.engine.data_key(&self.status).await?;
        let sealed_size = chain.iter().map(|object| object.link.sealed_size).sum();
        self.room.compute(sealed_size, move || check_is_intact(&key, id, chain)).await?;

        // It may be twice the new state's size, which the reservation's copies allow for.
        let content = self.engine.load(&mut self.workspace, self.room, base).await?;
        // The new version becomes the base of the next ones, so the cache need not keep the older chain.
        if base == links[0].stored {
            for link in &links {
                self.engine.cache.remove(id, link.stored.sha256);
            }
        }
        Ok(Some(DeltaBase { stored: base, content }))
    }

    fn seal(
        &self,
        key: DataKey,
        upload: &Upload,
        stored: Stored,
        base: Option<DeltaBase>,
    ) -> impl Future<Output = Result<Vec<u8>>> {
        let place = version_place(self.status.id, stored);
        let bytes = upload.content.bytes.clone();
        self.room.compute(stored.size, move || {
            let base = base.as_ref().map(|it| Base { version: it.stored.version, content: &it.content.bytes });
            place.seal(&key, &bytes, base)
        })
    }

    /// What the upload changes, for its version's record and for the search index.
    fn compare(
        &self,
        predecessor: Option<Predecessor>,
        upload: &Upload,
    ) -> impl Future<Output = Result<(Summary, IndexChange)>> {
        let content = upload.content.clone();
        let is_first = self.status.head.is_none();
        let is_indexed = self.status.indexed_version == Some(self.status.head_version());
        let fingerprint = self.engine.fingerprinter();
        self.inspect(move || {
            let before = match &predecessor {
                Some((head, instances)) => Before::Known { state: head.document()?, instances: *instances, is_indexed },
                None if is_first => Before::Nothing,
                None => Before::Unknown,
            };
            Ok(describe_version(before, content.document()?, &fingerprint))
        })
    }
}

fn check_is_intact(key: &DataKey, workspace: Uuid, chain: Vec<SealedLink>) -> Result<()> {
    let mut base = None;
    for SealedLink { link, mut sealed } in chain {
        version_place(workspace, link.stored).unseal(key, &mut sealed, base)?;
        base = Some(link.stored.version);
    }
    Ok(())
}
