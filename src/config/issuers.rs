//! The `[[oidc]]` tables of the configuration file.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use secrecy::SecretString;
use serde::Deserialize;
use url::{Host, Url};

use super::read_secret_file;
use crate::domain::{
    claims::{CERTIFICATE_ISSUER, Conditions},
    names::ProjectName,
};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IssuerConfig {
    pub name: String,
    /// Compared with `iss` exactly: a trailing slash counts.
    pub issuer: String,
    pub audiences: Vec<String>,
    pub admin_claims: Option<Conditions>,
    pub bound_claims: Option<Conditions>,
    #[serde(default = "default::<60>")]
    pub leeway_seconds: u32,
    #[serde(default = "default::<10>")]
    pub key_refetch_seconds: u32,
    pub ca_file: Option<PathBuf>,
    pub jwks_file: Option<PathBuf>,
    pub jwks_url: Option<String>,
    /// A bearer token for fetching keys, which Kubernetes asks for.
    pub token_file: Option<PathBuf>,
    pub client_id: Option<String>,
    pub client_secret: Option<SecretString>,
    client_secret_file: Option<PathBuf>,
    pub scopes: Option<Vec<String>>,
}

fn default<const N: u32>() -> u32 {
    N
}

/// HTTPS, or plain HTTP on loopback.
pub fn is_trustworthy_url(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| match (url.scheme(), url.host()) {
        ("https", Some(_)) | ("http", Some(Host::Domain("localhost"))) => true,
        ("http", Some(Host::Ipv4(address))) => address.is_loopback(),
        ("http", Some(Host::Ipv6(address))) => address.is_loopback(),
        _ => false,
    })
}

/// How a pattern on a claim can tie a token to one customer.
enum Pin {
    /// No wildcard at all.
    Exact,
    /// After this prefix, no wildcard up to this separator.
    Owner(&'static str, char),
    /// A domain with this ending, and no wildcard in it.
    Domain(&'static str),
}

/// For an issuer that all of a vendor's customers share, the claims that can name one of them.
fn tenant_claims(issuer: &str) -> &'static [(&'static str, Pin)] {
    use Pin::*;
    match issuer.trim_start_matches("https://").trim_end_matches('/') {
        "token.actions.githubusercontent.com" => &[
            ("/repository_owner_id", Exact),
            ("/repository_owner", Exact),
            ("/repository_id", Exact),
            ("/enterprise_id", Exact),
            ("/repository", Owner("", '/')),
            ("/sub", Owner("repo:", '/')),
        ],
        "gitlab.com" => &[
            ("/namespace_id", Exact),
            ("/project_id", Exact),
            ("/namespace_path", Owner("", '/')),
            ("/project_path", Owner("", '/')),
            ("/sub", Owner("project_path:", '/')),
        ],
        "accounts.google.com" => &[("/hd", Exact), ("/sub", Exact), ("/email", Domain(".iam.gserviceaccount.com"))],
        "agent.buildkite.com" => &[
            ("/organization_id", Exact),
            ("/organization_slug", Exact),
            ("/pipeline_id", Exact),
            ("/sub", Owner("organization:", ':')),
        ],
        _ => &[],
    }
}

impl Pin {
    fn holds(&self, pattern: &str) -> bool {
        let tenant = match self {
            Self::Exact => Some(pattern),
            Self::Owner(prefix, separator) => {
                pattern.strip_prefix(prefix).and_then(|rest| rest.split(*separator).next())
            }
            Self::Domain(ending) => pattern.rsplit_once('@').and_then(|(_, domain)| domain.strip_suffix(ending)),
        };
        tenant.is_some_and(|tenant| !tenant.is_empty() && !tenant.contains('*'))
    }
}

impl IssuerConfig {
    pub(super) fn all(tables: Option<&toml::Value>) -> Result<Vec<Self>> {
        let issuers: Vec<Self> =
            tables.cloned().map(toml::Value::try_into).transpose().context("in [[oidc]]")?.unwrap_or_default();
        let mut checked = Vec::<Self>::new();
        for issuer in issuers {
            let name = issuer.name.clone();
            ensure!(checked.iter().all(|other| other.name != name), "two [[oidc]] issuers are named {name:?}");
            checked.push(issuer.checked().with_context(|| format!("in [[oidc]] {name:?}"))?);
        }
        Ok(checked)
    }

    fn checked(mut self) -> Result<Self> {
        ensure!(
            self.name.parse::<ProjectName>().is_ok() && self.name != CERTIFICATE_ISSUER,
            "name must be made of a-z, 0-9, '.', '_' and '-', and not be {CERTIFICATE_ISSUER:?}"
        );
        ensure!(
            !self.audiences.is_empty() && self.audiences.iter().all(|it| !it.is_empty()),
            "audiences must not be empty"
        );

        ensure!(self.leeway_seconds <= 600, "leeway_seconds must be 600 at most");
        match (&self.jwks_file, &self.jwks_url) {
            (Some(_), Some(_)) => bail!("set jwks_file or jwks_url, not both"),
            (Some(_), None) => ensure!(!self.issuer.is_empty(), "issuer must not be empty"),
            (None, Some(url)) => ensure!(is_trustworthy_url(url), "jwks_url must be https, or http on loopback"),
            (None, None) => ensure!(is_trustworthy_url(&self.issuer), "issuer must be https, or http on loopback"),
        }
        if let Some(path) = self.client_secret_file.take() {
            ensure!(self.client_secret.is_none(), "set client_secret or client_secret_file, not both");
            self.client_secret = Some(read_secret_file(&path)?);
        }
        self.admin_claims = self.admin_claims.map(Conditions::checked).transpose().context("admin_claims")?;
        self.bound_claims = self.bound_claims.map(Conditions::checked).transpose().context("bound_claims")?;

        let pins = tenant_claims(&self.issuer);
        let is_pinned = |(claim, pin): &(&str, Pin)| {
            self.bound_claims.as_ref().and_then(|it| it.0.get(*claim)).is_some_and(|it| pin.holds(it))
        };
        ensure!(
            pins.is_empty() || pins.iter().any(is_pinned),
            "every customer of {} can get a token for any audience, so bound_claims must name yours, with no wildcard in \
             its name, in one of: {}",
            self.issuer,
            pins.iter().map(|(claim, _)| *claim).collect::<Vec<_>>().join(", ")
        );
        Ok(self)
    }

    /// The spellings of `iss`. Google alone has two.
    pub fn spellings(&self) -> Vec<&str> {
        const GOOGLE: [&str; 2] = ["https://accounts.google.com", "accounts.google.com"];
        if GOOGLE.contains(&self.issuer.as_str()) { GOOGLE.to_vec() } else { vec![&self.issuer] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn starts(issuer: &str, bound: &str) -> bool {
        let bound = if bound.is_empty() { String::new() } else { format!("bound_claims = {{ {bound} }}") };
        let table: toml::Table =
            format!("[[oidc]]\nname = 'x'\nissuer = '{issuer}'\naudiences = ['a']\n{bound}").parse().unwrap();
        IssuerConfig::all(table.get("oidc")).is_ok()
    }

    #[test]
    fn a_shared_issuer_must_be_pinned_to_a_tenant() {
        let github = "https://token.actions.githubusercontent.com";
        for (issuer, bound, expected) in [
            (github, "", false),
            (github, "ref = 'refs/heads/main'", false),
            (github, "repository_owner = 'acme*'", false),
            (github, "sub = 'repo:acme**'", false),
            (github, "repository = '*/infra'", false),
            (github, "repository = 'acme/*'", true),
            (github, "sub = 'repo:acme/**'", true),
            (github, "repository_owner_id = '42'", true),
            ("https://gitlab.com/", "", false),
            ("https://gitlab.com", "project_path = 'acme/**'", true),
            ("https://accounts.google.com", "email = '*@acme.example'", false),
            ("https://accounts.google.com", "hd = 'acme.example'", true),
            ("https://agent.buildkite.com", "sub = 'organization:*:pipeline:x:**'", false),
            ("https://gitlab.acme.example", "", true),
            ("http://id.acme.example", "", false),
            ("http://127.0.0.1:9000", "", true),
        ] {
            assert_eq!(starts(issuer, bound), expected, "{issuer} {bound}");
        }
    }
}
