//! Thin adapters from HTTP to the use cases.

mod api;
mod backend;
mod body;
mod console;
mod extract;
mod guard;
mod oauth;
mod observe;
pub mod openapi;
mod operation;
mod problem;
mod status;

use std::sync::Arc;

use axum::{
    Extension, Router,
    extract::Request,
    http::{HeaderValue, header},
    middleware::{from_fn, from_fn_with_state},
    response::IntoResponse,
};
pub use observe::Peer;
pub use openapi::openapi_yaml;
use tower_http::{catch_panic::CatchPanicLayer, set_header::SetResponseHeaderLayer};

use crate::{
    domain::error::{Code, Error},
    service::App,
};

type Shared = Arc<App>;

pub fn router(app: Shared) -> Router {
    let rest = Router::from(api::routes()).route_layer(from_fn(api::name_ignored));
    let guarded = rest.merge(backend::routes()).route_layer(from_fn_with_state(app.clone(), guard::guard));
    let always = |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    guarded
        .merge(status::routes())
        .merge(oauth::routes())
        .merge(console::routes(&app))
        .fallback(unknown_address)
        .method_not_allowed_fallback(async || {
            Error::new(Code::MethodNotAllowed, "This address does not take that method.")
        })
        .layer(CatchPanicLayer::custom(|_| Error::internal("a handler panicked").into_response()))
        .layer(from_fn_with_state(app.clone(), observe::observe))
        .layer(Extension(Arc::new(operation::Actions::new(&openapi::document()))))
        .layer(always(header::CACHE_CONTROL, "no-store"))
        .layer(always(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .with_state(app)
}

/// A client takes 404 for "no state" and plans to create everything, so a mistyped address gets 400.
async fn unknown_address(request: Request) -> Error {
    if request.uri().path().starts_with("/api/v1/") && !request.uri().path().starts_with("/api/v1/state/") {
        return Error::not_found("There is no such route. /openapi.yaml lists them.");
    }
    Error::new(Code::UnknownAddress, "This is not an address of this server. A state is at /state/PROJECT/WORKSPACE.")
}
