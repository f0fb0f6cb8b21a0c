//! Storing a state: as the next version, or as a refused write.

use std::sync::Arc;

use uuid::Uuid;

use super::{
    Checksum, Content, Editing, Engine, Reservation, Upload,
    contents::{refused_place, version_place},
    unless_damaged,
    workers::{Purpose, TINY_STATE, return_freed_memory},
};
use crate::{
    authz::MayWrite,
    codec::{
        chain::{Link, next_base},
        keys::DataKey,
        object::Base,
    },
    domain::{
        error::{Code, Result},
        facts::{Appended, Effect},
        version::Stored,
    },
    store::{Mode, NewVersion, Provenance, SealedLink, View, Workspace},
    tfstate::{
        Format,
        changes::Summary,
        index::{Before, IndexChange, describe_version},
    },
};

/// The version that a new one is stored as a delta against.
struct DeltaBase {
    /// From its keyframe to itself.
    chain: Vec<Stored>,
    content: Arc<Content>,
}

/// The making of a workspace's next version.
struct Appending<'a, 'p, A, M> {
    engine: &'a Engine,
    workspace: &'a mut Workspace<'p, A, M>,
    room: &'a Reservation,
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
        let key = self.sealing_key().await?;
        let appending = Appending { engine: self.engine, workspace: &mut self.workspace, room: self.room };
        let new = appending.prepare(key, upload, provenance).await?;
        self.insert_version(&new).await?;
        self.engine.cache_as_head(&self.workspace, upload, &new);
        Ok(new.appended)
    }
}

impl Engine {
    /// Like [`Editing::append`] and its commit, for a client's write under its lock. No row is held while the version
    /// is made. None if it takes an edit after all.
    pub async fn append_at_once<A: MayWrite>(
        &self,
        mut workspace: Workspace<'_, A, View>,
        room: &Reservation,
        (upload, checksum): (&Upload, Checksum),
        provenance: Provenance<'_>,
    ) -> Result<Option<i64>> {
        if workspace.status.head_stored().is_none_or(|head| !room.covers(head.size)) {
            return Ok(None);
        }
        let key = self.data_key(&workspace.status).await?;
        let appending = Appending { engine: self, workspace: &mut workspace, room };
        let new = match appending.prepare(key, upload, provenance).await {
            Err(error) if error.code == Code::VersionPurged => return Ok(None),
            prepared => prepared?,
        };
        checksum.await?;
        if !workspace.commit_version(&new).await? {
            return Ok(None);
        }
        self.cache_as_head(&workspace, upload, &new);
        Ok(Some(new.stored.version))
    }

    /// Safe before the commit: the cache only maps a hash to its bytes, and a head is only a guess.
    fn cache_as_head<A, M>(&self, workspace: &Workspace<'_, A, M>, upload: &Upload, new: &NewVersion) {
        let id = workspace.status.id;
        if let Some(head) = workspace.status.head_stored().filter(|head| new.built_on.last() != Some(head)) {
            self.cache.remove(id, head.sha256);
        }
        self.cache.insert(id, new.stored.sha256, upload.content.clone());
        self.cache.note_head(workspace.permit.target(), id, new.stored);
    }
}

impl<A, M: Mode> Appending<'_, '_, A, M> {
    async fn prepare<'u>(
        mut self,
        key: DataKey,
        upload: &'u Upload,
        provenance: Provenance<'u>,
    ) -> Result<NewVersion<'u>> {
        let document = upload.content.document()?;
        let stored = upload.stored_as(self.workspace.status.last_version + 1);
        let head = self.workspace.status.head.clone();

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
        self.rest_unless_tiny();
        let built_on = base.as_ref().map(|base| base.chain.clone()).unwrap_or_default();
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
        let appended = Appended { version: stored.version, serial: document.serial, effect };
        Ok(NewVersion { stored, run, document, summary, index, provenance, built_on, sealed, appended })
    }

    async fn load(&mut self, stored: Stored) -> Result<Arc<Content>> {
        self.engine.load(self.workspace, self.room, stored).await
    }

    /// Giving a connection back costs a round trip of its own, which is more than a tiny state's work.
    fn rest_unless_tiny(&mut self) {
        if self.room.state_size() > TINY_STATE {
            self.workspace.rest();
        }
    }

    /// None if a state of `size` bytes had better be a keyframe.
    async fn choose_base(&mut self, head: Stored, size: usize) -> Result<Option<DeltaBase>> {
        let mut chain = self.workspace.chain(head.version).await?;
        self.rest_unless_tiny();
        let links: Vec<Link> = chain.iter().map(|object| object.link).collect();
        let Some(Link { stored: base, .. }) = next_base(&links) else { return Ok(None) };
        // Reading a version must not cost much more than its own size.
        if links.iter().any(|link| link.stored.size / 2 > size) {
            return Ok(None);
        }

        // The cache may hold a base that is damaged on disk, and a delta against that would be lost with it.
        chain.retain(|object| object.link.stored.version <= base.version);
        let built_on = chain.iter().map(|object| object.link.stored).collect();
        let id = self.workspace.status.id;
        let key = self.engine.data_key(&self.workspace.status).await?;
        let sealed_size = chain.iter().map(|object| object.link.sealed_size).sum();
        self.room.compute(sealed_size, move || check_is_intact(&key, id, chain)).await?;

        // It may be twice the new state's size, which the reservation's copies allow for.
        let content = self.load(base).await?;
        // The new version becomes the base of the next ones, so the cache need not keep the older chain.
        if base == links[0].stored {
            for link in &links {
                self.engine.cache.remove(id, link.stored.sha256);
            }
        }
        Ok(Some(DeltaBase { chain: built_on, content }))
    }

    fn seal(
        &self,
        key: DataKey,
        upload: &Upload,
        stored: Stored,
        base: Option<DeltaBase>,
    ) -> impl Future<Output = Result<Vec<u8>>> {
        let place = version_place(self.workspace.status.id, stored);
        let bytes = upload.content.bytes.clone();
        self.room.compute(stored.size, move || {
            return_freed_memory(stored.size);
            let base = base
                .as_ref()
                .and_then(|it| Some(Base { version: it.chain.last()?.version, content: &it.content.bytes }));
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
        let status = &self.workspace.status;
        let is_first = status.head.is_none();
        let is_indexed = status.indexed_version == Some(status.head_version());
        let fingerprint = self.engine.fingerprinter();
        self.room.inspect_for(Purpose::Edit, move || {
            let state = content.document()?;
            let before = match &predecessor {
                Some((head, instances)) => {
                    Before::Known { state: head.document_like(Some(state))?, instances: *instances, is_indexed }
                }
                None if is_first => Before::Nothing,
                None => Before::Unknown,
            };
            Ok(describe_version(before, state, &fingerprint))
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
