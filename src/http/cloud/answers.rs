//! Gives every answer the form that these clients need. They hide the text of some statuses, and misread others.

use axum::{
    Json,
    body::Body,
    extract::Request,
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use crate::{
    api::problem::status_of,
    domain::{
        cloud::API,
        error::{Code, Error},
    },
};

pub const JSON_API: &str = "application/vnd.api+json";

/// A `cloud` block needs this version. It saves during an apply only while every answer names an interval.
const ALWAYS: [(&str, &str); 2] = [("tfp-api-version", "2.5"), ("x-terraform-snapshot-interval", "20")];

pub async fn render(request: Request, next: Next) -> Response {
    if !request.uri().path().strip_prefix(API).is_some_and(|rest| rest.starts_with('/')) {
        return next.run(request).await;
    }
    let has_token = request.headers().contains_key(header::AUTHORIZATION);
    let mut response = next.run(request).await;
    if let Some(error) = response.extensions().get::<Error>() {
        let status = status_for(error.code, has_token);
        let body = errors(status, &error.code.to_string(), &detail_for(error)).to_string();
        *response.status_mut() = status;
        *response.body_mut() = Body::from(body);
        response.headers_mut().remove(header::CONTENT_LENGTH);
    }
    let headers = response.headers_mut();
    if headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().ends_with(b"json")) {
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(JSON_API));
    }
    for (name, value) in ALWAYS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    response
}

fn status_for(code: Code, has_token: bool) -> StatusCode {
    match (code, status_of(code)) {
        // Clients wait for a lock only on 409, and have texts of their own for it.
        (Code::Locked | Code::NotEmpty, _) => StatusCode::CONFLICT,
        // They would repeat a 500 for six minutes.
        (Code::Damaged, _) | (_, StatusCode::CONFLICT) => StatusCode::UNPROCESSABLE_ENTITY,
        // Of a 401 they show only "unauthorized".
        (_, StatusCode::UNAUTHORIZED) if has_token => StatusCode::FORBIDDEN,
        (_, status) => status,
    }
}

fn detail_for(error: &Error) -> String {
    match error.code {
        Code::UnknownAddress | Code::MethodNotAllowed => {
            "Statehouse does not support this request. It keeps workspaces, states, locks and outputs, and has no \
             remote runs, variables, teams or registry. Runs happen where the client is."
                .to_owned()
        }
        code if status_of(code) == StatusCode::UNAUTHORIZED => format!(
            "{} Run `terraform login` or `tofu login` with the block's hostname, or put a new token where this one \
             came from. A `token` in the block, or a TF_TOKEN_ variable, is used in place of a login.",
            error.detail
        ),
        _ => error.detail.clone(),
    }
}

/// With a number for `status`, clients would show none of it.
fn errors(status: StatusCode, code: &str, detail: &str) -> Value {
    json!({ "errors": [{ "status": status.as_str(), "code": code, "title": status.canonical_reason(), "detail": detail }] })
}

/// These very words make a client send its state inline. It is a step of every write, so it is no refusal to audit.
pub fn ask_for_state() -> Response {
    let status = StatusCode::UNPROCESSABLE_ENTITY;
    let detail = "param is missing or the value is empty: state";
    (status, Json(errors(status, &Code::InvalidRequest.to_string(), detail))).into_response()
}

/// Adds `advice` to an error with this code.
pub fn advising(code: Code, advice: &str) -> impl FnOnce(Error) -> Error {
    move |mut error| {
        if error.code == code {
            error.detail += &format!(" {advice}");
        }
        error
    }
}
