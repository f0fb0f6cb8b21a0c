//! Tells callers who they are, and why they were refused.

use std::collections::BTreeSet;

use crate::{
    api::{grant::Grant, identity::Whoami},
    authz::Principal,
    domain::{claims::Claims, error::Result},
    service::App,
};

const REFUSALS_SHOWN: i64 = 10;

pub async fn whoami(app: &App, principal: &Principal) -> Result<Whoami> {
    principal.check_current()?;
    let notes = match principal.claims.as_ref().filter(|_| !principal.server_admin) {
        Some(claims) => explain(claims, &app.authenticator.grants.of(&app.store, &claims.issuer).await?.grants),
        None => Vec::new(),
    };
    Ok(Whoami {
        principal: principal.actor.principal.clone(),
        server_admin: principal.server_admin,
        expires_at: principal.expires_at,
        roles: principal.rights.clone(),
        claims: principal.claims.as_ref().map(|claims| claims.values.clone()),
        notes,
        refusals: app.store.own_refusals(&principal.actor, REFUSALS_SHOWN).await?,
        public_url: app.settings.public_url.clone(),
    })
}

/// Why grants did not match, in terms of the caller's own claims. It names no project and no pattern, and no
/// claim that only someone else's grant could have taught the caller.
fn explain(claims: &Claims, grants: &[Grant]) -> Vec<String> {
    let mut notes = Vec::new();
    if claims.has_group_overage() {
        notes.push(
            "Group overage: you are in more than 200 groups, so Entra ID left the groups claim out. \
             Grant by app role, or have the application emit only the groups assigned to it."
                .to_owned(),
        );
    }
    if let Some(event) = claims.borrowed_event() {
        notes.push(format!(
            "A {event} token matches only grants with the condition event_name={event}. \
             A stranger's pull request can start such a run, so give it no write access."
        ));
    }
    let matches_none = !grants.iter().any(|grant| grant.claims.admit(claims));
    if matches_none {
        notes.push(format!(
            "No grant for issuer {} matches your claims. A project's admin can run `statehouse grant add`.",
            claims.issuer
        ));
    }
    let misses: Vec<_> = grants.iter().map(|grant| (grant.claims.0.len(), grant.claims.unmet(claims))).collect();
    let is_near = |(conditions, unmet): &&(usize, Vec<&str>)| (1..*conditions).contains(&unmet.len());
    let any_near = misses.iter().any(|miss| is_near(&miss));
    let relevant = misses.iter().filter(|miss| is_near(miss) || (matches_none && !any_near));
    let is_own = |pointer: &&&str| {
        claims.values.pointer(pointer).is_some() || ["/groups", "/roles", "/environment"].contains(*pointer)
    };
    let unmet: BTreeSet<&str> = relevant.flat_map(|(_, unmet)| unmet).filter(is_own).copied().collect();
    if !unmet.is_empty() {
        notes.push(format!("The nearest grants fail on these claims: {}.", Vec::from_iter(unmet).join(", ")));
    }
    notes
}
