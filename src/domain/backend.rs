//! What a client is told about a workspace's addresses. Never a credential: one in a backend block is copied into
//! `.terraform` and plan files.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use uuid::Uuid;

use super::{
    error::{Code, Error, Result},
    names::Target,
};

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'_').remove(b'-');
const NAME: &AsciiSet = &SEGMENT.remove(b'/');

const SESSION_PREFIX: &str = "statehouse-";

/// What `exec` says about its run, in the Basic user name: `statehouse-UUID`, then `@PROJECT/WORKSPACE` if it was
/// given one. Unlike the addresses, the user name reaches the server even when the backend block has addresses of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct ExecMark {
    /// Its heartbeats vouch for the locks that are taken under this mark.
    pub session: Uuid,
    /// The only workspace that the run may lock and write.
    pub target: Option<Target>,
}

impl ExecMark {
    pub fn user_name(&self) -> String {
        let target = self.target.as_ref().map(|target| format!("@{target}")).unwrap_or_default();
        format!("{SESSION_PREFIX}{}{target}", self.session)
    }

    pub fn of(user_name: &str) -> Option<Self> {
        let mark = user_name.strip_prefix(SESSION_PREFIX)?;
        Some(match mark.split_once('@') {
            Some((session, target)) => Self { session: session.parse().ok()?, target: Some(target.parse().ok()?) },
            None => Self { session: mark.parse().ok()?, target: None },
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
         that you mean, or take the addresses out of the backend block and run `init -reconfigure`."
    );
    Error::new(Code::WrongWorkspace, detail)
}

/// As one segment of a path, or a value in a query.
pub fn encoded(text: &str) -> String {
    utf8_percent_encode(text, SEGMENT).to_string()
}

pub fn state_address(url: &str, target: &Target) -> String {
    format!("{url}/state/{}/{}", target.project, utf8_percent_encode(&target.workspace, NAME))
}

pub fn outputs_address(url: &str, target: &Target) -> String {
    format!("{url}/outputs/{}/{}", target.project, utf8_percent_encode(&target.workspace, NAME))
}

/// The workspace behind either address. The host is not compared, since one server has many names.
pub fn target_of(address: &str) -> Option<Target> {
    let url = url::Url::parse(address).ok()?;
    let path = url.path();
    let starts = ["/state/", "/outputs/"].into_iter().filter_map(|marker| Some(path.find(marker)? + marker.len()));
    percent_decode_str(&path[starts.min()?..]).decode_utf8().ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_leads_back_to_its_workspace() {
        let target: Target = "state/outputs/本番".parse().unwrap();
        for address in
            [state_address("https://x.example/tf", &target), outputs_address("http://u:p@x", &target) + "/?a=b"]
        {
            assert_eq!(target_of(&address), Some(target.clone()), "{address}");
        }
        for foreign in ["https://gitlab.example/api/v4/projects/1/terraform/state/net", "state/a/b", "https://x/a/b"] {
            assert_eq!(target_of(foreign), None, "{foreign}");
        }
    }
}
