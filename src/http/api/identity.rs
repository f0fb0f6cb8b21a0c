//! The caller's own identity.

use axum::{Json, extract::State};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{api::identity::Whoami, authz::Principal, domain::error::Result, http::shared::Shared, service::identity};

pub fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new().routes(routes!(whoami))
}

/// Show the caller, its roles and its latest refusals
///
/// A 401 says exactly what is wrong with the credential.
#[utoipa::path(get, path = "/whoami", operation_id = "identity.read", responses((status = 200, description = "The caller", body = Whoami)))]
async fn whoami(State(app): State<Shared>, principal: Principal) -> Result<Json<Whoami>> {
    identity::whoami(&app, &principal).await.map(Json)
}
