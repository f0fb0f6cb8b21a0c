//! One registration gives both a route and its entry in the OpenAPI file. The bodies are HCP Terraform's, and are not
//! described again.

use axum::{
    Router,
    handler::Handler,
    http::Method,
    routing::{MethodRouter, on},
};
use serde_json::{Value, json};
use utoipa::openapi::OpenApi;

use super::answers::JSON_API;
use crate::http::shared::Shared;

pub struct Route {
    method: Method,
    path: String,
    handler: MethodRouter<Shared>,
    id: &'static str,
    summary: &'static str,
    status: u16,
    media_type: Option<&'static str>,
}

impl Route {
    pub fn new<T: 'static>(method: Method, path: &str, handler: impl Handler<T, Shared>) -> Self {
        let handler = on(method.clone().try_into().expect("it is a common method"), handler);
        Self { method, path: path.to_owned(), handler, id: "", summary: "", status: 200, media_type: Some(JSON_API) }
    }

    pub fn named(self, id: &'static str, summary: &'static str) -> Self {
        Self { id, summary, ..self }
    }

    pub fn answering(self, status: u16, media_type: Option<&'static str>) -> Self {
        Self { status, media_type, ..self }
    }

    fn operation(&self) -> Value {
        let names = self.path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
        let parameter = |name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } });
        let content = |media_type: &str| json!({ media_type: { "schema": { "type": "object" } } });
        let mut operation = json!({
            "operationId": self.id,
            "summary": self.summary,
            "parameters": names.map(parameter).collect::<Vec<_>>(),
            "responses": {
                self.status.to_string(): { "description": "Done", "content": self.media_type.map_or(json!({}), content) },
                "default": { "description": "A JSON:API error, with a stable `code`", "content": content(JSON_API) },
            },
        });
        if !self.method.is_safe() {
            operation["requestBody"] = json!({ "content": content(JSON_API) });
        }
        operation
    }
}

pub fn router(routes: Vec<Route>) -> Router<Shared> {
    routes.into_iter().fold(Router::new(), |router, route| router.route(&route.path, route.handler))
}

pub fn description(open: Vec<Route>, guarded: Vec<Route>) -> OpenApi {
    let mut paths = json!({});
    for (route, is_open) in open.iter().map(|it| (it, true)).chain(guarded.iter().map(|it| (it, false))) {
        let operation = &mut paths[&route.path][route.method.as_str().to_lowercase()];
        *operation = route.operation();
        if is_open {
            operation["security"] = json!([{}]);
        }
    }
    let mut document = OpenApi::default();
    document.paths = serde_json::from_value(paths).expect("they are valid paths");
    document
}
