//! What a client's query asks for, and the form in which it gets a state.

use std::time::Duration;

use axum::{
    http::{HeaderMap, Uri, header},
    response::{IntoResponse, IntoResponseParts, Response},
};
use serde::Deserialize;
use utoipa::IntoParams;
use uuid::Uuid;

use crate::{
    domain::{
        error::{Error, Result},
        lock::{LockRequest, MAX_WAIT_SECONDS, check_lock_id},
        lock_body::LockBody,
        version::Stored,
    },
    http::{extract::Query, run::exec_mark},
    service::{Held, protocol::read::Served},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LockQuery {
    /// The lock that the caller holds.
    #[serde(rename = "ID")]
    id: Option<String>,
}

pub fn lock_id(uri: &Uri) -> Result<Option<String>> {
    let id = Query::<LockQuery>::of(uri)?.id.filter(|id| !id.is_empty());
    id.as_deref().map(check_lock_id).transpose()?;
    Ok(id)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WaitQuery {
    /// Seconds to wait in the lock's queue. A retry with the same lock ID keeps its place.
    #[param(maximum = 50)]
    #[serde(default)]
    wait: u64,
    /// The session whose heartbeats vouch for the lock. A user name of `statehouse-` and a UUID says the same.
    session: Option<Uuid>,
}

/// The request, once it is given its body.
pub fn lock_request(uri: &Uri, headers: &HeaderMap) -> Result<impl FnOnce(LockBody) -> LockRequest + use<>> {
    let WaitQuery { wait, session } = Query::of(uri)?;
    if wait > MAX_WAIT_SECONDS {
        return Err(Error::invalid(format!(
            "wait must be {MAX_WAIT_SECONDS} seconds at most. Add -lock-timeout to wait longer."
        )));
    }
    let session = session.or_else(|| Some(exec_mark(headers)?.session));
    Ok(move |body| LockRequest { body, wait: Duration::from_secs(wait), session })
}

pub fn state_headers(stored: Stored) -> impl IntoResponse + IntoResponseParts {
    [
        (header::CONTENT_TYPE, "application/json".to_owned()),
        (header::CONTENT_LENGTH, stored.size.to_string()),
        (header::ETAG, format!("W/\"{}\"", hex::encode(stored.sha256))),
        (header::VARY, "accept-encoding".to_owned()),
    ]
}

pub fn state_answer(served: Held<Served>, gzip: bool) -> Response {
    let answer = served.map(|Served { stored, bytes }| {
        let headers = state_headers(Stored { size: bytes.len(), ..stored });
        (headers, gzip.then_some([(header::CONTENT_ENCODING, "gzip")]), bytes)
    });
    answer.into_response()
}
