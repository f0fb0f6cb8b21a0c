//! Names the query parameters that an operation does not know. Programs rely on their being ignored, but a mistyped
//! filter then returns everything, and nothing else would tell.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use axum::{
    Extension,
    body::{Body, to_bytes},
    extract::{Request, State},
    http::{HeaderValue, header},
    middleware::Next,
    response::Response,
};
use utoipa::openapi::{OpenApi, RefOr, path::ParameterIn};

use super::common::Verbatim;
use crate::{
    api::problem::IGNORED_PARAMETERS_HEADER,
    domain::{
        backend::encoded,
        error::{Error, Result},
        text::excerpt,
    },
    http::middleware::operation::{Operation, operations},
};

const MOST_NAMED: usize = 10;

/// By operation, from the same description that `openapi.yaml` is made of.
pub struct KnownParameters(HashMap<String, Vec<String>>);

impl KnownParameters {
    pub fn new(mut document: OpenApi) -> Self {
        let known = operations(&mut document).filter_map(|(_, _, operation)| {
            let names = operation.parameters.iter().flatten().filter_map(|parameter| match parameter {
                RefOr::T(it) if it.parameter_in == ParameterIn::Query => Some(it.name.clone()),
                _ => None,
            });
            Some((operation.operation_id.clone()?, names.collect()))
        });
        Self(known.collect())
    }
}

fn ignored(known: &KnownParameters, operation: &Operation, query: &str) -> Vec<String> {
    let Some(known) = known.0.get(&operation.action) else { return Vec::new() };
    let names = url::form_urlencoded::parse(query.as_bytes()).map(|(name, _)| name.into_owned());
    let unknown: BTreeSet<_> = names.filter(|name| !known.contains(name)).collect();
    unknown.iter().take(MOST_NAMED).map(|name| excerpt(name, 40)).collect()
}

pub async fn name_ignored(
    State(known): State<Arc<KnownParameters>>,
    Extension(operation): Extension<Operation>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let names = request.uri().query().map(|query| ignored(&known, &operation, query)).unwrap_or_default();
    let response = next.run(request).await;
    if names.is_empty() {
        return Ok(response);
    }
    let (mut parts, body) = response.into_parts();
    let listed = names.iter().map(|name| encoded(name)).collect::<Vec<_>>().join(", ");
    parts.headers.insert(IGNORED_PARAMETERS_HEADER, HeaderValue::try_from(listed).map_err(Error::internal)?);
    let is_json = parts.headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
    if !is_json || parts.extensions.get::<Verbatim>().is_some() {
        return Ok(Response::from_parts(parts, body));
    }

    // Every other answer is an object. It is not parsed again, which would round its numbers.
    let object = to_bytes(body, usize::MAX).await.map_err(Error::internal)?;
    let members = object.strip_prefix(b"{").ok_or_else(|| Error::internal("an answer is not an object"))?;
    let start =
        format!(r#"{{"ignored_parameters":{}{}"#, serde_json::json!(names), if members == b"}" { "" } else { "," });
    parts.headers.remove(header::CONTENT_LENGTH);
    Ok(Response::from_parts(parts, Body::from([start.as_bytes(), members].concat())))
}
