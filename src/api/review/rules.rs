//! Protections and policies.

use std::{collections::BTreeMap, ops::RangeInclusive};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::finding::PlanFinding;
use crate::{domain::glob, tfstate::address::without_keys};

pub const APPROVALS: RangeInclusive<i32> = 0..=20;
pub const MAX_DESTROY: RangeInclusive<i32> = 0..=1_000_000;

#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct NewProtection {
    /// A glob: `prod/*` for one segment, `prod/**` for any depth, `**` for all.
    #[arg(long, value_name = "GLOB")]
    pub workspaces: String,
    /// How many approvals a plan needs. With 0 it must still be stored, and pass the policies.
    #[arg(long, default_value = "1", value_name = "N")]
    #[schema(minimum = 0, maximum = 20)]
    pub approvals: i32,
    /// Addresses that no plan may destroy or replace, like `module.db.*`. A `*` stands for any text.
    #[arg(long, value_name = "ADDRESS_GLOB")]
    #[serde(default)]
    pub keep: Vec<String>,
    /// The most instances that one plan may destroy or replace.
    #[arg(long, value_name = "N")]
    #[schema(minimum = 0)]
    pub max_destroy: Option<i32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Protection {
    pub id: Uuid,
    pub project: String,
    pub workspaces: String,
    pub approvals: i32,
    pub keep: Vec<String>,
    pub max_destroy: Option<i32>,
    pub created_by: String,
    pub created_at: DateTime<Utc>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AddedProtection {
    /// The same protection was there already, and this is it.
    pub existed: bool,
    /// What may not be as it was meant.
    pub warnings: Vec<String>,
    #[serde(flatten)]
    pub protection: Protection,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPolicy {
    /// A policy of this name is replaced.
    pub name: String,
    pub rego: String,
    /// Further Rego files by name, such as libraries that it imports.
    #[serde(default)]
    pub modules: BTreeMap<String, String>,
    /// A glob: `prod/*` for one segment, `prod/**` for any depth. The whole project unless given.
    pub workspaces: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Policy {
    /// It changes whenever the policy does.
    pub id: Uuid,
    pub project: String,
    pub name: String,
    pub rego: String,
    pub modules: BTreeMap<String, String>,
    pub workspaces: Option<String>,
    pub created_by: String,
    pub created_at: DateTime<Utc>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AddedPolicy {
    /// It took the place of another of its name.
    pub replaced: bool,
    /// What may not be as it was meant.
    pub warnings: Vec<String>,
    #[serde(flatten)]
    pub policy: Policy,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PolicyDraft {
    pub rego: String,
    /// Further Rego files by name, such as libraries that it imports.
    #[serde(default)]
    pub modules: BTreeMap<String, String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PolicyTrial {
    pub denied: bool,
    pub findings: Vec<PlanFinding>,
}

impl Protection {
    pub fn as_given(&self) -> NewProtection {
        let Self { workspaces, approvals, keep, max_destroy, .. } = self.clone();
        NewProtection { workspaces, approvals, keep, max_destroy }
    }
}

impl Policy {
    pub fn as_given(&self) -> NewPolicy {
        let Self { name, rego, modules, workspaces, .. } = self.clone();
        NewPolicy { name, rego, modules, workspaces }
    }
}

/// A resource or a module stands for all that is in it, and a glob without keys for the instances with any.
pub fn keep_covers(pattern: &str, address: &str) -> bool {
    let matches =
        |text: &str| ["", ".*", "[*"].iter().any(|rest| glob::matches(&format!("{pattern}{rest}"), text, b""));
    // Most patterns start with plain text, which rules out most addresses at once.
    let start = pattern.split(['*', '.', '[']).next().unwrap_or_default();
    address.starts_with(start) && (matches(address) || matches(&without_keys(address)))
}

/// Those that apply to one workspace. All of them hold.
pub struct Rules {
    pub protections: Vec<Protection>,
    pub policies: Vec<Policy>,
}

impl Rules {
    /// In order.
    pub fn ids(&self) -> Vec<Uuid> {
        let mut ids: Vec<_> =
            self.protections.iter().map(|it| it.id).chain(self.policies.iter().map(|it| it.id)).collect();
        ids.sort_unstable();
        ids
    }

    pub fn keep(&self) -> impl Iterator<Item = &String> {
        self.protections.iter().flat_map(|it| &it.keep)
    }

    pub fn max_destroy(&self) -> Option<i32> {
        self.protections.iter().filter_map(|it| it.max_destroy).min()
    }

    /// Whether they would let through what `other` stops. Without a protection, policies stop nothing.
    pub fn are_weaker_than(&self, other: &Self) -> bool {
        let approvals = |rules: &Self| rules.protections.iter().map(|it| it.approvals).max();
        let has_policy =
            |it: &Policy| self.policies.iter().any(|own| (&own.rego, &own.modules) == (&it.rego, &it.modules));
        let is_as_strict = approvals(self) >= approvals(other)
            && self.max_destroy().unwrap_or(i32::MAX) <= other.max_destroy().unwrap_or(i32::MAX)
            && other.keep().all(|pattern| self.keep().any(|own| own == pattern))
            && other.policies.iter().all(has_policy);
        !other.protections.is_empty() && !is_as_strict
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keep_covers_what_is_inside_an_address_whatever_its_keys() {
        for (pattern, address, expected) in [
            ("module.db.*", "module.db.aws_db.main", true),
            ("module.db.*", r#"module.db["eu"].aws_db.main[0]"#, true),
            ("module.db", "module.db[0].module.inner.aws_db.main", true),
            ("module.db", "module.db2.aws_db.main", false),
            ("aws_db.main", r#"aws_db.main["a.b"]"#, true),
            ("aws_db.main", "aws_db.main_copy", false),
            ("aws_db.main", "module.x.aws_db.main", false),
            ("*aws_db.*", "module.x.aws_db.main", true),
            (r#"aws_db.main["a"]"#, r#"aws_db.main["b"]"#, false),
        ] {
            assert_eq!(keep_covers(pattern, address), expected, "{pattern} {address}");
        }
    }
}
