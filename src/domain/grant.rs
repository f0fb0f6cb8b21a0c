//! Grants: roles for whoever has certain claims.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{
    access::Right,
    claims::{Claims, Conditions},
    role::Role,
};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewGrant {
    /// An issuer's name in the server's configuration, or `cert` for client certificates.
    pub issuer: String,
    pub claims: Conditions,
    pub role: Role,
    /// A glob: `prod/*` for one segment, `prod/**` for any depth. The whole project unless given.
    pub workspaces: Option<String>,
    /// Lets the `outputs` role read sensitive outputs.
    #[serde(default)]
    pub sensitive_outputs: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Grant {
    pub id: Uuid,
    pub project: String,
    pub issuer: String,
    pub claims: Conditions,
    pub role: Role,
    pub workspaces: Option<String>,
    pub sensitive_outputs: bool,
    pub created_by: String,
    pub created_at: DateTime<Utc>,
}

impl From<Grant> for Right {
    fn from(grant: Grant) -> Self {
        Self {
            project: grant.project,
            role: grant.role,
            workspaces: grant.workspaces,
            sensitive_outputs: grant.sensitive_outputs,
        }
    }
}

/// Why grants did not match, in terms of the caller's own claims. It names no project and no pattern, and no
/// claim that only someone else's grant could have taught the caller.
pub fn explain(claims: &Claims, grants: &[Grant]) -> Vec<String> {
    let mut notes = Vec::new();
    if claims.has_group_overage() {
        notes.push(
            "Group overage: you are in more than 200 groups, so Entra ID left the groups claim out. \
             Grant by app role, or have the application emit only the groups assigned to it."
                .to_owned(),
        );
    }
    if let Some(event) = claims.borrowed_event() {
        notes.push(format!("A {event} token matches only grants with the condition event_name={event}."));
    }
    let matches_none = !grants.iter().any(|grant| grant.claims.admit(claims));
    if matches_none {
        notes.push(format!(
            "No grant for issuer {} matches your claims. A project's admin can run `statehouse grant add`.",
            claims.issuer
        ));
    }
    let misses: Vec<_> = grants.iter().map(|grant| (grant.claims.0.len(), grant.claims.unmet(claims))).collect();
    let is_near = |(conditions, unmet): &&(usize, Vec<&str>)| (1..*conditions).contains(&unmet.len());
    let any_near = misses.iter().any(|miss| is_near(&miss));
    let relevant = misses.iter().filter(|miss| is_near(miss) || (matches_none && !any_near));
    let is_own = |pointer: &&&str| {
        claims.values.pointer(pointer).is_some() || ["/groups", "/roles", "/environment"].contains(*pointer)
    };
    let unmet: BTreeSet<&str> = relevant.flat_map(|(_, unmet)| unmet).filter(is_own).copied().collect();
    if !unmet.is_empty() {
        notes.push(format!("The nearest grants fail on these claims: {}.", Vec::from_iter(unmet).join(", ")));
    }
    notes
}
