//! The files of a Terraform or OpenTofu configuration, and what they say about its state.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use hcl_edit::structure::{Block, Body};
use serde_json::Value;

pub const BYTE_ORDER_MARK: char = '\u{feff}';

/// A file that cannot be read is the client's to complain of.
pub fn parsed(file: &Path) -> Option<Body> {
    fs::read_to_string(file).ok()?.trim_start_matches(BYTE_ORDER_MARK).parse().ok()
}

pub fn is_json(file: &Path) -> bool {
    file.extension().is_some_and(|it| it == "json")
}

pub fn parsed_json(file: &Path) -> Option<Value> {
    serde_json::from_str(fs::read_to_string(file).ok()?.trim_start_matches(BYTE_ORDER_MARK)).ok()
}

/// In order of their names. Like the clients, it passes over hidden files.
pub fn files_in(folder: &Path, endings: &[&str]) -> Vec<PathBuf> {
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let is_wanted = |name: &str| !name.starts_with('.') && endings.iter().any(|ending| name.ends_with(ending));
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<_> =
        entries.filter(|entry| is_wanted(&entry.file_name().to_string_lossy())).map(|entry| entry.path()).collect();
    files.sort();
    files
}

pub fn root_module(folder: &Path) -> Vec<PathBuf> {
    files_in(folder, &[".tf", ".tofu", ".tf.json", ".tofu.json"])
}

pub fn mentions(file: &Path, words: &str) -> bool {
    fs::read(file).is_ok_and(|bytes| memchr::memmem::find(&bytes, words.as_bytes()).is_some())
}

/// Whether a file has one of these blocks within `terraform`. None if it cannot be parsed.
pub fn has_setting(file: &Path, names: &[&str]) -> Option<bool> {
    if !is_json(file) {
        let has_one = |terraform: &Block| names.iter().any(|name| terraform.body.has_blocks(name));
        return Some(parsed(file)?.get_blocks("terraform").any(has_one));
    }
    let json = parsed_json(file)?;
    // A block in JSON is an object, or a list of them.
    let blocks = json["terraform"].as_array().map_or(std::slice::from_ref(&json["terraform"]), Vec::as_slice);
    Some(blocks.iter().any(|block| names.iter().any(|name| block.get(name).is_some())))
}

/// Whether OpenTofu is told to encrypt anything. A file that cannot be parsed counts if it has the word.
pub fn sets_up_encryption(folder: &Path) -> bool {
    let encrypts = |file: &PathBuf| has_setting(file, &["encryption"]).unwrap_or_else(|| mentions(file, "encryption"));
    env::var_os("TF_ENCRYPTION").is_some_and(|value| !value.is_empty()) || root_module(folder).iter().any(encrypts)
}
