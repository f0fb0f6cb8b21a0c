//! The resource instances of a format 4 state. Entries that make no sense are passed over, never refused.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    Document,
    address::{Address, Key, ModulePath, ResourceName},
    document::too_intricate,
    json::{Fields, Json, MAX_MEMBERS},
    shown::on_one_line,
};
use crate::domain::{error::Result, text::printable};

/// What comparing and indexing one instance takes, apart from its address.
const INSTANCE_BYTES: usize = 600;
/// An address is written out for sorting, for an answer and for the database.
const ADDRESS_COPIES: usize = 3;
/// Bounds a page of a search.
const MAX_ADDRESS_BYTES: usize = 64 << 10;

/// What the instances of one resource block share.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Resource {
    pub name: Arc<ResourceName>,
    pub provider: Option<String>,
    /// The length of its name in print.
    name_bytes: usize,
}

impl Resource {
    pub fn reads_remote_state(&self) -> bool {
        self.name.is_data && self.name.kind == "terraform_remote_state"
    }

    /// Every instance repeats its resource's names, so long ones multiply the document's size.
    pub(super) fn bytes_per_instance(&self) -> usize {
        INSTANCE_BYTES + ADDRESS_COPIES * self.name_bytes + self.provider.as_ref().map_or(0, String::len)
    }
}

/// An instance whose own JSON has not been opened yet.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entry<'a> {
    pub resource: Arc<Resource>,
    json: Json<'a>,
}

/// It keeps only the fields that are needed of every instance, since very many may be open at once.
#[derive(Debug)]
pub struct Instance<'a> {
    pub resource: Arc<Resource>,
    pub address: Address,
    /// A deposed object shares its address with the object that replaces it.
    pub deposed: Option<String>,
    pub is_tainted: bool,
    attributes: Option<Json<'a>>,
    own_provider: Option<Json<'a>>,
    json: Json<'a>,
}

/// What a client notes beside an instance's attributes.
pub struct Bookkeeping<'a>(Fields<'a>);

fn text(value: Option<&Json>) -> Option<String> {
    Some(printable(&value?.string()?)).filter(|text| !text.is_empty())
}

/// The instances of all of a state's resources.
pub fn entries(document: &Document) -> Result<Vec<Entry<'_>>> {
    entries_among(document, document.resources()?)
}

/// The instances of some of a state's resources. It fails if they would be too costly to open.
pub fn entries_among<'a>(document: &Document, resources: Vec<Json<'a>>) -> Result<Vec<Entry<'a>>> {
    let mut all = Vec::new();
    let mut cost = 0usize;
    for fields in resources.into_iter().filter_map(Json::fields) {
        let Some(resource) = resource_of(&fields).map(Arc::new) else { continue };
        let Some(listed) = fields.get("instances").filter(|listed| listed.opens_with('[')) else { continue };
        let instances = listed.items().ok_or_else(too_intricate)?;
        cost = cost.saturating_add(resource.bytes_per_instance().saturating_mul(instances.len()));
        document.check_is_affordable(cost)?;

        let objects = instances.into_iter().filter(|json| json.opens_with('{'));
        all.extend(objects.map(|json| Entry { resource: resource.clone(), json }));
        if all.len() > MAX_MEMBERS {
            return Err(too_intricate());
        }
    }
    Ok(all)
}

pub(super) fn resource_of(fields: &Fields) -> Option<Resource> {
    let name = ResourceName {
        module: text(fields.get("module")).as_deref().map(ModulePath::of),
        is_data: text(fields.get("mode")).as_deref() == Some("data"),
        kind: text(fields.get("type"))?,
        name: text(fields.get("name"))?,
    };
    Some(Resource { name_bytes: name.to_string().len(), name: Arc::new(name), provider: text(fields.get("provider")) })
}

/// Opens `entries` of `document`. Only now are their keys known, which may make them too costly after all.
pub fn open_all<'a>(document: &Document, entries: Vec<Entry<'a>>) -> Result<Vec<Box<Instance<'a>>>> {
    let mut cost = 0;
    let open = |entry: Entry<'a>| {
        let instance = entry.open();
        let key_bytes = match &instance.address {
            Address::Resource(_, Some(key @ Key::Name(_))) => key.to_string().len(),
            _ => 0,
        };
        if instance.resource.name_bytes + key_bytes > MAX_ADDRESS_BYTES {
            return Err(too_intricate());
        }
        cost += instance.resource.bytes_per_instance() + ADDRESS_COPIES * key_bytes;
        document.check_is_affordable(cost)?;
        Ok(Box::new(instance))
    };
    entries.into_iter().map(open).collect()
}

impl<'a> Entry<'a> {
    pub(super) fn new(resource: Arc<Resource>, json: Json<'a>) -> Self {
        Self { resource, json }
    }

    pub fn fields(&self) -> Fields<'a> {
        self.json.fields().unwrap_or_default()
    }

    pub fn open(self) -> Instance<'a> {
        let fields = self.fields();
        let key = fields.get("index_key").and_then(|key| match key.0.parse() {
            Ok(index) => Some(Key::Index(index)),
            Err(_) => key.string().map(Key::Name),
        });
        let present = |name: &str| fields.get(name).copied().filter(|value| !value.is_null());
        Instance {
            address: Address::Resource(self.resource.name.clone(), key),
            resource: self.resource,
            deposed: text(fields.get("deposed")),
            is_tainted: text(fields.get("status")).as_deref() == Some("tainted"),
            attributes: present("attributes").or_else(|| present("attributes_flat")),
            own_provider: present("provider"),
            json: self.json,
        }
    }
}

/// What tells one real object from another, whatever its address.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    pub kind: String,
    pub id: String,
    /// Tells apart objects whose ID is a name that repeats across regions or accounts.
    pub arn: Option<String>,
}

impl<'a> Instance<'a> {
    /// The address, and which object at that address.
    pub fn label(&self) -> String {
        match &self.deposed {
            Some(key) => format!("{} (deposed object {key})", self.address),
            None => self.address.to_string(),
        }
    }

    pub fn is_data(&self) -> bool {
        self.resource.name.is_data
    }

    pub fn kind(&self) -> &str {
        &self.resource.name.kind
    }

    pub fn attributes(&self) -> Option<Json<'a>> {
        self.attributes
    }

    pub fn bookkeeping(&self) -> Bookkeeping<'a> {
        Bookkeeping(self.json.fields().unwrap_or_default())
    }

    /// OpenTofu may name the provider on each instance.
    pub fn provider(&self) -> Option<String> {
        text(self.own_provider.as_ref()).or_else(|| self.resource.provider.clone())
    }

    /// None for a data source, which owns nothing, and for an object with no `id`.
    pub fn identity(&self) -> Option<Identity> {
        if self.is_data() {
            return None;
        }
        let attributes = self.attributes?.fields()?;
        Some(Identity {
            kind: self.kind().to_owned(),
            id: text(attributes.get("id"))?,
            arn: text(attributes.get("arn")),
        })
    }
}

impl<'a> Bookkeeping<'a> {
    pub fn get(&self, field: &str) -> Option<Json<'a>> {
        self.0.get(field).copied()
    }

    fn list(&self, field: &str) -> Vec<Json<'a>> {
        self.get(field).and_then(Json::items).unwrap_or_default()
    }

    /// Their order means nothing.
    pub fn dependencies(&self) -> BTreeSet<String> {
        self.list("dependencies").into_iter().filter_map(Json::string).collect()
    }

    /// The paths that are marked as sensitive, in any order. They may hold secret keys.
    pub fn marks(&self) -> BTreeSet<String> {
        self.list("sensitive_attributes").into_iter().map(on_one_line).collect()
    }
}
