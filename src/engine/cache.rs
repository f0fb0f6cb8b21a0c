//! Recently used states, by workspace and content hash. Version numbers would not do: they recur after a restore.

use std::{
    num::NonZeroUsize,
    sync::{Arc, Mutex, MutexGuard, OnceLock},
};

use bytes::Bytes;
use lru::LruCache;
use uuid::Uuid;

use crate::{
    domain::{Sha256, error::Result, names::Target, version::Stored},
    tfstate::Document,
};

const REMEMBERED_HEADS: NonZeroUsize = NonZeroUsize::new(16_384).expect("it is not zero");

/// A state's verified bytes. A read needs no more, so they are parsed only on demand.
pub struct Content {
    pub bytes: Bytes,
    document: OnceLock<Result<Document>>,
    /// Made once, for all the clients that ask for it.
    pub(super) gzipped: tokio::sync::OnceCell<Bytes>,
}

impl Content {
    pub fn new(bytes: Bytes) -> Arc<Self> {
        Arc::new(Self { bytes, document: OnceLock::new(), gzipped: Default::default() })
    }

    pub fn parsed(document: Document) -> Arc<Self> {
        Arc::new(Self { bytes: document.bytes().clone(), document: Ok(document).into(), gzipped: Default::default() })
    }

    /// The memory that it takes, with a fair guess for a parse that is still to come.
    fn weight(&self) -> usize {
        let parse = self.if_parsed().map_or(self.bytes.len() / 16, Document::overhead);
        self.bytes.len() + parse + self.gzipped.get().map_or(0, Bytes::len) + 1024
    }

    pub fn if_parsed(&self) -> Option<&Document> {
        self.document.get()?.as_ref().ok()
    }

    pub fn document(&self) -> Result<&Document> {
        self.document_like(None)
    }

    /// See [`Document::parse_like`].
    pub fn document_like(&self, similar: Option<&Document>) -> Result<&Document> {
        let parse = || Document::parse_stored_like(self.bytes.clone(), similar);
        self.document.get_or_init(parse).as_ref().map_err(Clone::clone)
    }
}

pub struct Cache {
    capacity: usize,
    shelf: Mutex<Shelf>,
}

struct Shelf {
    entries: LruCache<(Uuid, Sha256), (Arc<Content>, usize)>,
    weight: usize,
    heads: LruCache<Target, (Uuid, Stored)>,
}

impl Cache {
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            shelf: Mutex::new(Shelf {
                entries: LruCache::unbounded(),
                weight: 0,
                heads: LruCache::new(REMEMBERED_HEADS),
            }),
        }
    }

    fn shelf(&self) -> MutexGuard<'_, Shelf> {
        self.shelf.lock().expect("no panic holds this lock")
    }

    pub fn note_head(&self, target: &Target, workspace: Uuid, head: Stored) {
        self.shelf().heads.put(target.clone(), (workspace, head));
    }

    /// The head that this server saw last, with its workspace. It is a guess, for the database to confirm.
    pub fn last_head(&self, target: &Target) -> Option<(Uuid, Stored)> {
        self.shelf().heads.get(target).copied()
    }

    pub fn get(&self, workspace: Uuid, sha256: Sha256) -> Option<Arc<Content>> {
        self.shelf().entries.get(&(workspace, sha256)).map(|(content, _)| content.clone())
    }

    pub fn insert(&self, workspace: Uuid, sha256: Sha256, content: Arc<Content>) {
        let weight = content.weight();
        if weight > self.capacity {
            return;
        }
        // Declared first, so that large buffers are freed after the lock is.
        let mut evicted = Vec::new();
        let mut shelf = self.shelf();
        shelf.weight += weight;
        let mut next = shelf.entries.put((workspace, sha256), (content, weight));
        loop {
            shelf.weight -= next.as_ref().map_or(0, |(_, weight)| *weight);
            evicted.push(next);
            if shelf.weight <= self.capacity {
                break;
            }
            next = shelf.entries.pop_lru().map(|(_, entry)| entry);
        }
    }

    pub fn remove(&self, workspace: Uuid, sha256: Sha256) {
        let mut shelf = self.shelf();
        let removed = shelf.entries.pop(&(workspace, sha256));
        shelf.weight -= removed.as_ref().map_or(0, |(_, weight)| *weight);
        drop(shelf);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_within_its_capacity_and_keeps_workspaces_apart() {
        let (cache, workspace) = (Cache::new(30_000), Uuid::new_v4());
        for key in [1, 2, 2, 1, 3] {
            cache.insert(workspace, [key; 32], Content::new(vec![key; 10_000].into()));
        }
        cache.insert(workspace, [4; 32], Content::new(vec![4; 40_000].into()));
        assert_eq!([1, 2, 3, 4].map(|key| cache.get(workspace, [key; 32]).is_some()), [true, false, true, false]);
        assert!(cache.get(Uuid::new_v4(), [1; 32]).is_none());
    }
}
