//! Stands before every route that is not open: it authenticates the caller, and audits each refusal.

use axum::{
    Extension,
    extract::{Request, State},
    http::header,
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::{Peer, Shared, backend::Address, operation::Operation};
use crate::{
    authn::{Credential, from_authorization},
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
    let peer = request.extensions().get::<Peer>().cloned();
    let credential = match request.headers().get(header::AUTHORIZATION) {
        Some(header) => Some(Credential::Secret(from_authorization(header.as_bytes())?)),
        None => peer.as_ref().and_then(|peer| peer.certificate.as_deref()).map(Credential::Certificate),
    };
    let principal = app.authenticator.authenticate(credential, source).await?;
    let actor = principal.actor.clone();
    // On a state address, lock grace may yet excuse an expired credential.
    let mut response = match principal.check_current() {
        Err(lapse) if Address::of(request.uri().path()).is_none() => lapse.into_response(),
        _ => {
            request.extensions_mut().insert(principal);
            next.run(request).await
        }
    };

    let unaudited =
        |error: &&Error| !error.audited && !matches!(error.code, Code::NoState | Code::NotFound | Code::VersionPurged);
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
