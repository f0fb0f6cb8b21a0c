//! Large answers. They are made on a worker, and count against the memory budget until the client has taken them.

use axum::{
    Extension, Json,
    body::{Body, HttpBody, to_bytes},
    response::{IntoResponse, Response},
};
use serde::Serialize;

use crate::{
    domain::{
        actor::Actor,
        error::{Error, Result},
    },
    service::{App, Held, Lease},
};

/// An answer up to this size fits into the socket's buffer, so the server does not hold it for long.
const UNCOUNTED_BYTES: usize = 64 << 10;

impl<T: IntoResponse> IntoResponse for Held<T> {
    fn into_response(self) -> Response {
        (Extension(self.room.lease()), self.value).into_response()
    }
}

/// For a value that was read out of a state, and may be as large as one.
pub async fn json<T: Serialize + Send + 'static>(held: Held<T>) -> Result<Response> {
    let Held { value, room } = held;
    let value = room.inspect(move || Ok(Json(value).into_response())).await?;
    Ok(Held { value, room }.into_response())
}

pub async fn count_until_sent(app: &App, actor: &Actor, is_read: bool, answer: Response) -> Result<Response> {
    let (mut parts, body) = answer.into_parts();
    let lease = parts.extensions.remove::<Lease>();
    // A stream holds one page at a time.
    let size = body.size_hint().exact().unwrap_or(0) as usize;
    let lease = match lease {
        Some(lease) => lease,
        None if size <= UNCOUNTED_BYTES => return Ok(Response::from_parts(parts, body)),
        // The answer to a change is never refused, since the change has been made.
        None => app.lease_for_answer(actor, size, is_read)?,
    };
    let bytes = to_bytes(body, usize::MAX).await.map_err(Error::internal)?;
    Ok(Response::from_parts(parts, Body::from(lease.attach(bytes))))
}
