//! All that a plan changes. Without values, this is the record that outlives the plan.

use serde::{Deserialize, Serialize};

use super::{
    document::{Entry, PlanDocument, Sides, json, member},
    marks::{PathFinder, is_within},
    moves::likely_moves,
    origin::Discrepancies,
    planned::{PlanSummary, PlannedAction, PlannedChange, Provisioner},
    provisioners::provisioners,
};
use crate::{
    domain::error::Result,
    tfstate::{
        attributes::{Comparison, Leaves, ValueDiff, Walk},
        diff::max_diff_bytes,
        index::{Fingerprint, Fingerprints},
        json::Json,
        secrets::Secrets,
    },
};

#[derive(Serialize, Deserialize)]
pub struct Outline {
    /// Destroys and replacements first, then by module and address.
    pub changes: Vec<PlannedChange>,
    pub outputs: Vec<PlannedChange>,
    pub drift: Vec<PlannedChange>,
    pub provisioners: Vec<Provisioner>,
    pub likely_moves: Vec<(String, String)>,
    /// The real objects that it imports or destroys.
    pub objects: Vec<PlannedObject>,
    /// With the state that it was stored for.
    pub discrepancies: Discrepancies,
    is_partial: bool,
}

/// Under the keyed hashes by which the search index knows it.
#[derive(Serialize, Deserialize)]
pub struct PlannedObject {
    pub address: String,
    pub is_imported: bool,
    pub id: i64,
    pub object: i64,
    pub arn: Option<i64>,
}

struct Describer<'a> {
    walk: Walk<'a>,
    paths: PathFinder<'a>,
    with_values: bool,
}

impl Describer<'_> {
    /// Adds what changes inside an instance, or inside the output `root`.
    fn add_details(&mut self, change: &mut PlannedChange, root: &str, sides: &Sides, comparison: Comparison) {
        let has_both_sides = comparison != Comparison::CreateOrDelete;
        if !has_both_sides && !self.with_values {
            return;
        }
        let Leaves { mut found, is_cut } = self.walk.leaves(comparison, root, json(sides.before), json(sides.after));
        let unknown = self.paths.unknown(root, sides);
        change.cut |= is_cut || unknown.is_cut;
        // What is unknown is absent from the new value, and would read as removed.
        found.retain(|leaf| !unknown.found.iter().any(|it| leaf.path != *it && is_within(&leaf.path, it)));
        if has_both_sides {
            change.paths = found.iter().map(|leaf| leaf.path.clone()).collect();
        }
        change.unknown = unknown.found;
        if self.with_values {
            change.values = found;
        }
    }

    fn instance(&mut self, entry: &Entry, action: PlannedAction, if_both: Comparison) -> PlannedChange {
        let sides = &entry.change;
        let forcing = self.paths.forcing(sides);
        let mut change = PlannedChange {
            module: entry.module_address.clone(),
            previous_address: entry.previous_address.clone(),
            deposed: entry.deposed.clone(),
            imports: sides.importing.is_some(),
            creates_first: sides.creates_first(),
            reason: entry.action_reason.clone(),
            forced_by: forcing.found,
            cut: forcing.is_cut,
            ..PlannedChange::new(entry.address.clone(), action)
        };
        let comparison =
            if sides.before.is_some() && sides.after.is_some() { if_both } else { Comparison::CreateOrDelete };
        self.add_details(&mut change, "", sides, comparison);
        if self.with_values {
            let id = member(json(sides.importing), &["id"]);
            change.values.extend(self.walk.leaves(Comparison::CreateOrDelete, "@import", None, id).found);
        }
        change
    }

    fn output(&mut self, name: &str, sides: &Sides, action: PlannedAction) -> PlannedChange {
        let mut change = PlannedChange::new(format!("output.{name}"), action);
        let is_marked =
            [sides.before_sensitive, sides.after_sensitive].into_iter().any(|it| json(it) == Some(Json("true")));
        if self.with_values && is_marked {
            change.values.push(ValueDiff::masked(name.to_owned()));
        } else if self.with_values {
            self.add_details(&mut change, name, sides, Comparison::CreateOrDelete);
        }
        change
    }
}

fn acting<'a, 'p>(entries: &'a [Entry<'p>]) -> Vec<(&'a Entry<'p>, PlannedAction)> {
    let mut all: Vec<_> = entries.iter().filter_map(|entry| Some((entry, entry.action?))).collect();
    // A stable sort, which keeps the client's order of addresses.
    all.sort_by_key(
        |(entry, action)| if action.destroys() { (0, Some(*action), &None) } else { (1, None, &entry.module_address) },
    );
    all
}

fn objects(plan: &PlanDocument, fingerprint: &impl Fingerprint) -> Vec<PlannedObject> {
    let object = |entry: &Entry| {
        let is_imported = entry.change.importing.is_some();
        let attributes =
            json(entry.change.before).filter(|_| is_imported || entry.action.is_some_and(PlannedAction::destroys))?;
        let Fingerprints { id, object, arn } = Fingerprints::of(&entry.kind, &attributes.fields()?, fingerprint);
        Some(PlannedObject { address: entry.address.clone(), is_imported, id: id?, object: object?, arn })
    };
    plan.changes.iter().filter_map(object).collect()
}

impl Outline {
    pub fn of(
        plan: &PlanDocument,
        secrets: &Secrets,
        with_values: bool,
        fingerprint: &impl Fingerprint,
    ) -> Result<Self> {
        // The record is stored for good, so it gets less room than an answer.
        let max_bytes = max_diff_bytes(plan.size) / if with_values { 1 } else { 2 };
        let mut describer = Describer {
            walk: Walk::new(secrets, with_values, max_bytes, plan.size),
            paths: PathFinder::new(secrets, plan.size),
            with_values,
        };

        let changes = acting(&plan.changes).into_iter();
        let changes = changes.map(|(entry, action)| describer.instance(entry, action, Comparison::Update)).collect();
        let mut outputs = Vec::new();
        for (name, sides) in &plan.outputs {
            outputs.extend(sides.action()?.map(|action| describer.output(name, sides, action)));
        }
        let drifted = acting(&plan.drift)
            .into_iter()
            .filter(|(it, action)| it.mode == "managed" && *action != PlannedAction::Move);
        let mut drift: Vec<_> =
            drifted.map(|(entry, action)| describer.instance(entry, action, Comparison::Drift)).collect();
        drift.retain(|it| it.action != PlannedAction::Update || it.cut || !it.paths.is_empty());

        Ok(Self {
            changes,
            outputs,
            drift,
            provisioners: provisioners(plan, with_values.then_some(secrets))?,
            likely_moves: likely_moves(&plan.changes),
            objects: objects(plan, fingerprint),
            discrepancies: Discrepancies::default(),
            is_partial: plan.top.get("complete").is_some_and(|flag| flag.0 == "false"),
        })
    }

    pub fn with(self, discrepancies: Discrepancies) -> Self {
        Self { discrepancies, ..self }
    }

    pub fn summary(&self) -> PlanSummary {
        let count = |action| self.changes.iter().filter(|it| it.action == action).count();
        let changes_nothing = self.changes.iter().all(|it| it.action == PlannedAction::Read);
        PlanSummary {
            create: count(PlannedAction::Create),
            update: count(PlannedAction::Update),
            replace: count(PlannedAction::Replace),
            delete: count(PlannedAction::Delete),
            forget: count(PlannedAction::Forget),
            import: self.changes.iter().filter(|it| it.imports).count(),
            moves: self.changes.iter().filter(|it| it.previous_address.is_some()).count(),
            outputs: self.outputs.len(),
            drifted: self.drift.len(),
            is_empty: changes_nothing
                && self.outputs.is_empty()
                && self.drift.is_empty()
                && self.provisioners.is_empty(),
            is_partial: self.is_partial,
        }
    }
}
