//! Tokens. A project's need `admin` on the whole project; the routes across projects need a server admin.

use axum::{Json, extract::State, http::StatusCode};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    api::{
        oauth::ExchangedToken,
        page::{Page, Paging},
        token::{IssuedToken, NewToken, Revoked, Token},
    },
    authz::{Administer, Delegate, ProjectPermit, ServerPermit},
    domain::error::Result,
    http::{
        extract::{IdPath, Path, Payload, ProjectPath, Query},
        shared::Shared,
    },
    service::identity::tokens,
};

pub fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new()
        .routes(routes!(create, list, revoke_by_creator))
        .routes(routes!(revoke))
        .routes(routes!(list_exchanged, revoke_everywhere))
        .routes(routes!(revoke_exchanged))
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
    permit: ProjectPermit<Delegate>,
    Payload(request): Payload<NewToken>,
) -> Result<(StatusCode, Json<IssuedToken>)> {
    Ok((StatusCode::CREATED, Json(tokens::create(&app, &permit, request).await?)))
}

/// List a project's tokens
#[utoipa::path(get, path = "/projects/{project}/tokens", operation_id = "token.list", params(ProjectPath, Paging),
    responses((status = 200, description = "Newest first", body = Page<Token>)))]
async fn list(
    State(app): State<Shared>,
    permit: ProjectPermit<Administer>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Token>>> {
    tokens::list(&app, &permit, &paging).await.map(Json)
}

/// Revoke a token
#[utoipa::path(delete, path = "/projects/{project}/tokens/{id}", operation_id = "token.revoke", params(ProjectPath, IdPath),
    responses((status = 200, description = "Revoked", body = Revoked)))]
async fn revoke(
    State(app): State<Shared>,
    permit: ProjectPermit<Administer>,
    Path(path): Path<IdPath>,
) -> Result<Json<Revoked>> {
    tokens::revoke(&app, &permit, path.id).await.map(Json)
}

/// Revoke every token that a principal created, and every token that those created
///
/// The principal's exchanged tokens stop working in this project.
#[utoipa::path(delete, path = "/projects/{project}/tokens", operation_id = "token.revoke_by_creator",
    params(ProjectPath, Creator), responses((status = 200, description = "Revoked", body = Revoked)))]
async fn revoke_by_creator(
    State(app): State<Shared>,
    permit: ProjectPermit<Administer>,
    Query(creator): Query<Creator>,
) -> Result<Json<Revoked>> {
    tokens::revoke_by_creator(&app, &permit, &creator.created_by).await.map(Json)
}

/// List exchanged tokens
#[utoipa::path(get, path = "/tokens", operation_id = "token.list_exchanged", params(Paging),
    responses((status = 200, description = "Until two days after they expire", body = Page<ExchangedToken>)))]
async fn list_exchanged(
    State(app): State<Shared>,
    permit: ServerPermit,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<ExchangedToken>>> {
    tokens::list_exchanged(&app, &permit, &paging).await.map(Json)
}

/// Revoke an exchanged token
#[utoipa::path(delete, path = "/tokens/{id}", operation_id = "token.revoke_exchanged", params(IdPath),
    responses((status = 200, description = "Revoked", body = Revoked)))]
async fn revoke_exchanged(
    State(app): State<Shared>,
    permit: ServerPermit,
    Path(path): Path<IdPath>,
) -> Result<Json<Revoked>> {
    tokens::revoke_exchanged(&app, &permit, path.id)
        .await
        .map(|()| Json(Revoked { revoked: vec![path.id], ..Revoked::default() }))
}

/// Revoke every token that a principal created or exchanged, in all projects
#[utoipa::path(delete, path = "/tokens", operation_id = "token.revoke_everywhere", params(Creator),
    responses((status = 200, description = "Revoked", body = Revoked)))]
async fn revoke_everywhere(
    State(app): State<Shared>,
    permit: ServerPermit,
    Query(creator): Query<Creator>,
) -> Result<Json<Revoked>> {
    tokens::revoke_everywhere(&app, &permit, &creator.created_by).await.map(Json)
}
