//! A destroy and a create that look like one object under a new address.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    document::{Entry, json},
    planned::PlannedAction,
};
use crate::tfstate::{
    changes::pair_by,
    json::{Fields, Json},
    shown::on_one_line,
};

fn known<'a>(value: Option<Json<'a>>) -> Fields<'a> {
    let mut fields = value.and_then(Json::fields).unwrap_or_default();
    fields.retain(|_, value| !value.holds_nothing());
    fields
}

/// By type, the attributes that all new instances of that type are given.
fn common_attributes<'a>(created: impl Iterator<Item = &'a Entry<'a>>) -> BTreeMap<&'a str, BTreeSet<String>> {
    let mut common = BTreeMap::<_, BTreeSet<_>>::new();
    for entry in created {
        let names = known(json(entry.change.after));
        let so_far = common.entry(&*entry.kind).or_insert_with(|| names.keys().cloned().collect());
        so_far.retain(|name| names.contains_key(name));
    }
    common
}

/// The old and the new address of each.
pub fn likely_moves<'a>(changes: &'a [Entry<'a>]) -> Vec<(String, String)> {
    let with = |action| -> Vec<_> {
        changes.iter().filter(|it| it.action == Some(action) && it.deposed.is_none()).map(Some).collect()
    };
    let mut gone = with(PlannedAction::Delete);
    if gone.is_empty() {
        return Vec::new();
    }
    let mut new = with(PlannedAction::Create);
    let common = common_attributes(new.iter().flatten().copied());
    let by_values = |entry: &&Entry<'a>| {
        let names = common.get(&*entry.kind).filter(|names| !names.is_empty())?;
        let fields = known(json(entry.change.after.or(entry.change.before)));
        let values: Option<Vec<_>> = names.iter().map(|name| Some(on_one_line(*fields.get(name)?))).collect();
        Some((entry.kind.clone(), values?))
    };

    let mut pairs = pair_by(&mut gone, &mut new, by_values);
    // The same block in another module.
    pairs.extend(pair_by(&mut gone, &mut new, |it| Some((&it.kind, &it.name, json(it.index)))));
    let mut moves: Vec<_> = pairs.into_iter().map(|(old, new)| (old.address.clone(), new.address.clone())).collect();
    moves.sort_unstable();
    moves
}
