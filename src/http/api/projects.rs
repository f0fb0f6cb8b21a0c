//! Projects and their settings.

use axum::{Json, extract::State, http::StatusCode};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::common::Done;
use crate::{
    api::{
        definition::{AppliedDefinition, ApplyDefinition, Definition},
        page::{Page, Paging},
        project::{NewProject, Project, ProjectSettings},
        retention::{RetentionReport, RetentionRun},
    },
    authz::{Administer, Browse, Inspect, Principal, ProjectPermit, ServerPermit},
    domain::error::Result,
    http::{
        extract::{Payload, ProjectPath, Query},
        shared::Shared,
    },
    service::{definition, estate::projects, history::prune},
};

pub fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new()
        .routes(routes!(create, list))
        .routes(routes!(read, update, delete))
        .routes(routes!(export, apply))
        .routes(routes!(apply_retention))
}

/// Create a project
///
/// Needs a server admin.
#[utoipa::path(post, path = "/projects", operation_id = "project.create", request_body = NewProject,
    responses((status = 201, description = "The project", body = Project)))]
async fn create(
    State(app): State<Shared>,
    permit: ServerPermit,
    Payload(new): Payload<NewProject>,
) -> Result<(StatusCode, Json<Project>)> {
    Ok((StatusCode::CREATED, Json(projects::create(&app, &permit, &new.name.parse()?).await?)))
}

/// List the projects that the caller may browse
#[utoipa::path(get, path = "/projects", operation_id = "project.list", params(Paging),
    responses((status = 200, description = "By name", body = Page<Project>)))]
async fn list(
    State(app): State<Shared>,
    principal: Principal,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Project>>> {
    projects::list(&app, &principal.visibility::<Browse>()?, &paging).await.map(Json)
}

/// Read a project
#[utoipa::path(get, path = "/projects/{project}", operation_id = "project.read", params(ProjectPath),
    responses((status = 200, description = "The project", body = Project)))]
async fn read(State(app): State<Shared>, permit: ProjectPermit<Browse>) -> Result<Json<Project>> {
    projects::read(&app, &permit).await.map(Json)
}

/// Change a project's settings
///
/// Needs `admin` on the whole project.
#[utoipa::path(patch, path = "/projects/{project}", operation_id = "project.update", params(ProjectPath),
    request_body = ProjectSettings, responses((status = 200, description = "The project", body = Project)))]
async fn update(
    State(app): State<Shared>,
    permit: ProjectPermit<Administer>,
    Payload(settings): Payload<ProjectSettings>,
) -> Result<Json<Project>> {
    projects::update(&app, &permit, settings, None).await.map(Json)
}

/// Delete an empty project, with its tokens
///
/// Needs `admin` on the whole project.
#[utoipa::path(delete, path = "/projects/{project}", operation_id = "project.delete", params(ProjectPath),
    responses((status = 200, description = "Deleted", body = Done)))]
async fn delete(State(app): State<Shared>, permit: ProjectPermit<Administer>) -> Result<Json<Done>> {
    projects::delete(&app, &permit).await.map(|()| Json(Done {}))
}

/// Read all of a project's set-up
///
/// Needs `admin` on the whole project. The answer holds no secret.
#[utoipa::path(get, path = "/projects/{project}/definition", operation_id = "project.export", params(ProjectPath),
    responses((status = 200, description = "The definition", body = Definition)))]
async fn export(State(app): State<Shared>, permit: ProjectPermit<Administer>) -> Result<Json<Definition>> {
    definition::export(&app, &permit).await.map(Json)
}

/// Make a project's set-up match a definition, in one transaction
///
/// Needs `admin` on the whole project, and not through a login or an exchanged token. A dry run is also open to those,
/// and to an auditor of the whole project. For a server admin, it creates a project that does not exist.
#[utoipa::path(put, path = "/projects/{project}/definition", operation_id = "project.apply", params(ProjectPath),
    request_body = ApplyDefinition, responses((status = 200, description = "The difference", body = AppliedDefinition)))]
async fn apply(
    State(app): State<Shared>,
    permit: ProjectPermit<Inspect>,
    principal: Principal,
    Payload(request): Payload<ApplyDefinition>,
) -> Result<Json<AppliedDefinition>> {
    definition::apply(&app, &principal, &permit, request).await.map(Json)
}

/// Apply a project's retention policy now
///
/// Needs `admin` on the whole project. Servers also apply it every ten minutes.
#[utoipa::path(post, path = "/projects/{project}/retention", operation_id = "retention.run", params(ProjectPath),
    request_body = RetentionRun, responses((status = 200, description = "The versions removed", body = RetentionReport)))]
async fn apply_retention(
    State(app): State<Shared>,
    permit: ProjectPermit<Administer>,
    Payload(run): Payload<RetentionRun>,
) -> Result<Json<RetentionReport>> {
    prune::apply_retention(&app, &permit, run).await.map(Json)
}
