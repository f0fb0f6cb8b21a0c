//! Questions across all the workspaces that the caller may see.

use axum::{Json, extract::State};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::common::Done;
use crate::{
    api::{
        changes::{PastTime, PastWorkspace, Period, Whereabouts, WorkspaceChange},
        estate::*,
        page::{Page, Paging},
    },
    authz::{Administer, Permit, Principal, Write},
    domain::error::Result,
    http::{
        extract::{Payload, Query, WorkspacePath},
        shared::Shared,
    },
    service::estate::{self, changes, sharing},
};

pub fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new()
        .routes(routes!(search))
        .routes(routes!(inventory))
        .routes(routes!(shared_objects))
        .routes(routes!(dismiss, reinstate))
        .routes(routes!(list_changes))
        .routes(routes!(past_workspaces))
        .routes(routes!(dependencies))
        .routes(routes!(declare_dependencies))
        .routes(routes!(reindex))
}

/// Search the current states
///
/// With `where`, a page may be short or empty and still have a `next_cursor`.
#[utoipa::path(get, path = "/search", operation_id = "estate.search",
    params(Search, ("where" = Option<Vec<String>>, Query, description = "An attribute's value as `PATH=VALUE`, like \
        `acl=public-read`. May be given several times. It covers the workspaces where you are a reader, and is audited."), Paging),
    responses((status = 200, description = "By project, workspace and address", body = Page<Found>)))]
async fn search(
    State(app): State<Shared>,
    principal: Principal,
    Query(search): Query<Search>,
    Query(all): Query<Vec<(String, String)>>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Found>>> {
    let conditions = all.into_iter().filter(|(name, _)| name == "where").map(|(_, condition)| condition).collect();
    estate::search(&app, &principal, &Search { conditions, ..search }, &paging).await.map(Json)
}

/// List the runs, repairs and deletions of all workspaces
#[utoipa::path(get, path = "/changes", operation_id = "estate.changes", params(Whereabouts, Period, Paging),
    responses((status = 200, description = "Newest first", body = Page<WorkspaceChange>)))]
async fn list_changes(
    State(app): State<Shared>,
    principal: Principal,
    Query(place): Query<Whereabouts>,
    Query(period): Query<Period>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<WorkspaceChange>>> {
    changes::changes(&app, &principal, &place, &period, &paging).await.map(Json)
}

/// List the workspaces that held a state at a past time, each with its version of then
#[utoipa::path(get, path = "/past-workspaces", operation_id = "estate.past", params(PastTime, Whereabouts, Paging),
    responses((status = 200, description = "By project and name", body = Page<PastWorkspace>)))]
async fn past_workspaces(
    State(app): State<Shared>,
    principal: Principal,
    Query(time): Query<PastTime>,
    Query(place): Query<Whereabouts>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<PastWorkspace>>> {
    changes::past_workspaces(&app, &principal, &place, time, &paging).await.map(Json)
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
#[utoipa::path(get, path = "/shared-objects", operation_id = "estate.shared_objects", params(SharedFilter, Paging),
    responses((status = 200, description = "By their first owner", body = Page<SharedObject>)))]
async fn shared_objects(
    State(app): State<Shared>,
    principal: Principal,
    Query(filter): Query<SharedFilter>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<SharedObject>>> {
    sharing::shared_objects(&app, &principal, &filter, &paging).await.map(Json)
}

/// Call a shared object's alarm false, for one of its owners
///
/// Needs `admin`. The object leaves the list once each of its owners has done so, and returns if it gets another owner.
#[utoipa::path(put, path = "/projects/{project}/workspaces/{workspace}/dismissal", operation_id = "shared_object.dismiss",
    params(WorkspacePath), request_body = NewDismissal, responses((status = 200, description = "Dismissed", body = Done)))]
async fn dismiss(
    State(app): State<Shared>,
    permit: Permit<Administer>,
    Payload(new): Payload<NewDismissal>,
) -> Result<Json<Done>> {
    sharing::dismiss_alarm(&app, &permit, &new.address, &new.reason).await.map(|()| Json(Done {}))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Dismissed {
    /// The instance, as the list of shared objects prints it.
    address: String,
}

/// Raise a dismissed alarm again
///
/// Needs `admin`.
#[utoipa::path(delete, path = "/projects/{project}/workspaces/{workspace}/dismissal", operation_id = "shared_object.reinstate",
    params(WorkspacePath, Dismissed), responses((status = 200, description = "Not dismissed", body = Done)))]
async fn reinstate(
    State(app): State<Shared>,
    permit: Permit<Administer>,
    Query(Dismissed { address }): Query<Dismissed>,
) -> Result<Json<Done>> {
    sharing::reinstate_alarm(&app, &permit, &address).await.map(|()| Json(Done {}))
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
