//! Stands before every route that is not open: it authenticates the caller, and audits each refusal.

use std::time::{Duration, Instant};

use axum::{
    Extension,
    extract::{Request, State},
    http::{HeaderValue, header},
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::{Peer, Shared, backend::Address, operation::Operation};
use crate::{
    authn::{Credential, from_authorization, is_mark_alone},
    authz::Principal,
    domain::{
        actor::Source,
        error::{Code, Error, Result},
    },
    service::{App, allowance, budget},
};

/// A body that took longer than this is not acted on until its sender's rights have been looked up again.
const RECHECK_AFTER: Duration = Duration::from_millis(500);

#[derive(Clone)]
struct Presented {
    header: Option<HeaderValue>,
    peer: Option<Peer>,
    source: Source,
}

impl Presented {
    async fn authenticate(&self, app: &App) -> Result<Principal> {
        let certificate = self.peer.as_ref().and_then(|peer| peer.certificate.as_deref());
        let credential = match &self.header {
            Some(header) if certificate.is_none() || !is_mark_alone(header.as_bytes()) => {
                Some(Credential::Secret(from_authorization(header.as_bytes())?))
            }
            _ => certificate.map(Credential::Certificate),
        };
        app.authenticator.authenticate(credential, self.source).await
    }
}

/// The rights that a request began with. A slow body could otherwise carry them past their revocation.
#[derive(Clone)]
pub struct Standing {
    presented: Presented,
    principal: Principal,
    since: Instant,
}

impl Standing {
    /// Expiry during an upload is no reason to refuse it.
    pub async fn confirm(standing: Option<Self>, app: &App) -> Result<()> {
        Self::check(standing, app, true).await
    }

    /// For what an expired credential must not begin.
    pub async fn confirm_unexpired(standing: Option<Self>, app: &App) -> Result<()> {
        Self::check(standing, app, false).await
    }

    async fn check(standing: Option<Self>, app: &App, may_have_expired: bool) -> Result<()> {
        let Some(Self { presented, principal: then, .. }) = standing.filter(|it| it.since.elapsed() > RECHECK_AFTER)
        else {
            return Ok(());
        };
        let now = presented.authenticate(app).await?;
        match now.lapse {
            Some(lapse) if lapse.code != Code::CredentialExpired || !may_have_expired => Err(lapse),
            _ if now.server_admin
                || (!then.server_admin && then.rights.iter().all(|right| now.rights.contains(right))) =>
            {
                Ok(())
            }
            // Answered as 503, which clients retry: the repeat is judged by the rights that are left.
            _ => Err(Error::new(Code::Busy, "Your roles changed during this request. Send it again.")),
        }
    }
}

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
    request.extensions_mut().insert(Standing { presented, principal: principal.clone(), since: Instant::now() });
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
    let (actor, is_outsider) = (principal.actor.clone(), allowance::is_outsider(principal));
    let mut response = budget::on_behalf_of(actor.clone(), answer).await;
    let unaudited =
        |error: &&Error| !error.audited && !matches!(error.code, Code::NoState | Code::NotFound | Code::VersionPurged);
    if let Some(refusal) = response.extensions().get::<Error>().filter(unaudited).cloned()
        && response.status().is_client_error()
        && let Some(event) = allowance::refusal_event(app, &actor, is_outsider, &operation.action, &refusal)
    {
        let record = || app.store.audit(&actor, &operation.scope, event());
        if let Err(failure) = app.store.patiently(record).await {
            response = failure.into_response();
        }
    }
    response.extensions_mut().insert(actor);
    response
}
