//! The output of `show -json PLAN_FILE`, opened as far as a review needs. Errors never quote it.

use std::collections::BTreeMap;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use super::planned::PlannedAction;
use crate::{
    domain::{
        error::{Error, Result},
        text::{excerpt, printable},
    },
    tfstate::{
        address::as_clients_spell,
        json::{Fields, Json, MAX_DESCENT, MAX_MEMBERS},
        plan::{check_has_plan_parts, parse_json},
        secrets::Secrets,
    },
};

const MAX_ADDRESS_BYTES: usize = 8 << 10;
const MAX_CHANGES: usize = 200_000;

pub struct PlanDocument<'a> {
    pub(super) top: Fields<'a>,
    pub(super) size: usize,
    /// With those that stay as they are.
    pub(super) changes: Vec<Entry<'a>>,
    pub(super) drift: Vec<Entry<'a>>,
    pub(super) outputs: BTreeMap<String, Sides<'a>>,
    /// The state after the refresh.
    pub(super) prior: Vec<Refreshed<'a>>,
}

#[derive(Deserialize)]
pub(super) struct Entry<'a> {
    pub address: String,
    pub previous_address: Option<String>,
    pub module_address: Option<String>,
    pub mode: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub name: String,
    #[serde(borrow)]
    pub index: Option<&'a RawValue>,
    pub deposed: Option<String>,
    pub action_reason: Option<String>,
    pub change: Sides<'a>,
    /// None if nothing happens to it.
    #[serde(skip)]
    pub action: Option<PlannedAction>,
}

#[derive(Deserialize)]
pub(super) struct Sides<'a> {
    actions: Vec<String>,
    #[serde(borrow)]
    pub before: Option<&'a RawValue>,
    pub after: Option<&'a RawValue>,
    pub after_unknown: Option<&'a RawValue>,
    pub before_sensitive: Option<&'a RawValue>,
    pub after_sensitive: Option<&'a RawValue>,
    pub replace_paths: Option<&'a RawValue>,
    pub importing: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub(super) struct Refreshed<'a> {
    pub address: String,
    pub mode: String,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(borrow)]
    pub values: Option<&'a RawValue>,
    sensitive_values: Option<&'a RawValue>,
}

pub(super) fn json(raw: Option<&RawValue>) -> Option<Json<'_>> {
    raw.map(|raw| Json(raw.get()))
}

/// The value that these keys lead to.
pub(super) fn member<'a>(value: Option<Json<'a>>, keys: &[&str]) -> Option<Json<'a>> {
    keys.iter().try_fold(value?, |value, key| value.fields()?.get(*key).copied())
}

fn malformed(part: &str) -> Error {
    Error::invalid(format!("The plan's {part} is not as `show -json` writes it."))
}

fn list<'a, T: Deserialize<'a>>(value: Option<Json<'a>>, part: &str) -> Result<Vec<T>> {
    let Some(value) = value.filter(|value| !value.is_null()) else { return Ok(Vec::new()) };
    if !value.opens_with('[') {
        return Err(malformed(part));
    }
    let too_many = || Error::invalid(format!("The plan's {part} has more than {MAX_CHANGES} entries."));
    let items = value.items().filter(|items| items.len() <= MAX_CHANGES).ok_or_else(too_many)?;
    let read =
        |(at, item): (usize, Json<'a>)| serde_json::from_str(item.0).map_err(|_| malformed(&format!("{part}[{at}]")));
    items.into_iter().enumerate().map(read).collect()
}

/// As history spells it, so that the two can be compared.
fn normalise(address: &mut String) -> Result<()> {
    if address.len() > MAX_ADDRESS_BYTES {
        return Err(Error::invalid(format!("An address in the plan is longer than {MAX_ADDRESS_BYTES} bytes.")));
    }
    *address = printable(&as_clients_spell(address));
    Ok(())
}

impl Sides<'_> {
    pub fn creates_first(&self) -> bool {
        self.actions.len() == 2 && self.actions[0] == "create"
    }

    /// An action of a later client is refused, since no one could tell whether it destroys anything.
    pub fn action(&self) -> Result<Option<PlannedAction>> {
        Ok(Some(match self.actions.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["no-op"] => return Ok(None),
            ["create"] => PlannedAction::Create,
            ["read"] => PlannedAction::Read,
            ["update"] => PlannedAction::Update,
            ["delete"] => PlannedAction::Delete,
            ["forget"] => PlannedAction::Forget,
            ["delete" | "forget", "create"] | ["create", "delete" | "forget"] => PlannedAction::Replace,
            _ => return Err(Error::invalid("The plan has an action that this server does not know. Upgrade it.")),
        }))
    }
}

fn entries<'a>(top: &Fields<'a>, part: &str) -> Result<Vec<Entry<'a>>> {
    let mut entries: Vec<Entry> = list(top.get(part).copied(), part)?;
    entries.retain(|entry| entry.mode != "ephemeral");
    for entry in &mut entries {
        normalise(&mut entry.address)?;
        [&mut entry.previous_address, &mut entry.module_address].into_iter().flatten().try_for_each(normalise)?;
        for word in [&mut entry.deposed, &mut entry.action_reason].into_iter().flatten() {
            *word = excerpt(word, 80);
        }
        let imported = entry.change.importing.map(|_| PlannedAction::Import);
        let moved = entry.previous_address.as_ref().map(|_| PlannedAction::Move);
        entry.action = entry.change.action()?.or(imported).or(moved);
    }
    Ok(entries)
}

fn refreshed(root: Option<Json>) -> Result<Vec<Refreshed>> {
    let mut all: Vec<Refreshed> = Vec::new();
    let mut pending = Vec::from_iter(root.map(|root| (root, 0)));
    while let Some((module, depth)) = pending.pop() {
        let is_within_bounds = depth < MAX_DESCENT && all.len() + pending.len() < MAX_MEMBERS;
        let module = module.fields().filter(|_| is_within_bounds).ok_or_else(|| malformed("prior_state"))?;
        all.extend(list(module.get("resources").copied(), "prior_state")?);
        let children: Vec<&RawValue> = list(module.get("child_modules").copied(), "prior_state")?;
        pending.extend(children.into_iter().map(|child| (Json(child.get()), depth + 1)));
    }
    all.iter_mut().try_for_each(|it| normalise(&mut it.address))?;
    Ok(all)
}

fn outputs<'a>(top: &Fields<'a>) -> Result<BTreeMap<String, Sides<'a>>> {
    let Some(listed) = top.get("output_changes").filter(|it| !it.is_null()) else { return Ok(BTreeMap::new()) };
    let fields = listed.fields().filter(|it| it.len() <= MAX_CHANGES).ok_or_else(|| malformed("output_changes"))?;
    let read = |(name, sides): (String, Json<'a>)| {
        Ok((excerpt(&name, 1000), serde_json::from_str(sides.0).map_err(|_| malformed("output_changes"))?))
    };
    fields.into_iter().map(read).collect()
}

/// A saved plan is a zip file, unless OpenTofu has encrypted it.
pub fn is_readable_plan_file(file: &[u8]) -> bool {
    file.starts_with(b"PK")
}

/// Only a client can tell more about the file, and one does before it is applied.
pub fn check_is_plan_file(file: &[u8]) -> Result<()> {
    #[derive(Deserialize)]
    struct Envelope {
        encrypted_data: Option<IgnoredAny>,
    }
    if is_readable_plan_file(file) || serde_json::from_slice(file).is_ok_and(|it: Envelope| it.encrypted_data.is_some())
    {
        return Ok(());
    }
    Err(Error::invalid("file is not a saved plan. Make one with `plan -out=FILE`."))
}

/// The members of a plan.
pub(super) fn top_level(bytes: &[u8]) -> Result<Fields<'_>> {
    let top = Json(parse_json::<&RawValue>(bytes)?.get()).fields().ok_or_else(|| malformed("outer object"))?;
    let has_parts = ["planned_values", "resource_changes", "resource_drift"].iter().any(|it| top.contains_key(*it));
    check_has_plan_parts(top.contains_key("format_version") && has_parts)?;
    Ok(top)
}

impl<'a> PlanDocument<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let top = top_level(bytes)?;
        if top.get("errored").is_some_and(|flag| flag.0 == "true") {
            return Err(Error::invalid("The plan failed, so it cannot be applied. Mend its error, and plan again."));
        }
        Ok(Self {
            size: bytes.len(),
            changes: entries(&top, "resource_changes")?,
            drift: entries(&top, "resource_drift")?,
            outputs: outputs(&top)?,
            prior: refreshed(member(top.get("prior_state").copied(), &["values", "root_module"]))?,
            top,
        })
    }

    pub fn client_version(&self) -> Option<String> {
        Some(excerpt(&self.top.get("terraform_version")?.string()?, 40))
    }

    pub(super) fn root_configuration(&self) -> Option<Json<'a>> {
        member(self.top.get("configuration").copied(), &["root_module"])
    }

    /// A variable's value is not marked where it stands, but where it is declared.
    fn sensitive_variables(&self) -> Vec<(Json<'a>, Json<'a>)> {
        let declared = member(self.root_configuration(), &["variables"]).and_then(Json::fields).unwrap_or_default();
        let given = self.top.get("variables").and_then(|it| it.fields()).unwrap_or_default();
        let values = |(name, declaration): (String, Json<'a>)| {
            let mark = member(Some(declaration), &["sensitive"]);
            let default = member(Some(declaration), &["default"]);
            [member(given.get(&name).copied(), &["value"]).zip(mark), default.zip(mark)]
        };
        declared.into_iter().flat_map(values).flatten().collect()
    }

    /// All that the plan marks as sensitive anywhere, since a copy elsewhere may lack the mark.
    pub fn secrets(&self) -> Result<Secrets> {
        let sides = self.changes.iter().chain(&self.drift).map(|it| &it.change).chain(self.outputs.values());
        let changed = sides.flat_map(|it| [(it.before, it.before_sensitive), (it.after, it.after_sensitive)]);
        let prior = self.prior.iter().map(|it| (it.values, it.sensitive_values));
        let marked = changed.chain(prior).filter_map(|(value, marks)| json(value).zip(json(marks)));

        let is_remote_state = |mode: &str, kind: &str| mode == "data" && kind == "terraform_remote_state";
        let read = self.prior.iter().filter(|it| is_remote_state(&it.mode, &it.kind)).map(|it| it.values);
        let to_read = self.changes.iter().filter(|it| is_remote_state(&it.mode, &it.kind)).map(|it| it.change.after);
        Secrets::of_marked(marked.chain(self.sensitive_variables()))?
            .with_remote_states(read.chain(to_read).filter_map(json))
    }
}
