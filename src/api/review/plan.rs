//! A stored plan.

use std::borrow::Cow;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::{finding::PlanFinding, run::PlanRun};
use crate::{
    domain::{
        actor::{Ci, with_name},
        backend::encoded,
        error::{Error, Result},
        names::Target,
        review::PlanStatus,
    },
    tfstate::review::planned::{PlanSummary, PlannedChange, Provisioner},
};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPlan<'a> {
    /// The version that it was made from; 0 for no state.
    pub base_version: i64,
    /// The commit that it was made from, in hex, by the author's word.
    pub commit: Option<String>,
    /// The saved plan, in base64.
    #[serde(borrow)]
    #[schema(value_type = String)]
    pub file: Cow<'a, str>,
    /// What `show -json` prints for that file.
    #[serde(borrow)]
    #[schema(value_type = Object)]
    pub json: &'a RawValue,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StoredPlan {
    pub id: Uuid,
    pub project: String,
    pub workspace: String,
    pub status: PlanStatus,
    /// The version that it was made from; 0 for no state.
    pub base_version: i64,
    pub created_at: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
    /// Its file and its values are still kept.
    pub has_file: bool,
    pub author: String,
    /// A person's email or name, as the issuer gave it then.
    pub author_name: Option<String>,
    /// What the author's CI system vouches for.
    pub ci: Option<Ci>,
    /// By the author's own word.
    pub commit: Option<String>,
    pub client_version: Option<String>,
    pub summary: PlanSummary,
    /// False from a change of the protections or policies until it has been judged again, which reading it does.
    pub is_judged: bool,
    /// Whether a protection covers its workspace now.
    pub protected: bool,
    pub approvals_needed: usize,
    pub approvals: Vec<PlanDecision>,
    pub rejection: Option<PlanDecision>,
    pub run: Option<PlanRun>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PlanDecision {
    pub principal: String,
    pub principal_name: Option<String>,
    pub comment: Option<String>,
    pub at: DateTime<Utc>,
    /// False for an approval whose giver has lost the right.
    pub counts: bool,
}

impl PlanDecision {
    pub fn by(&self) -> String {
        with_name(&self.principal, &self.principal_name)
    }
}

impl StoredPlan {
    pub fn target(&self) -> Result<Target> {
        Target::new(&self.project, &self.workspace)
    }

    pub fn by(&self) -> String {
        with_name(&self.author, &self.author_name)
    }

    pub fn counting_approvals(&self) -> impl Iterator<Item = &PlanDecision> {
        self.approvals.iter().filter(|it| it.counts)
    }

    /// The author's word, or else the CI system's.
    pub fn any_commit(&self) -> Option<&str> {
        self.commit.as_deref().or_else(|| self.ci.as_ref()?.commit.as_deref())
    }

    /// Its page in the console, below the server's address.
    pub fn page(&self) -> String {
        format!("/ui/projects/{}/workspaces/{}/plans/{}", self.project, encoded(&self.workspace), self.id)
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PlanReview {
    #[serde(flatten)]
    pub plan: StoredPlan,
    /// Denials first.
    pub findings: Vec<PlanFinding>,
    /// Destroys and replacements first, then by module.
    pub changes: Vec<PlannedChange>,
    pub outputs: Vec<PlannedChange>,
    /// What changed outside of the configuration since the last apply.
    pub drift: Vec<PlannedChange>,
    pub provisioners: Vec<Provisioner>,
    /// What the review does not cover.
    pub notes: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct NewDecision {
    /// For whoever reads the plan later. Viewers see it too.
    #[arg(long)]
    pub comment: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams, clap::Args)]
#[into_params(parameter_in = Query)]
pub struct PlanFilter {
    /// Only plans with this status, like `pending` or `approved`.
    #[arg(long)]
    pub status: Option<PlanStatus>,
    /// Only plans of this commit, by the author's word or the CI system's. Its start is enough.
    #[arg(long)]
    pub commit: Option<String>,
    /// Only plans that wait for your approval.
    #[arg(long)]
    #[serde(default)]
    pub waiting: bool,
}

/// In lower case.
pub fn checked_commit(given: &str) -> Result<String> {
    if (4..=64).contains(&given.len()) && given.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(given.to_ascii_lowercase());
    }
    Err(Error::invalid("commit must be a commit's hash: 4 to 64 hex digits, and no branch or tag."))
}
