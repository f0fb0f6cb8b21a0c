//! Takes in a state or a plan, and checks it before any transaction starts.

use std::{
    io::{self, Read},
    sync::Arc,
};

use bytes::Bytes;
use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use md5::{Digest, Md5};

use super::{
    Content, Engine, Held, Reservation,
    hashing::Hashing,
    workers::{HUGE_STATE, return_freed_memory},
};
use crate::{
    authz::Permit,
    codec::{RunningSha256, sha256},
    config::Limits,
    domain::{
        Sha256,
        actor::Actor,
        error::{Code, Error, Result},
        names::Target,
        text::rough_size,
        version::Stored,
    },
    tfstate::{Document, encoding::to_utf8},
};

pub type Md5Sum = [u8; 16];
/// Fails if a body does not match its checksum.
pub type Checksum = Shared<BoxFuture<'static, Result<()>>>;

/// In chunks. MD5 is slower than all else that a write does, so it goes on while the version is made. For a huge
/// state, that would gain little for the memory that it takes.
const MD5_LEAD: usize = 32;
const SHORT_LEAD: usize = 8;

/// What a request's headers say about its body.
#[derive(Clone, Copy, Default)]
pub struct Envelope {
    pub length: Option<usize>,
    pub md5: Option<Md5Sum>,
    /// The checksum may come in the body, beside the state.
    pub md5_may_follow: bool,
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
    md5: Option<Hashing<Md5>>,
    sha256: Option<Hashing<RunningSha256>>,
    /// Where to find a state that this one is likely to resemble.
    head: Option<(&'a Engine, Target)>,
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
    pub fn receive<A>(&self, permit: &Permit<A>, envelope: Envelope) -> Result<Arrival<'_>> {
        let arrival = self.arrival(permit.actor(), envelope, self.limits.max_state_size, too_large)?;
        let lead = if envelope.length < Some(HUGE_STATE) { MD5_LEAD } else { SHORT_LEAD };
        let md5 = || Hashing::start(self.workers.clone(), lead, Md5::new(), |hash, bytes| hash.update(bytes));
        let sha256 =
            || Hashing::start(self.workers.clone(), SHORT_LEAD, RunningSha256::default(), RunningSha256::update);
        Ok(Arrival {
            md5: (envelope.md5.is_some() || envelope.md5_may_follow).then(md5),
            sha256: (!envelope.gzipped).then(sha256),
            head: Some((self, permit.target().clone())),
            ..arrival
        })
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
            md5: None,
            sha256: None,
            head: None,
        })
    }
}

impl Arrival<'_> {
    pub async fn add(&mut self, chunk: Bytes) -> Result<()> {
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
            return_freed_memory(capacity);
        }
        if let Some(md5) = &self.md5 {
            md5.add(chunk.clone()).await?;
        }
        if let Some(sha256) = &self.sha256 {
            sha256.add(chunk.clone()).await?;
        }
        self.bytes.extend_from_slice(&chunk);
        Ok(())
    }

    /// See [`Envelope::md5_may_follow`].
    pub fn expect_md5(&mut self, md5: Option<Md5Sum>) {
        self.envelope.md5 = md5;
    }

    /// The bytes as they came, for what is not a state.
    pub fn into_bytes(self) -> Held<Bytes> {
        Held { value: self.bytes.into(), room: self.room }
    }

    pub async fn finish(self) -> Result<Held<Upload>> {
        let (upload, checksum) = self.finish_unchecked().await?;
        checksum.await.map(|()| upload)
    }

    /// Nothing may be stored or answered before the checksum has passed.
    pub async fn finish_unchecked(self) -> Result<(Held<Upload>, Checksum)> {
        let Self { limits, envelope, bytes, mut room, md5, sha256: running, head, .. } = self;
        let checking = async move {
            let Some(expected) = envelope.md5 else { return Ok(()) };
            let md5 = md5.ok_or_else(|| Error::internal("a checksum came unannounced"))?;
            compare_md5(md5.finish().await?, expected)
        };
        let parsing = async {
            let bytes = match envelope.gzipped {
                true => inflate(&mut room, bytes.into(), limits).await?,
                // The cache counts a state by its length, so the buffer must be no larger.
                false => room.compute(bytes.len(), move || Ok(bytes.into_boxed_slice().into())).await?,
            };
            let similar = head.and_then(|(engine, target)| engine.cached_head(&target)).map(|head| head.content);
            let (body, limits) = (bytes.clone(), limits.clone());
            let document = room.compute(bytes.len(), move || parse(body, similar, &limits)).await?;
            let text = document.bytes().clone();
            let sha256 = match running.filter(|_| std::ptr::eq(&*text, &*bytes)) {
                Some(running) => running.finish().await?.finish(),
                None => room.compute(text.len(), move || Ok(sha256(&text))).await?,
            };
            Ok::<_, Error>(Upload { content: Content::parsed(document), sha256 })
        };
        let checksum = checking.boxed().shared();
        match parsing.await {
            Ok(value) => Ok((Held { value, room }, checksum)),
            // A damaged body may also fail to parse; the checksum names the real cause.
            Err(error) => checksum.await.and(Err(error)),
        }
    }
}

/// It inflates twice: first to learn how much memory to reserve.
async fn inflate(room: &mut Reservation, gzipped: Bytes, limits: &Limits) -> Result<Bytes> {
    let measure = {
        let gzipped = gzipped.clone();
        let limits = limits.clone();
        move || gunzip(&gzipped, &limits, &mut io::sink())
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

fn parse(bytes: Bytes, similar: Option<Arc<Content>>, limits: &Limits) -> Result<Document> {
    let text = to_utf8(bytes)?;
    if text.len() > limits.max_state_size {
        return Err(too_large(limits));
    }
    Document::parse_like(text, limits.max_json_depth, similar.as_deref().and_then(Content::if_parsed))
}

fn too_large(limits: &Limits) -> Error {
    Error::new(
        Code::TooLarge,
        format!("The state is larger than max_state_size, {}.", rough_size(limits.max_state_size)),
    )
}

pub fn check_md5(bytes: &[u8], expected: Option<Md5Sum>) -> Result<()> {
    expected.map_or(Ok(()), |expected| compare_md5(Md5::new_with_prefix(bytes), expected))
}

fn compare_md5(hash: Md5, expected: Md5Sum) -> Result<()> {
    if hash.finalize()[..] == expected {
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
