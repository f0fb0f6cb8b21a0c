//! Stands before the guard, and answers a run's usual requests without a lookup of their credential of its own.
//! Any other request goes on to the guard as it came.

use std::time::Duration;

use axum::{
    Extension,
    body::Body,
    extract::{Request, State},
    http::request::Parts,
    middleware::Next,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use tokio::time::timeout;
use tracing::Instrument;

use super::asking::{lock_id, lock_request, state_answer};
use crate::{
    authz::Recalled,
    domain::{
        actor::Source,
        error::{Error, Result},
        lock_body::LockBody,
        names::Target,
        stamp::EXPECT_HEADER,
    },
    http::{
        address::{BackendAddress, Verb},
        answer::count_until_sent,
        body::{check_content_md5, declared_length, envelope},
        middleware::standing::Presented,
        run::{accepts_gzip, wrong_workspace},
        shared::Shared,
    },
    service::{
        App,
        protocol::usual::{self, Sent},
    },
};

/// A body is held here outside the memory budget, so it must be small and come at once.
const MAX_BODY: usize = 256 << 10;
const BODY_WAIT: Duration = Duration::from_millis(100);

struct Usual {
    verb: Verb,
    target: Target,
    caller: Recalled,
}

pub async fn answer_if_usual(
    State(app): State<Shared>,
    Extension(source): Extension<Source>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let (head, body) = request.into_parts();
    let Some(usual) = Usual::of(&app, &head, source).await else {
        return Ok(next.run(Request::from_parts(head, body)).await);
    };
    let (chunks, body) = peek(body).await;
    let Some(chunks) = chunks else { return Ok(next.run(Request::from_parts(head, body)).await) };

    let (is_write, writes) = (usual.verb == Verb::Write, app.writes.clone());
    let answering = async move {
        let Some(answer) = usual.attempt(&app, &head, chunks).await? else {
            return Ok(next.run(Request::from_parts(head, body)).await);
        };
        let actor = usual.caller.actor();
        let mut answer = count_until_sent(&app, actor, usual.verb == Verb::Read, answer).await?;
        answer.extensions_mut().insert(actor.clone());
        Ok(answer)
    };
    if is_write {
        // A state that arrived whole is stored even if its sender dies waiting for the answer.
        return writes.spawn(answering.in_current_span()).await.map_err(Error::internal)?;
    }
    answering.await
}

/// All of a body's chunks if they come at once, and a body that yields what the original would have.
async fn peek(body: Body) -> (Option<Vec<Bytes>>, Body) {
    let mut rest = body.into_data_stream().fuse();
    let mut seen = Vec::new();
    let reading = async {
        let (mut chunks, mut size) = (Vec::new(), 0);
        while let Some(item) = rest.next().await {
            let chunk = item.as_ref().ok().cloned();
            seen.push(item);
            let chunk = chunk.filter(|chunk| size + chunk.len() <= MAX_BODY)?;
            size += chunk.len();
            chunks.push(chunk);
        }
        Some(chunks)
    };
    let chunks = timeout(BODY_WAIT, reading).await.ok().flatten();
    (chunks, Body::from_stream(stream::iter(seen).chain(rest)))
}

impl Usual {
    async fn of(app: &App, head: &Parts, source: Source) -> Option<Self> {
        let address = BackendAddress::of(head.uri.path())?;
        let (verb, target) = (address.verb(&head.method)?, address.target().ok()?);
        let is_small = declared_length(&head.headers).is_some_and(|it| it <= MAX_BODY.min(app.limits().max_body_size));
        let may_be_usual = match verb {
            Verb::Read => true,
            Verb::Lock | Verb::Unlock | Verb::Write => is_small && wrong_workspace(&head.headers, &target).is_none(),
            _ => false,
        };
        if !may_be_usual || head.headers.contains_key(EXPECT_HEADER) {
            return None;
        }
        let caller = Presented::with(&head.headers, &head.extensions, source).recall(app).await?;
        Some(Self { verb, target, caller })
    }

    /// None leaves the request to the ordinary way, which also says what is wrong with a bad one.
    async fn attempt(&self, app: &App, head: &Parts, chunks: Vec<Bytes>) -> Result<Option<Response>> {
        let Self { verb, target, caller } = self;
        if *verb == Verb::Read {
            let gzip = accepts_gzip(&head.headers);
            return Ok(usual::read(app, caller, target, gzip).await?.map(|served| state_answer(served, gzip)));
        }
        let Ok(lock_id) = lock_id(&head.uri) else { return Ok(None) };
        let is_done = if *verb == Verb::Write {
            let (Some(lock_id), Ok(envelope)) = (lock_id, envelope(&head.headers)) else { return Ok(None) };
            usual::write(app, caller, target, Sent { lock_id, envelope, chunks }).await?
        } else {
            let bytes = chunks.concat();
            let body = check_content_md5(&head.headers, &bytes).and_then(|()| LockBody::parse(&bytes));
            let Ok(body) = body else { return Ok(None) };
            if *verb == Verb::Unlock {
                usual::unlock(app, caller, target, &body).await?
            } else {
                let Ok(request) = lock_request(&head.uri, &head.headers) else { return Ok(None) };
                usual::lock(app, caller, target, &request(body)).await?
            }
        };
        Ok(is_done.then(|| ().into_response()))
    }
}
