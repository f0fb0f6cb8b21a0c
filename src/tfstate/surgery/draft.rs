//! A state that is taken apart for editing, and put together again.
//!
//! Reading passes over entries that make no sense. Editing refuses them, since it could lose them.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use foldhash::HashMap;
use serde_json::json;

use super::splice::{Member, members, relist, with_items, with_members};
use crate::{
    domain::{
        error::{Code, Error, Result},
        text::excerpt,
    },
    tfstate::{
        Document,
        address::{Address, Key, ModulePath, ResourceName},
        instances::{Entry, Instance, Resource, resource_of},
        json::Json,
    },
};

/// The objects at one address: the current one, and any that are deposed.
pub type Objects<'a> = Vec<Cow<'a, str>>;

/// One entry of a state's `resources`.
pub struct Block<'a> {
    /// With its module spelled as today's clients spell it.
    pub name: Arc<ResourceName>,
    pub provider: Option<String>,
    pub instances: BTreeMap<Option<Key>, Objects<'a>>,
    /// Whether it is written anew. Such a block is left out if it has no instances.
    pub is_edited: bool,
    as_found: Arc<Resource>,
    /// Gives the fields that the ones above do not.
    json: Json<'a>,
}

pub struct Draft<'a> {
    document: &'a Document,
    /// Starts a sentence about it.
    pub title: &'a str,
    pub blocks: Vec<Block<'a>>,
    positions: HashMap<Arc<ResourceName>, usize>,
    old_resources: Vec<Json<'a>>,
    /// Each with its key.
    pub outputs: BTreeMap<String, Cow<'a, str>>,
    old_outputs: Vec<Member<'a>>,
    /// The top-level members as they were.
    pub top: Vec<Member<'a>>,
    /// Top-level members to set or remove.
    pub settings: Vec<(String, Option<String>)>,
}

fn odd(title: &str, what: &str) -> Error {
    Error::new(Code::OpaqueState, format!("{title} cannot be edited safely: {what}. No client writes such a state."))
}

impl<'a> Block<'a> {
    fn read(json: Json<'a>) -> Option<(Self, Vec<Json<'a>>)> {
        let fields = json.fields()?;
        let as_found = Arc::new(resource_of(&fields)?);
        let module = match &as_found.name.module {
            Some(module) => Some(ModulePath::Calls(module.calls()?)),
            None => None,
        };
        let name = Arc::new(ResourceName { module, ..ResourceName::clone(&as_found.name) });
        let objects = match fields.get("instances").filter(|listed| !listed.is_null()) {
            Some(listed) => listed.items()?,
            None => Vec::new(),
        };
        let provider = as_found.provider.clone();
        Some((Self { name, provider, instances: BTreeMap::new(), is_edited: false, as_found, json }, objects))
    }

    /// One with the same fields, under `name`, and without instances.
    pub fn emptied_as(&self, name: Arc<ResourceName>, provider: Option<String>) -> Self {
        let as_found = self.as_found.clone();
        Self { name, provider, instances: BTreeMap::new(), is_edited: true, as_found, json: self.json }
    }

    pub fn address_of(&self, key: &Option<Key>) -> Address {
        Address::Resource(self.name.clone(), key.clone())
    }

    pub fn open<'o>(&self, object: &'o str) -> Instance<'o> {
        Entry::new(self.as_found.clone(), Json(object)).open()
    }

    fn text(&self) -> Option<Cow<'a, str>> {
        if !self.is_edited {
            return Some(self.json.0.into());
        }
        let objects: Vec<_> = self.instances.values().flatten().collect();
        if objects.is_empty() {
            return None;
        }
        let fields = self.json.fields().unwrap_or_default();
        let quoted = |text: String| json!(text).to_string();
        let mut changes = vec![("instances", Some(with_items(fields.get("instances").copied(), &objects)))];
        if self.name != self.as_found.name {
            changes.push(("module", self.name.module.as_ref().map(ToString::to_string).map(quoted)));
            changes.push(("name", Some(quoted(self.name.name.clone()))));
        }
        if self.provider != self.as_found.provider {
            changes.push(("provider", self.provider.clone().map(quoted)));
        }
        // Terraform 0.12 notes the kind of key here, which a move may have changed.
        if fields.contains_key("each") {
            let kind = self.instances.keys().flatten().next();
            changes.push(("each", kind.map(|key| quoted(if let Key::Index(_) = key { "list" } else { "map" }.into()))));
        }
        let changes: Vec<_> = changes.iter().map(|(name, value)| (*name, value.as_deref())).collect();
        Some(with_members(self.json, &changes).into())
    }
}

impl<'a> Draft<'a> {
    pub fn of(document: &'a Document, title: &'a str) -> Result<Self> {
        document.format.check_is_editable(title)?;
        let old_resources = document.resources()?;
        let top = members(document.json()).ok_or_else(|| odd(title, "it has too many fields"))?;
        let old_outputs = match top.iter().find(|it| it.name == "outputs" && !it.value.is_null()) {
            Some(outputs) => members(outputs.value).ok_or_else(|| odd(title, "it has too many outputs"))?,
            None => Vec::new(),
        };
        let outputs: BTreeMap<_, _> = old_outputs.iter().map(|it| (it.name.clone(), it.text.into())).collect();
        if outputs.len() < old_outputs.len() {
            return Err(odd(title, "it has two outputs of one name"));
        }
        let mut draft = Self {
            document,
            title,
            blocks: Vec::new(),
            positions: HashMap::default(),
            old_resources: old_resources.clone(),
            outputs,
            old_outputs,
            top,
            settings: Vec::new(),
        };
        let mut cost = 0;
        for (at, json) in old_resources.into_iter().enumerate() {
            let unclear = || odd(title, &format!("entry {} of its resources makes no sense", at + 1));
            let (block, objects) = Block::read(json).ok_or_else(unclear)?;
            cost += block.as_found.bytes_per_instance() * objects.len().max(1);
            document.check_is_affordable(cost)?;
            if objects.iter().any(|object| !object.opens_with('{')) {
                return Err(unclear());
            }
            draft.add_found(block, objects)?;
        }
        Ok(draft)
    }

    fn add_found(&mut self, mut block: Block<'a>, objects: Vec<Json<'a>>) -> Result<()> {
        let twice = |what: String| odd(self.title, &format!("it holds {} twice", excerpt(&what, 200)));
        if self.positions.contains_key(&block.name) {
            return Err(twice(block.name.to_string()));
        }
        let mut seen = foldhash::HashSet::default();
        for object in objects {
            if object.fields().is_none() {
                return Err(odd(self.title, "an instance has too many fields"));
            }
            let instance = block.open(object.0);
            let Address::Resource(_, key) = &instance.address else { unreachable!("it is an instance") };
            if !seen.insert((key.clone(), instance.deposed.clone())) {
                return Err(twice(instance.label()));
            }
            block.instances.entry(key.clone()).or_default().push(object.0.into());
        }
        self.positions.insert(block.name.clone(), self.blocks.len());
        self.blocks.push(block);
        Ok(())
    }

    pub fn block(&self, name: &ResourceName) -> Option<&Block<'a>> {
        self.positions.get(name).map(|at| &self.blocks[*at])
    }

    /// The block of this name, ready to be changed. If there is none with instances, `new` makes it.
    pub fn edit(&mut self, name: &Arc<ResourceName>, new: impl FnOnce() -> Block<'a>) -> &mut Block<'a> {
        let at = *self.positions.entry(name.clone()).or_insert(self.blocks.len());
        match self.blocks.get_mut(at) {
            Some(block) if block.instances.is_empty() => *block = new(),
            Some(block) => block.is_edited = true,
            None => self.blocks.push(new()),
        }
        &mut self.blocks[at]
    }

    pub fn remove(&mut self, name: &ResourceName, key: &Option<Key>) {
        if let Some(block) = self.positions.get(name).map(|at| &mut self.blocks[*at]) {
            block.is_edited |= block.instances.remove(key).is_some();
        }
    }

    pub fn top_level(&self, name: &str) -> Option<Json<'a>> {
        self.top.iter().find(|member| member.name == name).map(|member| member.value)
    }

    /// An output's object, as the state had it.
    pub fn old_outputs(&self) -> BTreeMap<String, Member<'a>> {
        self.old_outputs.iter().map(|member| (member.name.clone(), member.clone())).collect()
    }

    pub fn finish(self) -> Result<Document> {
        let mut changes = self.settings.clone();
        if self.blocks.iter().any(|block| block.is_edited) {
            let old: Vec<_> = self.old_resources.iter().map(|resource| resource.0).collect();
            let list = self.top_level("resources").filter(|list| !list.is_null()).map_or("[]", |list| list.0);
            let new: Vec<_> = self.blocks.iter().filter_map(Block::text).collect();
            changes.push(("resources".into(), Some(relist(list, &old, &new))));
        }
        let is_kept = |old: &Member| self.outputs.get(&old.name).is_some_and(|text| text == old.text);
        if self.outputs.len() != self.old_outputs.len() || !self.old_outputs.iter().all(is_kept) {
            let old: Vec<_> = self.old_outputs.iter().map(|output| output.text).collect();
            let object = self.top_level("outputs").filter(|object| !object.is_null()).map_or("{}", |object| object.0);
            changes.push(("outputs".into(), Some(relist(object, &old, &self.outputs.values().collect::<Vec<_>>()))));
        }
        let borrowed: Vec<_> = changes.iter().map(|(name, value)| (name.as_str(), value.as_deref())).collect();
        let text = with_members(self.document.json(), &borrowed);
        drop(changes);
        Document::parse_stored(Box::<[u8]>::from((text + "\n").into_bytes()).into())
    }
}

/// A state with nothing in it, as the client that wrote `like` would start one.
pub fn blank(like: &Document, lineage: &str) -> Result<Document> {
    let client = like.client_version.as_ref().map(|it| format!(r#""terraform_version":{},"#, json!(it)));
    let rest = format!(r#""serial":0,"lineage":{},"outputs":{{}},"resources":[],"check_results":null"#, json!(lineage));
    Document::parse_stored(format!(r#"{{"version":4,{}{rest}}}"#, client.unwrap_or_default()).into())
}
