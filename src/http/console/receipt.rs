//! The answer of a form that has acted. It is always a redirect, so that a reload does not send the form again.

use axum::{
    Extension,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};

use crate::domain::error::Result;

pub const NOTHING_EDITED: &str = "Nothing was edited, so nothing was saved. This page shows how things stand now.";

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

    /// What is left to say of it once it is no longer fresh.
    pub fn faded(self) -> Option<Self> {
        self.secret?;
        Some(Self::new(self.page, "A new secret is shown for one minute only. If you missed it, make another."))
    }
}

/// `posting` turns this into the redirect.
impl IntoResponse for Receipt {
    fn into_response(self) -> Response {
        Extension(self).into_response()
    }
}
