//! Takes in a state or a plan, and checks it before any transaction starts.

use std::{
    io::{self, Read},
    sync::Arc,
};

use bytes::Bytes;
use md5::{Digest, Md5};

use super::{Content, Engine, Held, Reservation};
use crate::{
    codec::sha256,
    config::Limits,
    domain::{
        Sha256,
        actor::Actor,
        error::{Code, Error, Result},
        text::rough_size,
        version::Stored,
    },
    tfstate::{Document, encoding::to_utf8},
};

pub type Md5Sum = [u8; 16];

/// What a request's headers say about its body.
#[derive(Clone, Copy, Default)]
pub struct Envelope {
    pub length: Option<usize>,
    pub md5: Option<Md5Sum>,
    pub gzipped: bool,
}

/// A state that is coming in. Its reservation grows with what has arrived, so a sender that pauses holds little.
pub struct Arrival<'a> {
    limits: &'a Limits,
    max_size: usize,
    too_large: fn(&Limits) -> Error,
    envelope: Envelope,
    bytes: Vec<u8>,
    room: Reservation,
}

/// A valid state.
#[derive(Clone)]
pub struct Upload {
    pub content: Arc<Content>,
    pub sha256: Sha256,
}

impl Upload {
    pub fn of(document: Document) -> Self {
        Self { sha256: sha256(document.bytes()), content: Content::parsed(document) }
    }

    pub(super) fn stored_as(&self, version: i64) -> Stored {
        Stored { version, size: self.content.bytes.len(), sha256: self.sha256 }
    }
}

impl Engine {
    pub fn receive(&self, actor: &Actor, envelope: Envelope) -> Result<Arrival<'_>> {
        self.arrival(actor, envelope, self.limits.max_state_size, too_large)
    }

    pub fn receive_plan(&self, actor: &Actor, length: Option<usize>) -> Result<Arrival<'_>> {
        let too_large = |limits: &Limits| {
            Error::new(
                Code::TooLarge,
                format!("The plan is larger than max_plan_size, {}.", rough_size(limits.max_plan_size)),
            )
        };
        self.arrival(actor, Envelope { length, ..Envelope::default() }, self.limits.max_plan_size, too_large)
    }

    fn arrival(
        &self,
        actor: &Actor,
        envelope: Envelope,
        max_size: usize,
        too_large: fn(&Limits) -> Error,
    ) -> Result<Arrival<'_>> {
        if envelope.length > Some(max_size) {
            return Err(too_large(&self.limits));
        }
        Ok(Arrival {
            limits: &self.limits,
            max_size,
            too_large,
            envelope,
            bytes: Vec::new(),
            room: self.reservation(actor),
        })
    }
}

impl Arrival<'_> {
    pub async fn add(&mut self, chunk: &[u8]) -> Result<()> {
        let arrived = self.bytes.len() + chunk.len();
        if arrived > self.max_size {
            return Err((self.too_large)(self.limits));
        }
        if arrived > self.room.state_size() {
            let step = arrived.next_power_of_two();
            let length = self.envelope.length.unwrap_or(step).clamp(arrived, self.max_size);
            self.room.grow(step.min(length), length).await?;
            // Once the reservation would hold all of it, the buffer need not be moved again.
            let capacity = if step * 4 >= length { length } else { step };
            self.bytes.reserve_exact(capacity - self.bytes.len());
        }
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }

    /// For a checksum that arrives in the body, beside the state.
    pub fn expect_md5(&mut self, md5: Option<Md5Sum>) {
        self.envelope.md5 = md5;
    }

    /// The bytes as they came, for what is not a state.
    pub fn into_bytes(self) -> Held<Bytes> {
        Held { value: self.bytes.into(), room: self.room }
    }

    pub async fn finish(self) -> Result<Held<Upload>> {
        let Self { limits, envelope, bytes, mut room, .. } = self;
        let limits = limits.clone();
        let upload = if envelope.gzipped {
            let plain = inflate(&mut room, bytes.into(), envelope.md5, &limits).await?;
            check(&room, plain, None, limits).await?
        } else {
            // The cache counts a state by its length, so the buffer must be no larger.
            let bytes = room.compute(bytes.len(), move || Ok(bytes.into_boxed_slice().into())).await?;
            check(&room, bytes, envelope.md5, limits).await?
        };
        Ok(Held { value: upload, room })
    }
}

/// It inflates twice: first to learn how much memory to reserve.
async fn inflate(room: &mut Reservation, gzipped: Bytes, md5: Option<Md5Sum>, limits: &Limits) -> Result<Bytes> {
    let measure = {
        let gzipped = gzipped.clone();
        let limits = limits.clone();
        move || {
            check_md5(&gzipped, md5)?;
            gunzip(&gzipped, &limits, &mut io::sink())
        }
    };
    let size = room.compute(limits.max_state_size, measure).await?;
    room.cover(size).await?;

    let limits = limits.clone();
    let inflate = move || {
        let mut plain = Vec::with_capacity(size);
        gunzip(&gzipped, &limits, &mut plain)?;
        Ok(plain.into())
    };
    room.compute(size, inflate).await
}

async fn check(room: &Reservation, bytes: Bytes, md5: Option<Md5Sum>, limits: Limits) -> Result<Upload> {
    let size = bytes.len();
    let body = bytes.clone();
    // The two hashes together take about as long as the parse, so they run beside it.
    let hashing = room.compute(size, move || {
        check_md5(&body, md5)?;
        Ok(sha256(&body))
    });
    let parsing = room.compute(size, move || {
        let text = to_utf8(bytes.clone())?;
        if text.len() > limits.max_state_size {
            return Err(too_large(&limits));
        }
        let was_converted = !std::ptr::eq(&*text, &*bytes);
        let converted_hash = was_converted.then(|| sha256(&text));
        Ok((Document::parse(text, limits.max_json_depth)?, converted_hash))
    });
    let (hashed, parsed) = tokio::join!(hashing, parsing);
    // A damaged body may also fail to parse; the checksum names the real cause.
    let hash = hashed?;
    let (document, converted_hash) = parsed?;
    Ok(Upload { content: Content::parsed(document), sha256: converted_hash.unwrap_or(hash) })
}

fn too_large(limits: &Limits) -> Error {
    Error::new(
        Code::TooLarge,
        format!("The state is larger than max_state_size, {}.", rough_size(limits.max_state_size)),
    )
}

pub fn check_md5(bytes: &[u8], expected: Option<Md5Sum>) -> Result<()> {
    if expected.is_none_or(|expected| Md5::digest(bytes)[..] == expected) {
        return Ok(());
    }
    Err(Error::new(
        Code::ChecksumMismatch,
        "The body does not match its Content-MD5 or md5: it was damaged on the way.",
    ))
}

/// Returns the inflated size. Stops one byte past the limit, whatever the stream would inflate to.
fn gunzip(bytes: &[u8], limits: &Limits, out: &mut impl io::Write) -> Result<usize> {
    match io::copy(&mut flate2::read::MultiGzDecoder::new(bytes).take(limits.max_state_size as u64 + 1), out) {
        Ok(size) if size as usize > limits.max_state_size => Err(too_large(limits)),
        Ok(size) => Ok(size as usize),
        Err(error) => Err(Error::new(Code::InvalidState, format!("The body is not whole, valid gzip: {error}."))),
    }
}
