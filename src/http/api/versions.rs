//! A workspace's history.

use axum::{
    Json,
    extract::{Request, State},
    http::StatusCode,
    response::Response,
};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::common::{StateFile, Why};
use crate::{
    api::{
        changes::{Period, WorkspaceChange},
        page::{Page, Paging},
        repair::{Purged, Repaired, Rollback, UploadOptions},
        version::{Blame, VersionDiff, VersionFilter, VersionInfo},
    },
    authz::{Administer, Browse, Permit, Principal, Read, Write},
    domain::error::{Error, Result},
    http::{
        answer, body,
        extract::{Path, Payload, Query, ValuesQuery, WorkspacePath},
        shared::Shared,
    },
    service::{
        App,
        history::{self, Sight, prune},
        repair::{
            self,
            push::{self, Pushed},
        },
    },
    tfstate::listing::InstanceInfo,
};

pub fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new()
        .routes(routes!(list, upload))
        .routes(routes!(read, purge))
        .routes(routes!(state))
        .routes(routes!(resources))
        .routes(routes!(timeline))
        .routes(routes!(diff))
        .routes(routes!(blame))
        .routes(routes!(rollback))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct VersionPath {
    /// A number, or `latest` for the current version.
    #[param(pattern = "^(-?[0-9]+|latest)$")]
    version: String,
}

impl VersionPath {
    async fn number<A>(&self, app: &App, permit: &Permit<A>) -> Result<i64> {
        match &*self.version {
            "latest" => history::latest(app, permit).await,
            number => number.parse().map_err(|_| Error::invalid("A version is a number, or `latest`.")),
        }
    }
}

/// List versions
#[utoipa::path(get, path = "/projects/{project}/workspaces/{workspace}/versions", operation_id = "version.list",
    params(WorkspacePath, VersionFilter, Paging), responses((status = 200, description = "Newest first", body = Page<VersionInfo>)))]
async fn list(
    State(app): State<Shared>,
    permit: Permit<Browse>,
    Query(filter): Query<VersionFilter>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<VersionInfo>>> {
    history::versions(&app, &permit, &filter, &paging).await.map(Json)
}

/// List a workspace's runs, repairs, deletions and renames
#[utoipa::path(get, path = "/projects/{project}/workspaces/{workspace}/timeline", operation_id = "workspace.timeline",
    params(WorkspacePath, Period, Paging), responses((status = 200, description = "Newest first", body = Page<WorkspaceChange>)))]
async fn timeline(
    State(app): State<Shared>,
    principal: Principal,
    permit: Permit<Browse>,
    Query(period): Query<Period>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<WorkspaceChange>>> {
    history::timeline(&app, &principal, &permit, &period, &paging).await.map(Json)
}

/// Upload a state file, keeping its serial and lineage
///
/// Needs `writer`, and the file must follow the current state. `force` and `verbatim` need `admin`.
#[utoipa::path(post, path = "/projects/{project}/workspaces/{workspace}/versions", operation_id = "version.upload",
    params(WorkspacePath, UploadOptions), request_body = Object,
    responses((status = 201, description = "The new version", body = VersionInfo), (status = 200, description = "It is the current version already", body = VersionInfo)))]
async fn upload(
    State(app): State<Shared>,
    permit: Permit<Write>,
    principal: Principal,
    Query(options): Query<UploadOptions>,
    request: Request,
) -> Result<(StatusCode, Json<VersionInfo>)> {
    let admin = (options.force || options.verbatim).then(|| principal.permit(permit.target())).transpose()?;
    let file = body::read_state(&app, &permit, request).await?.finish().await?;
    Ok(match push::upload(&app, &permit, admin.as_ref(), file, &options).await? {
        Pushed::Stored(version) => (StatusCode::CREATED, Json(version)),
        Pushed::Unchanged(version) => (StatusCode::OK, Json(version)),
    })
}

/// Read what is recorded about a version
#[utoipa::path(get, path = "/projects/{project}/workspaces/{workspace}/versions/{version}", operation_id = "version.read",
    params(WorkspacePath, VersionPath), responses((status = 200, description = "The version", body = VersionInfo)))]
async fn read(
    State(app): State<Shared>,
    permit: Permit<Browse>,
    Path(path): Path<VersionPath>,
) -> Result<Json<VersionInfo>> {
    history::version(&app, &permit, path.number(&app, &permit).await?).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Rehearsal {
    /// Report, and change nothing.
    #[serde(default)]
    dry_run: bool,
}

/// Purge a version for good
///
/// Needs `admin`. The versions built on it are rebuilt, and still read.
#[utoipa::path(delete, path = "/projects/{project}/workspaces/{workspace}/versions/{version}", operation_id = "version.purge",
    params(WorkspacePath, VersionPath, Rehearsal, Why), responses((status = 200, description = "Purged", body = Purged)))]
async fn purge(
    State(app): State<Shared>,
    permit: Permit<Administer>,
    Path(path): Path<VersionPath>,
    Query(query): Query<Rehearsal>,
    Query(why): Query<Why>,
) -> Result<Json<Purged>> {
    let version = path.number(&app, &permit).await?;
    prune::purge_version(&app, &permit, version, why.reason.as_deref(), query.dry_run).await.map(Json)
}

/// Read a version's exact bytes
///
/// Needs `reader`.
#[utoipa::path(get, path = "/projects/{project}/workspaces/{workspace}/versions/{version}/state", operation_id = "version.state",
    params(WorkspacePath, VersionPath), responses((status = 200, description = "The state", body = Object)))]
async fn state(State(app): State<Shared>, permit: Permit<Read>, Path(path): Path<VersionPath>) -> Result<StateFile> {
    history::state(&app, &permit, path.number(&app, &permit).await?).await.map(StateFile)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Search {
    /// Only addresses that hold this text.
    #[serde(default)]
    search: String,
}

/// List a version's instances
#[utoipa::path(get, path = "/projects/{project}/workspaces/{workspace}/versions/{version}/resources", operation_id = "version.resources",
    params(WorkspacePath, VersionPath, Search, ValuesQuery, Paging), responses((status = 200, description = "In the state's order", body = Page<InstanceInfo>)))]
async fn resources(
    State(app): State<Shared>,
    sight: Sight,
    Path(path): Path<VersionPath>,
    Query(query): Query<Search>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let version = path.number(&app, &sight.browse()).await?;
    answer::json(history::resources(&app, &sight, version, query.search, &paging).await?).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Span {
    /// A version; 0 is the empty state. Unless given, the one before `to`, or 0 if the workspace stood deleted then.
    from: Option<i64>,
    /// A version. The latest unless given.
    to: Option<i64>,
}

/// Compare two versions
#[utoipa::path(get, path = "/projects/{project}/workspaces/{workspace}/diff", operation_id = "version.diff",
    params(WorkspacePath, Span, ValuesQuery), responses((status = 200, description = "By address", body = VersionDiff)))]
async fn diff(State(app): State<Shared>, sight: Sight, Query(span): Query<Span>) -> Result<Response> {
    answer::json(history::diff(&app, &sight, span.from, span.to).await?).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Subject {
    /// An instance, a resource, a module, or `output.NAME`.
    address: String,
}

/// List the versions that touched a resource
#[utoipa::path(get, path = "/projects/{project}/workspaces/{workspace}/blame", operation_id = "version.blame",
    params(WorkspacePath, Subject, Paging), responses((status = 200, description = "Newest first", body = Page<Blame>)))]
async fn blame(
    State(app): State<Shared>,
    permit: Permit<Browse>,
    principal: Principal,
    Query(subject): Query<Subject>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Blame>>> {
    history::blame(&app, &principal, &permit, &subject.address, &paging).await.map(Json)
}

/// Roll back
///
/// Needs `admin`. Appends the chosen version's bytes under a new serial. An ambiguous serial is 409, and lists the `versions`.
#[utoipa::path(post, path = "/projects/{project}/workspaces/{workspace}/rollback", operation_id = "workspace.rollback",
    params(WorkspacePath), request_body = Rollback, responses((status = 200, description = "What changed", body = Repaired)))]
async fn rollback(
    State(app): State<Shared>,
    permit: Permit<Administer>,
    principal: Principal,
    Payload(request): Payload<Rollback>,
) -> Result<Response> {
    answer::json(repair::rollback(&app, &principal, &permit, request).await?).await
}
