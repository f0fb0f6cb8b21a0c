//! Workspaces and versions in the form of JSON:API.

use axum::Json;
use serde_json::{Value, json};
use url::Url;
use uuid::Uuid;

use super::{ids, locate::Named};
use crate::{
    api::{cloud::Card, version::VersionInfo},
    domain::{
        cloud::{API, cloud_name},
        names::ProjectName,
        text::moment,
    },
    service::App,
};

pub fn one(data: Value) -> Json<Value> {
    Json(json!({ "data": data }))
}

fn related(kind: &str, id: &str) -> Value {
    json!({ "data": { "type": kind, "id": id } })
}

pub fn workspace(project: &ProjectName, card: &Card) -> Value {
    let mut document = json!({
        "type": "workspaces",
        "id": ids::workspace(card.id),
        "attributes": {
            "name": cloud_name(&card.name),
            "execution-mode": "local",
            "operations": false,
            "terraform-version": "latest",
            "tag-names": card.tags.keys().collect::<Vec<_>>(),
            "locked": card.is_locked,
            "resource-count": card.resources.unwrap_or(0),
            "created-at": moment(card.created_at),
            "updated-at": moment(card.updated_at.unwrap_or(card.created_at)),
            // Without it, `workspace delete` crashes or always forces. The deletion itself checks the role.
            "permissions": { "can-force-delete": true },
        },
        "relationships": { "organization": related("organizations", project) },
    });
    if let Some(name) = &card.cloud_project {
        document["relationships"]["project"] = related("projects", &ids::project(name));
    }
    if let Some(version) = card.version {
        document["relationships"]["current-state-version"] = related("state-versions", &ids::version(card.id, version));
    }
    document
}

pub fn as_asked_for(project: &ProjectName, card: &Card, named: &Named) -> Value {
    let mut document = workspace(project, card);
    if let Some(run) = named.run {
        document["id"] = ids::workspace_in_run(card.id, run).into();
    }
    // A `remote` block may say this, and `force-unlock` wants the name that comes back.
    if let Some(name @ "default") = named.name.as_deref() {
        document["attributes"]["name"] = name.into();
    }
    document
}

/// Its download address has no host, so that the token goes only where the client sent it before.
pub fn bare_version(app: &App, workspace: Uuid, version: i64) -> Value {
    let id = ids::version(workspace, version);
    let public_url = app.settings.public_url.as_deref().and_then(|url| Url::parse(url).ok());
    let prefix = public_url.as_ref().map_or("", |url| url.path().trim_end_matches('/'));
    json!({
        "type": "state-versions",
        "id": id,
        "attributes": {
            "status": "finalized",
            "resources-processed": true,
            "hosted-state-download-url": format!("{prefix}{API}/state-versions/{id}/download"),
        },
        "relationships": { "workspace": related("workspaces", &ids::workspace(workspace)) },
    })
}

pub fn version(app: &App, workspace: Uuid, info: &VersionInfo) -> Value {
    let mut document = bare_version(app, workspace, info.version);
    let attributes = &mut document["attributes"];
    attributes["serial"] = info.serial.into();
    attributes["lineage"] = json!(info.lineage);
    attributes["size"] = info.size.into();
    attributes["terraform-version"] = json!(info.client_version);
    attributes["created-at"] = moment(info.created_at).into();
    document
}
