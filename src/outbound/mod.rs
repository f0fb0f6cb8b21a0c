//! The one way to make an HTTP client.

use std::time::Duration;

/// It follows no redirect: one could carry a credential elsewhere, or turn a write into a read.
#[expect(clippy::disallowed_methods)]
pub fn client() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .user_agent(concat!("statehouse/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(10))
}
