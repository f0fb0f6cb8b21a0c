//! The address at which the browser sees the server, and the cookies that go with it.

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, HeaderName, header, request::Parts},
};

use crate::{
    config::base_url,
    domain::error::{Error, Result},
    http::shared::Shared,
};

pub const SIGN_IN: &str = "statehouse";
pub const ATTEMPT: &str = "statehouse-attempt";

pub struct Site {
    pub url: String,
    headers: HeaderMap,
}

impl FromRequestParts<Shared> for Site {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Result<Self> {
        let text = |name: &str| parts.headers.get(name).and_then(|value| value.to_str().ok());
        let is_tls = app.settings.tls_cert.is_some() || text("x-forwarded-proto") == Some("https");
        let host = parts.uri.authority().map(|it| it.as_str()).or(text("host")).unwrap_or_default();
        let seen = || base_url(&format!("{}://{host}", if is_tls { "https" } else { "http" })).ok();
        let url = app
            .settings
            .public_url
            .clone()
            .or_else(seen)
            .ok_or_else(|| Error::invalid("The Host header is not valid."))?;
        Ok(Self { url, headers: parts.headers.clone() })
    }
}

impl Site {
    /// Under TLS, a prefix with which no other host can set it.
    fn name_and_scope(&self, name: &str) -> (String, &'static str) {
        if self.url.starts_with("https:") {
            (format!("__Host-{name}"), "Path=/; Secure")
        } else {
            (name.to_owned(), "Path=/ui")
        }
    }

    pub fn cookie(&self, name: &str) -> Option<&str> {
        let (name, _) = self.name_and_scope(name);
        let mut lines =
            self.headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
        lines.find_map(|pair| str::from_utf8(pair).ok()?.trim().strip_prefix(&name)?.strip_prefix('='))
    }

    /// Lax, so that a link from elsewhere opens signed in. No GET changes anything.
    pub fn set(&self, name: &str, value: &str, seconds: u64) -> (HeaderName, String) {
        let (name, scope) = self.name_and_scope(name);
        (header::SET_COOKIE, format!("{name}={value}; Max-Age={seconds}; HttpOnly; SameSite=Lax; {scope}"))
    }

    pub fn clear(&self, name: &str) -> (HeaderName, String) {
        self.set(name, "", 0)
    }
}
