//! Checks a received state before any transaction starts.

use std::sync::Arc;

use bytes::Bytes;
use md5::{Digest, Md5};

use super::{App, cache::Content};
use crate::{
    codec::sha256,
    config::Limits,
    domain::{
        Sha256,
        error::{Code, Error, Result},
        state::{Document, encoding::to_utf8},
        text::rough_size,
    },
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
    pub(super) content: Arc<Content>,
    pub(super) sha256: Sha256,
}

impl Upload {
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

pub async fn check(app: &App, received: Received) -> Result<Upload> {
    let Received { bytes, md5, gzipped } = received;
    let size = if gzipped { usize::MAX } else { bytes.len() };
    let (body, limits) = (bytes.clone(), app.limits().clone());
    let checksum = app.workers.run(size, move || check_md5(&body, md5));
    let parse = app.workers.run(size, move || {
        let bytes = to_utf8(if gzipped { gunzip(&bytes, &limits)? } else { bytes })?;
        if bytes.len() > limits.max_state_size {
            return Err(too_large(&limits));
        }
        let sha256 = sha256(&bytes);
        Ok(Upload { content: Content::parsed(Document::parse(bytes, limits.max_json_depth)?), sha256 })
    });
    // A damaged body may also fail to parse; the checksum names the real cause.
    let (checksum, upload) = tokio::join!(checksum, parse);
    checksum.and(upload)
}

/// Stops one byte past the limit, whatever the stream would inflate to.
fn gunzip(bytes: &[u8], limits: &Limits) -> Result<Bytes> {
    use std::io::Read;
    let mut plain = Vec::new();
    match flate2::read::MultiGzDecoder::new(bytes).take(limits.max_state_size as u64 + 1).read_to_end(&mut plain) {
        Ok(size) if size > limits.max_state_size => Err(too_large(limits)),
        Ok(_) => Ok(plain.into_boxed_slice().into()),
        Err(error) => Err(Error::new(Code::InvalidState, format!("The body is not whole, valid gzip: {error}."))),
    }
}
