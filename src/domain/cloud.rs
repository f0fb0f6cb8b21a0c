//! Names as a `cloud` or `remote` block spells them. Clients refuse a `/` in a name, and `cloud` refuses `default`.

use url::{Host, Url};

use super::{
    error::{Code, Error, Result},
    names::{ProjectName, Target},
    text::excerpt,
};

/// Where the API that these blocks call begins.
pub const API: &str = "/api/v2";
const DEFAULT: &str = "default~";
/// The name under which clients know a loopback server that has no certificate.
const LOOPBACK_LABEL: &str = "statehouse.localhost";

/// A workspace's name in a block.
pub fn cloud_name(workspace: &str) -> String {
    if workspace == "default" { DEFAULT.to_owned() } else { workspace.replace('/', "~") }
}

/// A part of a name, as this server spells it.
pub fn with_slashes(text: &str) -> String {
    text.replace('~', "/")
}

/// An organization may have capitals, and a project may not.
pub fn project_of(organization: &str) -> Result<ProjectName> {
    organization.to_ascii_lowercase().parse()
}

pub fn target_of(organization: &str, name: &str) -> Result<Target> {
    if name.ends_with('~') && name != DEFAULT {
        let detail =
            format!("\"{}\" is not a workspace name: '~' stands for '/', and cannot end one.", excerpt(name, 80));
        return Err(Error::new(Code::InvalidName, detail));
    }
    Ok(Target { project: project_of(organization)?, workspace: with_slashes(name.trim_end_matches('~')).parse()? })
}

/// Whether clients can find the server at `url` by its name alone. They ask only over HTTPS, and only at the root.
pub fn is_discoverable(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| url.scheme() == "https" && url.path() == "/")
}

/// The `hostname` for the server at `url`. For one that is not discoverable, it is the label of a `host` block.
pub fn hostname(url: &str) -> String {
    if is_discoverable(url) {
        return url.trim_start_matches("https://").to_owned();
    }
    match Url::parse(url).ok().as_ref().and_then(Url::host) {
        Some(Host::Domain(name)) if name != "localhost" => name.to_owned(),
        Some(Host::Ipv4(address)) if !address.is_loopback() => address.to_string(),
        _ => LOOPBACK_LABEL.to_owned(),
    }
}

/// The variable from which clients take their token for `hostname`. A port stays as it is, colon and all.
pub fn token_variable(hostname: &str) -> String {
    format!("TF_TOKEN_{}", hostname.replace('-', "__").replace('.', "_"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_survives_the_round_trip() {
        for (name, spelled) in [("eu/vpc", "eu~vpc"), ("default", "default~"), ("default/a", "default~a"), ("é", "é")]
        {
            assert_eq!(cloud_name(name), spelled);
            assert_eq!(target_of("Acme", spelled).unwrap().to_string(), format!("acme/{name}"));
        }
        for bad in ["a~", "~a", "a~~b", "a~..", "default~~", "a:b"] {
            assert_eq!(target_of("acme", bad).unwrap_err().code, Code::InvalidName, "{bad}");
        }
    }

    #[test]
    fn only_a_discoverable_server_keeps_its_port() {
        for (url, variable) in [
            ("https://state.my-corp.example", "TF_TOKEN_state_my__corp_example"),
            ("https://localhost:8443", "TF_TOKEN_localhost:8443"),
            ("https://corp.example:8443/state", "TF_TOKEN_corp_example"),
            ("http://127.0.0.1:8080", "TF_TOKEN_statehouse_localhost"),
        ] {
            assert_eq!(token_variable(&hostname(url)), variable);
        }
    }
}
