//! The resource instances of a format 4 state. Entries that make no sense are passed over, never refused.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    document::too_intricate,
    json::{Fields, Json, MAX_MEMBERS},
    keys::quoted,
    shown::on_one_line,
};
use crate::domain::{error::Result, text::printable};

/// Every instance repeats its resource's names, so long ones would multiply the document's size.
const MAX_NAME_BYTES: usize = 128 << 20;

/// What the instances of one resource block share.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Resource {
    /// Without an index, like `module.net.aws_subnet.private`.
    pub address: String,
    pub module: Option<String>,
    pub is_data: bool,
    pub kind: String,
    pub provider: Option<String>,
}

impl Resource {
    pub fn reads_remote_state(&self) -> bool {
        self.is_data && self.kind == "terraform_remote_state"
    }
}

/// An instance whose own JSON has not been opened yet.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entry<'a> {
    pub resource: Arc<Resource>,
    json: Json<'a>,
}

#[derive(Debug)]
pub struct Instance<'a> {
    pub resource: Arc<Resource>,
    /// As `state list` prints it.
    pub address: String,
    /// A deposed object shares its address with the object that replaces it.
    pub deposed: Option<String>,
    pub fields: Fields<'a>,
}

fn text(fields: &Fields, key: &str) -> Option<String> {
    Some(printable(&fields.get(key)?.string()?)).filter(|text| !text.is_empty())
}

/// The instances of these resources.
pub fn entries<'a>(resources: Vec<Json<'a>>) -> Result<Vec<Entry<'a>>> {
    let (mut all, mut name_bytes) = (Vec::new(), 0usize);
    for entries in resources.into_iter().map(entries_of) {
        let names = entries
            .first()
            .map_or(0, |it| it.resource.address.len() + it.resource.provider.as_ref().map_or(0, String::len));
        name_bytes = name_bytes.saturating_add(names.saturating_mul(entries.len()));
        all.extend(entries);
        if all.len() > MAX_MEMBERS || name_bytes > MAX_NAME_BYTES {
            return Err(too_intricate());
        }
    }
    Ok(all)
}

fn entries_of<'a>(resource: Json<'a>) -> Vec<Entry<'a>> {
    let open = || {
        let fields = resource.fields()?;
        let (module, kind, name) = (text(&fields, "module"), text(&fields, "type")?, text(&fields, "name")?);
        let is_data = text(&fields, "mode").as_deref() == Some("data");
        let parts = [module.as_deref(), is_data.then_some("data"), Some(&kind), Some(&name)];
        let address = parts.into_iter().flatten().collect::<Vec<_>>().join(".");
        let resource = Arc::new(Resource { address, module, is_data, kind, provider: text(&fields, "provider") });
        let instances = fields.get("instances")?.items()?.into_iter().filter(|json| json.opens_with('{'));
        Some(instances.map(|json| Entry { resource: resource.clone(), json }).collect())
    };
    open().unwrap_or_default()
}

impl<'a> Entry<'a> {
    pub fn fields(&self) -> Fields<'a> {
        self.json.fields().unwrap_or_default()
    }

    pub fn open(self) -> Instance<'a> {
        let fields = self.fields();
        let index = match fields.get("index_key") {
            Some(key) if key.0.parse::<i64>().is_ok() => format!("[{}]", key.0),
            Some(key) => key.string().map(|key| format!("[{}]", quoted(&key))).unwrap_or_default(),
            None => String::new(),
        };
        let address = format!("{}{index}", self.resource.address);
        Instance { resource: self.resource, address, deposed: text(&fields, "deposed"), fields }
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
        self.deposed.as_ref().map_or(self.address.clone(), |key| format!("{} (deposed object {key})", self.address))
    }

    pub fn attributes(&self) -> Option<Json<'a>> {
        ["attributes", "attributes_flat"].iter().find_map(|key| self.fields.get(*key).copied().filter(|v| !v.is_null()))
    }

    /// OpenTofu may name the provider on each instance.
    pub fn provider(&self) -> Option<String> {
        text(&self.fields, "provider").or_else(|| self.resource.provider.clone())
    }

    /// Their order means nothing.
    pub fn dependencies(&self) -> BTreeSet<String> {
        let listed = self.fields.get("dependencies").and_then(|it| it.items());
        listed.into_iter().flatten().filter_map(Json::string).collect()
    }

    /// The paths that are marked as sensitive, in any order. They may hold secret keys.
    pub fn marks(&self) -> BTreeSet<String> {
        let listed = self.fields.get("sensitive_attributes").and_then(|it| it.items());
        listed.into_iter().flatten().map(on_one_line).collect()
    }

    pub fn is_tainted(&self) -> bool {
        text(&self.fields, "status").as_deref() == Some("tainted")
    }

    /// None for a data source, which owns nothing, and for an object with no `id`.
    pub fn identity(&self) -> Option<Identity> {
        let attributes = self.attributes().filter(|_| !self.resource.is_data)?.fields()?;
        Some(Identity { kind: self.resource.kind.clone(), id: text(&attributes, "id")?, arn: text(&attributes, "arn") })
    }
}
