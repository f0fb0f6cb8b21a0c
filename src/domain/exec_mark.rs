//! What `exec` tells the server about its run.
//!
//! The mark travels with the credential, and so arrives even when a backend block has addresses of its own. For the
//! `http` backend it is the Basic user name. A `cloud` or `remote` block sends only a token, so there it stands before
//! the token, with a colon between them.

use uuid::Uuid;

use super::{
    error::{Code, Error, Result},
    lock::MAX_WAIT_SECONDS,
    lock_body::Work,
    names::Target,
};

const PREFIX: &str = "statehouse-";

#[derive(Clone, Debug, PartialEq)]
pub struct ExecMark {
    /// Its heartbeats vouch for the locks that are taken under this mark.
    pub session: Uuid,
    /// The only workspace that the run may lock and write.
    pub target: Option<Target>,
    /// The `http` backend says this by itself.
    pub work: Option<Work>,
    /// Seconds to queue for a lock. The `http` backend has them in its lock's address.
    pub wait: u64,
}

impl ExecMark {
    /// `statehouse-UUID`, then `@PROJECT/WORKSPACE` if it has one.
    pub fn user_name(&self) -> String {
        let target = self.target.as_ref().map(|target| format!("@{target}")).unwrap_or_default();
        format!("{PREFIX}{}{target}", self.session)
    }

    /// The user name, then the work, like `;plan`, and `;wait=SECONDS` where they apply, then `:TOKEN`.
    pub fn before(&self, token: &str) -> String {
        let work = self.work.map(|work| format!(";{work}")).unwrap_or_default();
        let wait = if self.wait > 0 { format!(";wait={}", self.wait) } else { String::new() };
        format!("{}{work}{wait}:{token}", self.user_name())
    }

    pub fn of(text: &str) -> Option<Self> {
        let mut parts = text.strip_prefix(PREFIX)?.split(';');
        let run = parts.next()?;
        let (session, target) = match run.split_once('@') {
            Some((session, target)) => (session, Some(target.parse().ok()?)),
            None => (run, None),
        };
        let options: Vec<_> = parts.collect();
        let wait = options.iter().find_map(|option| option.strip_prefix("wait=")?.parse().ok()).unwrap_or(0);
        Some(Self {
            session: session.parse().ok()?,
            target,
            work: options.iter().find_map(|option| option.parse().ok()),
            wait: MAX_WAIT_SECONDS.min(wait),
        })
    }

    pub fn check_covers(&self, addressed: &Target) -> Result<()> {
        match &self.target {
            Some(named) if named != addressed => Err(wrong_workspace(named, &addressed.to_string())),
            _ => Ok(()),
        }
    }
}

pub fn wrong_workspace(named: &Target, addressed: &str) -> Error {
    let detail = format!(
        "This run was started for {named}, but its backend names {addressed}. Give `statehouse exec` the workspace \
         that you mean. Or else, with a `cloud` or `remote` block, select that workspace; with `http`, \
         take the addresses out of the backend block and run `init -reconfigure`."
    );
    Error::new(Code::WrongWorkspace, detail)
}
