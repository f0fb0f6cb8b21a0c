//! The REST API. One registration gives both the route and its entry in the OpenAPI file.

mod audit;
mod common;
mod drift;
mod estate;
mod freezes;
mod grants;
mod identity;
mod ignored;
mod plans;
mod projects;
mod refused;
mod rules;
mod surgery;
mod tokens;
mod versions;
mod webhooks;
mod workspaces;

pub use ignored::{KnownParameters, name_ignored};
use utoipa_axum::router::OpenApiRouter;

use super::shared::Shared;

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
        surgery::routes(),
        estate::routes(),
        drift::routes(),
        freezes::routes(),
        rules::routes(),
        plans::routes(),
        webhooks::routes(),
    ];
    OpenApiRouter::new().nest("/api/v1", parts.into_iter().fold(OpenApiRouter::new(), OpenApiRouter::merge))
}
