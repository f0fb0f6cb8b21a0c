//! Agreeing to a login, and one's own logins.

use askama::Template;
use axum::{
    Router,
    extract::State,
    http::header,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};

use super::{
    cookies::{SIGN_IN, Site},
    fields::FormFields,
    frame::{Frame, PageResult},
    pager::Pager,
    policy::policy,
    receipt::{Acted, Receipt},
    show::{Number, Time},
};
use crate::{
    api::{cloud::AUTHORIZE_PATH, oauth::LoginInfo},
    domain::{
        error::{Error, Pointing, Result},
        login::{Authorization, AuthorizationQuery, Consent, LoginClient},
    },
    http::{
        extract::{IdPath, Path},
        shared::Shared,
    },
    service::{
        App,
        identity::{logins, sign_in},
    },
};

/// No `Receipt`, which would let anyone who can sign in add rows without end.
const DENIED: &str = "/ui/logins?denied=true";

pub fn routes() -> Router<Shared> {
    Router::new()
        .route(AUTHORIZE_PATH, get(ask).post(answer))
        .route("/ui/device", get(ask_for_device).post(answer_for_device))
        .route("/ui/logins", get(list))
        .route("/ui/logins/{id}/revoke", post(revoke))
}

#[derive(Template)]
#[template(path = "consent.html")]
struct Question<'a> {
    frame: &'a Frame,
    client: LoginClient,
    /// For a login from another machine: its code, and the address that asked.
    device: Option<(&'a str, &'a str)>,
    /// What the form sends back.
    request: String,
    seconds: i64,
}

#[derive(Template)]
#[template(path = "device.html")]
struct CodeForm<'a> {
    frame: &'a Frame,
}

async fn consent(app: &App, frame: &Frame, site: &Site) -> Result<Consent> {
    sign_in::consent(app, &frame.principal, site.cookie(SIGN_IN).unwrap_or_default()).await
}

async fn seconds(app: &App, frame: &Frame, site: &Site) -> Result<i64> {
    Ok(logins::lifetime(app, &frame.principal, consent(app, frame, site).await?).as_secs() as i64)
}

/// None if the person denied it.
async fn given_consent(app: &App, frame: &Frame, site: &Site) -> Result<Option<Consent>> {
    if frame.fields.get("answer") == "agree" { consent(app, frame, site).await.map(Some) } else { Ok(None) }
}

fn authorization(fields: &FormFields) -> Result<Authorization> {
    fields.read::<AuthorizationQuery>()?.checked()
}

async fn ask(State(app): State<Shared>, frame: Frame, site: Site) -> Result<impl IntoResponse> {
    let asked = authorization(&frame.fields)?;
    let seconds = seconds(&app, &frame, &site).await?;
    let question =
        Question { frame: &frame, client: asked.client, device: None, request: frame.fields.encoded(), seconds };
    // Browsers hold the redirect that follows a form to the form's policy.
    Ok(([(header::CONTENT_SECURITY_POLICY, policy(Some(&asked.origin())))], frame.page("Log in", question)?))
}

async fn answer(State(app): State<Shared>, frame: Frame, site: Site) -> Result<Response> {
    let asked = authorization(&FormFields::parse(frame.fields.get("request").as_bytes()))?;
    let next = match given_consent(&app, &frame, &site).await? {
        Some(consent) => logins::agree(&app, &frame.principal, &asked, consent).await?,
        // These clients answer a denial with a bare error, and go on waiting.
        None if asked.client == LoginClient::Terraform => {
            return Ok(Redirect::to(DENIED).into_response());
        }
        None => asked.answer("error", "access_denied"),
    };
    Ok(Redirect::to(next.as_str()).into_response())
}

async fn ask_for_device(frame: Frame) -> PageResult {
    frame.page("Log in", CodeForm { frame: &frame })
}

async fn describe_device(app: &App, frame: &Frame, site: &Site) -> PageResult {
    let code = frame.fields.get("code");
    let Some(waiting) = logins::waiting_device(app, code).await? else {
        return Err(Error::not_found(logins::UNKNOWN_USER_CODE)).at("code");
    };
    let device = Some((&*waiting.user_code, waiting.address.as_deref().unwrap_or("an unknown address")));
    let seconds = seconds(app, frame, site).await?;
    frame
        .page("Log in", Question { frame, client: waiting.client, device, request: waiting.user_code.clone(), seconds })
}

/// The code comes in a post, so that no link can fill it in for someone.
async fn answer_for_device(State(app): State<Shared>, frame: Frame, site: Site) -> Result<Response> {
    if frame.fields.get("answer").is_empty() {
        return Ok(describe_device(&app, &frame, &site).await?.into_response());
    }
    let consent = given_consent(&app, &frame, &site).await?;
    logins::answer_device(&app, &frame.principal, frame.fields.get("request"), consent).await?;
    Ok(match consent {
        Some(_) => Receipt::new("/ui/logins", "Login allowed. You can close this tab, and return to the terminal.")
            .into_response(),
        None => Redirect::to(DENIED).into_response(),
    })
}

#[derive(Template)]
#[template(path = "logins.html")]
struct Logins<'a> {
    frame: &'a Frame,
    pager: Pager,
    logins: Vec<LoginInfo>,
}

fn client_name(login: &LoginInfo) -> &str {
    LoginClient::of(&login.client).map_or(&login.client, |client| client.name())
}

async fn list(State(app): State<Shared>, frame: Frame) -> PageResult {
    let page = logins::list(&app, &frame.principal, &frame.paging(100)).await?;
    frame.page("Your logins", Logins { frame: &frame, pager: frame.pager(&page), logins: page.items })
}

async fn revoke(State(app): State<Shared>, frame: Frame, Path(IdPath { id }): Path<IdPath>) -> Acted {
    logins::revoke(&app, &frame.principal, id).await?;
    Ok(Receipt::new("/ui/logins", "Revoked."))
}
