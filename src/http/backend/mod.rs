//! The addresses that Terraform and OpenTofu call. docs/protocol.md says why each answer is what it is.

mod asking;
mod usual;

use axum::{
    Router,
    extract::{Request, State},
    http::{StatusCode, header},
    middleware::from_fn_with_state,
    response::{IntoResponse, Response},
    routing::any,
};
use serde_json::json;
use utoipa::{IntoParams, OpenApi, openapi::extensions::ExtensionsBuilder};

use self::asking::{LockQuery, WaitQuery, lock_id, lock_request, state_answer, state_headers};
use super::{
    address::{BackendAddress, Verb},
    body,
    middleware::{guard::guard, standing::Standing},
    run::{self, accepts_gzip, wrong_workspace},
    shared::Shared,
};
use crate::{
    api::problem::status_of,
    authz::{OutputsPermit, Permit, Plan, Principal, Read, Write},
    domain::{
        error::{Code, Error, Result},
        lock_body::LockBody,
        text::moment,
    },
    service::{
        protocol::{
            grace, locks, outputs, read,
            write::{Purpose, WriteRequest},
        },
        repair::delete,
    },
};

pub fn routes(app: &Shared) -> Router<Shared> {
    Router::new()
        .route("/state/{*address}", any(dispatch))
        .route("/outputs/{*address}", any(dispatch))
        .route_layer(from_fn_with_state(app.clone(), guard))
        .route_layer(from_fn_with_state(app.clone(), usual::answer_if_usual))
}

async fn dispatch(State(app): State<Shared>, principal: Principal, request: Request) -> Result<Response> {
    let address =
        BackendAddress::of(request.uri().path()).ok_or_else(|| Error::internal("the route matched another path"))?;
    let target = address.target()?;
    let Some(verb) = address.verb(request.method()) else {
        let error = Error::new(Code::MethodNotAllowed, format!("This address takes {}.", address.methods()));
        return Ok(([(header::ALLOW, address.methods())], error).into_response());
    };
    match verb {
        Verb::Read => {
            read(&app, grace::to_read(&app, &principal, &target).await?, accepts_gzip(request.headers())).await
        }
        Verb::Outputs => outputs(&app, principal.permit_outputs(&target)?).await,
        Verb::Peek => peek(&app, grace::to_read(&app, &principal, &target).await?).await,
        Verb::Write => write(app.clone(), grace::to_write(&app, &principal, &target).await?, request)
            .await
            .map(IntoResponse::into_response),
        Verb::Delete => delete(&app, principal.permit(&target)?, request).await.map(IntoResponse::into_response),
        Verb::Lock => lock(&app, principal.permit(&target)?, request).await.map(IntoResponse::into_response),
        Verb::Unlock => unlock(&app, grace::to_unlock(&app, &principal, &target).await?, request)
            .await
            .map(IntoResponse::into_response),
    }
}

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "describes what `Address` reads")]
struct StatePath {
    project: String,
    /// May hold slashes, plain or as `%2F`.
    workspace: String,
}

/// Read the state
///
/// Needs `reader`. 404 means only "you may read this, and it holds no state".
#[utoipa::path(get, path = "/state/{project}/{workspace}", operation_id = "state.read", params(StatePath),
    responses((status = 200, description = "The exact bytes that were written", body = Object)))]
async fn read(app: &Shared, permit: Permit<Read>, gzip: bool) -> Result<Response> {
    Ok(state_answer(read::read(app, &permit, gzip).await?, gzip))
}

async fn peek(app: &Shared, permit: Permit<Read>) -> Result<Response> {
    Ok(state_headers(read::peek(app, &permit).await?).into_response())
}

/// Read the outputs alone, as a state without resources
///
/// Needs `outputs` or `reader`. For `outputs`, sensitive ones are left out unless it has `sensitive_outputs`.
#[utoipa::path(get, path = "/outputs/{project}/{workspace}", operation_id = "outputs.read", params(StatePath),
    responses((status = 200, description = "A state, for `terraform_remote_state`", body = Object)))]
async fn outputs(app: &Shared, permit: OutputsPermit) -> Result<Response> {
    Ok(([(header::CONTENT_TYPE, "application/json")], outputs::as_state(app, &permit).await?).into_response())
}

/// Write the state
///
/// Needs `writer`. `PUT` does the same.
#[utoipa::path(post, path = "/state/{project}/{workspace}", operation_id = "state.write", params(StatePath, LockQuery),
    request_body = Object, responses((status = 200, description = "Durably stored")))]
async fn write(app: Shared, permit: Permit<Write>, request: Request) -> Result<()> {
    let lock_id = lock_id(request.uri())?;
    let objection = wrong_workspace(request.headers(), permit.target());
    let (upload, checksum) = body::read_state(&app, &permit, request).await?.finish_unchecked().await?;
    let request =
        upload.map(|upload| WriteRequest { upload, checksum, lock_id, objection, purpose: Purpose::AsLocked });
    run::store(app, permit, request).await.map(drop)
}

/// Delete the state, keeping its history
///
/// Needs `writer` if the state is provably empty, and otherwise `admin`.
#[utoipa::path(delete, path = "/state/{project}/{workspace}", operation_id = "state.delete", params(StatePath),
    responses((status = 200, description = "Deleted")))]
async fn delete(app: &Shared, permit: Permit<Write>, request: Request) -> Result<()> {
    if request.headers().contains_key("content-md5") || !body::read_small(request, app).await?.is_empty() {
        let detail = "This DELETE looks like an unlock, and would delete the state. End unlock_address with /lock.";
        return Err(Error::new(Code::MisaddressedUnlock, detail));
    }
    delete::delete(app, &permit, None, None).await
}

/// Take the lock
///
/// Needs `planner` for a plan's lock, and otherwise `writer`. `PUT` does the same. A held lock is 423, with its holder.
#[utoipa::path(post, path = "/state/{project}/{workspace}/lock", operation_id = "lock.acquire", params(StatePath, WaitQuery),
    request_body = LockBody, responses((status = 200, description = "Held by the caller")))]
async fn lock(app: &Shared, permit: Permit<Plan>, request: Request) -> Result<()> {
    let with_body = lock_request(request.uri(), request.headers())?;
    let objection = wrong_workspace(request.headers(), permit.target());
    let standing = request.extensions().get::<Standing>().cloned();
    let body = LockBody::parse(&body::read_small(request, app).await?)?;
    if let Some(error) = objection.filter(|_| !body.is_migration_source()) {
        // A holder without an ID makes clients stop at once, whatever their -lock-timeout.
        return Err(as_holder(error, String::new()));
    }
    let request = with_body(body);
    let recheck = || Standing::confirm_unexpired(standing.clone(), app);
    locks::lock(app, &permit, &request, recheck).await.map_err(with_reason_as_holder)
}

/// Clients take a lock's 409 for a held lock, and show only its holder.
fn with_reason_as_holder(error: Error) -> Error {
    if error.holder.is_some() || status_of(error.code) != StatusCode::CONFLICT {
        return error;
    }
    // Waiting does not open the gate, and a holder without an ID makes clients stop at once.
    let is_final = matches!(error.code, Code::Protected | Code::PlanNotApproved);
    let id = if is_final { String::new() } else { error.code.to_string() };
    as_holder(error, id)
}

fn as_holder(error: Error, id: String) -> Error {
    let info = error.detail.clone();
    error.held_by(LockBody { id, info, created: moment(chrono::Utc::now()), ..LockBody::default() })
}

/// Release the lock
///
/// Needs its holder or an `admin`. Without an ID it is a forced unlock.
#[utoipa::path(delete, path = "/state/{project}/{workspace}/lock", operation_id = "lock.release",
    params(StatePath, LockQuery), request_body = Option<LockBody>, responses((status = 200, description = "Not held")))]
async fn unlock(app: &Shared, permit: Permit<Plan>, request: Request) -> Result<()> {
    let named = lock_id(request.uri())?.map(|id| LockBody { id, ..LockBody::default() });
    let objection = wrong_workspace(request.headers(), permit.target());
    let bytes = body::read_small(request, app).await?;
    let body = if bytes.is_empty() { named } else { Some(LockBody::parse(&bytes)?) };
    if let Some(error) = objection.filter(|_| !body.as_ref().is_some_and(LockBody::is_migration_source)) {
        return Err(error);
    }
    locks::unlock(app, &permit, body.as_ref(), None).await.map(drop)
}

pub fn description() -> utoipa::openapi::OpenApi {
    #[derive(OpenApi)]
    #[openapi(paths(read, write, delete, lock, unlock))]
    struct Backend;

    #[derive(OpenApi)]
    #[openapi(paths(outputs))]
    struct Outputs;

    let mut document = Backend::openapi();
    for item in document.paths.paths.values_mut() {
        // OpenAPI 3.1 has no place for these verbs.
        let verbs = json!({ "LOCK": "lock.acquire", "UNLOCK": "lock.release" });
        item.extensions = Some(ExtensionsBuilder::new().add("x-other-methods", verbs).build());
    }
    document.merge_from(Outputs::openapi())
}
