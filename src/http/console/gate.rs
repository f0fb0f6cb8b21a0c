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
    form::Refusal,
    frame::{CSRF, DONE, Frame, ONCE, PAGE, REPEATED, page},
    pages::Pages,
    pin::Pin,
    posting::{Posting, act_once},
    receipt::Receipt,
};
use crate::{
    api::problem::Problem,
    domain::{
        actor::Source,
        backend::encoded,
        error::{Code, Error, Result},
    },
    http::{
        body::read_from,
        middleware::{guard::conclude, operation::Operation},
    },
    service::{
        App,
        identity::{form_posts::FormPost, sign_in},
    },
};

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage {
    problem: Problem,
    request_id: uuid::Uuid,
    /// For someone who is not signed in.
    sign_in: Option<String>,
}

enum Visit {
    SignedOut {
        page: Option<String>,
    },
    Get(Frame),
    Post(Frame, Box<Posting>),
    /// A post that cannot be read, or that another site may have caused.
    Rejected(Frame, Error),
}

pub async fn gate(
    State(pages): State<Pages>,
    Extension(source): Extension<Source>,
    Extension(operation): Extension<Operation>,
    OriginalUri(uri): OriginalUri,
    request: Request,
    next: Next,
) -> Response {
    let (mut parts, body) = request.into_parts();
    let is_read = parts.method.is_safe();
    let wanted = uri.path_and_query().map_or("/ui", |it| it.as_str());
    let visit =
        async { identify(&pages.app, &Site::of(&parts, &pages.app)?, &uri, (!is_read).then_some(body), source).await };
    let visit = visit.await;
    let mut request_for = |frame: &Frame| {
        frame.clone().attach_to(&mut parts.extensions);
        Request::from_parts(parts.clone(), Body::empty())
    };

    // With the page on which a refusal is shown.
    let (frame, answer, origin) = match visit {
        Err(error) => return error_page(error.into_response(), Err(if is_read { wanted } else { "/ui" }), source),
        Ok(Visit::SignedOut { .. }) if is_read => return Redirect::to(&sign_in_for(wanted)).into_response(),
        Ok(Visit::SignedOut { page }) => {
            let error = Error::new(Code::Unauthenticated, "You are signed out, so nothing was changed.");
            return error_page(error.into_response(), Err(page.as_deref().unwrap_or("/ui")), source);
        }
        Ok(Visit::Rejected(frame, error)) => (frame, error.into_response(), None),
        Ok(Visit::Get(frame)) => {
            let answer = next.run(request_for(&frame)).await;
            let is_filtered = answer.status().is_client_error() && !frame.fields.is_empty();
            let origin = is_filtered.then(|| frame.path.clone());
            (frame, answer, origin)
        }
        Ok(Visit::Post(frame, posting)) => {
            let origin = posting.page.clone();
            // Only the action expects the stamps. A page that is made for it shows how things stand now.
            let stamps = posting.pin.as_ref().map(|pin| pin.stamps.clone()).unwrap_or_default();
            let request = request_for(&Frame { principal: frame.principal.clone().expecting(stamps), ..frame.clone() });
            let answer = act_once(pages.clone(), frame.clone(), *posting, request, next).await;
            (frame, answer.into_response(), origin)
        }
    };
    let answer = match origin {
        Some(origin) => with_form_again(&pages, &frame, &origin, !is_read, answer).await,
        None => answer,
    };
    let answer = conclude(&pages.app, &frame.principal, &operation, is_read, answer).await;
    error_page(answer, Ok(&frame), source)
}

async fn identify(app: &App, site: &Site, uri: &Uri, posted: Option<Body>, source: Source) -> Result<Visit> {
    let is_post = posted.is_some();
    let cookie = site.cookie(SIGN_IN).unwrap_or_default();
    let resume = async || if cookie.is_empty() { Ok(None) } else { sign_in::resume(app, cookie, source).await };
    let sent = match posted {
        Some(body) => read_from(Request::new(body), app, resume().await?.is_some()).await,
        None => Ok(uri.query().unwrap_or_default().into()),
    };
    let mut fields = FormFields::parse(sent.as_deref().unwrap_or_default());
    let page = fields.take(PAGE);
    // After the body, so that a slow one cannot outlast the sign-in.
    let Some(principal) = resume().await? else { return Ok(Visit::SignedOut { page }) };
    let csrf = hex::encode(app.keyed_hash(format!("form {cookie}").as_bytes()));
    let frame = |fields| Frame::new(principal, csrf.clone(), site.url.clone(), uri.path(), fields);

    if !is_post {
        let is_repeat = fields.take(REPEATED).is_some();
        let answered = match fields.take(DONE) {
            Some(id) => FormPost::with_id(app, cookie, &id).answer::<Receipt>(app).await?,
            None => None,
        };
        let done = answered.and_then(|it| if it.is_fresh { Some(it.answer) } else { it.answer.faded() });
        return Ok(Visit::Get(Frame { is_repeat, done, ..frame(fields) }));
    }
    if let Err(error) = sent {
        return Ok(Visit::Rejected(frame(fields), error));
    }
    if verify_slices_are_equal(fields.take(CSRF).unwrap_or_default().as_bytes(), csrf.as_bytes()).is_err() {
        let error = Error::new(Code::Forbidden, "This form is not from your sign-in. Load its page again.");
        return Ok(Visit::Rejected(frame(FormFields::default()), error));
    }
    let once = fields.take(ONCE).unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
    let post = FormPost::new(app, cookie, uri.path(), &format!("{once} {}", fields.encoded()));
    let pin = Pin::take_from(&mut fields)?;
    let address = page.clone().unwrap_or_else(|| uri.path().to_owned());
    let frame = Frame { address, is_previewed: pin.is_some(), ..frame(fields) };
    Ok(Visit::Post(frame, Box::new(Posting { post, page, pin })))
}

fn sign_in_for(page: &str) -> String {
    format!("/ui/login?next={}", encoded(page))
}

fn is_page(answer: &Response) -> bool {
    answer.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"))
}

/// A refusal, as the page that its form was on, with the form filled in.
async fn with_form_again(pages: &Pages, frame: &Frame, origin: &str, is_post: bool, answer: Response) -> Response {
    let Some(error) = answer.extensions().get::<Error>().filter(|_| !is_page(&answer)) else { return answer };
    let refusal = Refusal::new(&frame.path, is_post, frame.fields.clone(), error.clone());
    let page = pages.show(frame, origin, Some(refusal.clone())).await;
    if is_page(&page) && refusal.is_shown() { with_body(answer, page) } else { answer }
}

/// `visitor` is who is signed in, or else the page to come back to after signing in.
fn error_page(answer: Response, visitor: Result<&Frame, &str>, source: Source) -> Response {
    let Some(problem) = answer.extensions().get::<Error>().filter(|_| !is_page(&answer)).map(Problem::from) else {
        return answer;
    };
    let title = problem.title.clone();
    let body = ErrorPage { problem, request_id: source.request_id, sign_in: visitor.err().map(sign_in_for) };
    with_body(answer, page(visitor.ok(), &title, body))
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
