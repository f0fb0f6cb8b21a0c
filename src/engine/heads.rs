//! Serving a head from the cache.

use std::{io::Write, sync::Arc};

use bytes::Bytes;
use flate2::{Compression, write::GzEncoder};
use futures_util::FutureExt;
use uuid::Uuid;

use super::{Content, Engine, Held, Reservation};
use crate::{
    authz::Permit,
    domain::{
        error::{Error, Result},
        names::Target,
        version::Stored,
    },
};

/// A version with its bytes.
pub struct Loaded {
    pub workspace: Uuid,
    pub stored: Stored,
    pub content: Arc<Content>,
}

impl Engine {
    pub(super) fn cached_head(&self, target: &Target) -> Option<Loaded> {
        let (workspace, stored) = self.cache.last_head(target)?;
        Some(Loaded { workspace, stored, content: self.cache.get(workspace, stored.sha256)? })
    }

    /// None unless it is in the cache, and there is memory to serve it without waiting.
    pub fn likely_head<A>(&self, permit: &Permit<A>) -> Option<Held<Loaded>> {
        let head = self.cached_head(permit.target())?;
        let mut room = self.reservation(permit.actor());
        room.cover(head.stored.size).now_or_never()?.ok()?;
        Some(Held { value: head, room })
    }

    /// It is made once for all the clients that ask for it.
    pub async fn gzipped(&self, room: &Reservation, head: &Loaded) -> Result<Bytes> {
        let Loaded { workspace, stored, content } = head;
        if let Some(bytes) = content.gzipped.get() {
            return Ok(bytes.clone());
        }
        let plain = content.bytes.clone();
        let compress = || room.compute(stored.size, move || gzip(&plain).map_err(Error::internal));
        let bytes = content.gzipped.get_or_try_init(compress).await?.clone();
        // Again, since it weighs more now. A version that was redacted meanwhile is not there under this hash.
        if self.cache.get(*workspace, stored.sha256).is_some_and(|cached| Arc::ptr_eq(&cached, content)) {
            self.cache.insert(*workspace, stored.sha256, content.clone());
        }
        Ok(bytes)
    }
}

fn gzip(plain: &[u8]) -> std::io::Result<Bytes> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(plain)?;
    Ok(encoder.finish()?.into_boxed_slice().into())
}
