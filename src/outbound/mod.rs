//! The one way to make an HTTP client.

mod fetch;
pub mod oidc;
pub mod webhook;

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, ensure};
pub use fetch::{fetch_json, read_json};

/// It follows no redirect: one could carry a credential elsewhere, or turn a write into a read.
#[expect(clippy::disallowed_methods)]
pub fn client() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .user_agent(concat!("statehouse/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(10))
}

/// A client that trusts the authorities in `ca_file` in place of the system's.
pub fn client_trusting(ca_file: Option<&Path>) -> Result<reqwest::ClientBuilder> {
    let Some(path) = ca_file else { return Ok(client()) };
    let pem = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let authorities = reqwest::Certificate::from_pem_bundle(&pem).unwrap_or_default();
    ensure!(!authorities.is_empty(), "{} holds no PEM certificate", path.display());
    Ok(client().tls_certs_only(authorities))
}
