//! Reads `/state/{project}/{workspace}` and its `/lock` address. Workspace names hold slashes, so no router can.

use axum::http::Method;
use percent_encoding::percent_decode_str;

use crate::{
    domain::{error::Result, names::Target},
    store::Scope,
};

pub struct Address {
    name: String,
    pub is_lock: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Read,
    Peek,
    Write,
    Delete,
    Lock,
    Unlock,
}

impl Address {
    pub fn of(path: &str) -> Option<Self> {
        // Bytes that are not UTF-8 become U+FFFD, which no name may hold.
        let rest = percent_decode_str(path.strip_prefix("/state/")?).decode_utf8_lossy();
        let locked = rest.strip_suffix('/').unwrap_or(&rest).strip_suffix("/lock").filter(|name| name.contains('/'));
        Some(Self { is_lock: locked.is_some(), name: locked.unwrap_or(&rest).to_owned() })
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
        Some(match (method.as_str(), self.is_lock) {
            ("LOCK", _) | ("POST" | "PUT", true) => Verb::Lock,
            ("UNLOCK", _) | ("DELETE", true) => Verb::Unlock,
            ("GET", false) => Verb::Read,
            ("HEAD", false) => Verb::Peek,
            ("POST" | "PUT", false) => Verb::Write,
            ("DELETE", false) => Verb::Delete,
            _ => return None,
        })
    }

    pub fn methods(&self) -> &'static str {
        if self.is_lock { "LOCK, POST, PUT, UNLOCK, DELETE" } else { "GET, HEAD, POST, PUT, DELETE, LOCK, UNLOCK" }
    }

    pub fn action(&self, method: &Method) -> &'static str {
        match self.verb(method) {
            Some(Verb::Read | Verb::Peek) => "state.read",
            Some(Verb::Write) => "state.write",
            Some(Verb::Delete) => "state.delete",
            Some(Verb::Lock) => "lock.acquire",
            Some(Verb::Unlock) => "lock.release",
            None => "other",
        }
    }
}
