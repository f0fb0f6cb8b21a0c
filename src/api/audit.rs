//! Entries of the audit trail.

use chrono::{DateTime, Utc};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::VariantArray;
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::time;
use crate::domain::{actor::with_name, event::AuditKind};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    pub id: i64,
    pub at: DateTime<Utc>,
    pub request_id: Uuid,
    pub principal: String,
    /// A person's email or name, as the issuer gave it then.
    pub principal_name: Option<String>,
    pub ci_run: Option<String>,
    /// The commit that the CI job ran for, and its page.
    pub ci_commit: Option<String>,
    pub ci_commit_url: Option<String>,
    /// The client's IP address. Behind a proxy that is not among `trusted_proxies`, the proxy's.
    pub address: Option<String>,
    /// Such as `state.write`. For the REST API, the operation's ID.
    pub action: String,
    pub project: Option<String>,
    pub workspace: Option<String>,
    /// The error code, if the request was refused.
    pub refusal: Option<String>,
    #[schema(value_type = Object)]
    pub details: Value,
}

impl AuditEntry {
    pub fn author(&self) -> String {
        with_name(&self.principal, &self.principal_name)
    }

    /// `PROJECT/WORKSPACE`, or as much of it as the entry is about.
    pub fn place(&self) -> String {
        [self.project.as_deref(), self.workspace.as_deref()].into_iter().flatten().collect::<Vec<_>>().join("/")
    }
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams, clap::Args)]
#[into_params(parameter_in = Query)]
pub struct AuditFilter {
    /// Only this project.
    #[arg(long)]
    pub project: Option<String>,
    /// Only this workspace, also under its former names. With or without its project; also a folder, or a glob.
    #[arg(long)]
    pub workspace: Option<String>,
    /// Only this principal, or this person's email or name. Also a prefix such as `oidc:corp`, or a glob.
    #[arg(long)]
    pub principal: Option<String>,
    /// `read` for every way in which values leave, `change`, `access` or `refusal`.
    #[arg(long, value_parser = PossibleValuesParser::new(AuditKind::VARIANTS.iter().map(AuditKind::to_string)).try_map(|word| word.parse::<AuditKind>()))]
    #[param(inline)]
    pub kind: Option<AuditKind>,
    /// An action such as `state.write`, a family such as `lock`, or a glob.
    #[arg(long)]
    pub action: Option<String>,
    /// Only refusals, or none of them.
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    pub refused: Option<bool>,
    /// From this time on: RFC 3339, a date, or a span before now, like `2h`.
    #[arg(long, value_parser = time::parse, value_name = "TIME")]
    #[serde(default, deserialize_with = "time::optional")]
    pub since: Option<DateTime<Utc>>,
    /// Before this time.
    #[arg(long, value_parser = time::parse_end, value_name = "TIME")]
    #[serde(default, deserialize_with = "time::optional_end")]
    pub until: Option<DateTime<Utc>>,
}
