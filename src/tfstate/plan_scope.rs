//! Whether a JSON plan has checked a workspace's whole state. One that has not finds no drift either.
//!
//! The JSON records neither its mode nor its flags, so these are read from what it lists.

use std::collections::BTreeSet;

use super::{Document, instances::entries, json::Json};
use crate::domain::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PlanMode {
    RefreshOnly,
    /// It reads the same with `-refresh=false`.
    Ordinary {
        skips_instances: bool,
    },
    /// It refreshes, but reports no drift.
    Destroy,
}

#[derive(Debug)]
pub struct PlanScope {
    pub mode: PlanMode,
    /// Terraform marks a plan that was made with `-target` as partial. OpenTofu does not.
    pub marks_targeting: bool,
    /// The managed objects in its state after the refresh.
    pub objects: Vec<String>,
    /// As they were before it.
    pub drifted_objects: Vec<String>,
    pub outputs: BTreeSet<String>,
}

/// Its ID, which outlasts a `moved` block, or its type if it has none.
pub fn object_key(kind: &str, attributes: Option<Json>) -> String {
    let id = attributes.and_then(|it| it.fields()?.get("id")?.string());
    id.map_or_else(|| format!("type {kind}"), |id| format!("id {id}"))
}

fn objects_of(state: &Document) -> Result<Vec<String>> {
    let managed = entries(state)?.into_iter().filter(|it| !it.resource.name.is_data).map(|it| it.open());
    Ok(managed.map(|it| object_key(it.kind(), it.attributes())).collect())
}

fn sorted(mut keys: Vec<String>) -> Vec<String> {
    keys.sort_unstable();
    keys
}

impl PlanScope {
    /// For a plan that found drift. That is true of whatever it looked at, if that is this workspace.
    pub fn check_is_about(&self, state: &Document) -> Result<()> {
        let Ok(stored) = objects_of(state).map(BTreeSet::from_iter) else { return Ok(()) };
        let mut seen = self.objects.iter().chain(&self.drifted_objects).filter(|key| key.starts_with("id ")).peekable();
        if seen.peek().is_some() && !seen.any(|key| stored.contains(key)) {
            return Err(Error::invalid("The plan was made from another state: it has none of this one's objects."));
        }
        Ok(())
    }

    /// For a plan that found no drift. Returns what it still cannot show, if anything.
    pub fn check_covers(&self, state: &Document, is_known_drifted: bool) -> Result<Option<&'static str>> {
        let refuse = |why: &str| Err(Error::invalid(why));
        if self.mode == PlanMode::Destroy {
            return refuse("This is a destroy plan, which reports no drift even where there is some.");
        }
        let Ok(stored) = objects_of(state) else {
            return refuse(
                "The stored state is too costly to look into, encrypted or in format 3, so the plan cannot be compared with it.",
            );
        };
        if sorted(stored) != sorted(self.objects.clone()) {
            return refuse(
                "The plan's objects are not the state's: it was made from another state, or is a destroy plan.",
            );
        }
        let skips_outputs = state.outputs().keys().any(|name| !self.outputs.contains(name));
        match self.mode {
            PlanMode::Ordinary { skips_instances: true } => refuse("The plan is partial, as with -target."),
            PlanMode::RefreshOnly if skips_outputs && !self.marks_targeting => {
                refuse("The plan is partial, as with -target.")
            }
            PlanMode::Ordinary { .. } if is_known_drifted => {
                refuse("The last check found drift, and an ordinary plan does not show that it refreshed.")
            }
            PlanMode::Ordinary { .. } => Ok(Some(
                "an ordinary plan does not show that it refreshed: this is wrong if it was made with -refresh=false",
            )),
            _ if self.marks_targeting => Ok(None),
            _ => Ok(Some(
                "this plan does not show that it skipped nothing: this is wrong if it was made with -target or -exclude",
            )),
        }
    }
}
