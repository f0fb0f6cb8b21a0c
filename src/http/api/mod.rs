//! The REST API. One registration gives both the route and its entry in the OpenAPI file.

mod audit;
mod drift;
mod estate;
mod grants;
mod identity;
mod ignored;
mod projects;
mod refused;
mod tokens;
mod versions;
mod webhooks;
mod workspaces;

use axum::{
    Extension,
    http::header,
    response::{IntoResponse, Response},
};
pub use ignored::name_ignored;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;

use super::Shared;

pub fn routes() -> OpenApiRouter<Shared> {
    let parts = [
        identity::routes(),
        projects::routes(),
        tokens::routes(),
        grants::routes(),
        audit::routes(),
        workspaces::routes(),
        versions::routes(),
        refused::routes(),
        estate::routes(),
        drift::routes(),
        webhooks::routes(),
    ];
    OpenApiRouter::new().nest("/api/v1", parts.into_iter().fold(OpenApiRouter::new(), OpenApiRouter::merge))
}

/// The answer of an action that has nothing to report.
#[derive(Serialize, ToSchema)]
struct Done {}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Why {
    /// For the audit trail.
    reason: Option<String>,
}

/// A state's exact bytes.
struct StateFile(bytes::Bytes);

impl IntoResponse for StateFile {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, "application/json")], Extension(ignored::Verbatim), self.0).into_response()
    }
}
