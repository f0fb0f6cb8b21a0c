//! Stands before every page but the sign-in's: it finds who is signed in, checks each post, and shows errors as pages.

use askama::Template;
use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::{
    Extension,
    body::Body,
    extract::{OriginalUri, Request, State},
    http::header,
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};

use super::{
    cookies::{SIGN_IN, Site},
    fields::Fields,
    frame::{Frame, page},
};
use crate::{
    api::problem::Problem,
    domain::{
        actor::Source,
        backend::encoded,
        error::{Code, Error},
    },
    http::{
        body::read_small,
        middleware::{guard::answer_as, operation::Operation},
        shared::Shared,
    },
    service::identity::sign_in,
};

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage {
    problem: Problem,
    request_id: uuid::Uuid,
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
    let ((mut parts, body), mut frame) = (request.into_parts(), None);
    let is_read = parts.method.is_safe();
    let admit = async {
        // The body first, so that a slow one cannot carry a sign-in past its end.
        let fields = match is_read {
            true => Fields::parse(uri.query().unwrap_or_default().as_bytes()),
            false => Fields::parse(&read_small(Request::new(body), &app).await?),
        };
        let Some(cookie) = site.cookie(SIGN_IN) else { return Ok(None) };
        let Some(principal) = sign_in::resume(&app, cookie, source).await? else { return Ok(None) };
        let csrf = hex::encode(app.keyed_hash(format!("form {cookie}").as_bytes()));
        Ok::<_, Error>(Some(Frame { principal, csrf, site_url: site.url.clone(), path: uri.path().to_owned(), fields }))
    };
    let response = match admit.await {
        Ok(Some(admitted)) => {
            let is_own = is_read
                || verify_slices_are_equal(admitted.fields.get("csrf").as_bytes(), admitted.csrf.as_bytes()).is_ok();
            let frame = frame.insert(Frame { fields: admitted.fields.clone().with("csrf", ""), ..admitted });
            parts.extensions.insert(frame.principal.clone());
            parts.extensions.insert(frame.clone());
            let answer = async {
                match is_own {
                    true => next.run(Request::from_parts(parts, Body::empty())).await,
                    false => Error::new(Code::Forbidden, "This form is not from your sign-in. Load its page again.")
                        .into_response(),
                }
            };
            answer_as(&app, &frame.principal, &operation, answer).await
        }
        Ok(None) if is_read => {
            let wanted = uri.path_and_query().map_or("/ui", |it| it.as_str());
            return Redirect::to(&format!("/ui/login?next={}", encoded(wanted))).into_response();
        }
        Ok(None) => Error::new(Code::Unauthenticated, "You are signed out, so nothing was changed. Sign in again.")
            .into_response(),
        Err(error) => error.into_response(),
    };
    let Some(problem) = response.extensions().get::<Error>().map(Problem::from) else { return response };
    let title = problem.title.clone();
    with_body(response, page(frame.as_ref(), &title, ErrorPage { problem, request_id: source.request_id }))
}

/// An error's answer, with a page in place of its JSON. It drops the challenge, at which a browser would ask for a password.
pub fn with_body(answer: Response, page: impl IntoResponse) -> Response {
    let mut response = page.into_response();
    *response.status_mut() = answer.status();
    response
        .headers_mut()
        .extend(answer.headers().get(header::RETRY_AFTER).map(|wait| (header::RETRY_AFTER, wait.clone())));
    *response.extensions_mut() = answer.into_parts().0.extensions;
    response
}
