//! Local states, a copy of a bucket, or an export.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;

use super::{
    fetching::check_size,
    listing::{FoundState, ImportSource, Listing, Revision},
};
use crate::{
    tfstate::{Document, encoding::to_utf8},
    transfer::{
        layout::{self, EXPORTED_CURRENT},
        report::{Outcome, Report},
    },
};

/// A folder, or one file.
pub struct Folder(pub PathBuf);

fn read(file: &Path) -> Result<Bytes> {
    let metadata = fs::metadata(file)?;
    ensure!(metadata.is_file(), "it is not a regular file");
    check_size(metadata.len())?;
    Ok(fs::read(file)?.into())
}

fn serial_in(file: &Path) -> Option<i64> {
    Some(Document::parse_stored(to_utf8(read(file).ok()?).ok()?).ok()?.serial)
}

fn revision(file: PathBuf) -> Revision<PathBuf> {
    Revision {
        label: file.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        written_at: fs::metadata(&file).and_then(|it| it.modified()).ok().map(Into::into),
        place: file,
    }
}

/// `shown` is empty or ends in `/`. Links to folders are not followed, so the walk ends.
fn walk(dir: &Path, shown: &str, with_history: bool, listing: &mut Listing<PathBuf>) -> std::io::Result<()> {
    // These hold backend settings and modules' test data. In an export they can only be parts of a name.
    let is_tool_folder = shown.split('/').any(|folder| matches!(folder, ".terraform" | ".git"));
    let mut states = Vec::new();
    let mut older = BTreeMap::<String, Vec<_>>::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let file = entry.path();
        let path = format!("{shown}{name}");
        if entry.file_type()?.is_dir() {
            if let Err(error) = walk(&file, &format!("{path}/"), with_history, listing) {
                listing.passed_over.push(Report::new(path, Outcome::Failed, format!("Cannot be listed: {error}")));
            }
        } else if let Some(version) = layout::version_of_exported(&name) {
            older.entry(EXPORTED_CURRENT.to_owned()).or_default().push((Some(version), file));
        } else if is_tool_folder && name != EXPORTED_CURRENT {
            continue;
        } else if file.is_dir() {
            listing.skip(path, "A link to a folder, which is not followed.");
        } else if let Some(original) = layout::original_of_backup(&name) {
            // By serial, since copying a folder loses its files' times.
            older.entry(original.to_owned()).or_default().push((serial_in(&file), file));
        } else if name == "errored.tfstate" {
            listing.skip(path, "Left by a failed apply, and perhaps newer than the state beside it.");
        } else if layout::is_state_file(&name) {
            states.push((name, path, file));
        }
    }
    for (name, path, file) in states {
        let mut earlier = older.remove(&name).filter(|_| with_history).unwrap_or_default();
        earlier.sort();
        let (workspace, key) = layout::split_workspace(&path, "env:");
        listing.states.push(FoundState {
            name: layout::name_of(key, workspace),
            earlier: earlier.into_iter().map(|(_, file)| revision(file)).collect(),
            current: revision(file),
            path,
        });
    }
    for name in older.into_keys() {
        listing.skip(format!("{shown}{name}"), "It is missing; only older copies are left.");
    }
    Ok(())
}

impl ImportSource for Folder {
    type Location = PathBuf;

    async fn list(&self, with_history: bool) -> Result<Listing<PathBuf>> {
        let mut listing = Listing::of(Vec::new());
        if self.0.is_file() {
            let current = revision(self.0.clone());
            listing.top_name = Some(layout::name_of(&current.label, None)).filter(|name| !name.is_empty());
            listing.states.push(FoundState {
                path: current.label.clone(),
                name: String::new(),
                earlier: vec![],
                current,
            });
        } else {
            walk(&self.0, "", with_history, &mut listing)
                .with_context(|| format!("cannot read {}", self.0.display()))?;
        }
        Ok(listing)
    }

    async fn fetch(&self, file: &PathBuf) -> Result<Option<Bytes>> {
        let file = file.clone();
        tokio::task::spawn_blocking(move || read(&file).map(Some)).await?
    }
}
