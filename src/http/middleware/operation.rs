//! Names what a request asks for, for the audit trail, the log and the metrics.

use std::collections::HashMap;

use axum::{
    extract::{MatchedPath, Request},
    http::Method,
    response::Response,
};
use percent_encoding::percent_decode_str;
use utoipa::openapi::OpenApi;

use crate::{domain::scope::Scope, http::address::BackendAddress};

#[derive(Clone, Debug)]
pub struct Operation {
    pub action: String,
    pub scope: Scope,
}

impl Operation {
    /// A request that names its workspace by ID, or in its body, has its scope put on the answer.
    pub fn scope_of<'a>(&'a self, answer: &'a Response) -> &'a Scope {
        answer.extensions().get().unwrap_or(&self.scope)
    }
}

/// A REST operation's action is its ID in the OpenAPI file.
pub struct Actions(HashMap<(Method, String), String>);

/// What a `cloud` or `remote` block does is named as it is for the other routes, however it names the workspace.
fn action_of(operation_id: &str) -> String {
    operation_id.trim_start_matches("cloud.").trim_end_matches("_by_id").to_owned()
}

impl Actions {
    pub fn new(document: &OpenApi) -> Self {
        let mut document = document.clone();
        let named = operations(&mut document)
            .filter_map(|(method, path, it)| Some(((method, path), action_of(it.operation_id.as_ref()?))));
        Self(named.collect())
    }

    pub fn operation(&self, request: &Request) -> Operation {
        let path = request.uri().path();
        if let Some(address) = BackendAddress::of(path) {
            return Operation { action: address.action(request.method()).to_owned(), scope: address.scope() };
        }
        let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
        let method = if request.method() == Method::HEAD { Method::GET } else { request.method().clone() };
        let segment = |name| {
            let (_, value) = route.split('/').zip(path.split('/')).find(|(pattern, _)| *pattern == name)?;
            percent_decode_str(value).decode_utf8().ok()
        };
        let action = match (route.starts_with("/ui"), &method) {
            (true, &Method::POST) => format!("console.{}", route.rsplit('/').next().unwrap_or_default()),
            (true, _) => "console.view".to_owned(),
            (false, _) => self.0.get(&(method, route.to_owned())).map_or("other", String::as_str).to_owned(),
        };
        Operation {
            action,
            scope: Scope {
                project: segment("{project}").and_then(|name| name.parse().ok()),
                workspace: segment("{workspace}").and_then(|name| name.parse().ok()),
            },
        }
    }
}

pub fn operations(
    document: &mut OpenApi,
) -> impl Iterator<Item = (Method, String, &mut utoipa::openapi::path::Operation)> {
    document.paths.paths.iter_mut().flat_map(|(path, item)| {
        let methods = [
            (Method::GET, &mut item.get),
            (Method::HEAD, &mut item.head),
            (Method::POST, &mut item.post),
            (Method::PUT, &mut item.put),
            (Method::PATCH, &mut item.patch),
            (Method::DELETE, &mut item.delete),
        ];
        methods.into_iter().filter_map(move |(method, operation)| Some((method, path.clone(), operation.as_mut()?)))
    })
}
