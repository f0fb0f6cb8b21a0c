//! The part of the HCP Terraform API that `cloud` and `remote` blocks use for state. docs/cloud.md says why each answer
//! is what it is.

mod account;
mod answers;
mod documents;
mod ids;
mod lists;
mod locate;
mod locks;
mod outputs;
mod route;
mod states;
mod tags;
mod workspaces;

pub use answers::render;
use axum::{Router, http::Method, middleware::from_fn_with_state};
use utoipa::openapi::OpenApi;

use self::route::Route;
use super::shared::Shared;
use crate::{api::cloud::DISCOVERY_PATH, domain::cloud::API};

fn open() -> Vec<Route> {
    vec![
        Route::new(Method::GET, DISCOVERY_PATH, account::discovery)
            .named("server.discovery", "Find the services that clients use")
            .answering(200, Some("application/json")),
        Route::new(Method::GET, &format!("{API}/ping"), account::ping)
            .named("cloud.server.ping", "Learn the API's version")
            .answering(204, None),
    ]
}

/// A route's method, path, handler, operation ID and summary, and its status unless that is 200.
macro_rules! routes {
    ($($method:ident $path:literal => $handler:path, $id:literal, $summary:literal $(, $status:literal)?;)*) => {
        vec![$(
            Route::new(Method::$method, &format!("{API}{}", $path), $handler)
                .named(concat!("cloud.", $id), $summary)
                $(.answering($status, ($status != 204).then_some(answers::JSON_API)))?
        ),*]
    };
}

fn guarded() -> Vec<Route> {
    routes! {
        GET "/account/details" => account::details, "identity.read", "Show the caller";
        GET "/organizations/{organization}/entitlement-set" => account::entitlements,
            "project.read", "Check that the caller has a role in a project";
        GET "/organizations/{organization}/projects" => account::projects,
            "project.label", "Get the ID for a block's `project`, given as `filter[names]`";

        GET "/organizations/{organization}/workspaces" => workspaces::list, "workspace.list", "List workspaces";
        POST "/organizations/{organization}/workspaces" => workspaces::create,
            "workspace.create", "Create a workspace without a state", 201;
        GET "/organizations/{organization}/workspaces/{name}" => workspaces::open,
            "workspace.read", "Read a workspace, and with `include=outputs` its outputs";
        GET "/workspaces/{id}" => workspaces::open, "workspace.read_by_id", "Read a workspace by its ID";
        PATCH "/organizations/{organization}/workspaces/{name}" => workspaces::update,
            "workspace.update", "Add tags, or set the project. Other settings are not kept";
        PATCH "/workspaces/{id}" => workspaces::update, "workspace.update_by_id", "Update a workspace by its ID";
        DELETE "/organizations/{organization}/workspaces/{name}" => workspaces::delete,
            "workspace.delete", "Delete a workspace, keeping its history", 204;
        DELETE "/workspaces/{id}" => workspaces::delete, "workspace.delete_by_id", "Delete a workspace by its ID", 204;
        POST "/organizations/{organization}/workspaces/{name}/actions/safe-delete" => workspaces::delete_if_empty,
            "workspace.safe_delete", "Delete a workspace whose state is provably empty", 204;
        POST "/workspaces/{id}/actions/safe-delete" => workspaces::delete_if_empty,
            "workspace.safe_delete_by_id", "Delete an empty workspace by its ID", 204;

        GET "/workspaces/{id}/relationships/tags" => tags::list_names, "tag.list", "List the keys of its tags";
        POST "/workspaces/{id}/relationships/tags" => tags::add_names, "tag.add", "Add plain tags", 204;
        DELETE "/workspaces/{id}/relationships/tags" => tags::remove, "tag.remove", "Remove tags", 204;
        GET "/workspaces/{id}/tag-bindings" => tags::list_bindings, "tag.list_values", "List its tags, with their values";
        PATCH "/workspaces/{id}/tag-bindings" => tags::add_bindings, "tag.add_values", "Add tags with values";

        POST "/workspaces/{id}/actions/lock" => locks::lock, "lock.acquire", "Take the lock";
        POST "/workspaces/{id}/actions/unlock" => locks::unlock, "lock.release", "Release the caller's own lock";
        POST "/workspaces/{id}/actions/force-unlock" => locks::force, "lock.force_release", "Force the lock open";

        GET "/workspaces/{id}/current-state-version" => states::current,
            "version.read_current", "Describe the current version. 404 means that there is no state";
        POST "/workspaces/{id}/state-versions" => states::write, "state.write", "Write the state, given in base64", 201;
        GET "/state-versions" => states::list,
            "version.list", "List the versions of `filter[workspace][name]` in `filter[organization][name]`";
        GET "/state-versions/{version}" => states::read, "version.read", "Describe a version";

        GET "/workspaces/{id}/current-state-version-outputs" => outputs::list, "outputs.read", "List the outputs";
        GET "/state-versions/{version}/outputs" => outputs::of_version,
            "outputs.read_by_id", "List the outputs of a version that is the current one";
        GET "/state-version-outputs/{output}" => outputs::read, "outputs.read_one", "Read an output, even a sensitive one";
    }
    .into_iter()
    .chain([Route::new(Method::GET, &format!("{API}/state-versions/{{version}}/download"), states::download)
        .named("cloud.state.read", "Read a version's exact bytes")
        .answering(200, Some(states::BYTES))])
    .collect()
}

pub fn open_routes() -> Router<Shared> {
    route::router(open())
}

pub fn guarded_routes(app: &Shared) -> Router<Shared> {
    route::router(guarded()).route_layer(from_fn_with_state(app.clone(), locate::locate))
}

pub fn description() -> OpenApi {
    route::description(open(), guarded())
}
