//! The REST API. One registration gives both the route and its entry in the OpenAPI file.

mod audit;
mod grants;
mod identity;
mod projects;
mod tokens;

use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;

use super::Shared;

pub fn routes() -> OpenApiRouter<Shared> {
    let parts = [identity::routes(), projects::routes(), tokens::routes(), grants::routes(), audit::routes()];
    OpenApiRouter::new().nest("/api/v1", parts.into_iter().fold(OpenApiRouter::new(), OpenApiRouter::merge))
}

/// The answer of an action that has nothing to report.
#[derive(Serialize, ToSchema)]
struct Done {}
