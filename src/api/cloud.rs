//! What a `cloud` or `remote` block learns of the server and its workspaces.

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::domain::{cloud::API, login::LoginClient, tags::Tags};

/// Each client looks for the API under another of these keys.
pub const API_SERVICES: [&str; 4] = ["state.v2", "tfe.v2", "tfe.v2.1", "tfe.v2.2"];
pub const DISCOVERY_PATH: &str = "/.well-known/terraform.json";
pub const AUTHORIZE_PATH: &str = "/ui/authorize";
pub const TOKEN_PATH: &str = "/oauth/token";

/// The services of the server at `url`. An empty `url` gives relative addresses.
pub fn services(url: &str) -> Value {
    let mut services = json!({
        "login.v1": {
            "client": LoginClient::Terraform.id(),
            "grant_types": ["authz_code"],
            "authz": format!("{url}{AUTHORIZE_PATH}"),
            "token": format!("{url}{TOKEN_PATH}"),
        },
    });
    for service in API_SERVICES {
        services[service] = format!("{url}{API}/").into();
    }
    services
}

/// A workspace without its history.
#[derive(Clone, Debug, Deserialize)]
pub struct Card {
    /// It lasts through renames, and while the workspace holds no state.
    pub id: Uuid,
    pub name: String,
    pub created_at: DateTime<Utc>,
    pub tags: Tags,
    pub cloud_project: Option<String>,
    pub is_locked: bool,
    /// These three describe the current state.
    pub version: Option<i64>,
    pub resources: Option<i32>,
    pub updated_at: Option<DateTime<Utc>>,
}

#[derive(Default)]
pub struct CardFilter {
    /// Only names that hold this text, in any case.
    pub search: Option<String>,
    pub tags: Tags,
    /// Leaves out the workspaces that were created under another one.
    pub cloud_project: Option<String>,
}

/// A page of a list that is paged by number.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub skip: i64,
    pub take: i64,
}

pub struct Counted<T> {
    pub items: Vec<T>,
    /// On all pages.
    pub total: i64,
}
