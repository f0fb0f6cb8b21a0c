//! Webhooks. All of this needs `admin` on the whole project.

use axum::{Json, extract::State, http::StatusCode};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    api::{
        page::{Page, Paging},
        webhook::{CreatedWebhook, Delivery, NewWebhook, Webhook},
    },
    authz::{Administer, Delegate, ProjectPermit},
    domain::error::Result,
    http::{
        extract::{IdPath, Path, Payload, ProjectPath, Query},
        shared::Shared,
    },
    service::webhooks,
};

pub fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new()
        .routes(routes!(create, list))
        .routes(routes!(delete))
        .routes(routes!(test))
        .routes(routes!(deliveries))
}

/// Add a webhook
#[utoipa::path(post, path = "/projects/{project}/webhooks", operation_id = "webhook.create", params(ProjectPath),
    request_body = NewWebhook, responses((status = 201, description = "The webhook, with its secret, shown this once", body = CreatedWebhook)))]
async fn create(
    State(app): State<Shared>,
    permit: ProjectPermit<Delegate>,
    Payload(new): Payload<NewWebhook>,
) -> Result<(StatusCode, Json<CreatedWebhook>)> {
    Ok((StatusCode::CREATED, Json(webhooks::create(&app, &permit, new).await?)))
}

/// List a project's webhooks
#[utoipa::path(get, path = "/projects/{project}/webhooks", operation_id = "webhook.list", params(ProjectPath, Paging),
    responses((status = 200, description = "Oldest first", body = Page<Webhook>)))]
async fn list(
    State(app): State<Shared>,
    permit: ProjectPermit<Administer>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Webhook>>> {
    paging.slice(webhooks::list(&app, &permit).await?).map(Json)
}

/// Remove a webhook, with its log and the events that it has not received
#[utoipa::path(delete, path = "/projects/{project}/webhooks/{id}", operation_id = "webhook.delete", params(ProjectPath, IdPath),
    responses((status = 200, description = "Removed", body = Webhook)))]
async fn delete(
    State(app): State<Shared>,
    permit: ProjectPermit<Administer>,
    Path(path): Path<IdPath>,
) -> Result<Json<Webhook>> {
    webhooks::remove(&app, &permit, path.id).await.map(Json)
}

/// Send a test event, once
#[utoipa::path(post, path = "/projects/{project}/webhooks/{id}/test", operation_id = "webhook.test", params(ProjectPath, IdPath),
    responses((status = 200, description = "How it went", body = Delivery)))]
async fn test(
    State(app): State<Shared>,
    permit: ProjectPermit<Administer>,
    Path(path): Path<IdPath>,
) -> Result<Json<Delivery>> {
    webhooks::test(&app, &permit, path.id).await.map(Json)
}

/// Read a webhook's delivery log
#[utoipa::path(get, path = "/projects/{project}/webhooks/{id}/deliveries", operation_id = "webhook.deliveries",
    params(ProjectPath, IdPath, Paging), responses((status = 200, description = "Newest first, for 30 days", body = Page<Delivery>)))]
async fn deliveries(
    State(app): State<Shared>,
    permit: ProjectPermit<Administer>,
    Path(path): Path<IdPath>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Delivery>>> {
    webhooks::deliveries(&app, &permit, path.id, &paging).await.map(Json)
}
