//! Bounds the rows that an outsider can add: anyone can get a genuine JWT from a public CI system.

use crate::{
    authz::Principal,
    domain::{
        actor::Actor,
        error::{Code, Error, Result},
        event::{AuditAction, Event},
        facts::RefusalFacts,
        scope::Scope,
    },
    service::App,
};

/// What is left after this row, or None if there is no room for it.
fn spend(app: &App, actor: &Actor, kind: &str) -> Option<u32> {
    app.limits().outsider_allowance.checked_sub(app.allowances.count((actor.principal.clone(), kind.to_owned())))
}

/// Genuine, but expired, revoked or without any role.
fn is_outsider(principal: &Principal) -> bool {
    principal.lapse.is_some() || (!principal.server_admin && principal.rights.is_empty())
}

/// The audit entry for a refusal. None once an outsider's allowance is spent: the log still has each request.
fn refusal_event(app: &App, principal: &Principal, action: &str, refusal: &Error) -> Option<Event> {
    let mut facts = RefusalFacts::new(action, refusal);
    if is_outsider(principal) {
        let Some(left) = spend(app, &principal.actor, action) else {
            app.metrics.unaudited_refusals.inc();
            return None;
        };
        facts.allowance_spent = left == 0;
    }
    Some(Event::Refusal(facts))
}

/// Stands before a new token or sign-in. It audits a lapse or a failed `verdict`, and counts what an outsider gets.
pub(in crate::service) async fn before_issuing<T>(
    app: &App,
    principal: &Principal,
    action: AuditAction,
    verdict: Result<T>,
) -> Result<T> {
    match principal.check_current().and(verdict) {
        Err(refusal) => {
            record_refusal(app, principal, action.name(), &Scope::default(), &refusal).await?;
            Err(refusal)
        }
        Ok(_) if is_outsider(principal) && spend(app, &principal.actor, "exchanged token").is_none() => {
            Err(Error::new(
                Code::TooManyRequests,
                "This identity has no role, and has used this hour's exchanges (outsider_allowance). Ask for a grant.",
            ))
        }
        admitted => admitted,
    }
}

/// Puts a refused request in the audit trail, within an outsider's allowance.
pub async fn record_refusal(
    app: &App,
    principal: &Principal,
    action: &str,
    scope: &Scope,
    refusal: &Error,
) -> Result<()> {
    match refusal_event(app, principal, action, refusal) {
        Some(event) => app.store.patiently(|| app.store.audit(&principal.actor, scope, event.clone())).await,
        None => Ok(()),
    }
}
