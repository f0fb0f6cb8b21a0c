//! The caller's own identity.

use axum::{Json, extract::State};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::common::Done;
use crate::{
    api::{
        identity::Whoami,
        oauth::LoginInfo,
        page::{Page, Paging},
    },
    authz::Principal,
    domain::error::Result,
    http::{
        extract::{IdPath, Path, Query},
        shared::Shared,
    },
    service::identity::{self, logins},
};

pub fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new().routes(routes!(whoami)).routes(routes!(list_logins)).routes(routes!(revoke_login))
}

/// Show the caller, its roles and its latest refusals
///
/// A 401 says exactly what is wrong with the credential.
#[utoipa::path(get, path = "/whoami", operation_id = "identity.read", responses((status = 200, description = "The caller", body = Whoami)))]
async fn whoami(State(app): State<Shared>, principal: Principal) -> Result<Json<Whoami>> {
    identity::whoami(&app, &principal).await.map(Json)
}

/// List the caller's own logins
#[utoipa::path(get, path = "/logins", operation_id = "login.list", params(Paging),
    responses((status = 200, description = "Newest first", body = Page<LoginInfo>)))]
async fn list_logins(
    State(app): State<Shared>,
    principal: Principal,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<LoginInfo>>> {
    logins::list(&app, &principal, &paging).await.map(Json)
}

/// Revoke a login of the caller's own
#[utoipa::path(delete, path = "/logins/{id}", operation_id = "login.revoke", params(IdPath),
    responses((status = 200, description = "It no longer works", body = Done)))]
async fn revoke_login(State(app): State<Shared>, principal: Principal, Path(path): Path<IdPath>) -> Result<Json<Done>> {
    logins::revoke(&app, &principal, path.id).await.map(|()| Json(Done {}))
}
