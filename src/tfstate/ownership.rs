//! Which real objects a state would stop owning, or own again, if another took its place.

use foldhash::HashSet;

use super::{
    Document,
    changes::{Action, instance_changes},
    index::{Fingerprint, Fingerprints},
    instances::Instance,
    review::outline::PlannedObject,
};

/// By address. All are empty if a state cannot be looked into, which its diff then says.
#[derive(Default)]
pub struct Ownership {
    /// The objects that only the earlier state knows.
    pub forgets: Vec<String>,
    /// The objects that only the later one knows.
    pub reclaims: Vec<String>,
    /// Those of both kinds that the search index could know from another workspace.
    pub objects: Vec<PlannedObject>,
}

impl Ownership {
    /// Without a `fingerprint`, there are no `objects`.
    pub fn between(before: Option<&Document>, after: &Document, fingerprint: Option<&dyn Fingerprint>) -> Self {
        let mut changes = instance_changes(before, after).unwrap_or_default();
        changes.retain(|change| matches!(change.action, Action::Create | Action::Replace | Action::Delete));
        let old: Vec<_> = changes.iter().filter_map(|change| change.before.as_deref()).collect();
        let new: Vec<_> = changes.iter().filter_map(|change| change.after.as_deref()).collect();
        let (forgotten, reclaimed) = (only_among(&old, &new), only_among(&new, &old));
        let object = |it: &Instance, is_imported| {
            let Fingerprints { id, object, arn } =
                Fingerprints::of(it.kind(), &it.attributes()?.fields()?, &fingerprint?);
            Some(PlannedObject { address: it.label(), is_imported, id: id?, object: object?, arn })
        };
        let objects = forgotten.iter().map(|it| object(it, false)).chain(reclaimed.iter().map(|it| object(it, true)));
        let labels = |instances: &[&Instance]| instances.iter().map(|it| it.label()).collect();
        Self { forgets: labels(&forgotten), reclaims: labels(&reclaimed), objects: objects.flatten().collect() }
    }
}

/// An object that only became deposed, or stopped being so, is among the `others` under its identity.
fn only_among<'a>(instances: &[&'a Instance<'a>], others: &[&Instance]) -> Vec<&'a Instance<'a>> {
    let known: HashSet<_> = others.iter().filter_map(|it| it.identity()).collect();
    let is_alone = |it: &Instance| !it.is_data() && it.identity().is_none_or(|identity| !known.contains(&identity));
    instances.iter().copied().filter(|it| is_alone(it)).collect()
}
