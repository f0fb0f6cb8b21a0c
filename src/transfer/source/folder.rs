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
        layout::{self, EXPORTED_CURRENT, SET_ASIDE, StateName, TERRAGRUNT_CACHE},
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

fn document_in(file: &Path) -> Option<Document> {
    Document::parse_stored(to_utf8(read(file).ok()?).ok()?).ok()
}

/// Whether `copy` holds nothing that `original` has not held.
fn is_outdone_by(copy: &FoundState<PathBuf>, original: &FoundState<PathBuf>) -> bool {
    let [Some(copy), Some(original)] = [copy, original].map(|it| document_in(&it.current.as_ref()?.place)) else {
        return false;
    };
    copy.bytes() == original.bytes() || (copy.lineage == original.lineage && copy.serial < original.serial)
}

/// Terragrunt copies a unit's files into its cache, its local state among them.
fn skip_cached_copies(listing: &mut Listing<PathBuf>) {
    let is_cached = |it: &FoundState<PathBuf>| it.path.split('/').any(|folder| folder == TERRAGRUNT_CACHE);
    let (cached, own) = std::mem::take(&mut listing.states).into_iter().partition::<Vec<_>, _>(is_cached);
    listing.states = own;
    for copy in cached {
        let is_original = |it: &&FoundState<PathBuf>| {
            !is_cached(it) && it.name.joined() == copy.name.joined() && is_outdone_by(&copy, it)
        };
        match listing.states.iter().find(is_original) {
            Some(original) => listing.skip(copy.path, &format!("Terragrunt's copy of {}.", original.path)),
            None => listing.states.push(copy),
        }
    }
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
    // These hold backend settings, modules' test data and outdated states. In an export they can only be parts of a name.
    let is_tool_folder = shown.split('/').any(|folder| matches!(folder, ".terraform" | ".git" | SET_ASIDE));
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
            older.entry(original.to_owned()).or_default().push((document_in(&file).map(|it| it.serial), file));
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
        let name = layout::name_of(key, workspace);
        let earlier = earlier.into_iter().map(|(_, file)| revision(file)).collect();
        listing.states.push(FoundState { earlier, ..FoundState::new(path, name, Some(revision(file))) });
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
            listing.top_name = Some(layout::name_of(&current.label, None).joined()).filter(|name| !name.is_empty());
            listing.states.push(FoundState::new(current.label.clone(), StateName::default(), Some(current)));
        } else {
            walk(&self.0, "", with_history, &mut listing)
                .with_context(|| format!("cannot read {}", self.0.display()))?;
            skip_cached_copies(&mut listing);
        }
        Ok(listing)
    }

    async fn fetch(&self, file: &PathBuf) -> Result<Option<Bytes>> {
        let file = file.clone();
        tokio::task::spawn_blocking(move || read(&file).map(Some)).await?
    }
}
