//! The difference between two states as people read it: by instance and attribute path, with secrets masked.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{
    Document,
    attributes::{Comparison, Leaves, ValueDiff, Walk},
    changes::{
        Action, Change, OutputChange, changed_bookkeeping, changed_output_parts, instance_changes, output_changes,
    },
    instances::Instance,
    secrets::{Secrets, is_sensitive_output, output_value},
    shown::Shown,
};
use crate::domain::error::Result;

/// What a changed instance or output takes in an answer, apart from its address and its leaves.
const CHANGE_BYTES: usize = 200;

/// The size at which a diff is cut, if the larger of its states has `state_size`. Paths repeat the keys above them, so
/// without a limit a diff could be thousands of times larger than its states.
pub fn max_diff_bytes(state_size: usize) -> usize {
    (state_size.saturating_mul(8) + (1 << 20)).min(32 << 20)
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Diff {
    pub changes: Vec<InstanceDiff>,
    pub outputs: Vec<OutputDiff>,
    /// Set if a state cannot be looked into, or the diff is too large to give whole. More may then have changed.
    pub unavailable: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct InstanceDiff {
    pub address: String,
    pub action: Action,
    /// Where a moved object was.
    pub previous_address: Option<String>,
    /// The key of a deposed object, which shares its address with its replacement.
    pub deposed: Option<String>,
    pub tainted: bool,
    /// Changed attributes, and bookkeeping such as `@status`. Empty for a create or a delete.
    pub paths: Vec<String>,
    /// Only with `values=true`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<ValueDiff>,
    /// More of it changed than `paths` and `values` show, since the diff is too large.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct OutputDiff {
    pub name: String,
    pub action: Action,
    pub sensitive: bool,
    /// `@sensitive` if its mark changed, and `@type` if nothing but its type did.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// Only with `values=true`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<ValueDiff>,
    /// More of it changed than `paths` and `values` show, since the diff is too large.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
}

impl Diff {
    /// No `before` is an empty state.
    pub fn between(before: Option<&Document>, after: &Document, with_values: bool) -> Self {
        compare(before, after, with_values).unwrap_or_else(|error| Self::unavailable(error.detail))
    }

    pub fn unavailable(why: String) -> Self {
        Self { unavailable: Some(why), ..Self::default() }
    }
}

fn compare(before: Option<&Document>, after: &Document, with_values: bool) -> Result<Diff> {
    let secrets = Secrets::of(before.into_iter().chain([after]))?;
    let mut instances = instance_changes(before, after)?;
    let mut outputs = output_changes(before, after);
    let all_changes = instances.len() + outputs.len();

    // That something changed matters more than how, so the list gets its room before any leaf does.
    let state_size = after.bytes().len().max(before.map_or(0, |before| before.bytes().len()));
    let mut bytes_left = max_diff_bytes(state_size);
    let mut fits = |name_bytes: usize| {
        bytes_left = bytes_left.saturating_sub(CHANGE_BYTES + name_bytes);
        bytes_left > 0
    };
    outputs.retain(|output| fits(output.name.len()));
    instances
        .retain(|change| fits([&change.before, &change.after].into_iter().flatten().map(|it| it.label().len()).sum()));
    let unlisted = all_changes - instances.len() - outputs.len();

    let mut walk = Walk::new(&secrets, with_values, bytes_left, state_size);
    let outputs: Vec<_> = outputs.into_iter().map(|change| output_diff(&mut walk, change, with_values)).collect();
    let changes: Vec<_> = instances.into_iter().map(|change| instance_diff(&mut walk, &change, with_values)).collect();

    let cut = changes.iter().filter(|it| it.cut).count() + outputs.iter().filter(|it| it.cut).count();
    let unavailable = (cut > 0 || unlisted > 0).then(|| {
        format!(
            "The diff is too large to show whole. Of {all_changes} changed instances and outputs, {cut} lack some of \
             their attributes, and {unlisted} are not listed. Pull both versions to compare them in full."
        )
    });
    Ok(Diff { changes, outputs, unavailable })
}

fn instance_diff(walk: &mut Walk, change: &Change, with_values: bool) -> InstanceDiff {
    let before = change.before.as_deref();
    let after = change.after.as_deref();
    let instance = change.instance();
    let [old, new] = [before, after].map(|side| side.and_then(Instance::attributes));
    let is_update = before.is_some() && after.is_some();
    let mut leaves = if is_update {
        walk.leaves(Comparison::Update, "", old, new)
    } else if with_values {
        walk.leaves(Comparison::CreateOrDelete, "", old, new)
    } else {
        Leaves::default()
    };

    if instance.resource.reads_remote_state() {
        // Any of the other state's outputs may be sensitive, even a value that is too common to mask everywhere.
        for leaf in leaves.found.iter_mut().filter(|leaf| leaf.path.starts_with("outputs")) {
            *leaf = ValueDiff::masked(std::mem::take(&mut leaf.path));
        }
    }
    if let (Some(before), Some(after)) = (before, after) {
        for field in changed_bookkeeping(before, after) {
            let shown = |instance| if with_values { shown_bookkeeping(instance, field) } else { Shown::default() };
            let leaf = || ValueDiff {
                path: format!("@{field}"),
                before: shown(before),
                after: shown(after),
                sensitive: false,
            };
            walk.add_to(&mut leaves, leaf);
        }
    }
    InstanceDiff {
        address: instance.address.to_string(),
        action: change.action,
        previous_address: before.filter(|_| change.action == Action::Move).map(|it| it.address.to_string()),
        deposed: instance.deposed.clone(),
        tainted: instance.is_tainted,
        paths: if is_update { leaves.found.iter().map(|leaf| leaf.path.clone()).collect() } else { Vec::new() },
        values: if with_values { leaves.found } else { Vec::new() },
        cut: leaves.is_cut,
    }
}

fn shown_bookkeeping(instance: &Instance, field: &str) -> Shown {
    let bookkeeping = instance.bookkeeping();
    match field {
        // How many, since a marked path may hold a secret key.
        "sensitive" => Shown::from_value(json!(bookkeeping.marks().len())),
        "provider" => Shown::from_value(json!(instance.provider())),
        "dependencies" => Shown::from_value(json!(bookkeeping.dependencies())),
        _ => Shown::of(bookkeeping.get(field)),
    }
}

fn output_diff(walk: &mut Walk, change: OutputChange, with_values: bool) -> OutputDiff {
    let OutputChange { name, action, before, after } = change;
    let sensitive = [before, after].into_iter().flatten().any(is_sensitive_output);
    let (comparison, parts) = match (before, after) {
        (Some(before), Some(after)) => (Comparison::Update, changed_output_parts(before, after)),
        _ => (Comparison::CreateOrDelete, vec!["value"]),
    };
    let mut leaves = Leaves::default();
    if with_values && parts.contains(&"value") {
        if sensitive {
            leaves.found.push(ValueDiff::masked(name.clone()));
        } else {
            leaves = walk.leaves(comparison, &name, before.and_then(output_value), after.and_then(output_value));
        }
    }
    let paths = parts.iter().filter(|part| **part != "value").map(|part| format!("@{part}")).collect();
    OutputDiff { name, action, sensitive, paths, values: leaves.found, cut: leaves.is_cut }
}
