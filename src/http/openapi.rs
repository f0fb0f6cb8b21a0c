//! The OpenAPI description, assembled from the same registrations as the routes.

use std::sync::LazyLock;

use axum::{http::header, response::IntoResponse};
use utoipa::{
    OpenApi as _,
    openapi::{
        Content, OpenApi, Ref, ResponseBuilder,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{api, backend, cloud, middleware::operation::operations, oauth, shared::Shared, status};
use crate::api::problem::Problem;

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "Statehouse", description = "Remote state for Terraform and OpenTofu: the `http` backend below `/state`, and `cloud` and `remote` blocks below `/api/v2`. \
        Below `/api/v1`, a query parameter that an operation does not know is ignored, and named in the header \
        `Statehouse-Ignored-Parameters` and in the answer's field `ignored_parameters`. \
        To tie a repair, rename, deletion or purge to what you have seen, send the header \
        `Statehouse-Expect: PROJECT/WORKSPACE=STAMP` with the workspace's `stamp`: if it has another by then, the answer is 409."),
    components(schemas(Problem)),
    security(("bearer" = []), ("basic" = [])),
)]
struct Frame;

pub fn document() -> OpenApi {
    let parts = [
        backend::description(),
        cloud::description(),
        api::routes().into_openapi(),
        oauth::routes().into_openapi(),
        status::routes().into_openapi(),
        routes().into_openapi(),
    ];
    let mut document = parts.into_iter().fold(Frame::openapi(), OpenApi::merge_from);
    document.info.license = None;

    let components = document.components.get_or_insert_default();
    components.add_security_scheme("bearer", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    components.add_security_scheme("basic", SecurityScheme::Http(Http::new(HttpAuthScheme::Basic)));
    let problem = ResponseBuilder::new()
        .description("A problem, whose `code` is stable and whose `detail` says what to do")
        .content("application/problem+json", Content::new(Some(Ref::from_schema_name("Problem"))));
    components.responses.insert("Problem".into(), problem.into());

    for (_, _, operation) in operations(&mut document) {
        operation.responses.responses.entry("default".into()).or_insert(Ref::from_response_name("Problem").into());
        operation.tags = operation.operation_id.as_ref().and_then(|id| Some(vec![id.split_once('.')?.0.to_owned()]));
    }
    document
}

pub fn openapi_yaml() -> &'static str {
    static YAML: LazyLock<String> = LazyLock::new(|| document().to_yaml().expect("the description is plain data"));
    &YAML
}

/// This description
#[utoipa::path(get, path = "/openapi.yaml", operation_id = "server.openapi", security(()),
    responses((status = 200, description = "OpenAPI 3.1", content_type = "application/yaml")))]
async fn openapi() -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/yaml")], openapi_yaml())
}

pub fn routes() -> OpenApiRouter<Shared> {
    OpenApiRouter::new().routes(routes!(openapi))
}
