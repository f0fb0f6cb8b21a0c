//! All of a project's set-up at once, and what applying it changes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    grant::NewGrant,
    project::ProjectSettings,
    retention::Retention,
    review::rules::{NewPolicy, NewProtection},
    webhook::PayloadFormat,
};
use crate::domain::{topic::Topic, word_enum};

/// Tokens are no part of it.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Definition {
    /// Those that are left out stay as they are.
    pub settings: ProjectSettings,
    /// It replaces the whole policy.
    pub retention: Option<Retention>,
    pub grants: Vec<NewGrant>,
    pub protections: Vec<NewProtection>,
    pub policies: Vec<NewPolicy>,
    pub webhooks: Vec<DefinedWebhook>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DefinedWebhook {
    /// The name of the variable that holds its address. A webhook is recognised by it.
    pub url_variable: String,
    /// Never in an answer. Without it, an existing webhook keeps its address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Never in an answer. `whsec_` and 32 bytes in base64. Without it, a new webhook gets one that no one is shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    /// Empty for all.
    #[serde(default)]
    pub events: Vec<Topic>,
    pub workspaces: Option<String>,
    #[serde(default)]
    pub format: PayloadFormat,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ApplyDefinition {
    pub definition: Definition,
    /// Check, and change nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// Remove what the definition does not have.
    #[serde(default)]
    pub prune: bool,
}

word_enum! {
    /// `keep` is for what the definition does not have, and only `prune` removes.
    pub enum DefinitionAction { Add, Change, Remove, Keep }
}

word_enum! {
    pub enum DefinitionPart { Project, Setting, Retention, Grant, Protection, Policy, Webhook }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DefinitionChange {
    pub action: DefinitionAction,
    pub part: DefinitionPart,
    pub description: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AppliedDefinition {
    pub dry_run: bool,
    pub changes: Vec<DefinitionChange>,
    /// What the project has beyond the definition, and keeps.
    pub unlisted: Vec<DefinitionChange>,
    /// What may not be as it was meant, and what could not be compared.
    pub warnings: Vec<String>,
}
