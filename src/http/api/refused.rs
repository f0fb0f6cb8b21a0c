//! Refused writes.

use axum::{Json, extract::State, response::Response};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::common::{Done, StateFile, Why};
use crate::{
    api::{
        page::{Page, Paging},
        repair::{Repair, Repaired},
        surgery::{Merge, Merged},
        version::RefusedWrite,
    },
    authz::{Administer, Browse, Permit, Principal, Read},
    domain::error::Result,
    http::{
        answer,
        extract::{IdPath, Path, Payload, Query, ValuesQuery, WorkspacePath},
        shared::Shared,
    },
    service::{
        history::{self, Sight},
        repair,
    },
    tfstate::diff::Diff,
};

pub fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new()
        .routes(routes!(list))
        .routes(routes!(discard))
        .routes(routes!(state))
        .routes(routes!(diff))
        .routes(routes!(merge))
        .routes(routes!(promote))
}

/// List refused writes
#[utoipa::path(get, path = "/projects/{project}/workspaces/{workspace}/refused-writes", operation_id = "refused.list",
    params(WorkspacePath, Paging), responses((status = 200, description = "Newest first", body = Page<RefusedWrite>)))]
async fn list(
    State(app): State<Shared>,
    permit: Permit<Browse>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<RefusedWrite>>> {
    paging.slice(history::refused_writes(&app, &permit).await?).map(Json)
}

/// Read a refused write's exact bytes
///
/// Needs `reader`.
#[utoipa::path(get, path = "/projects/{project}/workspaces/{workspace}/refused-writes/{id}/state", operation_id = "refused.state",
    params(WorkspacePath, IdPath), responses((status = 200, description = "The state", body = Object)))]
async fn state(State(app): State<Shared>, permit: Permit<Read>, Path(path): Path<IdPath>) -> Result<StateFile> {
    history::refused_state(&app, &permit, path.id).await.map(StateFile)
}

/// Compare the current state with a refused write
#[utoipa::path(get, path = "/projects/{project}/workspaces/{workspace}/refused-writes/{id}/diff", operation_id = "refused.diff",
    params(WorkspacePath, IdPath, ValuesQuery), responses((status = 200, description = "What promoting it would change", body = Diff)))]
async fn diff(State(app): State<Shared>, sight: Sight, Path(path): Path<IdPath>) -> Result<Response> {
    answer::json(history::refused_diff(&app, &sight, path.id).await?).await
}

/// Merge a refused write into the current state
///
/// Needs `admin`. A dry run lists the conflicts. While one is not settled, the merge itself is 409.
#[utoipa::path(post, path = "/projects/{project}/workspaces/{workspace}/refused-writes/{id}/merge", operation_id = "refused.merge",
    params(WorkspacePath, IdPath), request_body = Merge, responses((status = 200, description = "What changed", body = Merged)))]
async fn merge(
    State(app): State<Shared>,
    permit: Permit<Administer>,
    Path(path): Path<IdPath>,
    principal: Principal,
    Payload(request): Payload<Merge>,
) -> Result<Response> {
    answer::json(repair::merge(&app, &principal, &permit, path.id, request).await?).await
}

/// Make a refused write the current state
///
/// Needs `admin`. It works as a rollback does.
#[utoipa::path(post, path = "/projects/{project}/workspaces/{workspace}/refused-writes/{id}/promote", operation_id = "refused.promote",
    params(WorkspacePath, IdPath), request_body = Repair, responses((status = 200, description = "What changed", body = Repaired)))]
async fn promote(
    State(app): State<Shared>,
    permit: Permit<Administer>,
    Path(path): Path<IdPath>,
    principal: Principal,
    Payload(request): Payload<Repair>,
) -> Result<Response> {
    answer::json(repair::promote(&app, &principal, &permit, path.id, request).await?).await
}

/// Discard a refused write for good
///
/// Needs `admin`.
#[utoipa::path(delete, path = "/projects/{project}/workspaces/{workspace}/refused-writes/{id}", operation_id = "refused.discard",
    params(WorkspacePath, IdPath, Why), responses((status = 200, description = "Discarded", body = Done)))]
async fn discard(
    State(app): State<Shared>,
    permit: Permit<Administer>,
    Path(path): Path<IdPath>,
    Query(why): Query<Why>,
) -> Result<Json<Done>> {
    repair::discard(&app, &permit, path.id, why.reason.as_deref()).await.map(|()| Json(Done {}))
}
