//! Showing values on a page, or hiding them again.

use askama::Template;
use axum::{extract::FromRequestParts, http::request::Parts};

use super::{frame::Frame, header::Header};
use crate::{
    authz::{Browse, Permit},
    domain::error::{Error, Result},
    http::shared::Shared,
    service::history::Sight,
};

fn asks_for_values(frame: &Frame) -> bool {
    frame.fields.get("values") == "true"
}

/// With values if the address asks for them and the visitor may see them, so that a reader's link opens for a viewer.
pub struct Viewing(pub Sight);

impl FromRequestParts<Shared> for Viewing {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Result<Self> {
        let frame = Frame::from_request_parts(parts, app).await?;
        let permit = Permit::<Browse>::from_request_parts(parts, app).await?;
        let reading = frame.principal.permit(permit.target()).ok().filter(|_| asks_for_values(&frame));
        Ok(Self(reading.map_or(Sight::Shapes(permit), Sight::Values)))
    }
}

/// The link by which a reader asks for values, or hides them again.
#[derive(Template)]
#[template(path = "parts/reveal.html")]
pub struct Reveal {
    href: Option<String>,
    pub is_shown: bool,
    is_withheld: bool,
}

impl Reveal {
    pub fn new(frame: &Frame, header: &Header, sight: &Sight) -> Self {
        let is_shown = sight.shows_values();
        Self {
            href: header.is_reader.then(|| frame.with("values", if is_shown { "" } else { "true" })),
            is_shown,
            is_withheld: asks_for_values(frame) && !is_shown,
        }
    }
}
