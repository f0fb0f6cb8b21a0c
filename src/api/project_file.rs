//! A project's definition as people keep it: TOML, with no secret in it.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{
    definition::Definition, grant::NewGrant, project::ProjectSettings, retention::Retention,
    review::rules::NewProtection, webhook::PayloadFormat,
};
use crate::domain::{names::ProjectName, topic::Topic};

const HEADING: &str = "# Apply this with `statehouse project apply FILE`. It holds no secret.\n";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProjectFile {
    pub project: String,
    #[serde(default)]
    pub settings: ProjectSettings,
    pub retention: Option<Retention>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grants: Vec<NewGrant>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub protections: Vec<NewProtection>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub policies: Vec<PolicyEntry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub webhooks: Vec<WebhookEntry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PolicyEntry {
    pub name: String,
    pub workspaces: Option<String>,
    /// Its text, or else `files`: the policy's, and then those of its libraries.
    pub rego: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<PathBuf>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub modules: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebhookEntry {
    pub url_variable: String,
    pub secret_variable: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Topic>,
    pub workspaces: Option<String>,
    #[serde(default)]
    pub format: PayloadFormat,
}

pub fn as_toml(project: &ProjectName, definition: Definition) -> String {
    let Definition { settings, retention, grants, protections, policies, webhooks } = definition;
    let policies = policies.into_iter().map(|it| PolicyEntry {
        name: it.name,
        workspaces: it.workspaces,
        rego: Some(it.rego),
        files: Vec::new(),
        modules: it.modules,
    });
    let webhooks = webhooks.into_iter().map(|it| WebhookEntry {
        url_variable: it.url_variable,
        secret_variable: None,
        events: it.events,
        workspaces: it.workspaces,
        format: it.format,
    });
    let file = ProjectFile {
        project: project.to_string(),
        settings,
        retention,
        grants: grants.into_iter().map(|it| NewGrant { claims: it.claims.with_bare_names(), ..it }).collect(),
        protections,
        policies: policies.collect(),
        webhooks: webhooks.collect(),
    };
    format!("{HEADING}{}", toml::to_string(&file).expect("TOML can hold every field"))
}
