//! The answer of a form that has acted. It is always a redirect, so that a reload does not send the form again.

use axum::{
    Extension,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};

use crate::domain::error::Result;

#[derive(Clone, Serialize, Deserialize)]
pub struct Receipt {
    /// Where the visitor goes next.
    pub page: String,
    /// What that page says at its top.
    pub said: String,
    pub warnings: Vec<String>,
    pub secret: Option<String>,
}

pub type Acted = Result<Receipt>;

impl Receipt {
    pub fn new(page: impl Into<String>, said: impl Into<String>) -> Self {
        Self { page: page.into(), said: said.into(), warnings: Vec::new(), secret: None }
    }
}

/// `posting` turns this into the redirect.
impl IntoResponse for Receipt {
    fn into_response(self) -> Response {
        Extension(self).into_response()
    }
}
