//! Wraps every request: an ID and a span for its log lines, the limits on headers and pace, and the metrics.

use std::{sync::Arc, time::Instant};

use axum::{
    Extension,
    extract::{Request, State},
    http::HeaderValue,
    middleware::Next,
    response::{IntoResponse, Response},
};
use tracing::{Instrument, Level};
use uuid::Uuid;

use super::{operation::Actions, paced::Paced, standing::Peer};
use crate::{
    api::problem::status_of,
    domain::{
        actor::{Actor, Source},
        error::{Code, Error},
        text::rough_size,
    },
    http::{forwarded::client_address, shared::Shared},
};

pub async fn observe(
    State(app): State<Shared>,
    Extension(actions): Extension<Arc<Actions>>,
    request: Request,
    next: Next,
) -> Response {
    let started = Instant::now();
    let operation = actions.operation(&request);
    let client = |peer: &Peer| client_address(peer.address, request.headers(), &app.settings.trusted_proxies);
    let source = Source { request_id: Uuid::new_v4(), address: request.extensions().get().map(client) };
    let mut request = request.map(|body| Paced::wrap(body, app.limits()));
    request.extensions_mut().insert(source);
    request.extensions_mut().insert(operation.clone());

    // At the level `error`, so that no log level turns it off.
    let span = tracing::error_span!("request", id = %source.request_id);
    let header_size: usize = request.headers().iter().map(|(name, value)| name.as_str().len() + value.len()).sum();
    let mut response = match app.limits().max_header_size {
        limit if header_size > limit => {
            let detail = format!("The headers are larger than max_header_size, {}.", rough_size(limit));
            Error::new(Code::HeadersTooLarge, detail).into_response()
        }
        _ => next.run(request).instrument(span.clone()).await,
    };

    let status = response.status();
    let took = started.elapsed();
    app.metrics.request(&operation.action, status.as_u16(), took);
    let error = response.extensions().get::<Error>();
    if let Some(error) = error {
        app.metrics.error(error);
    }
    // No audit entry tells where these come from.
    let is_turned_away = error.is_some_and(|error| error.code == Code::Unauthenticated);
    let scope = operation.scope_of(&response);
    // A `cloud` or `remote` block is told of a lasting fault with a status that it does not retry.
    let is_fault = error.map_or(status, |error| status_of(error.code)).is_server_error();
    // The URL is never logged: a query string may hold anything.
    macro_rules! log {
        ($level:expr) => {
            tracing::event!(
                parent: &span,
                $level,
                request_id = %source.request_id,
                action = operation.action,
                status = status.as_u16(),
                ms = took.as_millis() as u64,
                principal = response.extensions().get::<Arc<Actor>>().map(|actor| actor.principal.as_str()),
                address = source.address.filter(|_| is_turned_away).map(tracing::field::display),
                project = scope.project.as_deref(),
                workspace = scope.workspace.as_deref(),
                code = error.map(|error| error.code.to_string()),
                cause = error.filter(|_| is_fault).map(Error::report),
                "request"
            )
        };
    }
    if is_fault {
        log!(Level::ERROR);
    } else if operation.action.starts_with("server.") {
        log!(Level::DEBUG);
    } else {
        log!(Level::INFO);
    }
    let id = HeaderValue::try_from(source.request_id.to_string()).expect("a UUID is a valid header");
    response.headers_mut().insert("x-request-id", id);
    response
}
