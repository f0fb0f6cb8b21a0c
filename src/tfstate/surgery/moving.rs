//! Moving instances and outputs from one state to another.

use std::{collections::BTreeSet, fmt, mem::discriminant, sync::Arc};

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

pub use super::{draft::blank, rules::Selection};
use super::{
    draft::{Block, Draft, Objects},
    mending::{Relocations, drop_check_results, mend_dependencies, relocated_provider},
    rules::{Rules, shown},
    selection::{calls_of, covering, in_module, parse_address},
    splice::with_members,
};
use crate::{
    domain::{
        error::{Code, Error, Result},
        text::some_of,
    },
    tfstate::{
        Document,
        address::{Address, Key, ModuleCall, ModulePath, ResourceName, without_keys},
        json::Json,
    },
};

/// Every instance that moves repeats the new address, several times over.
const ADDRESS_COPIES: usize = 8;

/// An address in the source, and what it becomes in the target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Relocation {
    pub from: String,
    pub to: String,
}

impl fmt::Display for Relocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.from == self.to { f.write_str(&self.from) } else { write!(f, "{} -> {}", self.from, self.to) }
    }
}

pub struct Outcome {
    pub source: Document,
    pub target: Document,
    /// Each instance and output.
    pub moved: Vec<Relocation>,
    /// The same in short: each also stands for what is inside it.
    pub renames: Vec<Relocation>,
    pub warnings: Vec<String>,
}

/// A state, and what messages call it.
pub type Side<'a> = (&'a Document, &'a str);

/// One instance on its way.
struct Traveller<'a> {
    block: usize,
    old_key: Option<Key>,
    name: Arc<ResourceName>,
    key: Option<Key>,
    provider: Option<String>,
    objects: Objects<'a>,
}

fn conflict(detail: String) -> Error {
    Error::new(Code::MoveConflict, detail)
}

fn relocation(from: &Address, to: &Address) -> Relocation {
    Relocation { from: from.to_string(), to: to.to_string() }
}

/// What is at the top of a state: its modules, its other resources and, unless they move into a module, its outputs.
fn everything(source: &Draft, target: &Draft, with_outputs: bool) -> Vec<Address> {
    let outermost = |block: &Block| covering(&block.address_of(&None)).pop();
    let outputs = source.outputs.keys().filter(|name| with_outputs && !target.outputs.contains_key(*name));
    source.blocks.iter().filter_map(outermost).chain(outputs.cloned().map(Address::Output)).collect()
}

/// A rule without a key keeps the keys that it finds. If its new address has one, there must be none to keep.
fn rekeyed(found: &Option<Key>, from: &Option<Key>, to: &Option<Key>) -> Option<Option<Key>> {
    match (found, from, to) {
        (Some(_), None, Some(_)) => None,
        (_, None, None) => Some(found.clone()),
        _ => Some(to.clone()),
    }
}

impl<'a> Traveller<'a> {
    fn by_rule(block: &Block<'a>, at: usize, old_key: &Option<Key>, from: &Address, to: &Address) -> Result<Self> {
        let has_keys = || {
            let address = block.address_of(old_key);
            conflict(format!(
                "{} has keys, as in {}. Move one key at a time to {}.",
                shown(from),
                shown(&address),
                shown(to)
            ))
        };
        let mut renamed = None;
        let (name, key) = match (from, to) {
            (Address::Resource(_, from), Address::Resource(name, to)) => {
                (name.clone(), rekeyed(old_key, from, to).ok_or_else(has_keys)?)
            }
            (Address::Module(ModulePath::Calls(from)), Address::Module(ModulePath::Calls(to))) => {
                let found = calls_of(&block.name.module);
                let (last, mut calls) = (from.len() - 1, to.clone());
                let call = calls.last_mut().expect("a module has a call");
                call.key = rekeyed(&found[last].key, &from[last].key, &call.key).ok_or_else(has_keys)?;
                calls.extend_from_slice(&found[from.len()..]);
                renamed = Some((&from[..], &to[..]));
                (in_module(&block.name, calls), old_key.clone())
            }
            _ => unreachable!("a rule joins two addresses of one kind"),
        };
        let provider = block.provider.as_deref().map(|it| reachable_provider(it, &name, renamed)).transpose()?;
        let mut objects = block.instances[old_key].clone();
        for object in &mut objects {
            // OpenTofu names the provider on each instance if the provider has `for_each`.
            let own = Json(object).fields().and_then(|fields| fields.get("provider")?.string());
            let new_own = own.as_deref().map(|it| reachable_provider(it, &name, renamed)).transpose()?;
            if new_own != own {
                *object = with_members(Json(object), &[("provider", Some(&json!(new_own).to_string()))]).into();
            }
            if key != *old_key {
                let index_key = key.as_ref().map(|key| match key {
                    Key::Index(index) => index.to_string(),
                    Key::Name(name) => json!(name).to_string(),
                });
                *object = with_members(Json(object), &[("index_key", index_key.as_deref())]).into();
            }
        }
        Ok(Self { block: at, old_key: old_key.clone(), name, key, provider, objects })
    }
}

fn reachable_provider(
    provider: &str,
    resource: &ResourceName,
    renamed: Option<(&[ModuleCall], &[ModuleCall])>,
) -> Result<String> {
    relocated_provider(provider, &calls_of(&resource.module), renamed).ok_or_else(|| {
        conflict(format!(
            "{} could not reach its provider, {}, which is configured inside a module. Move that whole module, to an \
             address without keys. Or first configure the provider in the root module, and apply.",
            shown(resource),
            shown(&provider)
        ))
    })
}

/// The move, while it is being made.
struct Move<'a> {
    source: Draft<'a>,
    target: Draft<'a>,
    rules: Rules,
    used: HashSet<Address>,
    moved: Vec<Relocation>,
    warnings: Vec<String>,
}

impl<'a> Move<'a> {
    /// The narrowest rule for `address`.
    fn rule_for(&mut self, address: &Address) -> Option<(Address, Address)> {
        let named: Vec<_> = covering(address).into_iter().filter(|it| self.rules.contains_key(it)).collect();
        self.used.extend(named.iter().cloned());
        named.into_iter().next().map(|from| (from.clone(), self.rules[&from].clone()))
    }

    fn depart(&mut self) -> Result<Vec<Traveller<'a>>> {
        let mut travellers = Vec::new();
        for at in 0..self.source.blocks.len() {
            let keys: Vec<_> = self.source.blocks[at].instances.keys().cloned().collect();
            // An entry without instances holds nothing, and goes with its module.
            if keys.is_empty() && self.rule_for(&self.source.blocks[at].address_of(&None)).is_some() {
                self.source.blocks[at].is_edited = true;
            }
            for key in keys {
                let Some((from, to)) = self.rule_for(&self.source.blocks[at].address_of(&key)) else { continue };
                let block = &mut self.source.blocks[at];
                travellers.push(Traveller::by_rule(block, at, &key, &from, &to)?);
                block.instances.remove(&key);
                block.is_edited = true;
            }
        }
        Ok(travellers)
    }

    fn mend(&mut self, travellers: &mut [Traveller]) {
        let block_address = |name: &ResourceName| without_keys(&name.to_string());
        let mut blocks = Relocations::default();
        for it in &*travellers {
            let from = block_address(&self.source.blocks[it.block].name);
            blocks.moved.entry(from).or_default().insert(block_address(&it.name));
        }
        let staying = self.source.blocks.iter().filter(|block| !block.instances.is_empty());
        blocks.staying = staying.map(|block| block_address(&block.name)).collect();

        let mut cut = BTreeSet::new();
        let mut note_cut = |name: &ResourceName, lost: Vec<String>| {
            cut.extend(lost.into_iter().map(|dependency| format!("{} on {dependency}", block_address(name))));
        };
        for it in travellers {
            for object in &mut it.objects {
                note_cut(&it.name, mend_dependencies(object, |it| blocks.after_moving(it)).unwrap_or_default());
            }
        }
        for block in &mut self.source.blocks {
            for object in block.instances.values_mut().flatten() {
                if let Some(lost) = mend_dependencies(object, |it| blocks.after_staying(it)) {
                    block.is_edited = true;
                    note_cut(&block.name, lost);
                }
            }
        }
        if !cut.is_empty() {
            self.warnings.push(format!(
                "These dependencies would lead from one state to the other, and are dropped: {}. The code must get \
                 such values from an output or a data source.",
                some_of(cut)
            ));
        }

        let named: HashSet<_> = self.rules.keys().map(|from| without_keys(&from.to_string())).collect();
        let is_named = |block: &str| {
            named.contains(block) || block.match_indices('.').any(|(dot, _)| named.contains(&block[..dot]))
        };
        let is_emptied = blocks.staying.is_empty() && self.source.outputs.is_empty();
        drop_check_results(&mut self.source, |block| is_emptied || is_named(block));
        let arriving: HashSet<&str> = blocks.moved.values().flatten().map(String::as_str).collect();
        drop_check_results(&mut self.target, |block| arriving.contains(block));
    }

    fn arrive(&mut self, travellers: Vec<Traveller<'a>>) -> Result<()> {
        let known: HashSet<_> = self.target.blocks.iter().filter_map(|block| block.provider.clone()).collect();
        let mut new_providers = BTreeSet::new();
        let mut occupied = Vec::new();
        let mut read_twice = Vec::new();
        let title = self.target.title;
        for Traveller { block, old_key, name, key, provider, objects } in travellers {
            let old = &self.source.blocks[block];
            let address = Address::Resource(name.clone(), key.clone());
            self.moved.push(relocation(&old.address_of(&old_key), &address));
            if self.target.block(&name).is_some_and(|block| block.instances.contains_key(&key)) {
                if name.is_data { &mut read_twice } else { &mut occupied }.push(address.to_string());
                continue;
            }
            let block = self.target.edit(&name, || old.emptied_as(name.clone(), provider.clone()));
            check_fits(block, &key, &provider, title)?;
            block.instances.insert(key, objects);
            new_providers.extend(provider.filter(|it| !known.contains(it) && !it.ends_with("\"]")));
        }
        if !occupied.is_empty() {
            let advice = "Choose another address with --as, or a module with --under.";
            return Err(conflict(format!("{title} already holds {}. {advice}", some_of(occupied))));
        }
        if !read_twice.is_empty() {
            self.warnings
                .push(format!("{title} keeps its own reading of these data sources: {}.", some_of(read_twice)));
        }
        if !new_providers.is_empty() {
            let providers = some_of(new_providers);
            self.warnings.push(format!("The code of {title} must configure these providers: {providers}."));
        }
        Ok(())
    }

    fn move_outputs(&mut self) -> Result<()> {
        for (name, output) in self.source.old_outputs() {
            let Some((from, to)) = self.rule_for(&Address::Output(name.clone())) else { continue };
            let Address::Output(new_name) = &to else { unreachable!("a rule joins two addresses of one kind") };
            let text = format!("{}:{}", json!(new_name), output.value.0);
            if self.target.outputs.insert(new_name.clone(), text.into()).is_some() {
                let title = self.target.title;
                return Err(conflict(format!("{title} already holds {}. Choose another name with --as.", shown(&to))));
            }
            self.source.outputs.remove(&name);
            self.moved.push(relocation(&from, &to));
        }
        Ok(())
    }

    fn check_all_were_found(&self) -> Result<()> {
        let missing: BTreeSet<_> = self.rules.keys().filter(|it| !self.used.contains(it)).map(shown).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let there = self.target.blocks.iter().flat_map(|block| block.instances.keys().map(|key| block.address_of(key)));
        let there: HashSet<_> = there.flat_map(|address| covering(&address)).collect();
        let advice = if self.rules.values().all(|to| there.contains(to)) {
            format!("{} does, so this move may have been made already.", self.target.title)
        } else {
            "`statehouse show` lists its addresses. At a shell, put one with a key in single quotes.".to_owned()
        };
        Err(Error::not_found(format!("{} does not hold {}. {advice}", self.source.title, some_of(missing))))
    }
}

/// The instances of one resource share a provider, and a kind of key.
fn check_fits(block: &Block, key: &Option<Key>, provider: &Option<String>, title: &str) -> Result<()> {
    let kind = |key: &Option<Key>| key.as_ref().map(discriminant);
    let address = || shown(&block.address_of(key));
    if block.provider != *provider {
        let [old, new] = [provider, &block.provider].map(|it| shown(&it.as_deref().unwrap_or("no provider")));
        return Err(conflict(format!("{} uses {old}, but that resource in {title} uses {new}.", address())));
    }
    match block.instances.keys().next() {
        Some(other) if kind(other) != kind(key) => {
            let other = shown(&block.address_of(other));
            Err(conflict(format!("{} cannot stand beside {other} in {title}: its key is of another kind.", address())))
        }
        _ => Ok(()),
    }
}

pub fn move_between(source: Side, target: Side, selection: &Selection) -> Result<Outcome> {
    selection.check()?;
    let (document, source) = (source.0, Draft::of(source.0, source.1)?);
    let instances: usize = source.blocks.iter().map(|block| block.instances.len()).sum();
    document.check_is_affordable(instances * selection.new_address_bytes() * ADDRESS_COPIES).map_err(|_| {
        Error::new(
            Code::TooLarge,
            "The new address is too long for a state with so many instances. Choose a shorter one.",
        )
    })?;
    let target = Draft::of(target.0, target.1)?;
    let named = if selection.all {
        everything(&source, &target, selection.under.is_none())
    } else {
        selection.addresses.iter().map(|text| parse_address(text)).collect::<Result<_>>()?
    };
    let rules = selection.rules(named)?;
    let mut it = Move { source, target, rules, used: HashSet::default(), moved: Vec::new(), warnings: Vec::new() };

    let mut travellers = it.depart()?;
    it.move_outputs()?;
    it.check_all_were_found()?;
    it.mend(&mut travellers);
    it.arrive(travellers)?;

    let Move { source, target, rules, moved, mut warnings, .. } = it;
    if moved.is_empty() {
        return Err(Error::not_found(format!("{} holds nothing to move.", source.title)));
    }
    if selection.all && !source.outputs.is_empty() {
        let why =
            if selection.under.is_some() { "a state holds none inside a module" } else { "their names are taken" };
        let names = some_of(source.outputs.keys().cloned());
        warnings.push(format!("These outputs stay in {} until its next apply, since {why}: {names}.", source.title));
    }
    let mut renames: Vec<_> = rules.iter().map(|(from, to)| relocation(from, to)).collect();
    renames.sort_by(|a, b| a.from.cmp(&b.from));
    Ok(Outcome { source: source.finish()?, target: target.finish()?, moved, renames, warnings })
}
