//! Signing in and out.

use askama::Template;
use axum::{
    Extension, Router,
    extract::{Request, State},
    http::{Uri, header},
    response::{AppendHeaders, IntoResponse, Redirect, Response},
    routing::{get, post},
};
use serde::Deserialize;

use super::{
    cookies::{ATTEMPT, SIGN_IN, Site},
    frame::{Frame, PageResult, page},
    gate::with_body,
    show::Text,
};
use crate::{
    domain::{
        actor::Source,
        error::{Error, Result},
    },
    http::{
        extract::{Path, Query, form},
        shared::Shared,
    },
    service::{
        App,
        identity::{oauth::login_issuers, sign_in},
    },
};

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/ui/login", get(offer).post(with_token))
        .route("/ui/login/{issuer}", get(leave))
        .route("/ui/callback", get(come_back))
}

pub fn sign_out_route() -> Router<Shared> {
    Router::new().route("/ui/logout", post(sign_out))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wanted {
    next: String,
    token: String,
}

impl Wanted {
    /// Only a page of the console, so that no link can lead elsewhere through a sign-in.
    fn page(&self) -> String {
        let is_ours = ["/ui/", "/ui?"].iter().any(|start| self.next.starts_with(start));
        let is_plain = self.next.len() < 2000 && self.next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
        if is_ours && is_plain { self.next.clone() } else { "/ui".to_owned() }
    }
}

#[derive(Template)]
#[template(path = "login.html")]
struct LoginPage {
    /// The issuer sends the browser back to `public_url`, so the attempt's cookie must be set there too.
    site: String,
    issuers: Vec<String>,
    next: String,
    refusal: Option<String>,
}

fn login_page(app: &App, wanted: &Wanted, refusal: Option<String>) -> PageResult {
    let issuers = login_issuers(app).into_iter().map(|it| it.name).collect();
    page(
        None,
        "Sign in",
        LoginPage { site: app.settings.public_url.clone().unwrap_or_default(), issuers, next: wanted.page(), refusal },
    )
}

fn or_offer_again(app: &App, wanted: &Wanted, outcome: Result<impl IntoResponse>) -> Response {
    match outcome {
        Ok(response) => response.into_response(),
        Err(error) => with_body(error.clone().into_response(), login_page(app, wanted, Some(error.detail))),
    }
}

fn signed_in(app: &App, site: &Site, cookie: &str, next: &str) -> Response {
    let cookies = [site.set(SIGN_IN, cookie, app.limits().sign_in_lifetime.as_secs()), site.clear(ATTEMPT)];
    (AppendHeaders(cookies), Redirect::to(next)).into_response()
}

async fn offer(State(app): State<Shared>, Query(wanted): Query<Wanted>) -> PageResult {
    login_page(&app, &wanted, None)
}

async fn with_token(
    State(app): State<Shared>,
    Extension(source): Extension<Source>,
    site: Site,
    request: Request,
) -> Result<Response> {
    let origin = request.headers().get(header::ORIGIN).and_then(|origin| origin.to_str().ok()).map(str::to_owned);
    let wanted: Wanted = form(request, &app).await?;
    let cookie = match origin.filter(|origin| site.is_secure() && origin.starts_with("http:")) {
        // The browser would drop the cookie, and show the sign-in again without a word.
        Some(origin) => Err(Error::invalid(format!(
            "Sign in at {}/ui, which is this server's address, and not at {origin}.",
            site.url
        ))),
        None => sign_in::with_token(&app, wanted.token.trim(), source).await,
    };
    Ok(or_offer_again(&app, &wanted, cookie.map(|cookie| signed_in(&app, &site, &cookie, &wanted.page()))))
}

async fn leave(
    State(app): State<Shared>,
    site: Site,
    Path(issuer): Path<String>,
    Query(wanted): Query<Wanted>,
) -> Response {
    let departure = sign_in::leave_for_issuer(&app, &issuer, format!("{}/ui/callback", site.url), wanted.page()).await;
    // The cookie outlasts the attempt, so that the wanted page is still known after a slow or a cancelled one.
    let seconds = app.limits().sign_in_lifetime.as_secs().max(sign_in::ATTEMPT_LIFETIME.num_seconds() as u64);
    or_offer_again(
        &app,
        &wanted,
        departure.map(|(url, attempt)| ([site.set(ATTEMPT, &attempt, seconds)], Redirect::to(url.as_str()))),
    )
}

async fn come_back(State(app): State<Shared>, Extension(source): Extension<Source>, site: Site, uri: Uri) -> Response {
    let arrival = async { sign_in::return_from_issuer(&app, site.cookie(ATTEMPT), Query::of(&uri)?, source).await };
    let wanted =
        Wanted { next: sign_in::wanted_page(&app, site.cookie(ATTEMPT)).unwrap_or_default(), ..Wanted::default() };
    or_offer_again(&app, &wanted, arrival.await.map(|cookie| signed_in(&app, &site, &cookie, &wanted.page())))
}

async fn sign_out(State(app): State<Shared>, frame: Frame, site: Site) -> Result<impl IntoResponse> {
    sign_in::end(&app, &frame.principal, site.cookie(SIGN_IN).unwrap_or_default()).await?;
    Ok(([site.clear(SIGN_IN)], Redirect::to("/ui/login")))
}
