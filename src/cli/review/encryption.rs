//! Keeps the key of OpenTofu's encryption out of what is sent for a review.

use std::{
    collections::BTreeMap,
    env,
    io::{self, Cursor},
};

use anyhow::Result;
use bytes::Bytes;
use serde_json::value::{RawValue, to_raw_value};
use zip::ZipArchive;

use crate::tfstate::review::is_readable_plan_file;

type Members = BTreeMap<String, Box<RawValue>>;

/// A plan's file holds the configuration and all variables, and so any passphrase, unless it is encrypted itself.
pub fn may_hold_key(file: &[u8]) -> Result<bool> {
    if !is_readable_plan_file(file) {
        return Ok(false);
    }
    let mut archive = ZipArchive::new(Cursor::new(file))?;
    let mut texts = Vec::from_iter(env::var("TF_ENCRYPTION").ok());
    for at in 0..archive.len() {
        let entry = archive.by_index(at)?;
        if entry.name()?.starts_with("tfconfig/m-/") {
            texts.push(io::read_to_string(entry)?);
        }
    }
    Ok(texts.iter().any(|text| text.contains("key_provider")))
}

/// Changes the object that `path` leads to, if there is one. All else keeps its bytes.
fn edit(object: &mut Members, path: &[&str], change: &impl Fn(&mut Members)) -> Result<()> {
    let Some((key, rest)) = path.split_first() else {
        change(object);
        return Ok(());
    };
    if let Some(raw) = object.get_mut(*key) {
        let mut inner = serde_json::from_str(raw.get())?;
        edit(&mut inner, rest, change)?;
        *raw = to_raw_value(&inner)?;
    }
    Ok(())
}

/// The JSON does not say which variables feed the encryption. So for an encrypted `file`, all are left out to which no
/// expression of the JSON refers.
pub fn without_key(json: Bytes, file: &[u8]) -> Result<Bytes> {
    if is_readable_plan_file(file) {
        return Ok(json);
    }
    let mut plan: Members = serde_json::from_slice(&json)?;
    let configuration = plan.get("configuration").map(|it| it.get().to_owned()).unwrap_or_default();
    let drop_unused = |all: &mut Members| all.retain(|name, _| configuration.contains(&format!("\"var.{name}\"")));
    edit(&mut plan, &["variables"], &drop_unused)?;
    edit(&mut plan, &["configuration", "root_module", "variables"], &drop_unused)?;
    Ok(serde_json::to_vec(&plan)?.into())
}
