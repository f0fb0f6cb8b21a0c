//! Protections and policies. All of this needs `admin` on the whole project.

use axum::{Json, extract::State, http::StatusCode};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    api::{
        page::{Page, Paging},
        review::rules::{
            AddedPolicy, AddedProtection, NewPolicy, NewProtection, Policy, PolicyDraft, PolicyTrial, Protection,
        },
    },
    authz::{Administer, Permit, ProjectPermit},
    domain::error::Result,
    http::{
        extract::{IdPath, Path, Payload, ProjectPath, Query, WorkspacePath},
        shared::Shared,
    },
    service::review::{reading, rules},
};

type Admin = ProjectPermit<Administer>;

pub fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new()
        .routes(routes!(add_protection, list_protections))
        .routes(routes!(remove_protection))
        .routes(routes!(add_policy, list_policies))
        .routes(routes!(remove_policy))
        .routes(routes!(try_policy))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct NamePath {
    name: String,
}

/// Protect the workspaces that match a glob
///
/// They then change only through an approved plan. Where several protections match, all of them hold.
#[utoipa::path(post, path = "/projects/{project}/protections", operation_id = "protection.create", params(ProjectPath),
    request_body = NewProtection, responses((status = 201, description = "The protection", body = AddedProtection)))]
async fn add_protection(
    State(app): State<Shared>,
    permit: Admin,
    Payload(new): Payload<NewProtection>,
) -> Result<(StatusCode, Json<AddedProtection>)> {
    Ok((StatusCode::CREATED, Json(rules::add_protection(&app, &permit, new).await?)))
}

/// List a project's protections
#[utoipa::path(get, path = "/projects/{project}/protections", operation_id = "protection.list", params(ProjectPath, Paging),
    responses((status = 200, description = "Oldest first", body = Page<Protection>)))]
async fn list_protections(
    State(app): State<Shared>,
    permit: Admin,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Protection>>> {
    paging.slice(rules::all(&app, &permit).await?.protections).map(Json)
}

/// Remove a protection
#[utoipa::path(delete, path = "/projects/{project}/protections/{id}", operation_id = "protection.delete",
    params(ProjectPath, IdPath), responses((status = 200, description = "Removed", body = Protection)))]
async fn remove_protection(
    State(app): State<Shared>,
    permit: Admin,
    Path(path): Path<IdPath>,
) -> Result<Json<Protection>> {
    rules::remove_protection(&app, &permit, path.id).await.map(Json)
}

/// Add or replace a policy
///
/// One that does not compile is refused with its line.
#[utoipa::path(post, path = "/projects/{project}/policies", operation_id = "policy.create", params(ProjectPath),
    request_body = NewPolicy, responses((status = 201, description = "The policy", body = AddedPolicy)))]
async fn add_policy(
    State(app): State<Shared>,
    permit: Admin,
    Payload(new): Payload<NewPolicy>,
) -> Result<(StatusCode, Json<AddedPolicy>)> {
    Ok((StatusCode::CREATED, Json(rules::add_policy(&app, &permit, new).await?)))
}

/// List a project's policies
#[utoipa::path(get, path = "/projects/{project}/policies", operation_id = "policy.list", params(ProjectPath, Paging),
    responses((status = 200, description = "By name", body = Page<Policy>)))]
async fn list_policies(
    State(app): State<Shared>,
    permit: Admin,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Policy>>> {
    paging.slice(rules::all(&app, &permit).await?.policies).map(Json)
}

/// Remove a policy
#[utoipa::path(delete, path = "/projects/{project}/policies/{name}", operation_id = "policy.delete",
    params(ProjectPath, NamePath), responses((status = 200, description = "Removed", body = Policy)))]
async fn remove_policy(State(app): State<Shared>, permit: Admin, Path(path): Path<NamePath>) -> Result<Json<Policy>> {
    rules::remove_policy(&app, &permit, &path.name, None).await.map(Json)
}

/// Try a policy on a stored plan
///
/// It changes nothing.
#[utoipa::path(post, path = "/projects/{project}/workspaces/{workspace}/plans/{id}/try-policy", operation_id = "policy.try",
    params(WorkspacePath, IdPath), request_body = PolicyDraft,
    responses((status = 200, description = "What it would say", body = PolicyTrial)))]
async fn try_policy(
    State(app): State<Shared>,
    project: Admin,
    workspace: Permit<Administer>,
    Path(path): Path<IdPath>,
    Payload(draft): Payload<PolicyDraft>,
) -> Result<Json<PolicyTrial>> {
    reading::try_policy(&app, &project, workspace.target().workspace.clone(), path.id, draft).await.map(Json)
}
