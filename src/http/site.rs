//! The address at which a caller sees the server.

use axum::{extract::FromRequestParts, http::request::Parts};

use super::shared::Shared;
use crate::{
    config::base_url,
    domain::error::{Error, Result},
};

pub struct SiteUrl(pub String);

impl FromRequestParts<Shared> for SiteUrl {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Result<Self> {
        Self::of(parts, app)
    }
}

impl SiteUrl {
    pub fn of(parts: &Parts, app: &Shared) -> Result<Self> {
        let text = |name: &str| parts.headers.get(name).and_then(|value| value.to_str().ok());
        let is_tls = app.settings.tls_cert.is_some() || text("x-forwarded-proto") == Some("https");
        let host = parts.uri.authority().map(|it| it.as_str()).or(text("host")).unwrap_or_default();
        let seen = || base_url(&format!("{}://{host}", if is_tls { "https" } else { "http" })).ok();
        let url = app.settings.public_url.clone().or_else(seen);
        url.map(Self).ok_or_else(|| Error::invalid("The Host header is not valid."))
    }
}
