//! Stands before every route that is not open: it authenticates the caller, and audits each refusal.

use axum::{
    Extension,
    extract::{Request, State},
    http::header,
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::{Shared, operation::Operation};
use crate::{
    authn::from_authorization,
    domain::{
        actor::Source,
        audit::Event,
        error::{Code, Error, Result},
    },
};

pub async fn guard(
    State(app): State<Shared>,
    Extension(source): Extension<Source>,
    Extension(operation): Extension<Operation>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let secret =
        request.headers().get(header::AUTHORIZATION).map(|value| from_authorization(value.as_bytes())).transpose()?;
    let principal = app.authenticator.authenticate(secret.as_ref(), source).await?;
    let actor = principal.actor.clone();
    let mut response = match principal.check_current() {
        Err(lapse) => lapse.into_response(),
        Ok(()) => {
            request.extensions_mut().insert(principal);
            next.run(request).await
        }
    };

    let unaudited = |error: &&Error| !error.audited && !matches!(error.code, Code::NoState | Code::NotFound);
    if let Some(refusal) = response.extensions().get::<Error>().filter(unaudited)
        && response.status().is_client_error()
    {
        let record = || app.store.audit(&actor, &operation.scope, Event::refused(&operation.action, refusal));
        if let Err(failure) = app.store.patiently(record).await {
            response = failure.into_response();
        }
    }
    response.extensions_mut().insert(actor);
    Ok(response)
}
