//! IDs. Each names its workspace, since a request may name nothing else.

use uuid::Uuid;

pub fn workspace(id: Uuid) -> String {
    format!("ws-{}", id.simple())
}

/// A client locks, writes and unlocks under the ID with which it opened the workspace. So an ID of its own tells its
/// requests from those of another run with the same token.
pub fn workspace_in_run(id: Uuid, run: Uuid) -> String {
    format!("{}-{}", workspace(id), run.simple())
}

/// The workspace, and the run if there is one.
pub fn parse_workspace(text: &str) -> Option<(Uuid, Option<Uuid>)> {
    let rest = text.strip_prefix("ws-")?;
    match rest.split_once('-') {
        Some((id, run)) => Some((id.parse().ok()?, Some(run.parse().ok()?))),
        None => Some((rest.parse().ok()?, None)),
    }
}

pub fn version(workspace: Uuid, version: i64) -> String {
    format!("sv-{}-{version}", workspace.simple())
}

pub fn parse_version(text: &str) -> Option<(Uuid, i64)> {
    let (workspace, version) = text.strip_prefix("sv-")?.split_once('-')?;
    Some((workspace.parse().ok()?, version.parse().ok()?))
}

pub fn output(workspace: Uuid, name: &str) -> String {
    format!("wsout-{}-{}", workspace.simple(), hex::encode(name))
}

pub fn parse_output(text: &str) -> Option<(Uuid, String)> {
    let (workspace, name) = text.strip_prefix("wsout-")?.split_once('-')?;
    Some((workspace.parse().ok()?, name_in(name)?))
}

/// A block's `project` is only a label, so its ID is its name.
pub fn project(name: &str) -> String {
    format!("prj-{}", hex::encode(name))
}

pub fn parse_project(text: &str) -> Option<String> {
    name_in(text.strip_prefix("prj-")?)
}

pub fn tag(key: &str) -> String {
    format!("tag-{}", hex::encode(key))
}

pub fn parse_tag(text: &str) -> Option<String> {
    name_in(text.strip_prefix("tag-")?)
}

fn name_in(hex: &str) -> Option<String> {
    String::from_utf8(hex::decode(hex).ok()?).ok()
}
