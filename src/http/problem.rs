//! The one map from errors to HTTP answers.

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;

use crate::{
    api::problem::{Problem, status_of},
    domain::{error::Error, lock_body::LockBody},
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
        let (status, problem) = (status_of(self.code), Problem::from(&self));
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
