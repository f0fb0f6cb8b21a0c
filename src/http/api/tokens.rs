//! A project's tokens. All of this needs `admin` on the whole project.

use axum::{Json, extract::State, http::StatusCode};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    authz::{Administer, ProjectPermit},
    domain::{
        error::Result,
        page::{Page, Paging},
        token::{IssuedToken, NewToken, Revoked, Token},
    },
    http::{
        Shared,
        extract::{IdPath, Path, Payload, ProjectPath, Query},
    },
    service,
};

pub fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new().routes(routes!(create, list, revoke_by_creator)).routes(routes!(revoke))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Creator {
    /// A principal, as a token's `created_by` shows it.
    created_by: String,
}

/// Create a token
#[utoipa::path(post, path = "/projects/{project}/tokens", operation_id = "token.create", params(ProjectPath),
    request_body = NewToken, responses((status = 201, description = "The token, shown this once", body = IssuedToken)))]
async fn create(
    State(app): State<Shared>,
    permit: ProjectPermit<Administer>,
    Payload(request): Payload<NewToken>,
) -> Result<(StatusCode, Json<IssuedToken>)> {
    Ok((StatusCode::CREATED, Json(service::tokens::create(&app, &permit, request).await?)))
}

/// List a project's tokens
#[utoipa::path(get, path = "/projects/{project}/tokens", operation_id = "token.list", params(ProjectPath, Paging),
    responses((status = 200, description = "Newest first", body = Page<Token>)))]
async fn list(
    State(app): State<Shared>,
    permit: ProjectPermit<Administer>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Token>>> {
    app.store.tokens(&permit, &paging).await.map(Json)
}

/// Revoke a token
#[utoipa::path(delete, path = "/projects/{project}/tokens/{id}", operation_id = "token.revoke", params(ProjectPath, IdPath),
    responses((status = 200, description = "Revoked", body = Revoked)))]
async fn revoke(
    State(app): State<Shared>,
    permit: ProjectPermit<Administer>,
    Path(path): Path<IdPath>,
) -> Result<Json<Revoked>> {
    app.store.revoke_token(&permit, path.id).await?;
    Ok(Json(Revoked { revoked: vec![path.id] }))
}

/// Revoke every token that a principal created, and every token that those created
#[utoipa::path(delete, path = "/projects/{project}/tokens", operation_id = "token.revoke_by_creator",
    params(ProjectPath, Creator), responses((status = 200, description = "Revoked", body = Revoked)))]
async fn revoke_by_creator(
    State(app): State<Shared>,
    permit: ProjectPermit<Administer>,
    Query(creator): Query<Creator>,
) -> Result<Json<Revoked>> {
    Ok(Json(Revoked { revoked: app.store.revoke_tokens_by(&permit, &creator.created_by).await? }))
}
