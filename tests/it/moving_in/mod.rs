//! Moving in: `import` from each kind of source, `adopt`, and Terragrunt.

mod adopt;
mod buckets;
mod gitlab;
mod hcp;
mod import;
mod terragrunt;
mod via;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::support::{Server, cli::Output};

/// The report's entries, by path.
fn entries(output: &Output) -> BTreeMap<String, Value> {
    let report: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("not JSON: {output:?}"));
    report["states"].as_array().unwrap().iter().map(|it| (it["path"].as_str().unwrap().into(), it.clone())).collect()
}

#[track_caller]
fn check(entry: &Value, outcome: &str, words: &str) {
    assert!(entry["outcome"] == outcome && entry.to_string().contains(words), "not {outcome}, {words:?}: {entry}");
}

/// One field of each version, oldest first.
async fn history(server: &Server, workspace: &str, field: &str) -> Value {
    let path = format!("/api/v1/projects/acme/workspaces/{}/versions", workspace.replace('/', "%2F"));
    let page = server.admin.get(&path).await.expect(200).json();
    page["items"].as_array().unwrap().iter().rev().map(|version| version[field].clone()).collect()
}

/// Every file below a folder.
fn files_below(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            all.extend(files_below(&path));
        } else {
            all.insert(path.clone(), fs::read(path).unwrap());
        }
    }
    all
}
