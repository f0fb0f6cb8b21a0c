//! Whether instances have certain attribute values. What a diff would mask is never compared.

use std::{collections::HashMap, str::FromStr};

use super::{
    Document,
    address::is_identifier,
    index::{identifier, spelled_for_search},
    instances::{Entry, Instance, entries},
    json::Json,
    secrets::{Secrets, unwrapped},
};
use crate::domain::{
    error::{Error, Result},
    text::excerpt,
};

const MAX_STEPS: usize = 32;
const DECODE: &str = "jsondecode(";

#[derive(Clone, Debug, PartialEq)]
enum Step {
    Key(String),
    Index(usize),
    /// Into the JSON that a text holds. It is written `jsondecode(…)` around the steps before it.
    Decode,
}

/// `PATH=VALUE`, with the path as a diff prints it.
#[derive(Clone, Debug)]
pub struct Condition {
    /// As it was written.
    pub path: String,
    steps: Vec<Step>,
    value: String,
    /// Unquoted, the value also stands for a number, a boolean or null.
    is_quoted: bool,
}

/// From the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// The instance has no such attribute.
    Absent,
    Differs,
    /// It does not depend on the value that was asked for.
    Masked,
    Matches,
}

/// The step that `text` starts with, and the rest.
fn first_step(text: &str, is_first: bool) -> Option<(Step, &str)> {
    if let Some(rest) = text.strip_prefix(')').filter(|_| !is_first) {
        return Some((Step::Decode, rest));
    }
    if let Some(inside) = text.strip_prefix('[') {
        if !inside.starts_with('"') {
            let (index, rest) = inside.split_once(']')?;
            return Some((Step::Index(index.parse().ok()?), rest));
        }
        let mut strings = serde_json::Deserializer::from_str(inside).into_iter::<String>();
        let key = strings.next()?.ok()?;
        return Some((Step::Key(key), inside[strings.byte_offset()..].strip_prefix(']')?));
    }
    let text = if is_first { text } else { text.strip_prefix('.')? };
    let (name, rest) = text.split_at(text.find(['.', '[', '=', ' ', ')']).unwrap_or(text.len()));
    is_identifier(name).then(|| (Step::Key(name.to_owned()), rest))
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let mut steps = Vec::new();
        let mut rest = text.trim_start_matches(DECODE);
        let decodings = (text.len() - rest.len()) / DECODE.len();
        while let Some((step, after)) = first_step(rest, steps.is_empty()) {
            steps.push(step);
            rest = after;
        }
        let is_path = (1..=MAX_STEPS).contains(&steps.len())
            && steps.iter().filter(|step| **step == Step::Decode).count() == decodings;
        // It quotes nothing, since refusals are audited, and the value may be a secret.
        let value = rest.trim_start().strip_prefix('=').filter(|value| is_path && !value.starts_with('='));
        let value = value.ok_or_else(|| {
            Error::invalid(r#"Write each condition as PATH=VALUE, like acl=private or tags["Cost centre"]=42."#)
        })?;
        let quoted = serde_json::from_str::<String>(value).ok();
        Ok(Self {
            path: excerpt(&text[..text.len() - rest.len()], 200),
            steps,
            is_quoted: quoted.is_some(),
            value: quoted.unwrap_or_else(|| value.trim_start().to_owned()),
        })
    }
}

impl Condition {
    fn is_met_by(&self, kind: &str, scalar: Json) -> bool {
        match scalar.string() {
            Some(text) => spelled_for_search(kind, &text) == spelled_for_search(kind, &self.value),
            None => {
                let is_literal = !self.is_quoted && self.value.parse::<serde_json::Value>().is_ok();
                is_literal && scalar.same(Json(&self.value))
            }
        }
    }

    fn judge(&self, instance: &Instance, secrets: &Secrets) -> Verdict {
        let judge = |attributes| self.follow(instance.kind(), (attributes, &self.steps, 0), secrets);
        instance.attributes().map_or(Verdict::Absent, judge)
    }

    /// From a value, with the steps that are left and its depth. A list whose index the path leaves out stands for each
    /// of its items.
    fn follow(&self, kind: &str, start: (Json, &[Step], usize), secrets: &Secrets) -> Verdict {
        let mut best = Verdict::Absent;
        let mut pending = vec![start];
        while let Some((value, steps, depth)) = pending.pop() {
            let value = unwrapped(value);
            if depth > 2 * MAX_STEPS || secrets.covers(value) {
                best = best.max(Verdict::Masked);
                continue;
            }
            match (steps, value.items()) {
                ([Step::Index(index), rest @ ..], items) => {
                    pending.extend(items.and_then(|items| Some((*items.get(*index)?, rest, depth + 1))));
                }
                (_, Some(items)) if !items.is_empty() => {
                    pending.extend(items.into_iter().map(|it| (it, steps, depth + 1)))
                }
                // A key below an attribute may be a secret itself, and then it must read as any wrong guess does.
                ([Step::Key(key), ..], _) if depth > 0 && secrets.taints(key) => {}
                ([Step::Key(key), rest @ ..], _) => {
                    pending.extend(value.fields().and_then(|fields| Some((*fields.get(key)?, rest, depth + 1))));
                }
                ([Step::Decode, rest @ ..], _) => {
                    if let Some(inner) = value.string().as_deref().and_then(Json::embedded_in) {
                        best = best.max(self.follow(kind, (inner, rest, depth + 1), secrets));
                    }
                }
                ([], _) => {
                    let is_met = (!value.is_container() || value.holds_nothing()) && self.is_met_by(kind, value);
                    best = best.max(if is_met { Verdict::Matches } else { Verdict::Differs });
                }
            }
        }
        best
    }
}

/// An instance, by its address and its key as a deposed object.
pub type InstanceName = (String, Option<String>);

/// The verdicts on one instance.
pub struct Verdicts {
    /// Whether it has the identifier, unmasked. True if none was asked for.
    pub has_id: bool,
    /// In the order of the conditions.
    pub conditions: Vec<Verdict>,
}

fn shows_identifier(instance: &Instance, id: &str, secrets: &Secrets) -> bool {
    let fields = instance.attributes().and_then(Json::fields).unwrap_or_default();
    let spelled = |text: &str| spelled_for_search(instance.kind(), text);
    ["id", "arn"].into_iter().any(|key| {
        identifier(&fields, key).is_some_and(|text| spelled(&text) == spelled(id)) && !secrets.covers(fields[key])
    })
}

/// For each of the `wanted` instances. None for one that the state does not hold.
pub fn judge(
    document: &Document,
    wanted: &[InstanceName],
    id: Option<&str>,
    conditions: &[Condition],
) -> Result<Vec<Option<Verdicts>>> {
    let secrets = Secrets::of([document])?;
    let places: HashMap<_, _> = wanted.iter().zip(0..).collect();
    let mut all: Vec<_> = wanted.iter().map(|_| None).collect();
    for instance in entries(document)?.into_iter().map(Entry::open) {
        if let Some(&at) = places.get(&(instance.address.to_string(), instance.deposed.clone())) {
            let slot: &mut Option<Verdicts> = &mut all[at];
            *slot = Some(Verdicts {
                has_id: id.is_none_or(|id| shows_identifier(&instance, id, &secrets)),
                conditions: conditions.iter().map(|it| it.judge(&instance, &secrets)).collect(),
            });
        }
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Verdict::*, *};

    fn verdict(condition: &str) -> Verdict {
        let marked = |name: &str| json!([{ "type": "get_attr", "value": name }]);
        let attributes = json!({
            "acl": "public-read", "port": 443, "on": false, "note": null, "count": "7", "none": [], "group": "/subs/A/B",
            "tags": { "Cost centre": "a=b", "hunter2-key": "x" }, "rules": [{ "cidrs": ["10.0.0.0/8", "0.0.0.0/0"] }],
            "password": "hunter2-key", "url": "pg://hunter2-key@db", "vault": { "a": "b1" },
            "input": { "value": { "env": "prod" }, "type": ["object", {}] },
            "policy": r#"{"Statement":[{"Principal":"*"}]}"#, "login": r#"{"user":"me","key":"hunter2-key"}"#,
        });
        let instance =
            json!({ "attributes": attributes, "sensitive_attributes": [marked("password"), marked("vault")] });
        let resource = json!({ "mode": "managed", "type": "azurerm_box", "name": "a", "instances": [instance] });
        let state = json!({ "version": 4, "serial": 1, "lineage": "l", "resources": [resource] });
        let document = Document::parse_stored(state.to_string().into()).unwrap();
        let verdicts = judge(&document, &[("azurerm_box.a".into(), None)], None, &[condition.parse().unwrap()]);
        verdicts.unwrap()[0].as_ref().unwrap().conditions[0]
    }

    #[test]
    fn a_path_and_a_value_are_written_as_a_diff_prints_them() {
        let matching = r#"acl=public-read|acl = "public-read"|port=443|port=443.0|on=false|note=null|count=7|none=[]|tags["Cost centre"]=a=b|rules[0].cidrs[1]=0.0.0.0/0|rules.cidrs=0.0.0.0/0|input.env=prod|group=/SUBS/a/b|jsondecode(policy).Statement[0].Principal = "*""#;
        for condition in matching.split('|') {
            assert_eq!(verdict(condition), Matches, "{condition}");
        }
        for condition in ["acl=Public-Read", "acl=", r#"port="443""#, "rules[0].cidrs[0]=0.0.0.0/0", "tags=x", "none=x"]
        {
            assert_eq!(verdict(condition), Differs, "{condition}");
        }
        for condition in ["alc=x", "rules[1].cidrs=x", "acl.more=x", "jsondecode(acl).a=x"] {
            assert_eq!(verdict(condition), Absent, "{condition}");
        }
        for malformed in ["acl", "=x", "acl!=x", "acl==x", "a..b=x", "a[x]=1", "jsondecode(a=1", "a).b=1", r#"a["x]=1"#]
        {
            assert!(malformed.parse::<Condition>().is_err(), "{malformed}");
        }
    }

    #[test]
    fn a_right_guess_at_a_secret_reads_as_a_wrong_one_does() {
        for (right, wrong, expected) in [
            ("password=hunter2-key", "password=other", Masked),
            ("url=pg://hunter2-key@db", "url=other", Masked),
            ("jsondecode(login).key=hunter2-key", "jsondecode(login).key=other", Masked),
            ("vault.a=b1", "vault.z=b1", Masked),
            ("tags.hunter2-key=x", "tags.other=x", Absent),
        ] {
            assert_eq!([verdict(right), verdict(wrong)], [expected; 2], "{right}");
        }
    }
}
