//! The values that states mark as sensitive, and those that are secret without a mark.
//!
//! Clients mark only some copies, so masking goes by value, not by place.

use std::{collections::BTreeMap, sync::LazyLock};

use memchr::memmem::Finder;

use super::{
    Document,
    instances::entries_among,
    json::{Fields, Json, MAX_DESCENT},
    secret_set::SecretSet,
    unshared::differing_resources,
};
use crate::domain::{
    error::{Code, Error, Result},
    own_secrets::holds_own_secret,
};

/// The settings that say where a `terraform_remote_state` reads. Any other may be a credential of some backend.
const LOCATING_SETTINGS: &str = "address bucket container_name dynamodb_table endpoint hostname key lock_address \
    lock_method namespace organization path prefix profile region resource_group_name schema_name secret_suffix \
    storage_account_name unlock_address unlock_method update_method username workspace_key_prefix workspaces";

#[derive(Default)]
pub struct Secrets {
    values: SecretSet,
    /// The keys of a plan's sensitive maps, as a policy prints them in a message.
    keys: SecretSet,
}

/// Which scalars of a value count as secret.
#[derive(Clone, Copy, PartialEq)]
enum Scalars {
    All,
    AllAndKeys,
    /// For a value that only may be secret. Masking every `true` and `443` of the state would hide most of a diff.
    Uncommon,
}

/// The keys and indexes that lead to a marked value.
type MarkedPath<'a> = Vec<Json<'a>>;

/// A member that marked paths lead through.
struct MarkedMember<'a, 'p> {
    value: Json<'a>,
    /// What is left of each of those paths.
    rests: Vec<&'p [Json<'a>]>,
}

/// A dynamically typed attribute is stored as `{"value": …, "type": …}`, and paths skip that wrapper.
pub fn unwrapped(value: Json) -> Json {
    value.fields().as_ref().and_then(wrapped_in).unwrap_or(value)
}

fn wrapped_in<'a>(fields: &Fields<'a>) -> Option<Json<'a>> {
    let is_type =
        |it: &Json| it.opens_with('[') || matches!(it.0, r#""string""# | r#""number""# | r#""bool""# | r#""dynamic""#);
    fields.get("value").copied().filter(|_| fields.len() == 2 && fields.get("type").is_some_and(is_type))
}

fn scalar_text(value: Json) -> String {
    value.string().unwrap_or_else(|| value.0.to_owned())
}

pub fn is_sensitive_output(output: Json) -> bool {
    output.fields().is_none_or(|fields| fields.get("sensitive").is_some_and(|flag| !matches!(flag.0, "false" | "null")))
}

pub fn output_value(output: Json) -> Option<Json> {
    output.fields()?.get("value").copied()
}

/// False only if its text shows that a resource has no marks and reads no other state. Most need not be opened, then.
fn may_hold_secrets(resource: Json) -> bool {
    static WORDS: LazyLock<[Finder; 3]> =
        LazyLock::new(|| ["\"sensitive_attributes\"", "terraform_remote_state", "\\u00"].map(Finder::new));
    let ([marks, remote_state, escape], text) = (&*WORDS, resource.0.as_bytes());
    let after = |word: &Finder, at: usize| &text[at + word.needle().len()..];
    let is_unmarked = |rest: &[u8]| rest.starts_with(b":[]") || rest.starts_with(b": []");
    // Such an escape could spell a letter of the other two words.
    let may_be_letter = |rest: &[u8]| matches!(rest.first(), Some(b'5'..=b'7'));
    marks.find_iter(text).any(|at| !is_unmarked(after(marks, at)))
        || remote_state.find(text).is_some()
        || escape.find_iter(text).any(|at| may_be_letter(after(escape, at)))
}

/// It ends before a step that cannot be read, and so marks all that the step might have meant.
fn marked_path(path: Json) -> MarkedPath {
    let steps = path.items().unwrap_or_default().into_iter();
    steps.map_while(|step| step.fields()?.get("value").copied()).map(unwrapped).collect()
}

/// The members of `value` that `paths` lead through. None if a path ends at `value`, or cannot be followed.
fn marked_members<'a, 'p>(value: Json<'a>, paths: &[&'p [Json<'a>]]) -> Option<Vec<MarkedMember<'a, 'p>>> {
    let outer = value.fields();
    let wrapped = outer.as_ref().and_then(wrapped_in);
    let is_wrapper = wrapped.is_some();
    let fields = wrapped.map_or(outer, Json::fields);
    let items = wrapped.unwrap_or(value).items();
    // By where each starts in the document.
    let mut members = BTreeMap::new();
    for path in paths {
        let (step, rest) = path.split_first()?;
        let member = match step.string() {
            // A real object can look like a wrapper, and then the path may mean the wrapper's own field.
            Some(name) if is_wrapper && (name == "value" || name == "type") => return None,
            Some(name) => fields.as_ref()?.get(&name),
            None => items.as_ref()?.get(step.0.parse::<usize>().ok()?),
        };
        if let Some(member) = member {
            members
                .entry(member.0.as_ptr())
                .or_insert(MarkedMember { value: *member, rests: Vec::new() })
                .rests
                .push(rest);
        }
    }
    Some(members.into_values().collect())
}

impl Secrets {
    pub fn of<'a>(documents: impl IntoIterator<Item = &'a Document>) -> Result<Self> {
        let mut secrets = Self::default();
        let mut previous = Vec::new();
        for document in documents {
            let resources = document.resources()?;
            secrets.add_state(document, differing_resources(&previous, &resources).1, true)?;
            previous = resources;
        }
        secrets.if_complete()
    }

    /// For the values that a state publishes. It may pass on what it reads from other states.
    pub fn for_outputs(document: &Document) -> Result<Self> {
        let mut secrets = Self::default();
        secrets.add_state(document, document.resources()?, false)?;
        secrets.if_complete()
    }

    /// From a plan's values, each with its marks.
    pub fn of_marked<'a>(values: impl IntoIterator<Item = (Json<'a>, Json<'a>)>) -> Result<Self> {
        let mut secrets = Self::default();
        for (value, marks) in values {
            secrets.add_planned(value, marks, 0);
        }
        secrets.if_complete()
    }

    /// Adds what these `terraform_remote_state` data sources hold.
    pub fn with_remote_states<'a>(mut self, sources: impl IntoIterator<Item = Json<'a>>) -> Result<Self> {
        for attributes in sources {
            self.add_remote_state(attributes, true);
        }
        self.if_complete()
    }

    /// A message with the words masked that hold a secret, or masked whole if a secret spans several words.
    pub fn masked_in(&self, message: &str) -> String {
        let tells = |text: &str| self.taints(text) || self.keys.is_found_in(text);
        let is_secret = |word: &str| {
            tells(word)
                || tells(word.trim_start_matches(['{', '[']))
                || tells(word.trim_matches(|c: char| !c.is_alphanumeric()))
        };
        let words = message.split(' ').map(|word| if is_secret(word) { "(sensitive)" } else { word });
        let masked = words.collect::<Vec<_>>().join(" ");
        if tells(&masked) { "(The message holds a sensitive value.)".to_owned() } else { masked }
    }

    fn if_complete(self) -> Result<Self> {
        if self.values.is_full() || self.keys.is_full() {
            let detail =
                "Nothing is shown that might hold a secret: there are too many sensitive values to mask them all.";
            return Err(Error::new(Code::OpaqueState, detail));
        }
        Ok(self)
    }

    fn add_state(&mut self, document: &Document, mut resources: Vec<Json>, with_remote_outputs: bool) -> Result<()> {
        resources.retain(|resource| may_hold_secrets(*resource));
        for entry in entries_among(document, resources)? {
            let instance = entry.fields();
            let Some(&attributes) = instance.get("attributes") else { continue };
            if let Some(&marks) = instance.get("sensitive_attributes") {
                self.add_marked(attributes, marks);
            }
            if entry.resource.reads_remote_state() {
                self.add_remote_state(attributes, with_remote_outputs);
            }
        }
        let sensitive = document.outputs().into_values().filter(|output| is_sensitive_output(*output));
        for value in sensitive.filter_map(output_value) {
            self.add(value, Scalars::All);
        }
        Ok(())
    }

    /// Adds a value, and all that is inside it.
    fn add(&mut self, value: Json, scalars: Scalars) {
        let mut pending = vec![(value, 0)];
        while let Some((value, depth)) = pending.pop() {
            let value = unwrapped(value);
            if !value.is_container() {
                self.add_scalar(value, scalars);
            } else if !value.holds_nothing() {
                self.values.add_container(value);
                if scalars == Scalars::AllAndKeys {
                    for key in value.fields().unwrap_or_default().into_keys() {
                        self.keys.add_text(&format!("{}:", serde_json::json!(key)));
                    }
                }
                let members = if depth < MAX_DESCENT { value.members() } else { None };
                // What is too deep or too wide to open is no less secret.
                let Some(members) = members else {
                    value.scalars().for_each(|scalar| self.add_scalar(scalar, scalars));
                    continue;
                };
                for member in members {
                    if member.is_container() {
                        pending.push((member, depth + 1))
                    } else {
                        self.add_scalar(member, scalars)
                    }
                }
            }
        }
    }

    fn add_scalar(&mut self, value: Json, scalars: Scalars) {
        let text = scalar_text(value);
        let is_common = matches!(&*text, "true" | "false") || text.parse().is_ok_and(|number: u16| number < 1000);
        if !value.is_null() && !text.is_empty() && (scalars != Scalars::Uncommon || !is_common) {
            self.values.add_text(&text);
        }
    }

    /// `marks` is an instance's list of sensitive paths.
    fn add_marked(&mut self, attributes: Json, marks: Json) {
        if marks.holds_nothing() && !marks.opens_with('{') {
            return;
        }
        let Some(paths) = marks.items() else { return self.add(attributes, Scalars::All) };
        let paths: Vec<_> = paths.into_iter().map(marked_path).collect();
        self.add_along(attributes, &paths.iter().map(Vec::as_slice).collect::<Vec<_>>(), 0);
    }

    /// Follows all paths together, so that each value on the way is opened once however many paths there are.
    fn add_along<'a>(&mut self, value: Json<'a>, paths: &[&[Json<'a>]], depth: usize) {
        let members = if depth < MAX_DESCENT { marked_members(value, paths) } else { None };
        let Some(members) = members else { return self.add(value, Scalars::All) };
        for member in members {
            self.add_along(member.value, &member.rests, depth + 1);
        }
    }

    /// In a plan, `marks` has the value's shape, with `true` where it is sensitive.
    fn add_planned(&mut self, value: Json, marks: Json, depth: usize) {
        if marks.0 == "true" || depth == MAX_DESCENT {
            return self.add(value, Scalars::AllAndKeys);
        }
        if let (Some(fields), Some(marks)) = (value.fields(), marks.fields()) {
            for (key, field) in fields {
                if let Some(&marks) = marks.get(&key) {
                    self.add_planned(field, marks, depth + 1);
                }
            }
        } else if let (Some(items), Some(marks)) = (value.items(), marks.items()) {
            for (item, marks) in items.into_iter().zip(marks) {
                self.add_planned(item, marks, depth + 1);
            }
        }
    }

    /// A `terraform_remote_state` keeps its credentials, and the other state's outputs, without their marks.
    fn add_remote_state(&mut self, attributes: Json, with_outputs: bool) {
        let attributes = attributes.fields().unwrap_or_default();
        let members = |name: &str| attributes.get(name).and_then(|it| unwrapped(*it).fields()).unwrap_or_default();
        for (name, value) in members("config") {
            let is_locating = LOCATING_SETTINGS.split_whitespace().any(|setting| setting == name);
            let holds_credential = value.string().is_some_and(|text| text.contains("://") && text.contains(['@', '?']));
            if holds_credential || !is_locating {
                self.add(value, Scalars::Uncommon);
            }
        }
        if with_outputs {
            for value in members("outputs").into_values() {
                self.add(value, Scalars::Uncommon);
            }
        }
    }

    /// Whether the text is a secret, or holds one, as a connection string does.
    pub fn taints(&self, text: &str) -> bool {
        self.values.is_found_in(text) || holds_own_secret(text)
    }

    /// Whether the value itself must be masked. The members of a container that need not be must each be asked about.
    pub fn covers(&self, value: Json) -> bool {
        if value.is_container() {
            self.values.has_container(value)
        } else {
            !value.is_null() && self.taints(&scalar_text(value))
        }
    }

    /// Whether any part of the value is secret, or any key in it. What cannot be opened may be.
    pub fn are_within(&self, value: Json) -> bool {
        let mut pending = vec![(value, 0)];
        while let Some((value, depth)) = pending.pop() {
            if depth == MAX_DESCENT || self.covers(value) {
                return true;
            }
            if !value.is_container() {
                continue;
            }
            let members = match value.fields() {
                Some(fields) if fields.keys().any(|key| self.taints(key)) => return true,
                Some(fields) => Some(Fields::into_values(fields).collect()),
                None => value.items(),
            };
            let Some(members) = members else { return true };
            pending.extend(members.into_iter().map(|member| (member, depth + 1)));
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_however_its_mark_is_spelled() {
        let marks = r#"[[{"type":"get_attr","value":"a"}]]"#;
        for (kind, rest, is_secret) in [
            ("t", format!(r#""sensitive_attributes":{marks}"#), true),
            ("t", format!(r#""sensitive\u005Fattributes" : {marks}"#), true),
            ("t", format!(r#""x":{{"sensitive_attributes":[]}},"\u0073ensitive_attributes":{marks}"#), true),
            ("terraform_remote_state", r#""sensitive_attributes":[]"#.to_owned(), true),
            (r"terraform_r\u0065mote_state", r#""sensitive_attributes":[]"#.to_owned(), true),
            ("t", r#""sensitive_attributes": []"#.to_owned(), false),
        ] {
            let instance = format!(r#"{{"attributes":{{"a":"hunter2","outputs":{{"b":"hunter2"}}}},{rest}}}"#);
            let resource = format!(r#"{{"mode":"data","type":"{kind}","name":"n","instances":[{instance}]}}"#);
            let state =
                Document::parse_stored(format!(r#"{{"version":4,"serial":1,"resources":[{resource}]}}"#).into());
            assert_eq!(Secrets::of([&state.unwrap()]).unwrap().taints("hunter2"), is_secret, "{resource}");
        }
    }
}
