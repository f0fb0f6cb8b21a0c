//! The one way to make an HTTP client.

mod fetch;
pub mod oidc;
pub mod webhook;

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, ensure};
pub use fetch::{fetch_json, fetch_json_patiently, read_json};
use reqwest::{NoProxy, Proxy};

/// It follows no redirect: one could carry a credential elsewhere, or turn a write into a read.
#[expect(clippy::disallowed_methods)]
pub fn client() -> reqwest::ClientBuilder {
    let builder = reqwest::Client::builder()
        .user_agent(concat!("statehouse/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(10));
    proxies().fold(builder.no_proxy(), reqwest::ClientBuilder::proxy)
}

/// The usual variables, except that loopback is always reached directly, as Terraform and OpenTofu reach it.
/// Plain HTTP is allowed there because nothing leaves the machine, and a proxy would be shown each token.
fn proxies() -> impl Iterator<Item = Proxy> {
    let variable = |name: &str| std::env::var(name).or_else(|_| std::env::var(name.to_lowercase())).ok();
    let direct =
        NoProxy::from_string(&format!("localhost,127.0.0.0/8,::1,{}", variable("NO_PROXY").unwrap_or_default()));
    let named = [
        variable("HTTP_PROXY").map(Proxy::http),
        variable("HTTPS_PROXY").map(Proxy::https),
        variable("ALL_PROXY").map(Proxy::all),
    ];
    named.into_iter().flatten().flatten().map(move |proxy| proxy.no_proxy(direct.clone()))
}

/// A client that trusts the authorities in `ca_file` in place of the system's.
pub fn client_trusting(ca_file: Option<&Path>) -> Result<reqwest::ClientBuilder> {
    let Some(path) = ca_file else { return Ok(client()) };
    let pem = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let authorities = reqwest::Certificate::from_pem_bundle(&pem).unwrap_or_default();
    ensure!(!authorities.is_empty(), "{} holds no PEM certificate", path.display());
    Ok(client().tls_certs_only(authorities))
}
