//! The web console. Its pages call the same use cases with the same permits as the API; only the credential differs.
//!
//! A page is a struct with a template in `templates/`, which escapes all text. `frame.page(title, body)` wraps it.

mod access;
mod actions;
mod audit;
mod cards;
mod chart;
mod consent;
mod contents;
mod cookies;
mod diff;
mod estate;
mod fields;
mod frame;
mod freezes;
mod gate;
mod graph;
mod input;
mod login;
mod overview;
mod plans;
mod policy;
mod preview;
mod reference;
mod reveal;
mod rules;
mod secrets;
mod settings;
mod show;
mod surgery;
mod tree;
mod webhooks;
mod workspace;

use axum::{
    Router,
    extract::Request,
    http::{HeaderValue, header},
    middleware::from_fn_with_state,
    response::{IntoResponse, Redirect, Response},
    routing::{any, get},
};
use tower_http::{csrf::CsrfLayer, set_header::SetResponseHeaderLayer};

use super::{problem::unknown_address, shared::Shared};
use crate::domain::error::Error;

pub fn routes(app: &Shared) -> Router<Shared> {
    let of_workspace = workspace::routes()
        .merge(contents::routes())
        .merge(diff::routes())
        .merge(actions::routes())
        .merge(surgery::routes())
        .merge(plans::of_workspace());
    let of_project = access::routes()
        .merge(webhooks::routes())
        .merge(settings::routes())
        .merge(rules::routes())
        .merge(secrets::routes())
        .merge(freezes::routes());
    let signed_in = overview::routes()
        .merge(estate::routes())
        .merge(login::sign_out_route())
        .merge(consent::routes())
        .nest("/ui/projects/{project}", of_project)
        .nest("/ui/projects/{project}/workspaces/{workspace}", of_workspace)
        .route("/ui/plans", get(plans::everywhere))
        .route("/ui/audit", get(audit::page))
        .route("/ui/api", get(reference::page))
        // Behind the sign-in too, since a client that was given a page's address would take 404 for "no state".
        .route("/ui/{*unknown}", any(async || Error::not_found("There is no such page.")))
        .route_layer(from_fn_with_state(app.clone(), gate::gate));
    let asset =
        |kind: &'static str, text: &'static str| get(move || async move { ([(header::CONTENT_TYPE, kind)], text) });
    let policy = HeaderValue::try_from(policy::policy(None)).expect("it is plain text");
    signed_in
        .merge(login::routes())
        .route("/ui/", get(async || Redirect::to("/ui")))
        .route("/ui/assets/console.css", asset("text/css; charset=utf-8", include_str!("../../../assets/console.css")))
        .route(
            "/ui/assets/console.js",
            asset("text/javascript; charset=utf-8", include_str!("../../../assets/console.js")),
        )
        .route("/ui/assets/icon.svg", asset("image/svg+xml", include_str!("../../../assets/icon.svg")))
        .route_layer(CsrfLayer::new())
        .route_layer(SetResponseHeaderLayer::if_not_present(header::CONTENT_SECURITY_POLICY, policy))
        .route_layer(SetResponseHeaderLayer::overriding(
            header::REFERRER_POLICY,
            HeaderValue::from_static("same-origin"),
        ))
        .route("/", any(front_door))
}

/// A client that has this for its state's address must not be redirected: it would take a read for its write.
async fn front_door(request: Request) -> Response {
    let wants_page =
        request.headers().get(header::ACCEPT).is_some_and(|accept| accept.as_bytes().starts_with(b"text/html"));
    if request.method().is_safe() && (wants_page || !request.headers().contains_key(header::AUTHORIZATION)) {
        return Redirect::to("/ui").into_response();
    }
    unknown_address(request).await.into_response()
}
