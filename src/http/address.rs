//! Reads the addresses of a state, its lock and its outputs. Workspace names hold slashes, so no router can.

use axum::http::Method;
use percent_encoding::percent_decode_str;

use crate::domain::{error::Result, names::Target, scope::Scope};

pub struct BackendAddress {
    name: String,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    State,
    Lock,
    Outputs,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Read,
    Peek,
    Write,
    Delete,
    Lock,
    Unlock,
    Outputs,
}

impl BackendAddress {
    pub fn of(path: &str) -> Option<Self> {
        // Bytes that are not UTF-8 become U+FFFD, which no name may hold.
        let below = |prefix| Some(percent_decode_str(path.strip_prefix(prefix)?).decode_utf8_lossy());
        if let Some(name) = below("/outputs/") {
            return Some(Self { kind: Kind::Outputs, name: name.into_owned() });
        }
        let rest = below("/state/")?;
        let locked = rest.strip_suffix('/').unwrap_or(&rest).strip_suffix("/lock").filter(|name| name.contains('/'));
        Some(Self { kind: locked.map_or(Kind::State, |_| Kind::Lock), name: locked.unwrap_or(&rest).to_owned() })
    }

    pub fn target(&self) -> Result<Target> {
        self.name.parse()
    }

    pub fn scope(&self) -> Scope {
        let project =
            || Scope { project: self.name.split('/').next().and_then(|name| name.parse().ok()), workspace: None };
        self.target().map_or_else(|_| project(), |target| Scope::from(&target))
    }

    pub fn verb(&self, method: &Method) -> Option<Verb> {
        Some(match (method.as_str(), self.kind) {
            ("GET" | "HEAD", Kind::Outputs) => Verb::Outputs,
            (_, Kind::Outputs) => return None,
            ("LOCK", _) | ("POST" | "PUT", Kind::Lock) => Verb::Lock,
            ("UNLOCK", _) | ("DELETE", Kind::Lock) => Verb::Unlock,
            ("GET", Kind::State) => Verb::Read,
            ("HEAD", Kind::State) => Verb::Peek,
            ("POST" | "PUT", Kind::State) => Verb::Write,
            ("DELETE", Kind::State) => Verb::Delete,
            _ => return None,
        })
    }

    pub fn methods(&self) -> &'static str {
        match self.kind {
            Kind::State => "GET, HEAD, POST, PUT, DELETE, LOCK, UNLOCK",
            Kind::Lock => "LOCK, POST, PUT, UNLOCK, DELETE",
            Kind::Outputs => "GET, HEAD",
        }
    }

    pub fn action(&self, method: &Method) -> &'static str {
        match self.verb(method) {
            Some(Verb::Read | Verb::Peek) => "state.read",
            Some(Verb::Write) => "state.write",
            Some(Verb::Delete) => "state.delete",
            Some(Verb::Lock) => "lock.acquire",
            Some(Verb::Unlock) => "lock.release",
            Some(Verb::Outputs) => "outputs.read",
            None => "other",
        }
    }
}
