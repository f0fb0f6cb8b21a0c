//! What a client is told about a workspace's addresses. Never a credential: one in a backend block is copied into
//! `.terraform` and plan files.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::names::Target;

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'_').remove(b'-');
const NAME: &AsciiSet = &SEGMENT.remove(b'/');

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
