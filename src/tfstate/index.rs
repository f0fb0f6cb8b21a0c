//! What the search index holds about each instance, and what a new version changes in it.

use super::{
    Document,
    address::Address,
    changes::{Change, Summary, instance_changes, output_changes},
    instances::{Instance, entries, open_all},
    json::Fields,
    secrets::unwrapped,
    unshared::drop_shared,
};
use crate::domain::{backend::target_of, cloud, error::Result, names::Target, text::printable};

/// Their resources are nothing outside the state, or have IDs that repeat by design.
const UTILITIES: [&str; 9] =
    ["archive", "cloudinit", "local", "null", "random", "template", "terraform", "time", "tls"];
/// What providers put in place of an ID.
pub(super) const PLACEHOLDERS: [&str; 4] = ["-", "none", "placeholder", "id-attribute-not-set"];
/// Keeps a type or a provider within an index entry.
const MAX_NAME_CHARS: usize = 200;

/// A keyed hash of some texts. Identifiers are values, so the index holds no more than this of them.
pub trait Fingerprint: Fn(&[&str]) -> i64 {}
impl<F: Fn(&[&str]) -> i64> Fingerprint for F {}

#[derive(Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Indexed {
    pub address: Address,
    pub deposed: Option<String>,
    pub is_data: bool,
    pub kind: String,
    pub provider: Option<String>,
    pub id: Option<i64>,
    pub arn: Option<i64>,
    /// Equal for two instances that own the same real object, unless their ARNs differ.
    pub object: Option<i64>,
    pub producer: Option<String>,
    pub outputs: Option<Vec<String>>,
}

#[derive(Debug, Default)]
pub struct IndexChange {
    /// Whether all of the workspace's entries go first.
    pub starts_afresh: bool,
    pub removed: Vec<Indexed>,
    pub added: Vec<Indexed>,
}

/// `registry.terraform.io/hashicorp/aws`, from a provider's configuration as any release writes it.
pub fn provider_source(configuration: &str) -> String {
    let quoted = configuration.rsplit_once("provider[\"").and_then(|(_, rest)| rest.split('"').next());
    let legacy =
        || configuration.rsplit_once("provider.").filter(|_| !configuration.contains('/'))?.1.split('.').next();
    clipped(quoted.or_else(legacy).unwrap_or(configuration))
}

fn clipped(name: &str) -> String {
    name.chars().take(MAX_NAME_CHARS).collect()
}

/// Azure ignores the case of its IDs, which are paths, and its APIs do not agree on one.
pub(super) fn spelled_for_search(kind: &str, id: &str) -> String {
    if kind.starts_with("az") && id.starts_with('/') { id.to_lowercase() } else { id.to_owned() }
}

/// How the index may hold an identifier, whatever the type of its instance.
pub fn spellings_of_id(id: &str) -> Vec<String> {
    vec![id.to_owned(), spelled_for_search("azurerm", id)]
}

pub(super) fn identifier(attributes: &Fields, key: &str) -> Option<String> {
    let value = attributes.get(key)?;
    value.string().or_else(|| value.0.parse::<i128>().is_ok().then(|| value.0.to_owned())).filter(|it| !it.is_empty())
}

/// AWS has two types for some objects.
fn canonical_type(kind: &str) -> String {
    kind.replacen("aws_alb", "aws_lb", 1).replacen("aws_default_", "aws_", 1)
}

fn object(kind: &str, attributes: &Fields, fingerprint: &impl Fingerprint) -> Option<i64> {
    let is_utility = UTILITIES.contains(&kind.split('_').next()?);
    let id = identifier(attributes, "id").filter(|id| !is_utility && !PLACEHOLDERS.contains(&id.as_str()))?;
    // A Kubernetes object's ID is its name, which every cluster may have.
    let uid = || identifier(&attributes.get("metadata")?.items()?.first()?.fields()?, "uid");
    Some(fingerprint(&[&canonical_type(kind), &spelled_for_search(kind, &id), &uid().unwrap_or_default()]))
}

/// `selected` completes a prefix. The host is compared only with HCP Terraform's, since one server has many names.
fn remote_producer(config: &Fields, selected: Option<String>) -> Option<Target> {
    let text = |fields: &Fields, key: &str| fields.get(key)?.string();
    text(config, "hostname").filter(|hostname| !hostname.ends_with(".terraform.io"))?;
    let workspaces = config.get("workspaces")?.fields()?;
    let name = text(&workspaces, "name").or_else(|| Some(text(&workspaces, "prefix")? + &selected?))?;
    cloud::target_of(&text(config, "organization")?, &name).ok()
}

/// What a `terraform_remote_state` reads, and the names of the outputs that it got.
fn upstream(attributes: &Fields) -> Option<(String, Vec<String>)> {
    let open = |key: &str| unwrapped(*attributes.get(key)?).fields();
    let config = open("config")?;
    let producer = match &*attributes.get("backend")?.string()? {
        "http" => target_of(&config.get("address")?.string()?)?,
        "remote" => remote_producer(&config, attributes.get("workspace").and_then(|it| it.string()))?,
        _ => return None,
    };
    Some((producer.to_string(), open("outputs").unwrap_or_default().keys().map(|name| printable(name)).collect()))
}

/// What the index holds of an instance's identifiers.
pub struct Fingerprints {
    pub id: Option<i64>,
    pub arn: Option<i64>,
    pub object: Option<i64>,
}

impl Fingerprints {
    pub fn of(kind: &str, attributes: &Fields, fingerprint: &impl Fingerprint) -> Self {
        let hashed = |key| identifier(attributes, key).map(|text| fingerprint(&[&spelled_for_search(kind, &text)]));
        let [id, arn] = ["id", "arn"].map(hashed);
        Self { id, arn, object: object(kind, attributes, fingerprint) }
    }
}

impl Indexed {
    fn of(instance: &Instance, fingerprint: &impl Fingerprint) -> Self {
        let attributes = instance.attributes().and_then(|it| it.fields()).unwrap_or_default();
        let Fingerprints { id, arn, object } = Fingerprints::of(instance.kind(), &attributes, fingerprint);
        let read = if instance.resource.reads_remote_state() { upstream(&attributes) } else { None };
        let (producer, outputs) = read.unzip();
        Self {
            address: instance.address.clone(),
            deposed: instance.deposed.clone(),
            is_data: instance.is_data(),
            kind: clipped(instance.kind()),
            provider: instance.provider().map(|it| provider_source(&it)),
            id,
            arn,
            object: object.filter(|_| !instance.is_data()),
            producer,
            outputs,
        }
    }
}

impl IndexChange {
    /// A state that cannot be looked into has no entries.
    pub fn whole(document: &Document, fingerprint: &impl Fingerprint) -> Self {
        Self::afresh(all_entries(document, fingerprint).unwrap_or_default())
    }

    fn afresh(added: Vec<Indexed>) -> Self {
        Self { starts_afresh: true, removed: Vec::new(), added }
    }

    /// None if the index cannot be changed entry by entry.
    fn of(changes: &[Change], starts_afresh: bool, fingerprint: &impl Fingerprint) -> Option<Self> {
        let entry = |instance: &Option<Box<Instance>>| instance.as_deref().map(|it| Indexed::of(it, fingerprint));
        let removed: Vec<_> = changes.iter().filter_map(|change| entry(&change.before)).collect();
        // Entries are removed by these fields, which a state that was merged by hand may repeat.
        let keys = removed.iter().map(|it| (&it.address, &it.deposed, it.id)).collect::<foldhash::HashSet<_>>().len();
        if keys < removed.len() {
            return None;
        }
        let added = changes.iter().filter_map(|change| entry(&change.after)).collect();
        // Most updates change nothing that is indexed.
        let (removed, added) = drop_shared(removed, added);
        Some(Self { starts_afresh, removed, added })
    }
}

fn all_entries(document: &Document, fingerprint: &impl Fingerprint) -> Result<Vec<Indexed>> {
    let instances = open_all(document, entries(document)?)?;
    Ok(instances.into_iter().map(|instance| Indexed::of(&instance, fingerprint)).collect())
}

/// The state that a new version follows.
#[derive(Clone, Copy)]
pub enum Before<'a> {
    Nothing,
    /// There is one, and it cannot be looked into.
    Unknown,
    Known {
        state: &'a Document,
        instances: i32,
        /// Whether the index describes it.
        is_indexed: bool,
    },
}

/// What to record of a new version, and what it changes in the index. This never fails: a valid state is stored even
/// if it is too costly to look into.
pub fn describe_version(before: Before, after: &Document, fingerprint: &impl Fingerprint) -> (Summary, IndexChange) {
    let compared = match before {
        Before::Nothing => compare(None, 0, true, after, fingerprint).ok(),
        Before::Known { state, instances, is_indexed } => {
            compare(Some(state), instances, is_indexed, after, fingerprint).ok()
        }
        Before::Unknown => None,
    };
    compared.unwrap_or_else(|| {
        let entries = all_entries(after, fingerprint).ok();
        let summary = Summary { resources: entries.as_ref().map(|all| all.len() as i32), ..Summary::default() };
        (summary, IndexChange::afresh(entries.unwrap_or_default()))
    })
}

fn compare(
    before: Option<&Document>,
    instances_before: i32,
    is_indexed: bool,
    after: &Document,
    fingerprint: &impl Fingerprint,
) -> Result<(Summary, IndexChange)> {
    let changes = instance_changes(before, after)?;
    let summary = Summary::of(&changes, output_changes(before, after), instances_before);
    if is_indexed && let Some(index) = IndexChange::of(&changes, before.is_none(), fingerprint) {
        return Ok((summary, index));
    }
    drop(changes);
    Ok((summary, IndexChange::afresh(all_entries(after, fingerprint)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_provider_is_its_source_without_module_or_alias() {
        for (given, expected) in [
            (
                r#"module.a.provider["registry.opentofu.org/hashicorp/aws"].eu["x"]"#,
                "registry.opentofu.org/hashicorp/aws",
            ),
            ("module.a.provider.aws.eu", "aws"),
            ("provider.example.com/acme/box", "provider.example.com/acme/box"),
            ("aws", "aws"),
        ] {
            assert_eq!(provider_source(given), expected);
        }
    }
}
