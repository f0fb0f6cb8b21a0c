//! Signing in to the console. A sign-in stands on one of the server's own tokens, so whatever ends that ends it too.
//! For someone from an issuer, that is an exchanged token which no one is ever shown.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use chrono::{DateTime, Duration, Utc};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use url::Url;

use super::{
    allowance,
    oauth::{MAX_EXCHANGE_SECONDS, login_issuers},
    throttle,
};
use crate::{
    authn::Credential,
    authz::Principal,
    codec::{random, sha256},
    domain::{
        actor::Source,
        error::{Code, Error, Result},
        event::AuditAction,
        login::{Consent, OwnToken},
    },
    outbound::oidc::{Callback, Provider, SignInAttempt},
    service::App,
};

pub const ATTEMPT_LIFETIME: Duration = Duration::minutes(10);
const ATTEMPT_CONTEXT: &[u8] = b"sign-in attempt";

#[derive(Serialize, Deserialize)]
struct Basis {
    token: OwnToken,
    /// A person who has just been at the issuer may create tokens, which an exchanged token may not.
    is_from_issuer: bool,
    /// Whether the token was made for this sign-in, and so ends with it.
    is_own: bool,
}

/// Travels in a cookie while the browser is at the issuer.
#[derive(Serialize, Deserialize)]
struct Pending {
    issuer: String,
    attempt: SignInAttempt,
    next: String,
    expires_at: DateTime<Utc>,
}

fn seal(app: &App, context: &[u8], value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(app.secrets_key.seal(context, &serde_json::to_vec(value).map_err(Error::internal)?))
}

fn open<T: DeserializeOwned>(app: &App, context: &[u8], sealed: Vec<u8>) -> Option<T> {
    serde_json::from_slice(&app.secrets_key.open(context, sealed)?).ok()
}

fn refused(detail: impl Into<String>) -> Error {
    Error::new(Code::Unauthenticated, detail)
}

/// Returns the cookie.
async fn start(app: &App, principal: &Principal, token: Option<OwnToken>, is_from_issuer: bool) -> Result<String> {
    allowance::before_issuing(app, principal, AuditAction::ConsoleSignIn, Ok(())).await?;
    let actor = &principal.actor;
    let lifetime = app.limits().sign_in_lifetime;
    let is_own = token.is_none();
    let token = match (token, &principal.claims) {
        (Some(token), _) => token,
        (None, Some(claims)) => {
            let hash = random();
            let longest = if is_from_issuer { u64::MAX } else { MAX_EXCHANGE_SECONDS };
            app.store.insert_exchanged(actor, claims, &hash, lifetime.as_secs().min(longest)).await?;
            OwnToken::Exchanged(hash)
        }
        (None, None) => return Err(Error::internal("a principal has neither a token nor claims")),
    };
    let cookie = BASE64.encode(random::<32>());
    let hash = sha256(cookie.as_bytes());
    app.store
        .insert_sign_in(actor, &hash, &seal(app, &hash, &Basis { token, is_from_issuer, is_own })?, lifetime)
        .await?;
    Ok(cookie)
}

pub async fn with_token(app: &App, secret: &str, source: Source) -> Result<String> {
    let principal = throttle::authenticate(app, Some(Credential::Secret(secret.into())), source).await?;
    start(app, &principal, app.authenticator.own_token(secret), false).await
}

async fn provider(app: &App, name: &str) -> Result<Provider> {
    let login = login_issuers(app).into_iter().find(|it| it.name == name);
    let (mut login, issuer) =
        login.zip(app.authenticator.issuer(name)).ok_or_else(|| refused("No such issuer signs people in."))?;
    // A sign-in is never renewed.
    login.scopes.retain(|scope| scope != "offline_access");
    let discovered = Provider::discover(issuer.keys.http.clone(), login, issuer.config.client_secret.clone()).await;
    discovered.map_err(|cause| Error::new(Code::IssuerUnavailable, "The issuer cannot be reached.").because(cause))
}

/// Where to send the browser, and the cookie that it must bring back.
pub async fn leave_for_issuer(app: &App, issuer: &str, redirect_uri: String, next: String) -> Result<(Url, String)> {
    let attempt = SignInAttempt::new(redirect_uri);
    let url = provider(app, issuer).await?.authorization_url(&attempt);
    let pending = Pending { issuer: issuer.to_owned(), attempt, next, expires_at: Utc::now() + ATTEMPT_LIFETIME };
    Ok((url, BASE64.encode(seal(app, ATTEMPT_CONTEXT, &pending)?)))
}

fn open_pending(app: &App, cookie: Option<&str>) -> Option<Pending> {
    open(app, ATTEMPT_CONTEXT, BASE64.decode(cookie?).ok()?)
}

/// The page that was wanted when the browser left for the issuer.
pub fn wanted_page(app: &App, pending: Option<&str>) -> Option<String> {
    open_pending(app, pending).map(|pending| pending.next)
}

/// Returns the sign-in's cookie.
pub async fn return_from_issuer(
    app: &App,
    pending: Option<&str>,
    callback: Callback,
    source: Source,
) -> Result<String> {
    let pending = open_pending(app, pending).filter(|it| it.expires_at > Utc::now());
    let pending = pending.ok_or_else(|| {
        let elsewhere = app.settings.public_url.as_ref().map(|url| format!(", or at another address than {url}"));
        let elsewhere = elsewhere.unwrap_or_default();
        refused(format!("This sign-in took too long, or began in another browser{elsewhere}. Start again."))
    })?;
    let redeemed = provider(app, &pending.issuer).await?.redeem(&pending.attempt, callback).await;
    let tokens = redeemed.map_err(|error| refused(format!("The sign-in failed: {error}.")))?;

    let principal = app.authenticator.authenticate(Some(Credential::Secret(tokens.id_token.into())), source).await?;
    let client = app.authenticator.issuer(&pending.issuer).and_then(|issuer| issuer.config.client_id.as_deref());
    let is_for_us = principal
        .claims
        .as_ref()
        .zip(client)
        .is_some_and(|(claims, client)| claims.issuer == pending.issuer && claims.has_audience(client));
    if !is_for_us || principal.is_exchanged {
        return Err(refused("The ID token is from another issuer, or for another client."));
    }
    start(app, &principal, None, true).await
}

async fn basis_of(app: &App, cookie: &str) -> Result<Option<Basis>> {
    let hash = sha256(cookie.as_bytes());
    let sealed = app.store.patiently(|| app.store.present_sign_in(&hash)).await?;
    Ok(sealed.and_then(|sealed| open(app, &hash, sealed)))
}

/// What a login that this sign-in agrees to stands on.
pub async fn consent(app: &App, principal: &Principal, cookie: &str) -> Result<Consent> {
    if principal.is_login {
        let detail = "You are signed in with a login's token, which cannot make another. Sign out, and sign in \
                      with your issuer or another token.";
        return Err(Error::new(Code::Forbidden, detail));
    }
    let basis = basis_of(app, cookie).await?.ok_or_else(|| refused("You are signed out. Sign in again."))?;
    Ok(Consent { token: basis.token, is_from_issuer: basis.is_from_issuer })
}

/// None if the cookie signs no one in, or no longer does.
pub async fn resume(app: &App, cookie: &str, source: Source) -> Result<Option<Principal>> {
    let Some(basis) = basis_of(app, cookie).await? else { return Ok(None) };
    match app.authenticator.by_own_token(basis.token, source).await {
        Ok(principal) if principal.lapse.is_some() => Ok(None),
        Ok(principal) => {
            Ok(Some(Principal { is_exchanged: principal.is_exchanged && !basis.is_from_issuer, ..principal }))
        }
        Err(error) if error.code == Code::Unauthenticated => Ok(None),
        Err(error) => Err(error),
    }
}

pub async fn end(app: &App, principal: &Principal, cookie: &str) -> Result<()> {
    let hash = sha256(cookie.as_bytes());
    let sealed = app.store.delete_sign_in(&principal.actor, &hash).await?;
    match sealed.and_then(|sealed| open(app, &hash, sealed)) {
        Some(Basis { token: OwnToken::Exchanged(token), is_own: true, .. }) => {
            app.store.revoke_presented_exchanged(token, principal.actor.source).await
        }
        _ => Ok(()),
    }
}
