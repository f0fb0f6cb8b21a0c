//! Stored plans, and the passes through the gate.

use axum::{
    Extension, Json,
    extract::{Request, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};
use uuid::Uuid;

use super::common::{Done, StateFile, Verbatim};
use crate::{
    api::{
        estate::InProject,
        page::{Page, Paging},
        review::{
            plan::{NewDecision, NewPlan, PlanFilter, PlanReview, StoredPlan},
            run::{NewOverride, RunReport},
        },
    },
    authz::{Administer, Browse, Permit, Plan, Principal, Read, Write},
    domain::{error::Result, review::PlanPart},
    http::{
        answer, body,
        extract::{IdPath, Path, Payload, Query, ValuesQuery, WorkspacePath},
        shared::Shared,
    },
    service::{
        history::Sight,
        review::{decisions, gate, lists, reading, storing},
    },
};

pub fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new()
        .routes(routes!(list_all))
        .routes(routes!(create, list))
        .routes(routes!(read))
        .routes(routes!(file, purge))
        .routes(routes!(json))
        .routes(routes!(approve))
        .routes(routes!(reject))
        .routes(routes!(verify))
        .routes(routes!(finish))
        .routes(routes!(create_override))
}

/// Store a plan, and judge it
///
/// Needs `planner`. A plan that is denied is stored too.
#[utoipa::path(post, path = "/projects/{project}/workspaces/{workspace}/plans", operation_id = "plan.create",
    params(WorkspacePath), request_body = NewPlan, responses((status = 201, description = "Its review", body = PlanReview)))]
async fn create(
    State(app): State<Shared>,
    permit: Permit<Plan>,
    principal: Principal,
    request: Request,
) -> Result<Response> {
    let id = storing::create(&app, &permit, body::read_plan(&app, &permit, request).await?).await?;
    let review = reading::review(&app, &principal, &Sight::Shapes(permit.to_browse()), id).await?;
    Ok((StatusCode::CREATED, answer::json(review).await?).into_response())
}

/// List the plans that the caller may see
#[utoipa::path(get, path = "/plans", operation_id = "plan.list_all", params(InProject, PlanFilter, Paging),
    responses((status = 200, description = "Newest first", body = Page<StoredPlan>)))]
async fn list_all(
    State(app): State<Shared>,
    principal: Principal,
    Query(InProject { project }): Query<InProject>,
    Query(filter): Query<PlanFilter>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<StoredPlan>>> {
    lists::of_all(&app, &principal, project.as_deref(), &filter, &paging).await.map(Json)
}

/// List a workspace's plans
#[utoipa::path(get, path = "/projects/{project}/workspaces/{workspace}/plans", operation_id = "plan.list",
    params(WorkspacePath, PlanFilter, Paging), responses((status = 200, description = "Newest first", body = Page<StoredPlan>)))]
async fn list(
    State(app): State<Shared>,
    permit: Permit<Browse>,
    principal: Principal,
    Query(filter): Query<PlanFilter>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<StoredPlan>>> {
    lists::of_workspace(&app, &principal, &permit, &filter, &paging).await.map(Json)
}

/// Read a plan's review
#[utoipa::path(get, path = "/projects/{project}/workspaces/{workspace}/plans/{id}", operation_id = "plan.read",
    params(WorkspacePath, IdPath, ValuesQuery), responses((status = 200, description = "Its review", body = PlanReview)))]
async fn read(
    State(app): State<Shared>,
    sight: Sight,
    principal: Principal,
    Path(path): Path<IdPath>,
) -> Result<Response> {
    answer::json(reading::review(&app, &principal, &sight, path.id).await?).await
}

/// Download a plan's file
///
/// Needs `reader`. Nothing in it is masked.
#[utoipa::path(get, path = "/projects/{project}/workspaces/{workspace}/plans/{id}/file", operation_id = "plan.file",
    params(WorkspacePath, IdPath),
    responses((status = 200, description = "The exact bytes", content_type = "application/octet-stream")))]
async fn file(State(app): State<Shared>, permit: Permit<Read>, Path(path): Path<IdPath>) -> Result<Response> {
    let file = reading::download(&app, &permit, path.id, PlanPart::File).await?;
    Ok(([(header::CONTENT_TYPE, "application/octet-stream")], Extension(Verbatim), file).into_response())
}

/// Download a plan's JSON
///
/// Needs `reader`. Nothing in it is masked.
#[utoipa::path(get, path = "/projects/{project}/workspaces/{workspace}/plans/{id}/json", operation_id = "plan.json",
    params(WorkspacePath, IdPath), responses((status = 200, description = "As the policies get it", body = Object)))]
async fn json(State(app): State<Shared>, permit: Permit<Read>, Path(path): Path<IdPath>) -> Result<StateFile> {
    reading::download(&app, &permit, path.id, PlanPart::Json).await.map(StateFile)
}

/// Remove a plan's file and values for good
///
/// Needs `admin`. Its record stays.
#[utoipa::path(delete, path = "/projects/{project}/workspaces/{workspace}/plans/{id}/file", operation_id = "plan.purge",
    params(WorkspacePath, IdPath), responses((status = 200, description = "The plan", body = StoredPlan)))]
async fn purge(
    State(app): State<Shared>,
    permit: Permit<Administer>,
    Path(path): Path<IdPath>,
) -> Result<Json<StoredPlan>> {
    storing::purge(&app, &permit, path.id).await.map(Json)
}

/// Approve a plan
///
/// Needs `admin` or an approver's right, and is refused to the author and to tokens that come from the author.
#[utoipa::path(post, path = "/projects/{project}/workspaces/{workspace}/plans/{id}/approve", operation_id = "plan.approve",
    params(WorkspacePath, IdPath), request_body = NewDecision, responses((status = 200, description = "The plan", body = StoredPlan)))]
async fn approve(
    State(app): State<Shared>,
    permit: Permit<Browse>,
    principal: Principal,
    Path(path): Path<IdPath>,
    Payload(new): Payload<NewDecision>,
) -> Result<Json<StoredPlan>> {
    let remark = decisions::Remark { comment: new.comment.as_deref(), seen: None };
    decisions::approve(&app, &principal, permit.target(), path.id, remark).await.map(Json)
}

/// Reject a plan for good
///
/// Needs `admin`, an approver's right, or its author.
#[utoipa::path(post, path = "/projects/{project}/workspaces/{workspace}/plans/{id}/reject", operation_id = "plan.reject",
    params(WorkspacePath, IdPath), request_body = NewDecision, responses((status = 200, description = "The plan", body = StoredPlan)))]
async fn reject(
    State(app): State<Shared>,
    permit: Permit<Browse>,
    principal: Principal,
    Path(path): Path<IdPath>,
    Payload(new): Payload<NewDecision>,
) -> Result<Json<StoredPlan>> {
    decisions::reject(&app, &principal, permit.target(), path.id, new.comment.as_deref()).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct InSession {
    /// The session under which this credential will ask for the lock.
    session: Uuid,
}

/// Get the pass to apply an approved plan
///
/// Needs `writer`. The body is what the caller's own `show -json` prints for the plan's file, and must be what was
/// reviewed. The plan is used up when the lock is taken.
#[utoipa::path(post, path = "/projects/{project}/workspaces/{workspace}/plans/{id}/verify", operation_id = "plan.verify",
    params(WorkspacePath, IdPath, InSession), request_body = Object,
    responses((status = 200, description = "The session has its pass", body = Done)))]
async fn verify(
    State(app): State<Shared>,
    permit: Permit<Write>,
    Path(path): Path<IdPath>,
    Query(InSession { session }): Query<InSession>,
    request: Request,
) -> Result<Json<Done>> {
    gate::check_may_apply(&app, &permit, path.id).await?;
    let derived = body::read_plan(&app, &permit, request).await?;
    gate::pass_for_plan(&app, &permit, path.id, session, derived).await.map(|()| Json(Done {}))
}

/// Report how the apply's client ended
///
/// Needs `writer`. Only the run that applied the plan is heard, and only once.
#[utoipa::path(post, path = "/projects/{project}/workspaces/{workspace}/plans/{id}/finish", operation_id = "plan.finish",
    params(WorkspacePath, IdPath), request_body = RunReport, responses((status = 200, description = "The plan", body = StoredPlan)))]
async fn finish(
    State(app): State<Shared>,
    permit: Permit<Write>,
    Path(path): Path<IdPath>,
    Payload(report): Payload<RunReport>,
) -> Result<Json<StoredPlan>> {
    gate::finish(&app, &permit, path.id, report).await.map(Json)
}

/// Get the pass to lock a protected workspace without a plan
///
/// Needs `admin`. Each lock that is taken with it is audited and announced.
#[utoipa::path(post, path = "/projects/{project}/workspaces/{workspace}/overrides", operation_id = "override.create",
    params(WorkspacePath), request_body = NewOverride,
    responses((status = 200, description = "The session has its pass", body = Done)))]
async fn create_override(
    State(app): State<Shared>,
    permit: Permit<Administer>,
    Payload(new): Payload<NewOverride>,
) -> Result<Json<Done>> {
    gate::pass_for_override(&app, &permit, new).await.map(|()| Json(Done {}))
}
