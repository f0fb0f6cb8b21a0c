//! The one map from errors to HTTP answers.

use axum::{
    Json,
    extract::Request,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;

use crate::{
    api::problem::{Problem, status_of},
    domain::{
        error::{Code, Error},
        lock_body::LockBody,
    },
};

#[derive(Serialize)]
struct Answer<'a> {
    #[serde(flatten)]
    holder: Option<&'a LockBody>,
    #[serde(flatten)]
    problem: Problem,
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = status_of(self.code);
        let problem = Problem::from(&self);
        let mut response = (status, Json(Answer { holder: self.holder.as_deref(), problem })).into_response();
        let mut set = |name, value| response.headers_mut().insert(name, HeaderValue::from_static(value));
        set(header::CONTENT_TYPE, "application/problem+json");
        match status {
            StatusCode::UNAUTHORIZED => {
                set(header::WWW_AUTHENTICATE, r#"Bearer realm="statehouse", Basic realm="statehouse""#)
            }
            StatusCode::SERVICE_UNAVAILABLE => set(header::RETRY_AFTER, "10"),
            _ => None,
        };
        // For the layers that audit and log it.
        response.extensions_mut().insert(self);
        response
    }
}

/// A client takes 404 for "no state" and plans to create everything, so a mistyped address gets 400.
pub async fn unknown_address(request: Request) -> Error {
    if request.uri().path().starts_with("/api/v1/") && !request.uri().path().starts_with("/api/v1/state/") {
        return Error::not_found("There is no such route. /openapi.yaml lists them.");
    }
    Error::new(Code::UnknownAddress, "This is not an address of this server. A state is at /state/PROJECT/WORKSPACE.")
}
