//! Moves between workspaces, and leaked secrets.

use axum::{Json, extract::State, response::Response};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    api::{
        secrets::{Redacted, Redaction, SecretFindings, SecretSearch},
        surgery::{Move, Moved},
    },
    authz::{Administer, Permit, Principal, ProjectPermit},
    domain::error::Result,
    http::{
        answer,
        extract::{Payload, ProjectPath, SecretPayload, WorkspacePath},
        shared::Shared,
    },
    service::{repair, secrets},
};

pub fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new().routes(routes!(move_instances)).routes(routes!(find)).routes(routes!(redact))
}

/// Move instances to another workspace
///
/// Needs `admin` on both. One transaction appends a version to each.
#[utoipa::path(post, path = "/projects/{project}/workspaces/{workspace}/move", operation_id = "workspace.move_out",
    params(WorkspacePath), request_body = Move, responses((status = 200, description = "What moved", body = Moved)))]
async fn move_instances(
    State(app): State<Shared>,
    source: Permit<Administer>,
    principal: Principal,
    Payload(request): Payload<Move>,
) -> Result<Response> {
    answer::json(repair::move_instances(&app, &principal, &source, request).await?).await
}

/// Find a secret in a project's history
///
/// Needs `admin` on the whole project. Each request searches for about a second. Repeat it until `next_cursor` is null.
#[utoipa::path(post, path = "/projects/{project}/secrets/find", operation_id = "secret.find", params(ProjectPath),
    request_body = SecretSearch, responses((status = 200, description = "What holds it", body = SecretFindings)))]
async fn find(
    State(app): State<Shared>,
    permit: ProjectPermit<Administer>,
    SecretPayload(request): SecretPayload<SecretSearch>,
) -> Result<Json<SecretFindings>> {
    secrets::find(&app, &permit, &request).await.map(Json)
}

/// Replace a secret with a marker, for good
///
/// Needs `admin` on the whole project. It changes only what the request names, and never a current state.
#[utoipa::path(post, path = "/projects/{project}/secrets/redact", operation_id = "secret.redact", params(ProjectPath),
    request_body = Redaction, responses((status = 200, description = "What changed", body = Redacted)))]
async fn redact(
    State(app): State<Shared>,
    permit: ProjectPermit<Administer>,
    SecretPayload(request): SecretPayload<Redaction>,
) -> Result<Json<Redacted>> {
    secrets::redact(&app, &permit, &request).await.map(Json)
}
