//! Reading a workspace's versions in order. Each is a delta against one that was read just before, so it costs one
//! decompression, where a read on its own costs up to three and a hash. The cache is left alone.

use bytes::Bytes;

use super::{Reading, contents::version_place};
use crate::{
    codec::object::Base,
    domain::{error::Result, version::Stored},
    store::{LoneObject, SealedLink},
};

/// The chain of the version that was read last.
#[derive(Default)]
pub struct Replay(Vec<(Stored, Bytes)>);

impl<A> Reading<'_, A> {
    /// Its bytes are authentic, and so is their base: a hash names the base, and not only a number.
    pub async fn replay(&mut self, replay: &mut Replay, next: LoneObject) -> Result<Bytes> {
        self.make_room(next.stored.size).await?;
        let mut held = std::mem::take(&mut replay.0);
        held.truncate(held.iter().position(|(stored, _)| Some(*stored) == next.base).map_or(0, |at| at + 1));
        let links = match next.object {
            Some(object) if next.base.is_none() || !held.is_empty() => vec![object],
            _ => {
                held.clear();
                self.chain(next.stored.version).await?
            }
        };
        self.rest();
        let key = self.engine.data_key(&self.status).await?;
        let workspace = self.status.id;
        let open = move || {
            for SealedLink { link, sealed } in links {
                let base = held.last().map(|(stored, content)| Base { version: stored.version, content });
                let bytes = version_place(workspace, link.stored).open(&key, sealed, base)?;
                held.push((link.stored, bytes.into()));
            }
            Ok(held)
        };
        replay.0 = self.room.compute(next.stored.size, open).await?;
        Ok(replay.0.last().expect("a chain is never empty").1.clone())
    }
}
