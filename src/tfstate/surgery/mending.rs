//! What refers to moved instances by address: `dependencies`, `check_results`, and a provider inside a module.
//!
//! All three use **block addresses**, which have no keys.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use serde_json::json;

use super::{
    draft::Draft,
    splice::{with_items, with_members},
};
use crate::tfstate::{
    address::{ModuleCall, ModulePath, rest_after, without_keys},
    json::Json,
};

/// For each block that instances have left: where they went, and whether some stayed.
#[derive(Default)]
pub struct Relocations {
    pub moved: BTreeMap<String, BTreeSet<String>>,
    pub staying: BTreeSet<String>,
}

impl Relocations {
    /// What a dependency of an object that moves becomes. One that names nothing in the state stays as it is.
    pub fn after_moving(&self, dependency: &str) -> Vec<String> {
        match self.moved.get(dependency) {
            Some(places) => places.iter().cloned().collect(),
            None if self.staying.contains(dependency) => Vec::new(),
            None => vec![dependency.to_owned()],
        }
    }

    /// The same, for an object that stays.
    pub fn after_staying(&self, dependency: &str) -> Vec<String> {
        let has_left = self.moved.contains_key(dependency) && !self.staying.contains(dependency);
        if has_left { Vec::new() } else { vec![dependency.to_owned()] }
    }
}

/// Changes an object's dependencies, and returns those that it has lost. None if it is as it was.
pub fn mend_dependencies(object: &mut Cow<str>, mend: impl Fn(&str) -> Vec<String>) -> Option<Vec<String>> {
    let list = Json(object).fields()?.get("dependencies").copied();
    let old: BTreeSet<_> = list?.items()?.into_iter().filter_map(Json::string).collect();
    let new: BTreeSet<_> = old.iter().flat_map(|dependency| mend(dependency)).collect();
    if new == old {
        return None;
    }
    let items: Vec<_> = new.iter().map(|dependency| json!(dependency).to_string()).collect();
    let list = (!items.is_empty()).then(|| with_items(list, &items));
    *object = with_members(Json(object), &[("dependencies", list.as_deref())]).into();
    Some(old.into_iter().filter(|dependency| mend(dependency).is_empty()).collect())
}

/// The next run works them out anew.
pub fn drop_check_results(draft: &mut Draft, is_outdated: impl Fn(&str) -> bool) {
    let list = draft.top_level("check_results");
    let Some(old) = list.and_then(Json::items) else { return };
    let block_of = |result: Json| result.fields()?.get("config_addr")?.string();
    let kept: Vec<_> =
        old.iter().filter(|result| !block_of(**result).is_some_and(|it| is_outdated(&it))).map(|it| it.0).collect();
    if kept.len() < old.len() {
        let list = if kept.is_empty() { "null".to_owned() } else { with_items(list, &kept) };
        draft.settings.push(("check_results".into(), Some(list)));
    }
}

fn block_address(calls: &[ModuleCall]) -> String {
    without_keys(&ModulePath::Calls(calls.to_vec()).to_string())
}

/// A provider configuration's address, once its resource is in the module `home`. `renamed` is the module that moves
/// with the resource, and where to. None if the resource could no longer reach the provider.
pub fn relocated_provider(
    provider: &str,
    home: &[ModuleCall],
    renamed: Option<(&[ModuleCall], &[ModuleCall])>,
) -> Option<String> {
    let Some((module, _)) = provider.split_once(".provider[").or_else(|| provider.rsplit_once(".provider.")) else {
        return Some(provider.to_owned());
    };
    if !provider.starts_with("module.") {
        return Some(provider.to_owned());
    }
    let moved = renamed.and_then(|(from, to)| Some(block_address(to) + rest_after(module, &block_address(from))?));
    let new_module = moved.as_deref().unwrap_or(module);
    // A module that configures a provider can have neither `count` nor `for_each`, and nor can those around it.
    let depth = new_module.split('.').count() / 2;
    let around = home.get(..depth).filter(|calls| calls.iter().all(|call| call.key.is_none()))?;
    (block_address(around) == new_module).then(|| [new_module, &provider[module.len()..]].concat())
}
