//! The address of a module, a resource, an instance or an output. It prints exactly as the clients print it.

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Serialize, Serializer};

use super::keys::{quoted, quoted_formerly, read_key};
use crate::domain::{
    error::{Error, Result},
    text::excerpt,
};

/// More calls than this are kept as text, which takes less memory.
const MAX_MODULE_DEPTH: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    Module(ModulePath),
    /// A resource, or one of its instances. The instances of a resource share one `ResourceName`.
    Resource(Arc<ResourceName>, Option<Key>),
    Output(String),
}

/// From `count` or `for_each`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    Index(i64),
    Name(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ModuleCall {
    pub name: String,
    pub key: Option<Key>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ModulePath {
    /// From the root module inwards.
    Calls(Vec<ModuleCall>),
    /// A state holds a module's address as text. One that today's clients would not write keeps its spelling, under
    /// which history and the search index know it.
    Verbatim(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ResourceName {
    /// None for the root module.
    pub module: Option<ModulePath>,
    pub is_data: bool,
    pub kind: String,
    pub name: String,
}

/// How an instance's key is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    Clients,
    /// In history that was recorded before the schema's ninth migration.
    Former,
}

/// What stands between two dots.
struct Segment<'a> {
    name: &'a str,
    key: Option<Key>,
    /// Where it ends in the whole text.
    end: usize,
}

fn segments(text: &str, spelling: Spelling) -> Option<Vec<Segment<'_>>> {
    let mut all = Vec::new();
    let mut rest = text;
    loop {
        let (name, after_name) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
        let (key, after_key) = if let Some(inside) = after_name.strip_prefix("[\"") {
            let (key, after_quote) = read_key(inside, spelling == Spelling::Clients)?;
            (Some(Key::Name(key)), after_quote.strip_prefix(']')?)
        } else if let Some(inside) = after_name.strip_prefix('[') {
            let (digits, after_bracket) = inside.split_once(']')?;
            (Some(Key::Index(digits.parse().ok()?)), after_bracket)
        } else {
            (None, after_name)
        };
        if name.is_empty() || all.len() > 2 * MAX_MODULE_DEPTH + 2 {
            return None;
        }
        all.push(Segment { name, key, end: text.len() - after_key.len() });
        if after_key.is_empty() {
            return Some(all);
        }
        rest = after_key.strip_prefix('.')?;
    }
}

/// The calls that `segments` begin with.
fn leading_calls(segments: &[Segment]) -> Vec<ModuleCall> {
    let (pairs, _) = segments.as_chunks();
    let calls = pairs.iter().take_while(|[keyword, _]| keyword.name == "module" && keyword.key.is_none());
    calls.map(|[_, call]| ModuleCall { name: call.name.to_owned(), key: call.key.clone() }).collect()
}

impl ModulePath {
    pub fn of(text: &str) -> Self {
        let parsed = Self::Calls(leading_calls(&segments(text, Spelling::Clients).unwrap_or_default()));
        if parsed.to_string() == text { parsed } else { Self::Verbatim(text.to_owned()) }
    }

    /// However they are spelled. None for a text that is no module's address.
    pub fn calls(&self) -> Option<Vec<ModuleCall>> {
        match self {
            Self::Calls(calls) => Some(calls.clone()),
            Self::Verbatim(text) => {
                let segments = segments(text, Spelling::Clients)?;
                Some(leading_calls(&segments)).filter(|calls| 2 * calls.len() == segments.len())
            }
        }
    }
}

/// Whether HCL takes it as a name, without quotes.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
}

/// What follows `outer` in `address`, if `address` is `outer` or lies inside it.
pub fn rest_after<'a>(address: &'a str, outer: &str) -> Option<&'a str> {
    address.strip_prefix(outer).filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

impl Address {
    fn parse(text: &str, spelling: Spelling) -> Option<Self> {
        let segments = segments(text, spelling)?;
        let (in_module, rest) = segments.split_at(2 * leading_calls(&segments).len());
        let module = in_module.last().map(|last| ModulePath::of(&text[..last.end]));
        let (is_data, kind, name) = match rest {
            [] => return module.map(Self::Module),
            [Segment { name: "output", key: None, .. }, Segment { name, key: None, .. }] if module.is_none() => {
                return Some(Self::Output((*name).to_owned()));
            }
            [Segment { name: "data", key: None, .. }, Segment { name: kind, key: None, .. }, name] => {
                (true, kind, name)
            }
            [Segment { name: "data", .. }, _] => return None,
            [Segment { name: kind, key: None, .. }, name] => (false, kind, name),
            _ => return None,
        };
        let resource = ResourceName { module, is_data, kind: (*kind).to_owned(), name: name.name.to_owned() };
        Some(Self::Resource(Arc::new(resource), name.key.clone()))
    }

    fn spelled(&self, spelling: Spelling) -> String {
        match self {
            Self::Resource(resource, Some(Key::Name(key))) if spelling == Spelling::Former => {
                format!("{resource}[{}]", quoted_formerly(key))
            }
            _ => self.to_string(),
        }
    }
}

/// A text that is no whole address stays as it is, since filters also take the start of one, such as a type.
pub fn respelled(text: &str, from: Spelling, to: Spelling) -> String {
    Address::parse(text, from).map_or_else(|| text.to_owned(), |address| address.spelled(to))
}

/// An address as someone gave it, who may have escaped more or less than the clients do.
pub fn as_clients_spell(text: &str) -> String {
    respelled(text, Spelling::Clients, Spelling::Clients)
}

/// The address of the block that an instance comes from: `module.a.t.n` for `module.a["x"].t.n[0]`.
pub fn without_keys(text: &str) -> String {
    let names = |segments: Vec<Segment>| segments.iter().map(|segment| segment.name).collect::<Vec<_>>().join(".");
    segments(text, Spelling::Clients).map_or_else(|| text.to_owned(), names)
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text, Spelling::Clients).ok_or_else(|| {
            let example = r#"module.net.aws_subnet.private["a"]"#;
            Error::invalid(format!("{} is not an address. Write it like {example}.", excerpt(text, 200)))
        })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Name(name) => write!(f, "[{}]", quoted(name)),
        }
    }
}

impl fmt::Display for ModulePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let calls = match self {
            Self::Calls(calls) => calls,
            Self::Verbatim(text) => return f.write_str(text),
        };
        for (at, ModuleCall { name, key }) in calls.iter().enumerate() {
            write!(f, "{}module.{name}", if at > 0 { "." } else { "" })?;
            if let Some(key) = key {
                write!(f, "{key}")?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for ResourceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(module) = &self.module {
            write!(f, "{module}.")?;
        }
        write!(f, "{}{}.{}", if self.is_data { "data." } else { "" }, self.kind, self.name)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Module(module) => write!(f, "{module}"),
            Self::Resource(resource, None) => write!(f, "{resource}"),
            Self::Resource(resource, Some(key)) => write!(f, "{resource}{key}"),
            Self::Output(name) => write!(f, "output.{name}"),
        }
    }
}

impl Serialize for Address {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::{Spelling::*, *};

    #[test]
    fn an_address_is_read_into_its_parts() {
        let text = r#"module.a["x.y]"].module.b[2].data.t.n["k"]"#;
        let call = |name: &str, key| ModuleCall { name: name.into(), key: Some(key) };
        let module = Some(ModulePath::Calls(vec![call("a", Key::Name("x.y]".into())), call("b", Key::Index(2))]));
        let resource = ResourceName { module, is_data: true, kind: "t".into(), name: "n".into() };
        assert_eq!(text.parse::<Address>().unwrap(), Address::Resource(resource.into(), Some(Key::Name("k".into()))));
        assert_eq!("output.o".parse::<Address>().unwrap(), Address::Output("o".into()));

        for text in [text, "t.n", "t.n[0]", "module.a", "module.a[1].module.module.t.module", "output.o"] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), text);
        }
        for text in ["", "t", "t.", "t[0].n", "t.n[", "t.n[x]", r#"t.n["a"]b"#, "a.b.c", "data.t", "module.a.t"] {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_module_keeps_the_spelling_that_its_state_has() {
        for text in [r#"module.m["${x}"]"#, r#"module.m["\x1b"]"#, "module.m[01]", "odd"] {
            assert_eq!(ModulePath::of(text), ModulePath::Verbatim(text.into()));
        }
    }

    #[test]
    fn either_spelling_leads_to_the_other() {
        for key in ["", "a", "${x}", "$${x}", "%{if}$", "é\u{a0}\u{1b}\n\"]\\u{41}", "\u{e0001}[\"x\"]"] {
            let [now, formerly] =
                [quoted, quoted_formerly].map(|spell| format!(r#"module.m["$${{y}}"].a.b[{}]"#, spell(key)));
            assert_eq!(respelled(&now, Clients, Former), formerly);
            assert_eq!(respelled(&formerly, Former, Clients), now);
            assert_eq!(as_clients_spell(&now), now);
        }
        assert_eq!(as_clients_spell(r#"a.b["${x}\u{1b}"]"#), r#"a.b["$${x}\u001b"]"#);
        assert_eq!(as_clients_spell(r#"a.b["cut"#), r#"a.b["cut"#);
    }
}
