//! A project's grants. All of this needs `admin` on the whole project.

use axum::{Json, extract::State, http::StatusCode};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    api::{
        grant::{AddedGrant, Grant, NewGrant, RemovedGrant},
        page::{Page, Paging},
    },
    authz::{Administer, Delegate, ProjectPermit},
    domain::error::Result,
    http::{
        extract::{IdPath, Path, Payload, ProjectPath, Query},
        shared::Shared,
    },
    service::identity::grants,
};

pub fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new().routes(routes!(create, list)).routes(routes!(delete))
}

/// Grant a role to whoever has certain claims
///
/// If the same grant exists, the answer is that one.
#[utoipa::path(post, path = "/projects/{project}/grants", operation_id = "grant.create", params(ProjectPath),
    request_body = NewGrant, responses((status = 201, description = "The grant", body = AddedGrant)))]
async fn create(
    State(app): State<Shared>,
    permit: ProjectPermit<Delegate>,
    Payload(new): Payload<NewGrant>,
) -> Result<(StatusCode, Json<AddedGrant>)> {
    Ok((StatusCode::CREATED, Json(grants::create(&app, &permit, new).await?)))
}

/// List a project's grants
#[utoipa::path(get, path = "/projects/{project}/grants", operation_id = "grant.list", params(ProjectPath, Paging),
    responses((status = 200, description = "By ID", body = Page<Grant>)))]
async fn list(
    State(app): State<Shared>,
    permit: ProjectPermit<Administer>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Grant>>> {
    grants::list(&app, &permit, &paging).await.map(Json)
}

/// Remove a grant
///
/// It holds from the next request on every replica, for exchanged tokens and lock grace too.
#[utoipa::path(delete, path = "/projects/{project}/grants/{id}", operation_id = "grant.delete", params(ProjectPath, IdPath),
    responses((status = 200, description = "The grant that was removed", body = RemovedGrant)))]
async fn delete(
    State(app): State<Shared>,
    permit: ProjectPermit<Administer>,
    Path(path): Path<IdPath>,
) -> Result<Json<RemovedGrant>> {
    grants::remove(&app, &permit, path.id).await.map(Json)
}
