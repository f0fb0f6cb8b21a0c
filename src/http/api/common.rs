//! Parameters and answers that several operations share.

use axum::{
    Extension,
    http::header,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::service::Held;

/// The answer of an action that has nothing to report.
#[derive(Serialize, ToSchema)]
pub struct Done {}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Why {
    /// For the audit trail.
    pub reason: Option<String>,
}

/// A state's exact bytes.
pub struct StateFile(pub Held<Bytes>);

impl IntoResponse for StateFile {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, "application/json")], Extension(Verbatim), self.0).into_response()
    }
}

/// Marks an answer whose bytes must stay as they are.
#[derive(Clone)]
pub struct Verbatim;
