//! Who is acting, as versions, locks and the audit trail record it.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Sha256, stamp::Expectations};

/// What a CI system's token says about the job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Ci {
    pub repository: Option<String>,
    pub commit: Option<String>,
    pub run: Option<String>,
    pub commit_url: Option<String>,
}

/// Where a request came from.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub request_id: Uuid,
    pub address: Option<IpAddr>,
}

#[derive(Clone, Debug)]
pub struct Actor {
    pub principal: String,
    /// A person's email or name, as the issuer gives it. It is for reading, and decides nothing.
    pub name: Option<String>,
    pub ci: Option<Ci>,
    /// Names the exact credential without revealing it.
    pub credential: Sha256,
    pub source: Source,
    /// How it saw the workspaces that it is about to change.
    pub expects: Expectations,
    pub grounds: Grounds,
}

/// What its rights rest on in the database. A statement that checks these need not follow a lookup of the rights.
#[derive(Clone, Debug, Default)]
pub struct Grounds {
    /// The hashes of the tokens that must still work.
    pub tokens: Vec<Sha256>,
    /// The stamp of the grants, if any of them count.
    pub grants: Option<Uuid>,
}

/// A principal as it is printed: `oidc:corp:8f3a (ann@example.com)`.
pub fn with_name(principal: &str, name: &Option<String>) -> String {
    name.as_ref().map_or_else(|| principal.to_owned(), |name| format!("{principal} ({name})"))
}

/// The principal in what [`with_name`] printed.
pub fn without_name(printed: &str) -> &str {
    printed.split_once(" (").filter(|_| printed.ends_with(')')).map_or(printed, |(principal, _)| principal)
}

impl Actor {
    pub fn new(principal: String, credential: Sha256, source: Source) -> Self {
        Self {
            principal,
            name: None,
            ci: None,
            credential,
            source,
            expects: Expectations::default(),
            grounds: Grounds::default(),
        }
    }

    /// The server, acting by itself.
    pub fn system() -> Self {
        let source = Source { request_id: Uuid::new_v4(), address: None };
        Self::new("system".into(), [0; 32], source)
    }

    pub fn ci_run(&self) -> Option<&str> {
        self.ci.as_ref()?.run.as_deref()
    }
}
