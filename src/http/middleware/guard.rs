//! Stands before every route that is not open: it authenticates the caller, and audits each refusal.

use axum::{
    Extension,
    extract::{Request, State},
    http::header,
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::{
    operation::Operation,
    standing::{Peer, Presented, Standing},
};
use crate::{
    authz::Principal,
    domain::{
        actor::Source,
        error::{Code, Error, Result},
    },
    engine::budget,
    http::{address::Address, shared::Shared},
    service::{App, identity::allowance},
};

pub async fn guard(
    State(app): State<Shared>,
    Extension(source): Extension<Source>,
    Extension(operation): Extension<Operation>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let presented = Presented {
        header: request.headers().get(header::AUTHORIZATION).cloned(),
        peer: request.extensions().get::<Peer>().cloned(),
        source,
    };
    let principal = presented.authenticate(&app).await?;
    // Here a lock that it holds may yet excuse an expired credential.
    let may_be_excused = Address::of(request.uri().path()).is_some() || operation.action == "lock.heartbeat";
    request.extensions_mut().insert(Standing::new(presented, principal.clone()));
    request.extensions_mut().insert(principal.clone());
    let answer = async {
        match principal.check_current() {
            Err(lapse) if !may_be_excused => lapse.into_response(),
            _ => next.run(request).await,
        }
    };
    Ok(answer_as(&app, &principal, &operation, answer).await)
}

/// Runs a request within its principal's share of memory, and audits its refusal.
pub async fn answer_as(
    app: &App,
    principal: &Principal,
    operation: &Operation,
    answer: impl Future<Output = Response>,
) -> Response {
    let actor = principal.actor.clone();
    let mut response = budget::on_behalf_of(actor.clone(), answer).await;
    let unaudited =
        |error: &&Error| !error.audited && !matches!(error.code, Code::NoState | Code::NotFound | Code::VersionPurged);
    if let Some(refusal) = response.extensions().get::<Error>().filter(unaudited).cloned()
        && response.status().is_client_error()
        && let Err(failure) =
            allowance::record_refusal(app, principal, &operation.action, &operation.scope, &refusal).await
    {
        response = failure.into_response();
    }
    response.extensions_mut().insert(actor);
    response
}
