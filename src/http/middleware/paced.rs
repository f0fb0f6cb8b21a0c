//! The slowest that a client may send a body.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, timeout, timeout_at};

use crate::{
    config::Limits,
    domain::error::{Code, Error, Result},
};

/// A body that fails when it stalls or trickles, and that drains itself when it is dropped unread.
pub struct Paced {
    chunks: Option<BodyDataStream>,
    patience: Duration,
    min_rate: f64,
    /// Waiting spends it, and bytes earn it back.
    credit: Duration,
}

impl Paced {
    pub fn wrap(body: Body, limits: &Limits) -> Body {
        if body.is_end_stream() {
            return body;
        }
        let patience = limits.client_timeout;
        let min_rate = limits.min_upload_rate as f64;
        let paced = Self { chunks: Some(body.into_data_stream()), patience, min_rate, credit: patience };
        Body::from_stream(stream::unfold(paced, async |mut paced| Some((paced.next().await?, paced))))
    }

    async fn next(&mut self) -> Option<Result<Bytes>> {
        let mut chunks = self.chunks.take()?;
        let started = Instant::now();
        Some(match timeout(self.credit, chunks.next()).await.transpose()? {
            Ok(Ok(chunk)) => {
                let earned = Duration::from_secs_f64(chunk.len() as f64 / self.min_rate);
                self.credit = (self.credit.saturating_sub(started.elapsed()) + earned).min(self.patience);
                self.chunks = Some(chunks);
                Ok(chunk)
            }
            Ok(Err(_)) => Err(Error::invalid("The body is truncated: it ended before its declared length.")),
            Err(_) => {
                Err(Error::new(Code::RequestTimeout, "The body came too slowly (client_timeout, min_upload_rate)."))
            }
        })
    }
}

impl Drop for Paced {
    /// A client that is still sending when the connection closes sees a TCP error, and never the refusal.
    fn drop(&mut self) {
        if let (Some(mut chunks), Ok(runtime)) = (self.chunks.take(), tokio::runtime::Handle::try_current()) {
            let deadline = Instant::now() + self.patience;
            runtime.spawn(timeout_at(deadline, async move { while let Some(Ok(_)) = chunks.next().await {} }));
        }
    }
}
