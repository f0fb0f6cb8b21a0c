//! The address at which the browser sees the server, and the cookies that go with it.

use axum::{
    extract::FromRequestParts,
    http::{HeaderName, header, request::Parts},
};
use cookie::{Cookie, SameSite};

use crate::{
    domain::error::{Error, Result},
    http::{shared::Shared, site::SiteUrl},
};

pub const SIGN_IN: &str = "statehouse";
pub const ATTEMPT: &str = "statehouse-attempt";

pub struct Site {
    pub url: String,
    cookies: Vec<Cookie<'static>>,
}

impl FromRequestParts<Shared> for Site {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Result<Self> {
        Self::of(parts, app)
    }
}

impl Site {
    pub fn of(parts: &Parts, app: &Shared) -> Result<Self> {
        let SiteUrl(url) = SiteUrl::of(parts, app)?;
        // Lossy, so that another application's cookie in another encoding does not hide ours.
        let lines = parts.headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let cookies = lines.flat_map(Cookie::split_parse).flatten().map(Cookie::into_owned).collect();
        Ok(Self { url, cookies })
    }

    pub fn is_secure(&self) -> bool {
        self.url.starts_with("https:")
    }

    /// Under TLS, with the prefix that keeps other hosts from setting it.
    fn full_name(&self, name: &str) -> String {
        if self.is_secure() { format!("__Host-{name}") } else { name.to_owned() }
    }

    pub fn cookie(&self, name: &str) -> Option<&str> {
        let name = self.full_name(name);
        self.cookies.iter().find(|cookie| cookie.name() == name).map(Cookie::value)
    }

    pub fn set(&self, name: &str, value: &str, seconds: u64) -> (HeaderName, String) {
        let cookie = Cookie::build((self.full_name(name), value))
            .max_age(cookie::time::Duration::seconds(seconds as i64))
            .http_only(true)
            // So that a link from elsewhere opens signed in. No GET changes anything.
            .same_site(SameSite::Lax)
            .secure(self.is_secure())
            // The `__Host-` prefix demands the root.
            .path(if self.is_secure() { "/" } else { "/ui" });
        (header::SET_COOKIE, cookie.to_string())
    }

    pub fn clear(&self, name: &str) -> (HeaderName, String) {
        self.set(name, "", 0)
    }
}
