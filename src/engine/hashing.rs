//! Hashes a body while it arrives.

use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::workers::Workers;
use crate::domain::error::{Error, Result};

/// How many chunks are hashed in one turn on a worker.
const BATCH: usize = 8;

/// It holds a thread only while there are chunks to hash, so a sender that pauses holds none.
pub struct Hashing<H> {
    chunks: mpsc::Sender<Bytes>,
    task: AbortOnDropHandle<Result<H>>,
}

impl<H: Send + 'static> Hashing<H> {
    /// The body may run ahead of its hash by `lead` chunks.
    pub fn start(workers: Arc<Workers>, lead: usize, mut hasher: H, update: fn(&mut H, &[u8])) -> Self {
        let (chunks, mut waiting) = mpsc::channel::<Bytes>(lead);
        let task = tokio::spawn(async move {
            let mut batch = Vec::new();
            while waiting.recv_many(&mut batch, BATCH).await > 0 {
                let batch = std::mem::take(&mut batch);
                let size = batch.iter().map(Bytes::len).sum();
                let hash = move || {
                    batch.iter().for_each(|chunk| update(&mut hasher, chunk));
                    Ok(hasher)
                };
                hasher = workers.compute(size, hash).await?;
            }
            Ok(hasher)
        });
        Self { chunks, task: AbortOnDropHandle::new(task) }
    }

    pub async fn add(&self, chunk: Bytes) -> Result<()> {
        self.chunks.send(chunk).await.map_err(|_| Error::internal("a hash ended before its body"))
    }

    pub async fn finish(self) -> Result<H> {
        drop(self.chunks);
        self.task.await.map_err(Error::internal)?
    }
}
