//! Says where in a document a secret is: at which address, and at which path.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Needle, Reach,
    tokens::{Seen, Step, Suspect, walk},
};
use crate::{
    domain::text::excerpt,
    tfstate::{
        instances::{Entry, resource_of},
        json::Json,
        keys::quoted,
    },
};

/// For each document. A secret that is in more places is still replaced in all of them.
const MAX_LISTED: usize = 20;
const MAX_TEXT_CHARS: usize = 300;

/// A place that holds the secret. Where its address or its path would show the secret, they show the marker.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct Sighting {
    /// An instance, a resource or `output.NAME`. Null for other parts of the document.
    pub address: Option<String>,
    /// An attribute's path. `@` starts a field that is no attribute, as in `@index_key`.
    pub path: String,
    /// It is in a name, such as a resource's or an attribute's, which a redaction leaves as it is.
    pub is_name: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sightings {
    pub listed: Vec<Sighting>,
    pub omitted: usize,
    /// Whether any of them, listed or not, is no name.
    pub has_value: bool,
}

impl Sightings {
    pub fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    pub fn push(&mut self, sighting: Sighting) {
        self.has_value |= !sighting.is_name;
        if self.listed.len() < MAX_LISTED {
            self.listed.push(sighting);
        } else {
            self.omitted += 1;
        }
    }

    pub fn add(&mut self, others: &Self) {
        others.listed.iter().cloned().for_each(|sighting| self.push(sighting));
        self.omitted += others.omitted;
        self.has_value |= others.has_value;
    }
}

/// A resource or an output that was searched before.
struct KnownPart {
    text: String,
    /// Where in the text its first candidate starts.
    first_candidate: usize,
    sightings: Sightings,
}

/// Searches one document after another. Successive states are nearly equal, so it remembers the parts of the last one
/// that had candidates. If the next has the same parts and no other candidate, it need not be parsed.
pub struct Finder {
    needle: Arc<Needle>,
    known: Vec<KnownPart>,
}

/// A sighting whose part has not ended yet, so that its address is not known.
struct Pending {
    /// Its position among the resource's instances.
    instance: Option<usize>,
    output: Option<String>,
    within_part: String,
    from_top: String,
    is_name: bool,
}

fn path_text(steps: &[Step]) -> String {
    let is_plain = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    let mut text = String::new();
    for step in steps {
        text += &match (step, step.key().unwrap_or_default()) {
            (Step::Index(index), _) => format!("[{index}]"),
            (_, key) if !is_plain(&key) => format!("[{}]", quoted(&key)),
            (_, key) if text.is_empty() => key,
            (_, key) => format!(".{key}"),
        };
    }
    text
}

impl Pending {
    fn of(token: &Suspect, is_name: bool) -> Self {
        let is_named = |at: usize, name: &str| token.path.get(at).and_then(Step::key).is_some_and(|key| key == name);
        let rest = |from: usize| path_text(token.path.get(from..).unwrap_or_default());
        let instance = match token.path.get(3) {
            Some(Step::Index(at)) if is_named(0, "resources") && is_named(2, "instances") => Some(*at),
            _ => None,
        };
        let within_part = match instance {
            Some(_) if is_named(4, "attributes") && token.path.len() > 5 => rest(5),
            Some(_) => format!("@{}", rest(4)),
            None if is_named(0, "resources") => format!("@{}", rest(2)),
            None => rest(2),
        };
        let output = token.path.get(1).and_then(Step::key).filter(|_| is_named(0, "outputs"));
        Self { instance, output, within_part, from_top: rest(0), is_name }
    }

    fn at(self, address: Option<String>, needle: &Needle) -> Sighting {
        let shown = |text: &str| excerpt(&needle.redact(text), MAX_TEXT_CHARS);
        let address = self.output.map(|name| format!("output.{name}")).or(address);
        let path = shown(if address.is_some() { &self.within_part } else { &self.from_top });
        Sighting { address: address.as_deref().map(shown), path, is_name: self.is_name }
    }
}

/// `part` is a state's resource or output, a plan's change, or anything else.
fn locate(part: Json, pending: Vec<Pending>, needle: &Needle) -> Vec<Sighting> {
    let fields = part.fields().unwrap_or_default();
    let resource = resource_of(&fields).map(Arc::new);
    let instances = fields.get("instances").and_then(|list| list.items()).unwrap_or_default();
    let address_of = |instance: Option<usize>| match (&resource, instance.and_then(|at| instances.get(at))) {
        _ if fields.contains_key("address") => fields["address"].string(),
        (Some(resource), Some(instance)) => Some(Entry::new(resource.clone(), *instance).open().label()),
        (resource, _) => resource.as_ref().map(|it| it.name.to_string()),
    };
    let sighting = |it: Pending| {
        let address = address_of(it.instance);
        it.at(address, needle)
    };
    pending.into_iter().map(sighting).collect()
}

impl Finder {
    pub fn new(needle: Arc<Needle>) -> Self {
        Self { needle, known: Vec::new() }
    }

    /// `json` must be valid. Only a state has names that stay.
    pub fn search(&mut self, json: &str, is_state: bool) -> Sightings {
        self.recognise(json).unwrap_or_else(|| self.search_anew(json, is_state))
    }

    fn recognise(&self, json: &str) -> Option<Sightings> {
        let mut sightings = Sightings::default();
        let mut known = self.known.iter();
        let mut covered = 0;
        for candidate in self.needle.candidates(json) {
            if candidate.end <= covered {
                continue;
            }
            let start_of = |part: &KnownPart| candidate.start.checked_sub(part.first_candidate);
            let is_here = |part: &&KnownPart| {
                start_of(part).is_some_and(|at| json.as_bytes()[at..].starts_with(part.text.as_bytes()))
            };
            let part = known.find(is_here)?;
            covered = start_of(part)? + part.text.len();
            sightings.add(&part.sightings);
        }
        Some(sightings)
    }

    fn search_anew(&mut self, json: &str, is_state: bool) -> Sightings {
        let Self { needle, known } = self;
        known.clear();
        let mut all = Sightings::default();
        let mut pending = Vec::new();
        let mut of_part = Sightings::default();
        walk(json, needle, |seen| match seen {
            Seen::Suspect(token) if needle.is_in(token.text.as_bytes()) => {
                let reach = if is_state { Reach::in_state(&token) } else { Reach::Everything };
                let is_name = reach != Reach::Everything && reach.redact(needle, &token.text) == token.text;
                if token.path.len() <= 2 {
                    all.push(Pending::of(&token, is_name).at(None, needle));
                } else if pending.len() < MAX_LISTED {
                    pending.push(Pending::of(&token, is_name));
                } else {
                    of_part.omitted += 1;
                    of_part.has_value |= !is_name;
                }
            }
            Seen::Suspect(_) => {}
            Seen::Part { whole, value } => {
                let mut sightings = std::mem::take(&mut of_part);
                locate(value, std::mem::take(&mut pending), needle).into_iter().for_each(|it| sightings.push(it));
                all.add(&sightings);
                // Other paths count from the top of the document, where the same part may later stand elsewhere.
                if let Some(first) = needle.candidates(&json[whole.clone()]).next()
                    && sightings.listed.iter().all(|it| it.address.is_some())
                {
                    known.push(KnownPart { text: json[whole].to_owned(), first_candidate: first.start, sightings });
                }
            }
        });
        all
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::tfstate::{
        Document,
        leak::{
            needle::tests::{MARKER, needle},
            redact_state,
        },
    };

    const SAMPLE: &str = include_str!("../../../tests/samples/state-terraform-1.15.5.json");

    fn places(finder: &mut Finder, state: &str) -> Vec<String> {
        let line = |it: &Sighting| {
            format!("{} {}{}", it.address.as_deref().unwrap_or("-"), it.path, if it.is_name { " (name)" } else { "" })
        };
        finder.search(state, true).listed.iter().map(line).collect()
    }

    #[test]
    fn names_are_reported_and_stay_while_keys_and_values_go() {
        let instance = json!({
            "index_key": "password", "attributes": { "password": "my password", "tags": { "password": [1] } },
            "dependencies": ["t.password"], "sensitive_attributes": [[{ "type": "get_attr", "value": "password" }]],
        });
        let resource = json!({ "module": "module.m[\"password\"]", "type": "t", "name": "n", "instances": [instance] });
        let outputs = json!({ "o": { "value": "password" } });
        let state =
            json!({ "version": 4, "serial": 1, "lineage": "password", "outputs": outputs, "resources": [resource] });
        let mut finder = Finder::new(needle("password").into());
        let shown = |state: &str, finder: &mut Finder| {
            let places = places(finder, state).join("\n").replace(MARKER, "X");
            places.replace(r#"module.m["X"].t.n["X"]"#, "it")
        };
        let before = shown(&state.to_string(), &mut finder);
        let expected = "- lineage (name)\noutput.o value\nit X (name)\nit X\nit tags.X\nit @dependencies[0] (name)\n\
                        it @index_key\nit @sensitive_attributes[0][0].value (name)\nmodule.m[\"X\"].t.n @module";
        assert_eq!(before, expected);

        let document = Document::parse_stored(state.to_string().into()).unwrap();
        let redacted = redact_state(&document, &finder.needle, "It").unwrap().unwrap();
        let names: Vec<_> = expected.lines().filter(|line| line.ends_with("(name)")).collect();
        assert_eq!(shown(redacted.text(), &mut finder), names.join("\n"));
        assert!(redact_state(&redacted, &finder.needle, "It").unwrap().is_none());
    }

    #[test]
    fn a_redaction_changes_no_other_byte() {
        let document = Document::parse_stored(SAMPLE.into()).unwrap();
        let redacted = redact_state(&document, &needle("sample-secret"), "It").unwrap().unwrap();
        assert_eq!(redacted.text(), SAMPLE.replace("sample-secret", MARKER));
    }

    #[test]
    fn what_it_remembers_of_one_state_changes_no_answer_about_the_next() {
        let mut remembering = Finder::new(needle("sample-secret").into());
        for (old, new) in
            [("", ""), ("counted", "other"), ("\"keyed\"", "\"k\""), ("\"secret\"", "\"s\""), ("sample-", "")]
        {
            for state in [SAMPLE.to_owned(), SAMPLE.replace(old, new), SAMPLE.replacen("\"a\"", "\"sample-secret\"", 1)]
            {
                let fresh = places(&mut Finder::new(remembering.needle.clone()), &state);
                assert_eq!(places(&mut remembering, &state), fresh, "{old}");
                assert_eq!(fresh.is_empty(), !state.contains("sample-secret"));
            }
        }
    }
}
