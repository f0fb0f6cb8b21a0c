//! Questions across all the workspaces that the caller may see.

use axum::{Json, extract::State};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    api::{
        estate::*,
        page::{Page, Paging},
    },
    authz::{Administer, Permit, Principal, Write},
    domain::error::Result,
    http::{
        extract::{Payload, Query, WorkspacePath},
        shared::Shared,
    },
    service::estate,
};

pub fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new()
        .routes(routes!(search))
        .routes(routes!(inventory))
        .routes(routes!(shared_objects))
        .routes(routes!(dependencies))
        .routes(routes!(declare_dependencies))
        .routes(routes!(reindex))
}

/// Search the current states
#[utoipa::path(get, path = "/search", operation_id = "estate.search", params(Search, Paging),
    responses((status = 200, description = "By project, workspace and address", body = Page<Found>)))]
async fn search(
    State(app): State<Shared>,
    principal: Principal,
    Query(search): Query<Search>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Found>>> {
    estate::search(&app, &principal, &search, &paging).await.map(Json)
}

/// Count the resource types and client versions in use
#[utoipa::path(get, path = "/inventory", operation_id = "estate.inventory", params(InProject),
    responses((status = 200, description = "The counts", body = Inventory)))]
async fn inventory(
    State(app): State<Shared>,
    principal: Principal,
    Query(filter): Query<InProject>,
) -> Result<Json<Inventory>> {
    estate::inventory(&app, &principal, filter.project.as_deref()).await.map(Json)
}

/// List the real objects that are managed more than once
///
/// It covers the workspaces where the caller is a `reader`, and is audited.
#[utoipa::path(get, path = "/shared-objects", operation_id = "estate.shared_objects", params(InProject, Paging),
    responses((status = 200, description = "By their first owner", body = Page<SharedObject>)))]
async fn shared_objects(
    State(app): State<Shared>,
    principal: Principal,
    Query(filter): Query<InProject>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<SharedObject>>> {
    estate::shared_objects(&app, &principal, filter.project.as_deref(), &paging).await.map(Json)
}

/// List which workspaces read which
#[utoipa::path(get, path = "/dependencies", operation_id = "estate.dependencies", params(DependencyFilter, Paging),
    responses((status = 200, description = "By consumer", body = Page<Dependency>)))]
async fn dependencies(
    State(app): State<Shared>,
    principal: Principal,
    Query(filter): Query<DependencyFilter>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Dependency>>> {
    estate::dependencies(&app, &principal, &filter, &paging).await.map(Json)
}

/// Say which workspaces this one reads through Terragrunt
///
/// Needs `writer`. It replaces what the workspace has declared before, and gives no access.
#[utoipa::path(put, path = "/projects/{project}/workspaces/{workspace}/dependencies", operation_id = "workspace.dependencies",
    params(WorkspacePath), request_body = DeclaredDependencies,
    responses((status = 200, description = "As they are recorded", body = DeclaredDependencies)))]
async fn declare_dependencies(
    State(app): State<Shared>,
    permit: Permit<Write>,
    Payload(declared): Payload<DeclaredDependencies>,
) -> Result<Json<DeclaredDependencies>> {
    estate::declare_dependencies(&app, &permit, declared).await.map(Json)
}

/// Rebuild a workspace's part of the search index
///
/// Needs `admin`.
#[utoipa::path(post, path = "/projects/{project}/workspaces/{workspace}/reindex", operation_id = "workspace.reindex",
    params(WorkspacePath), responses((status = 200, description = "Rebuilt", body = Reindexed)))]
async fn reindex(State(app): State<Shared>, permit: Permit<Administer>) -> Result<Json<Reindexed>> {
    estate::reindex(&app, &permit).await.map(|instances| Json(Reindexed { instances }))
}
