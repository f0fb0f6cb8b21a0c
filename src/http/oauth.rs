//! The open routes for signing in, exchanging a token and revoking it.

use axum::{
    Extension, Json,
    extract::{Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{extract::form, shared::Shared, site::SiteUrl};
use crate::{
    api::{
        oauth::{DeviceLogin, DeviceRequest, ExchangeRequest, Exchanged, LoginIssuer},
        page::Page,
        problem::Problem,
    },
    domain::{
        actor::Source,
        error::{Code, Error},
        login::LoginClient,
    },
    service::identity::{logins, oauth},
};

pub fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new()
        .routes(routes!(issuers))
        .routes(routes!(exchange))
        .routes(routes!(device))
        .routes(routes!(revoke))
}

/// A problem that is also an RFC 6749 error.
#[derive(Serialize, ToSchema)]
struct OauthProblem {
    error: &'static str,
    error_description: String,
    #[serde(flatten)]
    problem: Problem,
}

/// OAuth answers a bad subject token with 400, not 401.
fn oauth_error(error: Error) -> Response {
    let problem = Problem::from(&error);
    if !matches!(problem.status, 400 | 401) {
        return error.into_response();
    }
    let name = match error.code {
        Code::UnsupportedGrantType => "unsupported_grant_type",
        Code::InvalidGrant => "invalid_grant",
        Code::AuthorizationPending => "authorization_pending",
        Code::AccessDenied => "access_denied",
        _ => "invalid_request",
    };
    let problem = Problem { status: 400, title: "Bad Request".into(), ..problem };
    let body = OauthProblem { error: name, error_description: error.detail.clone(), problem };
    (StatusCode::BAD_REQUEST, Extension(error), Json(body)).into_response()
}

/// List the issuers that people can sign in with
#[utoipa::path(get, path = "/oauth/issuers", operation_id = "oauth.issuers", security(()),
    responses((status = 200, description = "Those with a `client_id`", body = Page<LoginIssuer>)))]
async fn issuers(State(app): State<Shared>) -> Json<Page<LoginIssuer>> {
    Json(Page::of(oauth::login_issuers(&app)))
}

/// Exchange a JWT for a token that outlasts an apply, or finish a login
///
/// RFC 8693, RFC 7636 or RFC 8628. The token cannot be renewed, cannot create tokens, grants or webhooks, and is judged by today's grants.
#[utoipa::path(post, path = "/oauth/token", operation_id = "oauth.exchange", security(()),
    request_body(content = ExchangeRequest, content_type = "application/x-www-form-urlencoded"),
    responses((status = 200, description = "The token", body = Exchanged), (status = 400, description = "Refused", body = OauthProblem)))]
async fn exchange(State(app): State<Shared>, Extension(source): Extension<Source>, request: Request) -> Response {
    let exchanged = async { oauth::token(&app, form(request, &app).await?, source).await };
    exchanged.await.map_or_else(oauth_error, |token| Json(token).into_response())
}

/// Begin a login on a machine without a browser
///
/// RFC 8628. Someone enters the code in the console, and `/oauth/token` then gives the token.
#[utoipa::path(post, path = "/oauth/device", operation_id = "oauth.device", security(()),
    request_body(content = DeviceRequest, content_type = "application/x-www-form-urlencoded"),
    responses((status = 200, description = "The codes", body = DeviceLogin), (status = 400, description = "Refused", body = OauthProblem)))]
async fn device(
    State(app): State<Shared>,
    Extension(source): Extension<Source>,
    SiteUrl(url): SiteUrl,
    request: Request,
) -> Response {
    let begun = async {
        let client = LoginClient::of(&form::<DeviceRequest>(request, &app).await?.client_id)?;
        logins::begin_device(&app, client, format!("{url}/ui/device"), source).await
    };
    begun.await.map_or_else(oauth_error, |login| Json(login).into_response())
}

#[derive(Deserialize, ToSchema)]
struct RevokeRequest {
    token: String,
}

/// Revoke an exchanged token, or a login
///
/// RFC 7009. Holding the token is enough.
#[utoipa::path(post, path = "/oauth/revoke", operation_id = "oauth.revoke", security(()),
    request_body(content = RevokeRequest, content_type = "application/x-www-form-urlencoded"),
    responses((status = 200, description = "It no longer works"), (status = 400, description = "Refused", body = OauthProblem)))]
async fn revoke(State(app): State<Shared>, Extension(source): Extension<Source>, request: Request) -> Response {
    let revoked = async { oauth::revoke(&app, form::<RevokeRequest>(request, &app).await?.token.into(), source).await };
    revoked.await.map_or_else(oauth_error, IntoResponse::into_response)
}
