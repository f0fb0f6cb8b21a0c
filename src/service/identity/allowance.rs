//! Bounds the rows that an outsider can add: anyone can get a genuine JWT from a public CI system.

use std::time::Instant;

use super::windows::WINDOW;
use crate::{
    authz::Principal,
    domain::{
        actor::Actor,
        error::{Code, Error, Result},
        event::{Event, Scope},
    },
    service::App,
};

/// What is left after this row, or None if there is no room for it.
fn spend(app: &App, actor: &Actor, kind: &str) -> Option<u32> {
    let mut windows = app.allowances.0.lock().expect("no panic holds this lock");
    let (began, spent) = windows.get_or_insert_mut((actor.principal.clone(), kind.to_owned()), || (Instant::now(), 0));
    if began.elapsed() >= WINDOW {
        (*began, *spent) = (Instant::now(), 0);
    }
    *spent = spent.saturating_add(1);
    app.limits().outsider_allowance.checked_sub(*spent)
}

/// Genuine, but expired, revoked or without any role.
fn is_outsider(principal: &Principal) -> bool {
    principal.lapse.is_some() || (!principal.server_admin && principal.rights.is_empty())
}

/// Makes the audit entry for a refusal. None once an outsider's allowance is spent: the log still has each request.
fn refusal_event<'a>(
    app: &App,
    actor: &Actor,
    is_outsider: bool,
    action: &'a str,
    refusal: &'a Error,
) -> Option<impl Fn() -> Event + use<'a>> {
    let left = if is_outsider { spend(app, actor, action) } else { Some(u32::MAX) };
    if left.is_none() {
        app.metrics.unaudited_refusals.inc();
    }
    let is_last = left? == 0;
    Some(move || {
        let event = Event::refused(action, refusal);
        if is_last { event.with("allowance_spent", true) } else { event }
    })
}

/// Stands before a new token or sign-in. It audits a lapse or a failed `verdict`, and counts what an outsider gets.
pub(in crate::service) async fn admit<T>(
    app: &App,
    principal: &Principal,
    action: &str,
    verdict: Result<T>,
) -> Result<T> {
    let (actor, is_outsider) = (&principal.actor, is_outsider(principal));
    match principal.check_current().and(verdict) {
        Err(refusal) => {
            if let Some(event) = refusal_event(app, actor, is_outsider, action, &refusal) {
                app.store.audit(actor, &Scope::default(), event()).await?;
            }
            Err(refusal)
        }
        Ok(_) if is_outsider && spend(app, actor, "exchanged token").is_none() => Err(Error::new(
            Code::TooManyRequests,
            "This identity has no role, and has used this hour's exchanges (outsider_allowance). Ask for a grant.",
        )),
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
    match refusal_event(app, &principal.actor, is_outsider(principal), action, refusal) {
        Some(event) => app.store.patiently(|| app.store.audit(&principal.actor, scope, event())).await,
        None => Ok(()),
    }
}
