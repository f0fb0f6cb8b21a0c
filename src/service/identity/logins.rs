//! Logins: a person agrees in the console, and a program on their machine gets a token that acts as them.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use chrono::Utc;
use url::Url;
use uuid::Uuid;

use super::{allowance, throttle};
use crate::{
    api::{
        oauth::{CODE_GRANT, DeviceLogin, ExchangeRequest, Exchanged, LoginInfo},
        page::{Page, Paging},
    },
    authn::new_exchanged_token,
    authz::Principal,
    codec::{random, sha256},
    domain::{
        actor::Source,
        error::{Code, Error, Result},
        event::AuditAction,
        login::{Authorization, Consent, LoginClient, REQUEST_LIFETIME, new_user_code, user_code},
    },
    service::App,
    store::{LoginBasis, NewLoginRequest, Route},
};

const POLL_SECONDS: u64 = 2;
pub const UNKNOWN_USER_CODE: &str =
    "No login waits under this code. It is mistyped, has been answered, or has expired.";

/// A login from another machine that waits for someone to agree.
pub struct WaitingDevice {
    pub user_code: String,
    pub client: LoginClient,
    pub address: Option<String>,
}

/// A login that stands on a token does not outlast it.
pub fn lifetime(app: &App, principal: &Principal, consent: Consent) -> Duration {
    let end = principal.expires_at.filter(|_| !consent.is_from_issuer);
    let left = end.map_or(Duration::MAX, |end| (end - Utc::now()).to_std().unwrap_or_default());
    app.limits().login_lifetime.min(left)
}

fn new_code() -> String {
    BASE64.encode(random::<32>())
}

/// Returns where the browser takes the code.
pub async fn agree(app: &App, principal: &Principal, asked: &Authorization, consent: Consent) -> Result<Url> {
    allowance::before_issuing(app, principal, AuditAction::LoginCreate, Ok(())).await?;
    let code = new_code();
    let route = Route::Browser(asked, consent);
    app.store
        .insert_login_request(NewLoginRequest { code: sha256(code.as_bytes()), client: asked.client, route })
        .await?;
    Ok(asked.answer("code", &code))
}

/// Anyone may ask, so each address gets only so many in a minute.
pub async fn begin_device(
    app: &App,
    client: LoginClient,
    verification_uri: String,
    source: Source,
) -> Result<DeviceLogin> {
    let asked = source.address.map_or(0, |address| app.device_requests.count(throttle::origin(address)));
    if asked > app.limits().max_failed_sign_ins {
        let detail = "This address has begun too many logins in the last minute (max_failed_sign_ins).";
        return Err(Error::new(Code::TooManyRequests, detail));
    }
    let device_code = new_code();
    let user_code = new_user_code(random());
    let route = Route::Device { user_code: &user_code, address: source.address.map(|address| address.to_string()) };
    app.store.insert_login_request(NewLoginRequest { code: sha256(device_code.as_bytes()), client, route }).await?;
    Ok(DeviceLogin {
        device_code,
        user_code,
        verification_uri,
        expires_in: REQUEST_LIFETIME.as_secs(),
        interval: POLL_SECONDS,
    })
}

pub async fn waiting_device(app: &App, typed: &str) -> Result<Option<WaitingDevice>> {
    let user_code = user_code(typed);
    let Some((client, address)) = app.store.waiting_device(&user_code).await? else { return Ok(None) };
    Ok(Some(WaitingDevice { user_code, client: LoginClient::of(&client)?, address }))
}

/// No `consent` denies it.
pub async fn answer_device(app: &App, principal: &Principal, typed: &str, consent: Option<Consent>) -> Result<()> {
    allowance::before_issuing(app, principal, AuditAction::LoginCreate, Ok(())).await?;
    if app.store.answer_device(&user_code(typed), consent).await? {
        Ok(())
    } else {
        Err(Error::invalid(UNKNOWN_USER_CODE))
    }
}

fn invalid_grant(why: &str) -> Error {
    Error::new(Code::InvalidGrant, format!("{why} Run login again."))
}

/// Trades a code for its token. A code works once, even if the rest of the request is wrong.
pub(super) async fn redeem(app: &App, request: ExchangeRequest, source: Source) -> Result<Exchanged> {
    let client = LoginClient::of(request.client_id.as_deref().unwrap_or_default())?;
    let code = if request.grant_type == CODE_GRANT { &request.code } else { &request.device_code };
    let asked = app.store.take_login_request(&sha256(code.as_deref().unwrap_or_default().as_bytes())).await?;
    let asked = asked.ok_or_else(|| invalid_grant("The code is unknown, has been used, or has expired."))?;

    let challenge = request.code_verifier.map(|verifier| BASE64.encode(sha256(verifier.as_bytes())));
    if (&*asked.client, &asked.challenge, &asked.redirect_uri) != (client.id(), &challenge, &request.redirect_uri) {
        return Err(invalid_grant(
            "The client_id, code_verifier or redirect_uri is not the one that began this login.",
        ));
    }
    match asked.consent {
        Some(consent) => issue(app, client, consent.0, source).await,
        None if asked.is_denied => Err(Error::new(Code::AccessDenied, "The login was denied in the console.")),
        None => Err(Error::new(Code::AuthorizationPending, "No one has entered the code yet.")),
    }
}

async fn issue(app: &App, client: LoginClient, consent: Consent, source: Source) -> Result<Exchanged> {
    let principal = match app.authenticator.by_own_token(consent.token, source).await {
        Ok(principal) if principal.lapse.is_none() => principal,
        Err(error) if error.code != Code::Unauthenticated => return Err(error),
        _ => return Err(invalid_grant("The sign-in that agreed to this login has ended.")),
    };
    let basis = match principal.claims.as_deref().filter(|_| consent.is_from_issuer) {
        Some(claims) => LoginBasis::Claims(claims),
        None => LoginBasis::Parent(consent.token),
    };
    let token = new_exchanged_token();
    let seconds = lifetime(app, &principal, consent).as_secs();
    app.store.insert_login(&principal.actor, &sha256(token.as_bytes()), client, basis, seconds).await?;
    Ok(Exchanged::bearer(token, seconds))
}

pub async fn list(app: &App, principal: &Principal, paging: &Paging) -> Result<Page<LoginInfo>> {
    principal.check_current()?;
    app.store.own_logins(&principal.actor, paging).await
}

pub async fn revoke(app: &App, principal: &Principal, id: Uuid) -> Result<()> {
    principal.check_current()?;
    app.store.revoke_own_login(&principal.actor, id).await
}
