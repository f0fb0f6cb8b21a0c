//! Reads the drift out of a JSON plan. A plan is as full of secrets as a state, so errors never quote it.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use chrono::{DateTime, Utc};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use super::{
    attributes::changed_paths,
    changes::Action,
    drift::{DriftChange, NewDriftReport},
    encoding::to_utf8,
    json::Json,
    plan_scope::{PlanMode, PlanScope, object_key},
    secrets::Secrets,
};
use crate::domain::{
    error::{Error, Result},
    text::excerpt,
};

const ADVICE: &str = "Make one with `show -json PLAN_FILE`.";
const MAX_PATHS: usize = 50;
/// Within the default `max_body_size`.
const MAX_REPORT_BYTES: usize = 900_000;

#[derive(Deserialize)]
struct PlanJson<'a> {
    format_version: Option<IgnoredAny>,
    planned_values: Option<IgnoredAny>,
    resource_changes: Option<Vec<Planned>>,
    output_changes: Option<BTreeMap<String, IgnoredAny>>,
    #[serde(borrow)]
    prior_state: Option<PriorState<'a>>,
    timestamp: Option<DateTime<Utc>>,
    errored: Option<bool>,
    complete: Option<bool>,
    #[serde(borrow)]
    resource_drift: Option<Vec<Drifted<'a>>>,
}

#[derive(Deserialize)]
struct Planned {
    address: String,
    change: Intent,
}

#[derive(Deserialize)]
struct Intent {
    actions: Vec<String>,
    importing: Option<IgnoredAny>,
}

/// The state after the refresh.
#[derive(Deserialize)]
struct PriorState<'a> {
    #[serde(borrow)]
    values: Option<PriorValues<'a>>,
}

#[derive(Deserialize)]
struct PriorValues<'a> {
    #[serde(borrow)]
    root_module: Module<'a>,
}

#[derive(Deserialize)]
struct Module<'a> {
    #[serde(borrow, default)]
    resources: Vec<Refreshed<'a>>,
    #[serde(borrow, default)]
    child_modules: Vec<Module<'a>>,
}

#[derive(Deserialize)]
struct Refreshed<'a> {
    address: String,
    mode: String,
    #[serde(rename = "type")]
    kind: String,
    #[serde(borrow)]
    values: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Drifted<'a> {
    address: String,
    #[serde(rename = "type", default)]
    kind: String,
    mode: Option<String>,
    #[serde(borrow)]
    change: Sides<'a>,
}

#[derive(Deserialize)]
struct Sides<'a> {
    actions: Vec<String>,
    #[serde(borrow)]
    before: Option<&'a RawValue>,
    after: Option<&'a RawValue>,
    before_sensitive: Option<&'a RawValue>,
    after_sensitive: Option<&'a RawValue>,
}

fn json(raw: Option<&RawValue>) -> Option<Json<'_>> {
    raw.map(|raw| Json(raw.get()))
}

pub(super) fn parse_json<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    if !bytes.trim_ascii_start().starts_with(b"{") {
        let what =
            if bytes.starts_with(b"PK") { "This is a saved plan, not its JSON" } else { "This is not a JSON plan" };
        return Err(Error::invalid(format!("{what}. {ADVICE}")));
    }
    serde_json::from_slice(bytes).map_err(|error| {
        let what = if error.is_eof() { "The plan is cut short" } else { "This is not one JSON plan" };
        Error::invalid(format!("{what} (line {}, column {}). {ADVICE}", error.line(), error.column()))
    })
}

pub(super) fn check_has_plan_parts(has_them: bool) -> Result<()> {
    if has_them { Ok(()) } else { Err(Error::invalid(format!("This JSON is not a plan; it may be a state. {ADVICE}"))) }
}

fn parse(bytes: &[u8]) -> Result<PlanJson<'_>> {
    let plan: PlanJson = parse_json(bytes)?;
    let has_plan_parts =
        plan.planned_values.is_some() || plan.resource_changes.is_some() || plan.resource_drift.is_some();
    check_has_plan_parts(plan.format_version.is_some() && has_plan_parts)?;
    if plan.errored == Some(true) {
        return Err(Error::invalid("The plan failed, so it has not looked at everything."));
    }
    if plan.complete == Some(false) {
        return Err(Error::invalid("The plan is partial, as with -target, so it has not looked at everything."));
    }
    Ok(plan)
}

fn change(it: &Drifted, secrets: &Secrets) -> Option<DriftChange> {
    let action = match it.change.actions.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        _ if it.mode.as_deref() == Some("data") => return None,
        [] | ["no-op" | "read"] => return None,
        ["create"] => Action::Create,
        ["delete"] => Action::Delete,
        [_] => Action::Update,
        _ => Action::Replace,
    };
    let sides = json(it.change.before).zip(json(it.change.after));
    let paths = sides.map(|(before, after)| changed_paths(before, after, secrets));
    if action == Action::Update && paths.as_ref().is_some_and(Vec::is_empty) {
        return None;
    }
    let paths = paths.iter().flatten().take(MAX_PATHS).map(|path| excerpt(path, 500)).collect();
    Some(DriftChange { address: excerpt(&it.address, 800), action, paths })
}

impl<'a> Module<'a> {
    fn managed(&self) -> Vec<&Refreshed<'a>> {
        let own = self.resources.iter().filter(|it| it.mode == "managed");
        own.chain(self.child_modules.iter().flat_map(Self::managed)).collect()
    }
}

fn scope(plan: &PlanJson) -> PlanScope {
    let planned = plan.resource_changes.as_deref().unwrap_or_default();
    let addresses = |applies: fn(&&Planned) -> bool| -> BTreeSet<&str> {
        planned.iter().filter(applies).map(|it| it.address.as_str()).collect()
    };
    let all = addresses(|_| true);
    let imported = addresses(|it| it.change.importing.is_some());
    let prior = plan.prior_state.as_ref().and_then(|it| it.values.as_ref());
    let mut refreshed = prior.map(|it| it.root_module.managed()).unwrap_or_default();
    refreshed.retain(|it| !imported.contains(&*it.address));
    let drifted = plan.resource_drift.iter().flatten().filter(|it| it.mode.as_deref() != Some("data"));

    let mode = if planned.is_empty() {
        PlanMode::RefreshOnly
    } else if planned.iter().all(|it| it.change.actions == ["delete"]) {
        PlanMode::Destroy
    } else {
        PlanMode::Ordinary { skips_instances: refreshed.iter().any(|it| !all.contains(&*it.address)) }
    };
    PlanScope {
        mode,
        marks_targeting: plan.complete.is_some(),
        objects: refreshed.iter().map(|it| object_key(&it.kind, json(it.values))).collect(),
        drifted_objects: drifted.map(|it| object_key(&it.kind, json(it.change.before))).collect(),
        outputs: plan.output_changes.iter().flat_map(BTreeMap::keys).cloned().collect(),
    }
}

/// What the plan found, and what it looked at.
pub fn drift_report(bytes: Bytes) -> Result<(NewDriftReport, PlanScope)> {
    let bytes = to_utf8(bytes)?;
    let plan = parse(&bytes)?;
    let scope = scope(&plan);
    let drifted = plan.resource_drift.unwrap_or_default();
    let sides = drifted
        .iter()
        .map(|it| &it.change)
        .flat_map(|it| [(it.before, it.before_sensitive), (it.after, it.after_sensitive)]);
    let secrets = Secrets::of_marked(sides.filter_map(|(value, marks)| json(value).zip(json(marks))))?;
    let mut report = NewDriftReport { checked_at: plan.timestamp, ..NewDriftReport::default() };
    let mut size = 0;
    for change in drifted.iter().filter_map(|it| change(it, &secrets)) {
        size += serde_json::json!(change).to_string().len() + 1;
        if size <= MAX_REPORT_BYTES { report.changes.push(change) } else { report.omitted += 1 }
    }
    Ok((report, scope))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn report(drift: Vec<Value>) -> NewDriftReport {
        drift_report(json!({ "format_version": "1.2", "resource_drift": drift }).to_string().into()).unwrap().0
    }

    fn update(address: &str, before: Value, after: Value, marks: Value) -> Value {
        json!({ "address": address, "change": { "actions": ["update"], "before": before, "after": after, "after_sensitive": marks } })
    }

    #[test]
    fn paths_stop_where_a_value_is_sensitive() {
        let side = |key: &str, size: u8| json!({ "env": { key: "hunter2" }, "copy": { key: "hunter2" }, "disk": [{ "size": size }] });
        let found = report(vec![update("a.b", side("old-key", 1), side("new-key", 2), json!({ "env": true }))]);
        assert_eq!(found.changes[0].paths, ["copy", "disk[0].size", "env"]);
    }

    #[test]
    fn an_empty_collection_in_place_of_null_is_no_drift() {
        let moved = json!({ "address": "a.moved", "change": { "actions": ["no-op"] } });
        let normalised =
            update("a.b", json!({ "tags": null, "ids": null }), json!({ "tags": {}, "ids": [] }), json!({}));
        assert_eq!(report(vec![moved, normalised]).changes, []);
    }

    #[test]
    fn a_block_that_holds_nothing_still_counts() {
        let action = |allow: Value, block: Value| json!({ "action": [{ "allow": allow, "block": block }] });
        let (before, after) = (action(json!([]), json!([{ "response": [] }])), action(json!([{}]), json!([])));
        assert_eq!(
            report(vec![update("a.b", before, after, json!({}))]).changes[0].paths,
            ["action[0].allow[0]", "action[0].block[0]"]
        );
    }

    #[test]
    fn what_does_not_fit_is_counted() {
        let gone = |n| json!({ "address": format!("a.b[{n}]"), "change": { "actions": ["delete"], "before": {} } });
        let found = report((0..30_000).map(gone).collect());
        assert!(found.omitted > 0 && json!(found).to_string().len() < 1 << 20);
        assert_eq!(found.check().unwrap(), 30_000);
    }

    #[test]
    fn what_is_no_whole_plan_never_reads_as_clean() {
        for (text, words) in [
            ("", "not a JSON plan"),
            ("PK\x03\x04", "saved plan"),
            (r#"{"format_version":"1.0","values":{}}"#, "may be a state"),
            (r#"{"format_version":"1.2","planned_values":{"#, "cut short"),
            (r#"{"format_version":"1.2","planned_values":{},"errored":true}"#, "failed"),
            (r#"{"format_version":"1.2","planned_values":{},"complete":false}"#, "partial"),
            (r#"{"format_version":"1.2","resource_drift":"hunter2"}"#, "not one JSON plan"),
        ] {
            let detail = drift_report(text.into()).unwrap_err().detail;
            assert!(detail.contains(words) && !detail.contains("hunter2"), "{text}: {detail}");
        }
    }
}
