//! Drift reports.

use axum::{Json, extract::State, http::StatusCode};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    api::{
        drift::DriftReport,
        page::{Page, Paging},
    },
    authz::{Browse, Permit, Plan},
    domain::error::Result,
    http::{
        extract::{Payload, Query, WorkspacePath},
        shared::Shared,
    },
    service::estate::drift,
    tfstate::drift::NewDriftReport,
};

pub fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new().routes(routes!(submit, list))
}

/// Report what a refresh found
///
/// Needs `planner`.
#[utoipa::path(post, path = "/projects/{project}/workspaces/{workspace}/drift-reports", operation_id = "drift.submit",
    params(WorkspacePath), request_body = NewDriftReport, responses((status = 201, description = "The report", body = DriftReport)))]
async fn submit(
    State(app): State<Shared>,
    permit: Permit<Plan>,
    Payload(new): Payload<NewDriftReport>,
) -> Result<(StatusCode, Json<DriftReport>)> {
    Ok((StatusCode::CREATED, Json(drift::submit(&app, &permit, new).await?)))
}

/// List a workspace's drift reports
#[utoipa::path(get, path = "/projects/{project}/workspaces/{workspace}/drift-reports", operation_id = "drift.list",
    params(WorkspacePath, Paging), responses((status = 200, description = "The latest hundred, newest first", body = Page<DriftReport>)))]
async fn list(
    State(app): State<Shared>,
    permit: Permit<Browse>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<DriftReport>>> {
    drift::reports(&app, &permit, &paging).await.map(Json)
}
