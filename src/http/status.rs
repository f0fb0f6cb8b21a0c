//! The routes that need no credential.

use axum::{
    extract::State,
    http::{HeaderMap, header},
    response::IntoResponse,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{forwarded::came_through_proxy, shared::Shared};
use crate::{
    domain::error::{Code, Error, Result},
    service::ops::{database, gauges},
};

pub fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new().routes(routes!(health)).routes(routes!(ready)).routes(routes!(metrics))
}

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", operation_id = "server.health", security(()),
    responses((status = 200, description = "Alive", body = String)))]
async fn health() -> &'static str {
    "ok\n"
}

/// Whether the server can reach its database
#[utoipa::path(get, path = "/readyz", operation_id = "server.ready", security(()),
    responses((status = 200, description = "Ready", body = String)))]
async fn ready(State(app): State<Shared>) -> Result<&'static str> {
    if app.leaving.is_cancelled() {
        return Err(Error::new(Code::Busy, "This server is shutting down."));
    }
    database::check_ready(&app).await?;
    Ok("ready\n")
}

/// Prometheus metrics
#[utoipa::path(get, path = "/metrics", operation_id = "server.metrics", security(()),
    responses((status = 200, description = "The metrics", body = String, content_type = "application/openmetrics-text")))]
async fn metrics(State(app): State<Shared>, headers: HeaderMap) -> Result<impl IntoResponse> {
    if app.settings.private_metrics && came_through_proxy(&headers) {
        return Err(Error::new(Code::Forbidden, "Metrics are not served through a proxy (private_metrics)."));
    }
    gauges::refresh(&app).await;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], app.metrics.render()))
}
