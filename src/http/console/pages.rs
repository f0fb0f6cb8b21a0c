//! Makes a page for a request that did not ask for it: the one that a form was on.

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    extract::Request,
    http::Uri,
    response::{IntoResponse, Response},
};
use tower::ServiceExt;

use super::{fields::FormFields, form::Refusal, frame::Frame};
use crate::{domain::error::Error, http::shared::Shared};

#[derive(Clone)]
pub struct Pages {
    pub app: Shared,
    /// The routes behind the gate, without the gate.
    pub routes: Router,
}

impl Pages {
    /// As a GET of `address` by the same visitor would, with the same checks of access.
    pub async fn show(&self, visit: &Frame, address: &str, refusal: Option<Arc<Refusal>>) -> Response {
        let Ok(uri) = address.parse::<Uri>() else { return Error::not_found("There is no such page.").into_response() };
        let fields = FormFields::parse(uri.query().unwrap_or_default().as_bytes());
        let frame = Frame { refusal, ..visit.at(uri.path(), fields) };
        let mut request = Request::new(Body::empty());
        *request.uri_mut() = uri;
        frame.attach_to(request.extensions_mut());
        self.routes.clone().oneshot(request).await.into_response()
    }
}
