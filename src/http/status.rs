//! The routes that need no credential.

use axum::{extract::State, http::header, response::IntoResponse};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::shared::Shared;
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
    if database::is_ready(&app).await {
        return Ok("ready\n");
    }
    Err(Error::new(Code::DatabaseUnavailable, "The database is unavailable, or is a standby."))
}

/// Prometheus metrics
#[utoipa::path(get, path = "/metrics", operation_id = "server.metrics", security(()),
    responses((status = 200, description = "The metrics", body = String, content_type = "application/openmetrics-text")))]
async fn metrics(State(app): State<Shared>) -> impl IntoResponse {
    gauges::refresh(&app).await;
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], app.metrics.render())
}
