//! Reads request bodies within the limits on size, pace and memory.

use axum::{
    body::BodyDataStream,
    extract::Request,
    http::{HeaderMap, header},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::StreamExt;

use super::middleware::standing::Standing;
use crate::{
    domain::{
        error::{Code, Error, Result},
        text::rough_size,
    },
    engine::{
        budget::{Reservation, SMALL_STATE},
        upload::{self, Md5Sum, Received, Upload},
    },
    service::{App, protocol::receive},
};

fn declared_length(headers: &HeaderMap) -> Option<usize> {
    headers.get(header::CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}

fn content_md5(headers: &HeaderMap) -> Result<Option<Md5Sum>> {
    let decode = |value| BASE64_STANDARD.decode(value).ok()?.try_into().ok();
    let malformed = || Error::new(Code::ChecksumMismatch, "Content-MD5 must be the body's 16-byte MD5, in base64.");
    headers.get("content-md5").map(|value| decode(value).ok_or_else(malformed)).transpose()
}

/// Appends chunks until the body ends, which is true, or until `bytes` has outgrown `limit`.
async fn fill(bytes: &mut Vec<u8>, chunks: &mut BodyDataStream, limit: usize) -> Result<bool> {
    while bytes.len() <= limit {
        match chunks.next().await {
            Some(Ok(chunk)) => bytes.extend_from_slice(&chunk),
            Some(Err(error)) => return Err(pacing_error(&error)),
            None => return Ok(true),
        }
    }
    Ok(false)
}

fn pacing_error(error: &(dyn std::error::Error + 'static)) -> Error {
    let own =
        std::iter::successors(Some(error), |error| error.source()).find_map(|error| error.downcast_ref::<Error>());
    own.cloned().unwrap_or_else(|| Error::invalid("The body could not be read."))
}

/// Any body that is not a state.
pub async fn read_small(request: Request, app: &App) -> Result<Vec<u8>> {
    let (limits, standing) = (app.limits(), request.extensions().get::<Standing>().cloned());
    // Anyone can send to an open route, whose body is at most a credential.
    let (setting, limit) = match standing {
        Some(_) => ("max_body_size", limits.max_body_size),
        None => ("max_header_size", limits.max_header_size),
    };
    let (md5, length) = (content_md5(request.headers())?, declared_length(request.headers()));
    let mut bytes = Vec::new();
    if length > Some(limit) || !fill(&mut bytes, &mut request.into_body().into_data_stream(), limit).await? {
        return Err(Error::new(Code::TooLarge, format!("The body is larger than {setting}, {}.", rough_size(limit))));
    }
    upload::check_md5(&bytes, md5)?;
    Standing::confirm(standing, app).await?;
    Ok(bytes)
}

/// A state, with the memory that is set aside for storing it.
pub async fn read_state(app: &App, request: Request) -> Result<(Upload, Reservation)> {
    let (headers, limit) = (request.headers(), app.limits().max_state_size);
    let (md5, length) = (content_md5(headers)?, declared_length(headers));
    let gzipped =
        match headers.get(header::CONTENT_ENCODING).map(|value| value.as_bytes().to_ascii_lowercase()).as_deref() {
            None | Some(b"identity") => false,
            Some(b"gzip") => true,
            Some(_) => return Err(Error::new(Code::UnsupportedEncoding, "The only Content-Encoding taken is gzip.")),
        };
    if length > Some(limit) {
        return Err(upload::too_large(app.limits()));
    }

    // A body of unknown size is taken to be small until it proves otherwise, and then to be as large as allowed.
    let expected = length.unwrap_or(SMALL_STATE.min(limit));
    let mut reservation = receive::reserve(app, expected).await?;
    let mut bytes = Vec::with_capacity(length.unwrap_or(0));
    let standing = request.extensions().get::<Standing>().cloned();
    let mut chunks = request.into_body().into_data_stream();
    if !fill(&mut bytes, &mut chunks, expected).await? {
        if expected < limit {
            reservation = receive::reserve(app, limit).await?;
        }
        if !fill(&mut bytes, &mut chunks, limit).await? {
            return Err(upload::too_large(app.limits()));
        }
    }
    Standing::confirm(standing, app).await?;
    let bytes = bytes.into_boxed_slice().into();
    receive::check(app, Received { bytes, md5, gzipped }, reservation).await
}
