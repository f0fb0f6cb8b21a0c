//! Whether a plan starts from the state that it claims to.
//!
//! A plan carries its own copy of the state, and clients compare only its lineage and serial with the real one. In an
//! edited copy, a database could be destroyed under a harmless address.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    document::{PlanDocument, json},
    planned::PlannedAction,
};
use crate::{
    domain::error::Result,
    tfstate::{
        Document,
        instances::{entries, open_all},
        json::Json,
        plan_scope::object_key,
    },
};

/// By address. All are empty for a state that cannot be looked into.
#[derive(Default, Serialize, Deserialize)]
pub struct Discrepancies {
    /// The state has no such instance, or has its object under another address.
    pub strangers: BTreeSet<String>,
    /// The state has them, and the plan neither has nor mentions them. A destroy plan does not list what its refresh
    /// found gone.
    pub vanished: BTreeSet<String>,
    /// From the state's address to the plan's. A destroy plan does not list its moves.
    pub unlisted_moves: BTreeMap<String, String>,
    /// They are destroyed, and have another ID than in the state. A provider's upgrade can change an ID.
    pub other_ids: BTreeSet<String>,
}

/// A type, and an ID if there is one.
type Object = (String, String);

fn object(kind: &str, attributes: Option<Json>) -> Object {
    (kind.to_owned(), object_key(kind, attributes))
}

/// A deposed object shares its address with another.
fn objects_by_address(state: Option<&Document>) -> Result<BTreeMap<String, BTreeSet<Object>>> {
    let mut all = BTreeMap::<_, BTreeSet<_>>::new();
    let Some(state) = state else { return Ok(all) };
    for instance in open_all(state, entries(state)?)?.iter().filter(|it| !it.is_data()) {
        all.entry(instance.address.to_string()).or_default().insert(object(instance.kind(), instance.attributes()));
    }
    Ok(all)
}

impl Discrepancies {
    /// No `state` is an empty one.
    pub fn between(plan: &PlanDocument, state: Option<&Document>) -> Self {
        let Ok(stored) = objects_by_address(state) else { return Self::default() };
        let all_objects = stored.iter().flat_map(|(address, own)| own.iter().map(move |object| (object, address)));
        let owners: BTreeMap<_, _> = all_objects.filter(|((_, key), _)| key.starts_with("id ")).collect();
        let listed = || plan.changes.iter().chain(&plan.drift);
        let moved: BTreeMap<_, _> =
            listed().filter_map(|it| Some((&it.address, it.previous_address.as_ref()?))).collect();
        let imported: BTreeSet<_> = listed().filter(|it| it.change.importing.is_some()).map(|it| &it.address).collect();
        let destroyed = plan.changes.iter().filter(|it| it.action.is_some_and(PlannedAction::destroys));
        let destroyed: BTreeSet<_> = destroyed.map(|it| &it.address).collect();

        let mut found = Self { vanished: stored.keys().cloned().collect(), ..Self::default() };
        for gone in plan.drift.iter().filter(|it| it.action == Some(PlannedAction::Delete)) {
            found.vanished.remove(gone.previous_address.as_ref().unwrap_or(&gone.address));
        }
        let mut strangers = BTreeSet::new();
        // An apply acts on what a change has as `before`, which need not be what the prior state has.
        let prior = plan.prior.iter().map(|it| (&it.mode, &it.address, &it.kind, json(it.values)));
        let acted_on = plan.changes.iter().filter(|it| it.change.before.is_some());
        let acted_on = acted_on.map(|it| (&it.mode, &it.address, &it.kind, json(it.change.before)));
        for (_, address, kind, attributes) in prior.chain(acted_on).filter(|(mode, ..)| *mode == "managed") {
            let origin = moved.get(address).copied().unwrap_or(address);
            let object = object(kind, attributes);
            let is_imported = imported.contains(address);
            if !is_imported {
                found.vanished.remove(origin);
            }
            match stored.get(origin) {
                Some(own) if own.contains(&object) => {}
                // An import shows as one, but must not bring in an object of this state only to replace it.
                _ if is_imported && !(destroyed.contains(address) && owners.contains_key(&object)) => {}
                Some(_) if !owners.contains_key(&object) => {
                    found.other_ids.extend(destroyed.get(address).copied().cloned())
                }
                _ => _ = strangers.insert((address, owners.get(&object).copied())),
            }
        }
        for (address, owner) in strangers {
            match owner.and_then(|owner| found.vanished.take(owner)) {
                Some(owner) => _ = found.unlisted_moves.insert(owner, address.clone()),
                None => _ = found.strangers.insert(address.clone()),
            }
        }
        found
    }
}
