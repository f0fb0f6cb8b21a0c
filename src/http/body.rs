//! Reads request bodies within the limits on size, pace and memory.

use axum::{
    body::BodyDataStream,
    extract::Request,
    http::{HeaderMap, header},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use futures_util::StreamExt;

use super::middleware::standing::Standing;
use crate::{
    authz::{MayLock, Permit, Write},
    domain::{
        error::{Code, Error, Result},
        text::rough_size,
    },
    service::{
        App, Held,
        protocol::receive::{self, Arrival, Envelope, Md5Sum, check_md5},
        review::storing,
    },
};

pub fn declared_length(headers: &HeaderMap) -> Option<usize> {
    headers.get(header::CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}

fn content_md5(headers: &HeaderMap) -> Result<Option<Md5Sum>> {
    let decode = |value| BASE64_STANDARD.decode(value).ok()?.try_into().ok();
    let malformed = || Error::new(Code::ChecksumMismatch, "Content-MD5 must be the body's 16-byte MD5, in base64.");
    headers.get("content-md5").map(|value| decode(value).ok_or_else(malformed)).transpose()
}

pub fn check_content_md5(headers: &HeaderMap, bytes: &[u8]) -> Result<()> {
    check_md5(bytes, content_md5(headers)?)
}

pub async fn next_chunk(chunks: &mut BodyDataStream) -> Result<Option<Bytes>> {
    chunks.next().await.transpose().map_err(|error| pacing_error(&error))
}

fn pacing_error(error: &(dyn std::error::Error + 'static)) -> Error {
    let own =
        std::iter::successors(Some(error), |error| error.source()).find_map(|error| error.downcast_ref::<Error>());
    own.cloned().unwrap_or_else(|| Error::invalid("The body could not be read."))
}

/// Any body that is neither a state nor a plan.
pub async fn read_small(request: Request, app: &App) -> Result<Vec<u8>> {
    let standing = request.extensions().get::<Standing>().cloned();
    let bytes = read_from(request, app, standing.is_some()).await?;
    Standing::confirm(standing, app).await?;
    Ok(bytes)
}

/// Anyone can send to an open route, whose body is at most a credential. A sender who `is_known` may send more.
pub async fn read_from(request: Request, app: &App, is_known: bool) -> Result<Vec<u8>> {
    let (setting, limit) = match is_known {
        true => ("max_body_size", app.limits().max_body_size),
        false => ("max_header_size", app.limits().max_header_size),
    };
    let too_large = || Error::new(Code::TooLarge, format!("The body is larger than {setting}, {}.", rough_size(limit)));
    let md5 = content_md5(request.headers())?;
    if declared_length(request.headers()) > Some(limit) {
        return Err(too_large());
    }

    let mut bytes = Vec::new();
    let mut chunks = request.into_body().into_data_stream();
    while let Some(chunk) = next_chunk(&mut chunks).await? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > limit {
            return Err(too_large());
        }
    }
    check_md5(&bytes, md5)?;
    Ok(bytes)
}

fn is_gzipped(headers: &HeaderMap) -> Result<bool> {
    match headers.get(header::CONTENT_ENCODING).map(|value| value.as_bytes().to_ascii_lowercase()).as_deref() {
        None | Some(b"identity") => Ok(false),
        Some(b"gzip") => Ok(true),
        Some(_) => Err(Error::new(Code::UnsupportedEncoding, "The only Content-Encoding taken is gzip.")),
    }
}

pub fn envelope(headers: &HeaderMap) -> Result<Envelope> {
    let md5 = content_md5(headers)?;
    Ok(Envelope { length: declared_length(headers), md5, md5_may_follow: false, gzipped: is_gzipped(headers)? })
}

pub async fn read_state<'a>(app: &'a App, permit: &Permit<Write>, request: Request) -> Result<Arrival<'a>> {
    fill(app, receive::begin(app, permit, envelope(request.headers())?)?, request).await
}

pub async fn read_plan<A: MayLock>(app: &App, permit: &Permit<A>, request: Request) -> Result<Held<Bytes>> {
    if is_gzipped(request.headers())? {
        return Err(Error::new(Code::UnsupportedEncoding, "A plan is taken without a Content-Encoding."));
    }
    let arrival = storing::begin(app, permit, declared_length(request.headers()))?;
    Ok(fill(app, arrival, request).await?.into_bytes())
}

async fn fill<'a>(app: &App, mut arrival: Arrival<'a>, request: Request) -> Result<Arrival<'a>> {
    let standing = request.extensions().get::<Standing>().cloned();
    let mut chunks = request.into_body().into_data_stream();
    while let Some(chunk) = next_chunk(&mut chunks).await? {
        arrival.add(chunk).await?;
    }
    Standing::confirm(standing, app).await?;
    Ok(arrival)
}
