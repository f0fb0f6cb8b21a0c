//! What an apply of a plan may do to the state, and how a run compares with that.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{document::PlanDocument, planned::PlannedAction};
use crate::tfstate::{address::Address, changes::Action};

type Addresses = BTreeSet<String>;

#[derive(Default, Serialize, Deserialize)]
pub struct Expectation {
    /// Where an object must arrive.
    gains: Addresses,
    /// Where one must leave.
    losses: Addresses,
    updates: Addresses,
    /// What the refresh found standing, and the plan leaves standing. Any other loss is the refresh's.
    survivors: Addresses,
    /// Where an object is moved to, only to be destroyed or forgotten there.
    stopovers: Addresses,
    /// The refresh may find another ID on these.
    drifted: Addresses,
}

#[derive(Debug, Default, PartialEq)]
pub struct Departures {
    /// What the state gained or lost without the plan saying so.
    pub unplanned: Addresses,
    /// What it should have gained or lost, and did not.
    pub missing: Addresses,
    /// Planned updates and replacements that left no trace. A provider may store the same attributes after either.
    pub unseen_updates: Addresses,
}

fn is_managed(address: &str) -> bool {
    match address.parse() {
        Ok(Address::Resource(resource, _)) => !resource.is_data,
        Ok(Address::Output(_)) => false,
        _ => true,
    }
}

impl Expectation {
    pub fn of(plan: &PlanDocument) -> Self {
        let mut it = Self::default();
        it.survivors.extend(plan.prior.iter().filter(|it| it.mode == "managed").map(|it| it.address.clone()));
        it.drifted.extend(plan.drift.iter().map(|it| it.address.clone()));
        for entry in plan.changes.iter().filter(|entry| entry.mode == "managed") {
            use PlannedAction::*;
            let address = || entry.address.clone();
            let stays = !matches!(entry.action, Some(Delete | Forget));
            let arrives = entry.change.importing.is_some() || entry.previous_address.is_some();
            if stays && (arrives || matches!(entry.action, Some(Create | Replace))) {
                it.gains.insert(address());
            } else if arrives {
                it.stopovers.insert(address());
            }
            match (&entry.previous_address, entry.action) {
                (Some(previous), _) => _ = it.losses.insert(previous.clone()),
                (None, Some(Delete | Forget)) => _ = it.losses.insert(address()),
                (None, Some(Update | Replace)) => _ = it.updates.insert(address()),
                _ => {}
            }
            if entry.action.is_some_and(|action| action.destroys() || action == Forget) || entry.deposed.is_some() {
                it.survivors.remove(&entry.address);
            }
        }
        it.survivors.retain(|address| !it.losses.contains(address));
        it
    }

    /// `touches` are those that the run's versions record, in order. A move is two: where from, and then where to.
    pub fn compare(&self, touches: impl IntoIterator<Item = (String, Action)>) -> Departures {
        let [mut gained, mut lost, mut replaced, mut touched] = std::array::from_fn(|_| Addresses::new());
        let mut is_arrival = true;
        for (address, action) in touches {
            is_arrival ^= action == Action::Move;
            if !is_managed(&address) {
                continue;
            }
            touched.insert(address.clone());
            match action {
                Action::Create => gained.insert(address),
                Action::Move if is_arrival => gained.insert(address),
                Action::Move | Action::Delete => lost.insert(address),
                Action::Replace => replaced.insert(address),
                Action::Update => false,
            };
        }

        let may_change_id =
            |it: &String| [&self.gains, &self.updates, &self.drifted].iter().any(|all| all.contains(it));
        let may_gain = |it: &String| self.gains.contains(it) || self.stopovers.contains(it);
        let unplanned = (gained.iter().filter(|it| !may_gain(it)))
            .chain(lost.intersection(&self.survivors).filter(|it| !(self.gains.contains(*it) && gained.contains(*it))))
            .chain(replaced.iter().filter(|it| !may_change_id(it)));
        let missing = self.gains.union(&self.losses).filter(|it| !touched.contains(*it) && !self.updates.contains(*it));
        // A replacement that failed after its destroy.
        let half_replaced =
            self.gains.intersection(&lost).filter(|it| !gained.contains(*it) && !replaced.contains(*it));
        Departures {
            unplanned: unplanned.cloned().collect(),
            missing: missing.chain(half_replaced).cloned().collect(),
            unseen_updates: self.updates.difference(&touched).cloned().collect(),
        }
    }
}
