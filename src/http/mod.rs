//! Thin adapters from HTTP to the use cases.

mod address;
mod answer;
mod api;
mod backend;
mod body;
mod cloud;
mod console;
mod extract;
mod forwarded;
pub mod middleware;
mod oauth;
pub mod openapi;
mod problem;
mod run;
mod shared;
mod site;
mod status;

use std::sync::Arc;

use axum::{
    Extension, Router,
    http::{HeaderValue, header},
    middleware::{from_fn, from_fn_with_state},
    response::IntoResponse,
};
pub use openapi::openapi_yaml;
use tower_http::{catch_panic::CatchPanicLayer, set_header::SetResponseHeaderLayer};

use self::{
    middleware::{guard, observe, operation},
    problem::unknown_address,
    shared::Shared,
};
use crate::domain::error::{Code, Error};

pub fn router(app: Shared) -> Router {
    let known = Arc::new(api::KnownParameters::new(api::routes().into_openapi()));
    let rest = Router::from(api::routes()).route_layer(from_fn_with_state(known, api::name_ignored));
    let guarded = rest.merge(cloud::guarded_routes(&app)).route_layer(from_fn_with_state(app.clone(), guard::guard));
    let always = |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    guarded
        .merge(backend::routes(&app))
        .merge(status::routes())
        .merge(cloud::open_routes())
        .merge(openapi::routes())
        .merge(oauth::routes())
        .merge(console::routes(&app))
        .fallback(unknown_address)
        .method_not_allowed_fallback(async || {
            Error::new(Code::MethodNotAllowed, "This address does not take that method.")
        })
        .layer(CatchPanicLayer::custom(|_| Error::internal("a handler panicked").into_response()))
        .layer(from_fn(cloud::render))
        .layer(from_fn_with_state(app.clone(), observe::observe))
        .layer(Extension(Arc::new(operation::Actions::new(&openapi::document()))))
        .layer(always(header::CACHE_CONTROL, "no-store"))
        .layer(always(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .with_state(app)
}
