//! The audit trail.

use std::sync::Arc;

use axum::{
    Json,
    body::Body,
    extract::State,
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::stream;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    api::{
        audit::{AuditEntry, AuditFilter},
        page::{MAX_LIMIT, Page, Paging},
    },
    authz::Principal,
    domain::error::{Error, Result},
    http::{extract::Query, shared::Shared},
    service::identity::audit::Trail,
};

pub fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new().routes(routes!(list))
}

#[derive(Deserialize, ToSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Format {
    Json,
    Jsonl,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Output {
    /// `jsonl` streams every matching entry, one to a line, in place of a page.
    #[param(inline)]
    format: Option<Format>,
}

/// Read the audit trail
///
/// Shows the projects of which the caller is an admin in whole, and the workspaces of which it is an auditor.
#[utoipa::path(get, path = "/audit", operation_id = "audit.list", params(AuditFilter, Paging, Output),
    responses((status = 200, description = "Newest first",
        content((Page<AuditEntry> = "application/json"), (String = "application/x-ndjson")))))]
async fn list(
    State(app): State<Shared>,
    principal: Principal,
    Query(filter): Query<AuditFilter>,
    Query(paging): Query<Paging>,
    Query(output): Query<Output>,
) -> Result<Response> {
    let trail = Trail::open(&app, &principal, filter).await?;
    let first = trail.page(&app, &paging).await?;
    if output.format != Some(Format::Jsonl) {
        return Ok(Json(first).into_response());
    }
    let query = Arc::new((app, trail));
    let lines = stream::try_unfold(Some(first), move |page: Option<Page<AuditEntry>>| {
        let query = query.clone();
        async move {
            let Some(page) = page else { return Ok::<_, Error>(None) };
            let (app, trail) = &*query;
            let text: String = page.items.iter().map(|entry| format!("{}\n", serde_json::json!(entry))).collect();
            let next = match page.next_cursor {
                None => None,
                cursor => Some(trail.page(app, &Paging { limit: Some(MAX_LIMIT), cursor }).await?),
            };
            Ok(Some((text, next)))
        }
    });
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(lines)).into_response())
}
