//! Tells callers who they are, and why they were refused.

use super::App;
use crate::{
    api::{grant::explain, identity::Whoami},
    authz::Principal,
    domain::error::Result,
};

const REFUSALS_SHOWN: i64 = 10;

pub async fn whoami(app: &App, principal: &Principal) -> Result<Whoami> {
    principal.check_current()?;
    let notes = match principal.claims.as_ref().filter(|_| !principal.server_admin) {
        Some(claims) => explain(claims, &app.store.grants_of_issuer(claims).await?),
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
