//! The web console. Its pages call the same use cases with the same permits as the API; only the credential differs.
//!
//! A page is a struct with a template in `templates/`, which escapes all text. `frame.page(title, body)` wraps it.
//! A form is `frame.form(action)` or `frame.filter()`, drawn by the macros in `templates/parts/forms.html`. Its handler
//! returns a `Receipt` or an error, and the gate does the rest.

mod access;
mod actions;
mod attention;
mod audit;
mod cards;
mod changes;
mod chart;
mod consent;
mod contents;
mod cookies;
mod dependencies;
mod diff;
mod estate;
mod fields;
mod first_apply;
mod form;
mod frame;
mod freezes;
mod gate;
mod graph;
mod header;
mod input;
mod lifecycle;
mod login;
mod overview;
mod pager;
mod pages;
mod pin;
mod plans;
mod policy;
mod posting;
mod preview;
mod receipt;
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
    http::{self, HeaderValue},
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
        .merge(lifecycle::routes())
        .merge(surgery::routes())
        .merge(plans::of_workspace());
    let of_project = access::routes()
        .merge(webhooks::routes())
        .merge(settings::routes())
        .merge(rules::routes())
        .merge(secrets::routes())
        .merge(freezes::routes());
    let signed_in = overview::routes()
        .merge(attention::routes())
        .merge(changes::routes())
        .merge(estate::routes())
        .merge(login::sign_out_route())
        .merge(consent::routes())
        .nest("/ui/projects/{project}", of_project)
        .nest("/ui/projects/{project}/workspaces/{workspace}", of_workspace)
        .route("/ui/plans", get(plans::everywhere))
        .route("/ui/graph", get(dependencies::page))
        .route("/ui/audit", get(audit::page))
        .route("/ui/api", get(reference::page))
        // Behind the sign-in too, since a client that was given a page's address would take 404 for "no state".
        .route("/ui/{*unknown}", any(async || Error::not_found("There is no such page.")));
    let pages = pages::Pages { app: app.clone(), routes: signed_in.clone().with_state(app.clone()) };
    let asset = |kind: &'static str, text: &'static str| {
        get(move || async move { ([(http::header::CONTENT_TYPE, kind)], text) })
    };
    let policy = HeaderValue::try_from(policy::policy(None)).expect("it is plain text");
    signed_in
        .route_layer(from_fn_with_state(pages, gate::gate))
        .merge(login::routes())
        .route("/ui/", get(async || Redirect::to("/ui")))
        .route("/ui/assets/console.css", asset("text/css; charset=utf-8", include_str!("../../../assets/console.css")))
        .route(
            "/ui/assets/console.js",
            asset("text/javascript; charset=utf-8", include_str!("../../../assets/console.js")),
        )
        .route("/ui/assets/icon.svg", asset("image/svg+xml", include_str!("../../../assets/icon.svg")))
        .route_layer(CsrfLayer::new())
        .route_layer(SetResponseHeaderLayer::if_not_present(http::header::CONTENT_SECURITY_POLICY, policy))
        .route_layer(SetResponseHeaderLayer::overriding(
            http::header::REFERRER_POLICY,
            HeaderValue::from_static("same-origin"),
        ))
        .route("/", any(front_door))
}

/// A client that has this for its state's address must not be redirected: it would take a read for its write.
async fn front_door(request: Request) -> Response {
    let wants_page =
        request.headers().get(http::header::ACCEPT).is_some_and(|accept| accept.as_bytes().starts_with(b"text/html"));
    if request.method().is_safe() && (wants_page || !request.headers().contains_key(http::header::AUTHORIZATION)) {
        return Redirect::to("/ui").into_response();
    }
    unknown_address(request).await.into_response()
}
