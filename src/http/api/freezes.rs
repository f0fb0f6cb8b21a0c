//! Freezes.

use axum::{Json, extract::State};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::common::{Done, Why};
use crate::{
    api::workspace::{FreezeChange, MatchingFreeze, MatchingUnfreeze, NewFreeze, WorkspaceInfo},
    authz::{Administer, Browse, Permit, Principal, ProjectPermit},
    domain::error::Result,
    http::{
        extract::{Payload, ProjectPath, Query, WorkspacePath},
        shared::Shared,
    },
    service::{estate::describe, repair::freezing},
};

pub fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new()
        .routes(routes!(freeze, unfreeze))
        .routes(routes!(freeze_matching))
        .routes(routes!(unfreeze_matching))
}

/// Freeze a workspace
///
/// Needs `admin`. New locks and unlocked writes get 423 with the reason; repairs still work.
#[utoipa::path(put, path = "/projects/{project}/workspaces/{workspace}/freeze", operation_id = "workspace.freeze",
    params(WorkspacePath), request_body = NewFreeze, responses((status = 200, description = "The workspace", body = WorkspaceInfo)))]
async fn freeze(
    State(app): State<Shared>,
    permit: Permit<Administer>,
    Payload(freeze): Payload<NewFreeze>,
) -> Result<Json<WorkspaceInfo>> {
    freezing::freeze(&app, &permit, None, &freeze).await?;
    describe(&app, &permit).await.map(Json)
}

/// End a freeze
///
/// Needs `admin`.
#[utoipa::path(delete, path = "/projects/{project}/workspaces/{workspace}/freeze", operation_id = "workspace.unfreeze",
    params(WorkspacePath, Why), responses((status = 200, description = "Not frozen", body = Done)))]
async fn unfreeze(State(app): State<Shared>, permit: Permit<Administer>, Query(why): Query<Why>) -> Result<Json<Done>> {
    freezing::unfreeze(&app, &permit, None, why.reason.as_deref()).await.map(|()| Json(Done {}))
}

/// Freeze the workspaces that match a glob
///
/// Needs `admin` on each one that the caller may browse. One that is created later is not frozen.
#[utoipa::path(post, path = "/projects/{project}/freeze", operation_id = "workspace.freeze_matching", params(ProjectPath),
    request_body = MatchingFreeze, responses((status = 200, description = "What matched", body = FreezeChange)))]
async fn freeze_matching(
    State(app): State<Shared>,
    project: ProjectPermit<Browse>,
    principal: Principal,
    Payload(request): Payload<MatchingFreeze>,
) -> Result<Json<FreezeChange>> {
    freezing::freeze_matching(&app, &principal, &project, request).await.map(Json)
}

/// End the freezes of the workspaces that match a glob
///
/// Needs `admin` on each one that the caller may browse.
#[utoipa::path(post, path = "/projects/{project}/unfreeze", operation_id = "workspace.unfreeze_matching", params(ProjectPath),
    request_body = MatchingUnfreeze, responses((status = 200, description = "What matched", body = FreezeChange)))]
async fn unfreeze_matching(
    State(app): State<Shared>,
    project: ProjectPermit<Browse>,
    principal: Principal,
    Payload(request): Payload<MatchingUnfreeze>,
) -> Result<Json<FreezeChange>> {
    freezing::unfreeze_matching(&app, &principal, &project, request).await.map(Json)
}
