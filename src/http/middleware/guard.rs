//! Stands before every route that is not open: it authenticates the caller, and audits each refusal.

use axum::{
    Extension,
    extract::{Request, State},
    http::StatusCode,
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::{
    operation::Operation,
    standing::{Presented, Standing},
};
use crate::{
    authz::Principal,
    domain::{
        actor::Source,
        cloud,
        error::{Error, Result},
        stamp::EXPECT_HEADER,
    },
    http::{address::BackendAddress, answer::count_until_sent, shared::Shared},
    service::{App, identity::allowance},
};

pub async fn guard(
    State(app): State<Shared>,
    Extension(source): Extension<Source>,
    Extension(operation): Extension<Operation>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let presented = Presented::with(request.headers(), request.extensions(), source);
    let mut principal = presented.authenticate(&app).await?;
    if let Some(stamps) = request.headers().get(EXPECT_HEADER) {
        principal = principal.expecting(String::from_utf8_lossy(stamps.as_bytes()).parse()?);
    }
    // Here a lock that it holds may yet excuse an expired credential.
    let path = request.uri().path();
    let may_be_excused =
        BackendAddress::of(path).is_some() || path.starts_with(cloud::API) || operation.action == "lock.heartbeat";
    request.extensions_mut().insert(Standing::new(presented, principal.clone()));
    request.extensions_mut().insert(principal.clone());
    let is_read = request.method().is_safe();
    let answer = match principal.check_current() {
        Err(lapse) if !may_be_excused => lapse.into_response(),
        _ => next.run(request).await,
    };
    Ok(conclude(&app, &principal, &operation, is_read, answer).await)
}

/// What follows every request of a known principal: its refusal is audited, and its answer counts as memory in use.
pub async fn conclude(
    app: &App,
    principal: &Principal,
    operation: &Operation,
    is_read: bool,
    answer: Response,
) -> Response {
    let concluded = async {
        if let Some(refusal) = unaudited_refusal(&answer) {
            allowance::record_refusal(app, principal, &operation.action, operation.scope_of(&answer), &refusal).await?;
        }
        count_until_sent(app, &principal.actor, is_read, answer).await
    };
    let mut response = concluded.await.into_response();
    response.extensions_mut().insert(principal.actor.clone());
    response
}

fn unaudited_refusal(answer: &Response) -> Option<Error> {
    let error = answer.extensions().get::<Error>()?;
    let is_refusal = answer.status().is_client_error() && answer.status() != StatusCode::NOT_FOUND;
    (is_refusal && !error.audited).then(|| error.clone())
}
