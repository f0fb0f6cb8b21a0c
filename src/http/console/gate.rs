//! Stands before every page but the sign-in's: it finds who is signed in, checks each post, and shows errors as pages.

use askama::Template;
use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::{
    Extension,
    body::Body,
    extract::{OriginalUri, Request, State},
    http::{Uri, header},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};

use super::{
    cookies::{SIGN_IN, Site},
    fields::FormFields,
    frame::{Frame, page},
};
use crate::{
    api::problem::Problem,
    domain::{
        actor::Source,
        backend::encoded,
        error::{Code, Error, Result},
    },
    http::{
        body::read_small,
        middleware::{guard::conclude, operation::Operation},
        shared::Shared,
    },
    service::{App, identity::sign_in},
};

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage {
    problem: Problem,
    request_id: uuid::Uuid,
}

/// A request from someone who is signed in.
struct SignedIn {
    frame: Frame,
    /// A post without its sign-in's form token, which another site may have caused.
    is_forged: bool,
}

pub async fn gate(
    State(app): State<Shared>,
    Extension(source): Extension<Source>,
    Extension(operation): Extension<Operation>,
    OriginalUri(uri): OriginalUri,
    site: Site,
    request: Request,
    next: Next,
) -> Response {
    let (mut parts, body) = request.into_parts();
    let is_read = parts.method.is_safe();
    let posted = (!is_read).then_some(body);

    let SignedIn { frame, is_forged } = match identify(&app, &site, &uri, posted, source).await {
        Ok(Some(entry)) => entry,
        Ok(None) if is_read => return to_sign_in(&uri),
        Ok(None) => {
            let error = Error::new(Code::Unauthenticated, "You are signed out, so nothing was changed. Sign in again.");
            return errors_as_pages(error.into_response(), None, source);
        }
        Err(error) => return errors_as_pages(error.into_response(), None, source),
    };

    parts.extensions.insert(frame.principal.clone());
    parts.extensions.insert(frame.clone());
    let answer = if is_forged {
        Error::new(Code::Forbidden, "This form is not from your sign-in. Load its page again.").into_response()
    } else {
        next.run(Request::from_parts(parts, Body::empty())).await
    };
    let answer = conclude(&app, &frame.principal, &operation, is_read, answer).await;
    errors_as_pages(answer, Some(&frame), source)
}

/// None if no one is signed in.
async fn identify(app: &App, site: &Site, uri: &Uri, posted: Option<Body>, source: Source) -> Result<Option<SignedIn>> {
    let is_post = posted.is_some();
    // The body is read before the sign-in is looked up, so that a slow body cannot outlast the sign-in.
    let fields = match posted {
        Some(body) => FormFields::parse(&read_small(Request::new(body), app).await?),
        None => FormFields::parse(uri.query().unwrap_or_default().as_bytes()),
    };
    let Some(cookie) = site.cookie(SIGN_IN) else { return Ok(None) };
    let Some(principal) = sign_in::resume(app, cookie, source).await? else { return Ok(None) };

    let csrf = hex::encode(app.keyed_hash(format!("form {cookie}").as_bytes()));
    let is_forged = is_post && verify_slices_are_equal(fields.get("csrf").as_bytes(), csrf.as_bytes()).is_err();
    let fields = fields.with("csrf", "");
    let frame = Frame { principal, csrf, site_url: site.url.clone(), path: uri.path().to_owned(), fields };
    Ok(Some(SignedIn { frame, is_forged }))
}

fn to_sign_in(wanted: &Uri) -> Response {
    let wanted = wanted.path_and_query().map_or("/ui", |it| it.as_str());
    Redirect::to(&format!("/ui/login?next={}", encoded(wanted))).into_response()
}

fn errors_as_pages(answer: Response, frame: Option<&Frame>, source: Source) -> Response {
    let Some(problem) = answer.extensions().get::<Error>().map(Problem::from) else { return answer };
    // A form that is shown again has its error on its own page.
    if answer.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html")) {
        return answer;
    }
    let title = problem.title.clone();
    with_body(answer, page(frame, &title, ErrorPage { problem, request_id: source.request_id }))
}

/// An error's answer, with a page in place of its JSON. It drops the challenge, at which a browser would ask for a password.
pub fn with_body(answer: Response, page: impl IntoResponse) -> Response {
    let mut response = page.into_response();
    *response.status_mut() = answer.status();
    if let Some(wait) = answer.headers().get(header::RETRY_AFTER) {
        response.headers_mut().insert(header::RETRY_AFTER, wait.clone());
    }
    *response.extensions_mut() = answer.into_parts().0.extensions;
    response
}
