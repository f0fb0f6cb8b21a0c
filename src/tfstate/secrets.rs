//! The values that states mark as sensitive, and those that are secret without a mark.
//!
//! Clients mark only some copies, so masking goes by value, not by place.

use aho_corasick::AhoCorasick;
use foldhash::HashSet;

use super::{
    Document,
    instances::entries,
    json::{Fields, Json, MAX_DESCENT},
};
use crate::domain::{
    error::{Error, Result},
    own_secrets::holds_own_secret,
};

/// A shorter secret is masked only where it is the whole value, or it would be found in everything.
const MIN_EMBEDDED_BYTES: usize = 6;

/// A shorter part of a secret, such as one of its lines, is too likely to stand elsewhere by chance.
const MIN_PART_BYTES: usize = 16;

/// The settings that say where a `terraform_remote_state` reads. Any other may be a credential of some backend.
const LOCATING_SETTINGS: &str = "address bucket container_name dynamodb_table endpoint hostname key lock_address \
    lock_method namespace organization path prefix profile region resource_group_name schema_name secret_suffix \
    storage_account_name unlock_address unlock_method update_method username workspace_key_prefix workspaces";

pub struct Secrets {
    found: Found,
    embedded: AhoCorasick,
}

#[derive(Default)]
struct Found {
    scalars: HashSet<String>,
    /// Without white space. A marked map's keys are secret too.
    containers: HashSet<Vec<u8>>,
}

/// A dynamically typed attribute is stored as `{"value": …, "type": …}`, and paths skip that wrapper.
pub fn unwrapped(value: Json) -> Json {
    let is_type =
        |it: &Json| it.opens_with('[') || matches!(it.0, r#""string""# | r#""number""# | r#""bool""# | r#""dynamic""#);
    let wrapper = value.fields().filter(|fields| fields.len() == 2 && fields.get("type").is_some_and(is_type));
    wrapper.and_then(|fields| fields.get("value").copied()).unwrap_or(value)
}

fn scalar_text(value: Json) -> String {
    value.string().unwrap_or_else(|| value.0.to_owned())
}

/// What a configuration may take out of a secret and use alone: its lines, which `indent` sets apart, or the strings
/// in it if it is a JSON document.
fn parts(secret: &str) -> Vec<String> {
    use serde_json::Value;
    let mut parts = Vec::new();
    let mut pending = vec![serde_json::from_str(secret).unwrap_or_else(|_| Value::from(secret))];
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => pending.extend(fields.into_values()),
            Value::String(text) => {
                // The armour of a key is the same in every certificate.
                let is_telling = |line: &&str| line.len() >= MIN_PART_BYTES && !line.starts_with("-----");
                parts.extend(text.lines().map(str::trim).filter(is_telling).map(str::to_owned));
            }
            _ => {}
        }
    }
    parts
}

impl Found {
    fn add(&mut self, value: Json, depth: usize) {
        let value = unwrapped(value);
        if !value.0.starts_with(['{', '[']) {
            let text = scalar_text(value);
            if !text.is_empty() && !value.is_null() {
                self.scalars.extend(parts(&text));
                self.scalars.insert(text);
            }
        } else if !value.holds_nothing() && self.containers.insert(value.tokens().collect()) && depth < MAX_DESCENT {
            let members = value.items().or_else(|| Some(value.fields()?.into_values().collect()));
            members.into_iter().flatten().for_each(|member| self.add(member, depth + 1));
        }
    }

    /// Where a path cannot be followed, all that it might mean is secret.
    fn add_at(&mut self, value: Json, steps: &[Json], depth: usize) {
        let key = steps.first().and_then(|step| step.fields()?.get("value").copied()).map(unwrapped);
        let Some(key) = key.filter(|_| depth < MAX_DESCENT) else { return self.add(value, depth) };
        // A real object can look like a wrapper, so its own fields are tried first.
        let own = key.string().and_then(|name| value.fields()?.get(&name).copied());
        let inner = unwrapped(value);
        let member = match (key.string(), key.0.parse::<usize>()) {
            _ if own.is_some() && inner != value => return self.add(value, depth),
            (Some(name), _) if inner.opens_with('{') => inner.fields().map(|fields| fields.get(&name).copied()),
            (None, Ok(index)) if inner.opens_with('[') => inner.items().map(|items| items.get(index).copied()),
            _ => None,
        };
        match member {
            Some(Some(member)) => self.add_at(member, &steps[1..], depth + 1),
            Some(None) => {}
            None => self.add(value, depth),
        }
    }

    /// In a plan, `marks` has the value's shape, with `true` where it is sensitive.
    fn add_masked(&mut self, value: Json, marks: Json, depth: usize) {
        if marks.0 == "true" || depth == MAX_DESCENT {
            return self.add(value, depth);
        }
        let fields = value.fields().zip(marks.fields()).into_iter().flat_map(|(values, marks)| {
            values.into_iter().filter_map(move |(key, value)| Some((value, *marks.get(&key)?)))
        });
        let items =
            value.items().zip(marks.items()).into_iter().flat_map(|(values, marks)| values.into_iter().zip(marks));
        fields.chain(items).for_each(|(value, marks)| self.add_masked(value, marks, depth + 1));
    }

    /// The data source keeps its credentials, and the producer's outputs without their marks. Any may be sensitive.
    fn add_remote_state(&mut self, instance: &Fields, with_outputs: bool) {
        let attributes = instance.get("attributes").and_then(|it| it.fields()).unwrap_or_default();
        let members = |name: &str| attributes.get(name).and_then(|it| unwrapped(*it).fields()).unwrap_or_default();
        let is_locating = |name: &str, value: &Json| {
            let holds_credential = value.string().is_some_and(|text| text.contains("://") && text.contains(['@', '?']));
            LOCATING_SETTINGS.split_whitespace().any(|it| it == name) && !holds_credential
        };
        let credentials = members("config").into_iter().filter(|(name, value)| !is_locating(name, value));
        let mut found = Self::default();
        let outputs = if with_outputs { members("outputs") } else { Fields::default() };
        credentials.chain(outputs).for_each(|(_, value)| found.add(value, 0));
        // Masking every `true` and `443` of the state would hide most of a diff.
        let is_common = |text: &str| matches!(text, "true" | "false") || text.parse().is_ok_and(|it: u16| it < 1000);
        self.scalars.extend(found.scalars.into_iter().filter(|text| !is_common(text)));
        self.containers.extend(found.containers);
    }

    fn add_marked(&mut self, instance: &Fields) {
        let (Some(attributes), Some(paths)) = (instance.get("attributes"), instance.get("sensitive_attributes")) else {
            return;
        };
        // Following a path opens the attributes again, so a flood of them marks everything instead.
        match paths.items().filter(|paths| paths.len().saturating_mul(attributes.0.len()) < 1 << 28) {
            Some(paths) => paths.iter().for_each(|path| self.add_at(*attributes, &path.items().unwrap_or_default(), 0)),
            None if paths.is_null() => {}
            None => self.add(*attributes, 0),
        }
    }
}

/// A text as it is, in a URL, and inside one or two JSON documents, with and without the escapes of `jsonencode`.
fn spellings(text: &str) -> Vec<String> {
    let in_json = |text: &str| {
        let quoted = serde_json::json!(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let jsonencoded =
        |text: &str| in_json(text).replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
    let in_url: String = url::form_urlencoded::byte_serialize(text.as_bytes()).collect();
    let mut all = vec![
        text.to_owned(),
        in_json(text),
        jsonencoded(text),
        in_json(&in_json(text)),
        jsonencoded(&jsonencoded(text)),
        // The clients' `urlencode` differs from the standard in these two.
        in_url.replace('*', "%2A").replace("%7E", "~"),
    ];
    all.sort_unstable();
    all.dedup();
    all
}

pub fn is_sensitive_output(output: Json) -> bool {
    output.fields().is_none_or(|fields| fields.get("sensitive").is_some_and(|flag| !matches!(flag.0, "false" | "null")))
}

pub fn output_value(output: Json) -> Option<Json> {
    output.fields()?.get("value").copied()
}

impl Secrets {
    pub fn of<'a>(documents: impl IntoIterator<Item = &'a Document>) -> Result<Self> {
        Self::collect(documents, true)
    }

    /// For the values that a state publishes. It may pass on what it reads from other states.
    pub fn for_outputs(document: &Document) -> Result<Self> {
        Self::collect([document], false)
    }

    fn collect<'a>(documents: impl IntoIterator<Item = &'a Document>, with_remote_outputs: bool) -> Result<Self> {
        let mut found = Found::default();
        for document in documents {
            for entry in entries(document.resources()?)? {
                let instance = entry.fields();
                found.add_marked(&instance);
                if entry.resource.reads_remote_state() {
                    found.add_remote_state(&instance, with_remote_outputs);
                }
            }
            let marked = document.outputs().into_values().filter(|output| is_sensitive_output(*output));
            marked.filter_map(output_value).for_each(|value| found.add(value, 0));
        }
        Self::new(found)
    }

    /// From a plan's values, each with its marks.
    pub fn of_marked<'a>(values: impl IntoIterator<Item = (Json<'a>, Json<'a>)>) -> Result<Self> {
        let mut found = Found::default();
        values.into_iter().for_each(|(value, marks)| found.add_masked(value, marks, 0));
        Self::new(found)
    }

    fn new(found: Found) -> Result<Self> {
        // The start of a long secret is enough to find it, and keeps the automaton small.
        let long = found.scalars.iter().filter(|text| text.len() >= MIN_EMBEDDED_BYTES);
        let starts = long.map(|text| &text[..text.floor_char_boundary(64)]);
        let embedded = AhoCorasick::new(starts.flat_map(spellings)).map_err(Error::internal)?;
        Ok(Self { found, embedded })
    }

    /// Whether the text is a secret, or holds one, as a connection string does.
    pub fn taints(&self, text: &str) -> bool {
        self.found.scalars.contains(text) || self.embedded.is_match(text) || holds_own_secret(text)
    }

    /// Whether any part of the value is secret, or any key in it.
    pub fn are_within(&self, value: Json) -> bool {
        let mut pending = vec![(value, 0)];
        while let Some((value, depth)) = pending.pop() {
            let (fields, items) = (value.fields(), value.items());
            let is_shut = value.0.starts_with(['{', '[']) && fields.is_none() && items.is_none();
            if is_shut
                || depth == MAX_DESCENT
                || self.covers(value)
                || fields.iter().flatten().any(|(key, _)| self.taints(key))
            {
                return true;
            }
            let members = fields.into_iter().flat_map(Fields::into_values).chain(items.into_iter().flatten());
            pending.extend(members.map(|member| (member, depth + 1)));
        }
        false
    }

    pub fn covers(&self, value: Json) -> bool {
        if value.0.starts_with(['{', '[']) {
            return !self.found.containers.is_empty()
                && self.found.containers.contains(&value.tokens().collect::<Vec<_>>());
        }
        !value.is_null() && self.taints(&scalar_text(value))
    }
}
