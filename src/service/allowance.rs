//! Bounds the rows that an outsider can add: anyone can get a genuine JWT from a public CI system.

use std::{
    num::NonZeroUsize,
    sync::Mutex,
    time::{Duration, Instant},
};

use lru::LruCache;

use super::App;
use crate::{
    authz::Principal,
    domain::{
        actor::Actor,
        error::{Code, Error, Result},
        event::{Event, Scope},
    },
};

const WINDOW: Duration = Duration::from_secs(3600);
const TRACKED: NonZeroUsize = NonZeroUsize::new(10_000).unwrap();

/// For each principal and kind of row: when its window began, and the rows asked for since.
pub(super) struct Allowances(Mutex<LruCache<(String, String), (Instant, u32)>>);

impl Default for Allowances {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(TRACKED)))
    }
}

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
pub fn is_outsider(principal: &Principal) -> bool {
    principal.lapse.is_some() || (!principal.server_admin && principal.rights.is_empty())
}

/// Makes the audit entry for a refusal. None once an outsider's allowance is spent: the log still has each request.
pub fn refusal_event<'a>(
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
pub(super) async fn admit<T>(app: &App, principal: &Principal, action: &str, verdict: Result<T>) -> Result<T> {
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
