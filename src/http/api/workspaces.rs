//! Workspaces and their locks.

use axum::{Json, extract::State, response::Response};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::common::{Done, Why};
use crate::{
    api::{
        page::{Page, Paging},
        repair::Restore,
        workspace::{Heartbeat, LockInfo, NewWorkspace, Rename, TagChange, WorkspaceFilter, WorkspaceInfo},
    },
    authz::{Administer, Browse, Permit, Plan, Principal, ProjectPermit, Write},
    domain::{
        error::{Error, Result},
        lock::check_lock_id,
        lock_body::LockBody,
    },
    http::{
        answer,
        extract::{Payload, ProjectPath, Query, ValuesQuery, WorkspacePath},
        shared::Shared,
    },
    service::{
        estate::{self, cards, describe, projects},
        history::{self, Sight},
        protocol::locks,
        repair::{delete, lifecycle},
    },
    tfstate::outputs::OutputInfo,
};

pub fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new()
        .routes(routes!(list_all))
        .routes(routes!(list))
        .routes(routes!(read, create, delete))
        .routes(routes!(tag))
        .routes(routes!(restore))
        .routes(routes!(rename))
        .routes(routes!(list_locks))
        .routes(routes!(read_lock, break_lock))
        .routes(routes!(heartbeat))
        .routes(routes!(outputs))
}

/// List the workspaces that the caller may browse
#[utoipa::path(get, path = "/workspaces", operation_id = "workspace.list_all", params(WorkspaceFilter, Paging),
    responses((status = 200, description = "By project and name", body = Page<WorkspaceInfo>)))]
async fn list_all(
    State(app): State<Shared>,
    principal: Principal,
    Query(filter): Query<WorkspaceFilter>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<WorkspaceInfo>>> {
    estate::workspaces(&app, &principal, &filter, &paging).await.map(Json)
}

/// List a project's workspaces
#[utoipa::path(get, path = "/projects/{project}/workspaces", operation_id = "workspace.list",
    params(ProjectPath, ("prefix" = Option<String>, Query), ("deleted" = Option<bool>, Query), ("locked" = Option<bool>, Query),
        ("search" = Option<String>, Query), ("attention" = Option<bool>, Query),
        ("tag" = Option<String>, Query), Paging),
    responses((status = 200, description = "By name", body = Page<WorkspaceInfo>)))]
async fn list(
    State(app): State<Shared>,
    permit: ProjectPermit<Browse>,
    principal: Principal,
    Query(filter): Query<WorkspaceFilter>,
    paging: Query<Paging>,
) -> Result<Json<Page<WorkspaceInfo>>> {
    let project = Some(projects::read(&app, &permit).await?.name);
    list_all(State(app), principal, Query(WorkspaceFilter { project, ..filter }), paging).await
}

/// Read a workspace
#[utoipa::path(get, path = "/projects/{project}/workspaces/{workspace}", operation_id = "workspace.read", params(WorkspacePath),
    responses((status = 200, description = "The workspace", body = WorkspaceInfo)))]
async fn read(State(app): State<Shared>, permit: Permit<Browse>) -> Result<Json<WorkspaceInfo>> {
    describe(&app, &permit).await.map(Json)
}

/// Create a workspace that holds no state yet
///
/// Needs `writer`. A `cloud` block whose workspace is named by `TF_WORKSPACE` needs this first.
#[utoipa::path(put, path = "/projects/{project}/workspaces/{workspace}", operation_id = "workspace.create",
    params(WorkspacePath), request_body = NewWorkspace, responses((status = 200, description = "The workspace", body = WorkspaceInfo)))]
async fn create(
    State(app): State<Shared>,
    permit: Permit<Write>,
    Payload(new): Payload<NewWorkspace>,
) -> Result<Json<WorkspaceInfo>> {
    cards::create(&app, &permit, &new.tags, None).await?;
    describe(&app, &permit).await.map(Json)
}

/// Add and remove tags
///
/// Needs `writer`. Tags never give access.
#[utoipa::path(patch, path = "/projects/{project}/workspaces/{workspace}/tags", operation_id = "workspace.tag",
    params(WorkspacePath), request_body = TagChange, responses((status = 200, description = "The workspace", body = WorkspaceInfo)))]
async fn tag(
    State(app): State<Shared>,
    permit: Permit<Write>,
    Payload(change): Payload<TagChange>,
) -> Result<Json<WorkspaceInfo>> {
    cards::tag(&app, &permit, &change).await?;
    describe(&app, &permit).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Deletion {
    /// Admin: remove a deleted workspace's history now, or free the old name of a renamed one.
    #[serde(default)]
    purge: bool,
    /// Refuse unless this is still the current version; 0 for none.
    expect_version: Option<i64>,
}

/// Delete a workspace, keeping its history
///
/// Needs `writer` if the state is provably empty, and otherwise `admin`.
#[utoipa::path(delete, path = "/projects/{project}/workspaces/{workspace}", operation_id = "workspace.delete",
    params(WorkspacePath, Deletion, Why), responses((status = 200, description = "Deleted", body = Done)))]
async fn delete(
    State(app): State<Shared>,
    permit: Permit<Write>,
    principal: Principal,
    Query(deletion): Query<Deletion>,
    Query(why): Query<Why>,
) -> Result<Json<Done>> {
    if deletion.purge {
        delete::purge_now(&app, &principal.permit(permit.target())?, why.reason.as_deref()).await?;
    } else {
        describe(&app, &permit).await?;
        delete::delete(&app, &permit, deletion.expect_version, why.reason.as_deref()).await?;
    }
    Ok(Json(Done {}))
}

/// Restore a deleted workspace
///
/// Needs `admin`.
#[utoipa::path(post, path = "/projects/{project}/workspaces/{workspace}/restore", operation_id = "workspace.restore",
    params(WorkspacePath, Restore), responses((status = 200, description = "The workspace", body = WorkspaceInfo)))]
async fn restore(
    State(app): State<Shared>,
    permit: Permit<Administer>,
    Query(request): Query<Restore>,
) -> Result<Json<WorkspaceInfo>> {
    lifecycle::restore(&app, &permit, request.reason.as_deref(), request.allow_redacted).await?;
    describe(&app, &permit).await.map(Json)
}

/// Rename a workspace, with its history
///
/// Needs `admin` on both names. The old name then answers 409.
#[utoipa::path(post, path = "/projects/{project}/workspaces/{workspace}/rename", operation_id = "workspace.rename",
    params(WorkspacePath), request_body = Rename, responses((status = 200, description = "The workspace", body = WorkspaceInfo)))]
async fn rename(
    State(app): State<Shared>,
    from: Permit<Administer>,
    principal: Principal,
    Payload(request): Payload<Rename>,
) -> Result<Json<WorkspaceInfo>> {
    let is_dry_run = request.dry_run;
    let to = lifecycle::rename(&app, &principal, &from, request).await?;
    describe(&app, if is_dry_run { &from } else { &to }).await.map(Json)
}

/// List the locks that the caller may see
#[utoipa::path(get, path = "/locks", operation_id = "lock.list",
    params(("project" = Option<String>, Query), ("prefix" = Option<String>, Query), ("search" = Option<String>, Query),
        ("attention" = Option<bool>, Query),
        ("tag" = Option<String>, Query), Paging),
    responses((status = 200, description = "By project and workspace", body = Page<LockInfo>)))]
async fn list_locks(
    app: State<Shared>,
    principal: Principal,
    Query(filter): Query<WorkspaceFilter>,
    paging: Query<Paging>,
) -> Result<Json<Page<LockInfo>>> {
    let Json(page) = list_all(app, principal, Query(WorkspaceFilter { locked: Some(true), ..filter }), paging).await?;
    Ok(Json(Page {
        items: page.items.into_iter().filter_map(|workspace| workspace.lock).collect(),
        next_cursor: page.next_cursor,
        notes: page.notes,
    }))
}

/// Read a workspace's lock
#[utoipa::path(get, path = "/projects/{project}/workspaces/{workspace}/lock", operation_id = "lock.read", params(WorkspacePath),
    responses((status = 200, description = "The lock; 404 if there is none", body = LockInfo)))]
async fn read_lock(State(app): State<Shared>, permit: Permit<Browse>) -> Result<Json<LockInfo>> {
    describe(&app, &permit)
        .await?
        .lock
        .map(Json)
        .ok_or_else(|| Error::not_found(format!("{} is not locked.", permit.target())))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Held {
    /// The lock's ID, so that a later run's lock is never released by mistake.
    id: String,
}

/// Force a lock open
///
/// Needs its holder or an `admin`.
#[utoipa::path(delete, path = "/projects/{project}/workspaces/{workspace}/lock", operation_id = "lock.force_release",
    params(WorkspacePath, Held, Why), responses((status = 200, description = "That lock is not held", body = Done)))]
async fn break_lock(
    State(app): State<Shared>,
    permit: Permit<Plan>,
    Query(Held { id }): Query<Held>,
    Query(why): Query<Why>,
) -> Result<Json<Done>> {
    check_lock_id(&id)?;
    locks::unlock(&app, &permit, Some(&LockBody { id, ..LockBody::default() }), why.reason.as_deref())
        .await
        .map(|_| Json(Done {}))
}

/// Say that a run is alive
///
/// It vouches for the locks that this credential took under this session, also after the credential expires.
#[utoipa::path(post, path = "/heartbeats", operation_id = "lock.heartbeat", request_body = Heartbeat,
    responses((status = 200, description = "Noted", body = Done)))]
async fn heartbeat(
    State(app): State<Shared>,
    principal: Principal,
    Payload(beat): Payload<Heartbeat>,
) -> Result<Json<Done>> {
    locks::heartbeat(&app, &principal, beat.session).await.map(|()| Json(Done {}))
}

/// List the current state's outputs
#[utoipa::path(get, path = "/projects/{project}/workspaces/{workspace}/outputs", operation_id = "outputs.list",
    params(WorkspacePath, ValuesQuery, Paging), responses((status = 200, description = "By name", body = Page<OutputInfo>)))]
async fn outputs(State(app): State<Shared>, sight: Sight, Query(paging): Query<Paging>) -> Result<Response> {
    answer::json(history::outputs(&app, &sight, &paging).await?).await
}
