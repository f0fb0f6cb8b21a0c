//! Token exchange: a CI token lasts five minutes, and an apply may last hours.

use secrecy::{ExposeSecret, SecretString};

use super::{allowance, logins, throttle};
use crate::{
    api::oauth::*,
    authn::{Credential, new_exchanged_token},
    codec::sha256,
    domain::{
        actor::Source,
        claims::CERTIFICATE_ISSUER,
        error::{Code, Error, Result},
        event::AuditAction,
        own_secrets::EXCHANGED_PREFIX,
    },
    service::App,
};

const DEFAULT_SECONDS: u64 = 2 * 3600;
pub(in crate::service) const MAX_EXCHANGE_SECONDS: u64 = 12 * 3600;

pub fn login_issuers(app: &App) -> Vec<LoginIssuer> {
    let configs = app.authenticator.issuers.iter().map(|issuer| &issuer.config);
    let describe = |config: &crate::config::IssuerConfig| {
        Some(LoginIssuer {
            name: config.name.clone(),
            issuer: config.issuer.clone(),
            client_id: config.client_id.clone()?,
            has_secret: config.client_secret.is_some(),
            scopes: config
                .scopes
                .clone()
                .unwrap_or_else(|| ["openid", "profile", "offline_access"].map(String::from).into()),
        })
    };
    configs.filter_map(describe).collect()
}

pub async fn token(app: &App, request: ExchangeRequest, source: Source) -> Result<Exchanged> {
    match request.grant_type.as_str() {
        EXCHANGE_GRANT => exchange(app, request, source).await,
        CODE_GRANT | DEVICE_GRANT => logins::redeem(app, request, source).await,
        _ => {
            let detail = format!("grant_type must be {EXCHANGE_GRANT}, {CODE_GRANT} or {DEVICE_GRANT}.");
            Err(Error::new(Code::UnsupportedGrantType, detail))
        }
    }
}

async fn exchange(app: &App, request: ExchangeRequest, source: Source) -> Result<Exchanged> {
    if ![JWT_TYPE, ID_TOKEN_TYPE, ACCESS_TOKEN_TYPE].contains(&request.subject_token_type.as_str()) {
        return Err(Error::invalid(format!("subject_token_type must be {JWT_TYPE}.")));
    }
    let expires_in = request.expires_in.unwrap_or(DEFAULT_SECONDS);
    if !(1..=MAX_EXCHANGE_SECONDS).contains(&expires_in) {
        return Err(Error::invalid(format!("expires_in must be from 1 to {MAX_EXCHANGE_SECONDS} seconds.")));
    }

    let subject = Credential::Secret(request.subject_token.trim().into());
    let principal = throttle::authenticate(app, Some(subject), source).await?;
    let claims =
        principal.claims.as_ref().filter(|claims| !principal.is_exchanged && claims.issuer != CERTIFICATE_ISSUER);
    let not_a_jwt =
        || Error::invalid("Only an issuer's JWT can be exchanged. This server's own tokens are never renewed.");
    let claims =
        allowance::before_issuing(app, &principal, AuditAction::OauthExchange, claims.ok_or_else(not_a_jwt)).await?;
    let access_token = new_exchanged_token();
    app.store.insert_exchanged(&principal.actor, claims, &sha256(access_token.as_bytes()), expires_in).await?;
    Ok(Exchanged::bearer(access_token, expires_in))
}

/// RFC 7009: holding the token is enough, and one that is not valid needs no revoking.
pub async fn revoke(app: &App, token: SecretString, source: Source) -> Result<()> {
    let token = token.expose_secret().trim();
    if !token.starts_with(EXCHANGED_PREFIX) {
        return Err(Error::invalid(
            "Only an exchanged token is revoked here. For others, use `statehouse token revoke`.",
        ));
    }
    let hash = sha256(token.as_bytes());
    app.store.patiently(|| app.store.revoke_presented_exchanged(hash, source)).await
}
