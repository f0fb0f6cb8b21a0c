//! Checks a received state before any transaction starts.

use std::{
    io::{self, Read},
    sync::Arc,
};

use bytes::Bytes;
use md5::{Digest, Md5};

use super::{Engine, budget::Reservation, cache::Content};
use crate::{
    codec::sha256,
    config::Limits,
    domain::{
        Sha256,
        error::{Code, Error, Result},
        text::rough_size,
    },
    tfstate::{Document, encoding::to_utf8},
};

pub type Md5Sum = [u8; 16];

/// A body as it arrived.
pub struct Received {
    pub bytes: Bytes,
    pub md5: Option<Md5Sum>,
    pub gzipped: bool,
}

/// A valid state.
pub struct Upload {
    pub content: Arc<Content>,
    pub sha256: Sha256,
}

impl Upload {
    pub fn of(document: Document) -> Self {
        Self { sha256: sha256(document.bytes()), content: Content::parsed(document) }
    }

    pub fn size(&self) -> usize {
        self.content.bytes.len()
    }
}

pub fn too_large(limits: &Limits) -> Error {
    Error::new(
        Code::TooLarge,
        format!("The state is larger than max_state_size, {}.", rough_size(limits.max_state_size)),
    )
}

pub fn check_md5(bytes: &[u8], expected: Option<Md5Sum>) -> Result<()> {
    if expected.is_none_or(|expected| Md5::digest(bytes)[..] == expected) {
        return Ok(());
    }
    Err(Error::new(Code::ChecksumMismatch, "The body does not match its Content-MD5: it was damaged on the way."))
}

/// `reservation` covers the body as it arrived. The one returned covers the state.
pub async fn check(engine: &Engine, received: Received, mut reservation: Reservation) -> Result<(Upload, Reservation)> {
    let Received { mut bytes, mut md5, gzipped } = received;
    if gzipped {
        let (body, sum, limits) = (bytes.clone(), md5.take(), engine.limits.clone());
        let size = engine
            .workers
            .run(usize::MAX, move || check_md5(&body, sum).and_then(|()| gunzip(&body, &limits, &mut io::sink())))
            .await?;
        drop(reservation);
        reservation = engine.budget.reserve(size).await?;
        let (mut plain, limits) = (Vec::with_capacity(size), engine.limits.clone());
        bytes = engine.workers.run(size, move || gunzip(&bytes, &limits, &mut plain).map(|_| plain.into())).await?;
    }
    let (size, body, limits) = (bytes.len(), bytes.clone(), engine.limits.clone());
    // The two hashes together take about as long as the parse.
    let hash = engine.workers.run(size, move || check_md5(&body, md5).map(|()| sha256(&body)));
    let parse = engine.workers.run(size, move || {
        let text = to_utf8(bytes.clone())?;
        if text.len() > limits.max_state_size {
            return Err(too_large(&limits));
        }
        let converted_hash = (!std::ptr::eq(&*text, &*bytes)).then(|| sha256(&text));
        Ok((Document::parse(text, limits.max_json_depth)?, converted_hash))
    });
    // A damaged body may also fail to parse; the checksum names the real cause.
    let (hash, parsed) = tokio::join!(hash, parse);
    let (hash, (document, converted_hash)) = (hash?, parsed?);
    Ok((Upload { content: Content::parsed(document), sha256: converted_hash.unwrap_or(hash) }, reservation))
}

/// Returns the inflated size. Stops one byte past the limit, whatever the stream would inflate to.
fn gunzip(bytes: &[u8], limits: &Limits, out: &mut impl io::Write) -> Result<usize> {
    match io::copy(&mut flate2::read::MultiGzDecoder::new(bytes).take(limits.max_state_size as u64 + 1), out) {
        Ok(size) if size as usize > limits.max_state_size => Err(too_large(limits)),
        Ok(size) => Ok(size as usize),
        Err(error) => Err(Error::new(Code::InvalidState, format!("The body is not whole, valid gzip: {error}."))),
    }
}
