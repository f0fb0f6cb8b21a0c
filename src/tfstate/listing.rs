//! What one state holds.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Document,
    instances::{Entry, Instance, entries},
    secrets::Secrets,
};
use crate::domain::error::Result;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct InstanceInfo {
    pub address: String,
    /// `managed` or `data`.
    pub mode: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub module: Option<String>,
    pub provider: Option<String>,
    pub deposed: Option<String>,
    pub tainted: bool,
    /// Only with `values=true`, and not if it is sensitive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

/// The instances whose address holds `search`, in the state's order: `take` of them, after the first `skip`.
pub fn instances(
    document: &Document,
    search: &str,
    skip: usize,
    take: usize,
    with_ids: bool,
) -> Result<Vec<InstanceInfo>> {
    let secrets = with_ids.then(|| Secrets::of([document])).transpose()?;
    let mut entries = entries(document)?;
    let mut skip = skip;
    // Without a search, the pages before this one need not be opened.
    if search.is_empty() {
        entries.drain(..skip.min(entries.len()));
        skip = 0;
    }
    let found = entries.into_iter().map(Entry::open).filter(|instance| instance.address.to_string().contains(search));
    let describe = |it: Instance| InstanceInfo {
        address: it.address.to_string(),
        mode: if it.is_data() { "data" } else { "managed" }.into(),
        kind: it.kind().to_owned(),
        module: it.resource.name.module.as_ref().map(ToString::to_string),
        provider: it.provider(),
        tainted: it.is_tainted,
        id: secrets.as_ref().and_then(|secrets| visible_id(&it, secrets)),
        deposed: it.deposed,
    };
    Ok(found.skip(skip).take(take).map(describe).collect())
}

fn visible_id(instance: &Instance, secrets: &Secrets) -> Option<String> {
    let id = *instance.attributes()?.fields()?.get("id")?;
    if secrets.covers(id) { None } else { id.string() }
}
