//! Finding a leaked secret in what a project stores, and redacting it.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    domain::word_enum,
    tfstate::leak::{Secret, Sighting, Sightings},
};

const PLACES_SHOWN: usize = 6;

pub const NOT_FOUND_IN: &str = "A secret is not found where it is hashed, compressed or split into pieces.";
pub const WHAT_REMAINS: &str = "Rotate the secret: it remains in backups, in exports, in PostgreSQL's WAL and with \
                                everyone who has read these states.";

word_enum! {
    /// `records` is what the server keeps about states in clear, such as the addresses for blame.
    pub enum HolderKind { Version, RefusedWrite, Plan, Records }
}

word_enum! {
    /// Why something cannot be redacted, or could not be searched.
    pub enum Hindrance { Current, InUse, OldFormat, OnlyNames, Encrypted, Damaged, TooLarge }
}

impl Hindrance {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Current => "it is the current state: apply code without the secret, and then redact again",
            Self::InUse => "blame needs them while the current state holds the secret",
            Self::OldFormat => "it is in format 3, which cannot be edited: purge or discard it",
            Self::OnlyNames => "only names hold the secret, and a redaction leaves names as they are",
            Self::Encrypted => "OpenTofu has encrypted it",
            Self::Damaged => "it is damaged",
            Self::TooLarge => "it unpacks to more than max_plan_size",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SecretSearch {
    /// From 8 bytes to 16 KiB. White space around it is ignored.
    #[schema(value_type = String, format = Password)]
    pub secret: Secret,
    /// The previous answer's `next_cursor`.
    pub cursor: Option<String>,
}

/// Something that holds the secret, or that could not be searched.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SecretHolder {
    /// Null for the project's own records: its audit trail, and the messages for its webhooks.
    pub workspace: Option<String>,
    /// The workspace is deleted.
    pub deleted: bool,
    pub kind: HolderKind,
    pub version: Option<i64>,
    /// Of a refused write or a plan.
    pub id: Option<Uuid>,
    pub places: Vec<Sighting>,
    /// Further places, which are not listed.
    pub omitted: usize,
    /// Null if it can be redacted.
    pub hindrance: Option<Hindrance>,
}

impl SecretHolder {
    pub fn with(self, found: Sightings) -> Self {
        let hindrance = self.hindrance.or((!found.has_value).then_some(Hindrance::OnlyNames));
        Self { places: found.listed, omitted: found.omitted, hindrance, ..self }
    }

    /// Its workspace, as commands take it, or else its project.
    pub fn owner(&self, project: &str) -> String {
        match &self.workspace {
            Some(workspace) => format!("{project}/{workspace}{}", if self.deleted { " (deleted)" } else { "" }),
            None => format!("the project {project}"),
        }
    }

    pub fn place_lines(&self) -> impl Iterator<Item = String> {
        let line = |it: &Sighting| {
            let address = it.address.as_ref().map(|address| format!("{address}: ")).unwrap_or_default();
            format!("{address}{}{}", it.path, if it.is_name { " (a name, which stays)" } else { "" })
        };
        let more = self.places.len().saturating_sub(PLACES_SHOWN) + self.omitted;
        self.places.iter().take(PLACES_SHOWN).map(line).chain((more > 0).then(|| format!("and {more} more")))
    }
}

/// A search takes many requests. Each answers for a part of the project, which may hold no copy.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct SecretFindings {
    pub items: Vec<SecretHolder>,
    pub unsearched: Vec<SecretHolder>,
    /// What stands for the secret: in `places`, and after a redaction.
    pub marker: String,
    /// How far the whole search has come, in versions. Purged ones count too.
    pub done: i64,
    pub total: i64,
    /// Pass it as `cursor` to go on. Null once the whole project is searched.
    pub next_cursor: Option<String>,
}

/// Holders in a row that differ only in their version or ID, for people to read.
pub struct HolderGroup<'a> {
    pub first: &'a SecretHolder,
    /// Such as `versions 3-7, 9`.
    pub what: String,
}

fn ranges(holders: &[&SecretHolder]) -> String {
    let versions: Vec<_> = holders.iter().filter_map(|it| it.version).collect();
    let range = |run: &[i64]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    versions.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(", ")
}

/// By workspace. Versions that hold the secret in the same places are one group.
pub fn grouped(holders: &[SecretHolder]) -> Vec<HolderGroup<'_>> {
    let mut groups: Vec<Vec<&SecretHolder>> = Vec::new();
    let mut positions = HashMap::new();
    for it in holders {
        let key = (&it.workspace, it.kind, it.id, &it.places, it.omitted, it.hindrance);
        let at = *positions.entry(key).or_insert(groups.len());
        match groups.get_mut(at) {
            Some(group) => group.push(it),
            None => groups.push(vec![it]),
        }
    }
    groups.sort_by_key(|group| (group[0].workspace.is_none(), &group[0].workspace));
    let describe = |group: &[&SecretHolder]| match (group[0].kind, group[0].id.unwrap_or_default()) {
        (HolderKind::Version, _) => format!("version{} {}", if group.len() > 1 { "s" } else { "" }, ranges(group)),
        (HolderKind::RefusedWrite, id) => format!("refused write {id}"),
        (HolderKind::Plan, id) => format!("plan {id}"),
        (HolderKind::Records, _) => "records".to_owned(),
    };
    groups.iter().map(|group| HolderGroup { first: group[0], what: describe(group) }).collect()
}

impl SecretFindings {
    /// Adds the answer to the next request.
    pub fn continue_with(&mut self, mut next: Self) {
        self.items.append(&mut next.items);
        self.unsearched.append(&mut next.unsearched);
        *self =
            Self { items: std::mem::take(&mut self.items), unsearched: std::mem::take(&mut self.unsearched), ..next };
    }

    /// What to say where there are no `items`.
    pub fn absence(&self, project: &str) -> String {
        match self.unsearched.is_empty() && self.next_cursor.is_none() {
            true => format!("No version, refused write or plan of {project} holds the secret."),
            false => format!("What could be searched in {project} does not hold the secret."),
        }
    }

    pub fn redactable(&self) -> impl Iterator<Item = &SecretHolder> {
        self.items.iter().filter(|it| it.hindrance.is_none())
    }

    /// What a redaction would do, in sentences.
    pub fn effects(&self) -> Vec<String> {
        if self.redactable().next().is_none() {
            return vec!["There is nothing that can be redacted.".to_owned()];
        }
        let replaces = format!("A redaction replaces the secret with {}. It cannot be undone.", self.marker);
        let has_plan = self.redactable().any(|it| it.kind == HolderKind::Plan);
        let has_last = self.redactable().any(|it| it.kind == HolderKind::Version && it.deleted);
        let has_refused = self.redactable().any(|it| it.kind == HolderKind::RefusedWrite);
        let further = [
            (has_plan, "A plan that holds it loses its file and its values, and can no longer be applied."),
            (has_last, "A deleted workspace is redacted too, and a restore would bring it back with the marker."),
            (has_refused, "A refused write is redacted too. If you mean to merge it, do that first."),
        ];
        [replaces].into_iter().chain(further.into_iter().filter(|it| it.0).map(|it| it.1.to_owned())).collect()
    }

    /// The requests that redact all that was found and can be redacted, and nothing that was stored since.
    pub fn redactions(&self, secret: &Secret, reason: &Option<String>) -> Vec<Redaction> {
        let mut all = BTreeMap::new();
        for it in self.redactable() {
            let request = all.entry(&it.workspace).or_insert_with(|| Redaction {
                secret: secret.clone(),
                reason: reason.clone(),
                workspace: it.workspace.clone(),
                versions: Vec::new(),
                refused_writes: Vec::new(),
                plans: Vec::new(),
            });
            match it.kind {
                HolderKind::Version => request.versions.extend(it.version),
                HolderKind::RefusedWrite => request.refused_writes.extend(it.id),
                HolderKind::Plan => request.plans.extend(it.id),
                HolderKind::Records => {}
            }
        }
        all.into_values().flat_map(Redaction::in_parts).collect()
    }
}

/// It can be sent again at any time: what is redacted already stays as it is.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Redaction {
    #[schema(value_type = String, format = Password)]
    pub secret: Secret,
    /// For the audit trail.
    pub reason: Option<String>,
    /// Its records are redacted too, unless its current state holds the secret. Without a workspace, the project's own records are.
    pub workspace: Option<String>,
    #[serde(default)]
    pub versions: Vec<i64>,
    #[serde(default)]
    pub refused_writes: Vec<Uuid>,
    /// Those that hold the secret lose their file and their values.
    #[serde(default)]
    pub plans: Vec<Uuid>,
}

impl Redaction {
    /// Keeps a request within `max_body_size`. Newest first, as the server works.
    fn in_parts(mut self) -> Vec<Self> {
        let versions = std::mem::take(&mut self.versions);
        let mut parts: Vec<_> = versions.rchunks(1000).map(|part| self.continued_with(part.to_vec())).collect();
        self.versions = if parts.is_empty() { Vec::new() } else { parts.remove(0).versions };
        parts.insert(0, self);
        parts
    }

    /// The request for what this one had no time for.
    pub fn rest_after(&self, done: Redacted) -> Option<Self> {
        (!done.remaining.is_empty()).then(|| self.continued_with(done.remaining))
    }

    /// The same request, for these versions alone.
    fn continued_with(&self, versions: Vec<i64>) -> Self {
        Self { versions, refused_writes: Vec::new(), plans: Vec::new(), ..self.clone() }
    }
}

/// What one request changed.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Redacted {
    pub versions: Vec<i64>,
    pub refused_writes: Vec<Uuid>,
    pub plans: Vec<Uuid>,
    pub records: usize,
    /// Versions that the request had no time for. Send them again.
    pub remaining: Vec<i64>,
}

/// What all the requests of a redaction changed.
#[derive(Debug, Default, Serialize)]
pub struct RedactionTally {
    versions: usize,
    refused_writes: usize,
    plans: usize,
    records: usize,
}

impl RedactionTally {
    pub fn add(&mut self, done: &Redacted) {
        self.versions += done.versions.len();
        self.refused_writes += done.refused_writes.len();
        self.plans += done.plans.len();
        self.records += done.records;
    }
}

impl fmt::Display for RedactionTally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { versions, refused_writes, plans, records } = self;
        write!(
            f,
            "Redacted. Versions: {versions}; refused writes: {refused_writes}; plans: {plans}; records: {records}."
        )
    }
}
