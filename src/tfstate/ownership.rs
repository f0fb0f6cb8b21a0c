//! Which real objects a state would stop owning, or own again, if another took its place.

use foldhash::HashSet;

use super::{
    Document,
    changes::{Action, instance_changes},
    instances::Instance,
};

/// By address. Both are empty if a state cannot be looked into, which its diff then says.
#[derive(Default)]
pub struct Ownership {
    /// The objects that only the earlier state knows.
    pub forgets: Vec<String>,
    /// The objects that only the later one knows.
    pub reclaims: Vec<String>,
}

impl Ownership {
    pub fn between(before: Option<&Document>, after: &Document) -> Self {
        let mut changes = instance_changes(before, after).unwrap_or_default();
        changes.retain(|change| matches!(change.action, Action::Create | Action::Replace | Action::Delete));
        let old: Vec<_> = changes.iter().filter_map(|change| change.before.as_deref()).collect();
        let new: Vec<_> = changes.iter().filter_map(|change| change.after.as_deref()).collect();
        Self { forgets: only_among(&old, &new), reclaims: only_among(&new, &old) }
    }
}

/// An object that only became deposed, or stopped being so, is among the `others` under its identity.
fn only_among(instances: &[&Instance], others: &[&Instance]) -> Vec<String> {
    let known: HashSet<_> = others.iter().filter_map(|it| it.identity()).collect();
    let is_alone = |it: &Instance| !it.is_data() && it.identity().is_none_or(|identity| !known.contains(&identity));
    instances.iter().filter(|it| is_alone(it)).map(|it| it.label()).collect()
}
