//! What a client asks before it names a workspace.

use axum::{
    Extension, Json,
    extract::State,
    http::{StatusCode, Uri},
};
use serde_json::{Value, json};

use super::{
    documents::one,
    ids,
    lists::{self, ListQuery},
};
use crate::{
    api::cloud::services,
    authz::Principal,
    domain::{
        error::{Error, Result},
        names::ProjectName,
    },
    http::shared::Shared,
    service::{estate::cards, protocol::grace},
};

pub async fn discovery() -> Json<Value> {
    Json(services(""))
}

pub async fn ping() -> StatusCode {
    StatusCode::NO_CONTENT
}

pub async fn details(principal: Principal) -> Result<Json<Value>> {
    principal.check_current()?;
    let name = &principal.actor.principal;
    Ok(one(json!({ "type": "users", "id": name, "attributes": { "username": name } })))
}

/// Some commands ask again while they hold their lock, and so perhaps after their credential has expired.
async fn check_has_role(app: &Shared, principal: &Principal, project: &ProjectName) -> Result<()> {
    if grace::is_active_in(app, principal, project).await? {
        return Ok(());
    }
    cards::check_project(app, principal, project).await
}

pub async fn entitlements(
    State(app): State<Shared>,
    principal: Principal,
    Extension(project): Extension<ProjectName>,
) -> Result<Json<Value>> {
    check_has_role(&app, &principal, &project).await?;
    let attributes = json!({ "operations": false, "state-storage": true });
    Ok(one(json!({ "type": "entitlement-sets", "id": project.as_str(), "attributes": attributes })))
}

/// A block's `project` is only a label, so each one that is asked for exists.
pub async fn projects(
    State(app): State<Shared>,
    principal: Principal,
    Extension(project): Extension<ProjectName>,
    uri: Uri,
) -> Result<Json<Value>> {
    check_has_role(&app, &principal, &project).await?;
    let query = ListQuery::of(&uri)?;
    query.check_filters(&["filter[names]"])?;
    let name = query.get("filter[names]").ok_or_else(|| {
        Error::invalid("A block's project is only a label here, and labels are not listed. Give filter[names].")
    })?;
    Ok(lists::whole(vec![json!({ "type": "projects", "id": ids::project(name), "attributes": { "name": name } })]))
}
