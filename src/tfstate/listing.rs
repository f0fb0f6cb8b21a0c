//! What one state holds.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Document, instances::entries, secrets::Secrets};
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
    let mut entries = entries(document.resources()?)?;
    // Without a search, the pages before this one need not be opened.
    let skipped = if search.is_empty() { entries.drain(..skip.min(entries.len())).count() } else { 0 };
    let found = entries.into_iter().map(|entry| entry.open()).filter(|instance| instance.address.contains(search));
    let page = found.skip(skip - skipped).take(take).map(|it| InstanceInfo {
        mode: if it.resource.is_data { "data" } else { "managed" }.into(),
        kind: it.resource.kind.clone(),
        module: it.resource.module.clone(),
        provider: it.provider(),
        tainted: it.is_tainted(),
        id: secrets
            .as_ref()
            .and_then(|secrets| it.attributes()?.fields()?.get("id").filter(|id| !secrets.covers(**id))?.string()),
        deposed: it.deposed,
        address: it.address,
    });
    Ok(page.collect())
}
