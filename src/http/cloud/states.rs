//! Reading and writing states.

use axum::{
    Extension, Json,
    extract::{Request, State},
    http::{HeaderMap, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use serde_json::Value;

use super::{
    answers::{advising, ask_for_state},
    documents::{self, one},
    lists::{self, ListQuery},
    locate::Named,
};
use crate::{
    api::{state_upload::Splitter, version::ECHO},
    authz::{Browse, Permit, Principal, Read, Write},
    domain::{
        error::{Code, Error, Result},
        lock::Lock,
        lock_body::CLOUD_RUN,
        names::Target,
        text::shell_word,
    },
    http::{
        body::{declared_length, next_chunk},
        middleware::standing::Standing,
        run::{self, accepts_gzip, wrong_workspace},
        shared::Shared,
    },
    service::{
        App, history,
        protocol::{
            cloud_locks, grace, read,
            receive::{self, Arrival, Envelope},
            write::{Purpose, WriteRequest},
        },
    },
};

pub const BYTES: &str = "application/octet-stream";
/// In multiples of `max_state_size`. The `json-state` beside a state repeats it, with more detail.
const MAX_BODY: usize = 8;

const IF_MIGRATED: &str = "If this is a migration that someone has made already, promote nothing: move your local state \
    away, remove .terraform, and run init again.";

async fn permit_to_read(app: &App, principal: &Principal, target: &Target) -> Result<Permit<Read>> {
    let advice = "For the outputs alone, use the tfe_outputs data source, or the http backend's /outputs address.";
    grace::to_read(app, principal, target).await.map_err(advising(Code::Forbidden, advice))
}

pub async fn current(
    State(app): State<Shared>,
    principal: Principal,
    target: Extension<Target>,
    named: Extension<Named>,
) -> Result<Json<Value>> {
    let info = read::current_version(&app, &permit_to_read(&app, &principal, &target).await?).await?;
    Ok(one(documents::version(&app, named.id, &info)))
}

pub async fn read(
    State(app): State<Shared>,
    principal: Principal,
    target: Extension<Target>,
    named: Extension<Named>,
) -> Result<Json<Value>> {
    let permit = grace::to_read::<Browse>(&app, &principal, &target).await?;
    Ok(one(documents::version(&app, named.id, &history::version(&app, &permit, named.version).await?)))
}

pub async fn list(
    State(app): State<Shared>,
    principal: Principal,
    target: Extension<Target>,
    uri: Uri,
) -> Result<Json<Value>> {
    let permit = principal.permit::<Browse>(&target)?;
    let query = ListQuery::of(&uri)?;
    query.check_filters(&["filter[organization][name]", "filter[workspace][name]"])?;
    let stretch = query.stretch()?;
    let (id, found) = history::numbered_versions(&app, &permit, stretch).await?;
    Ok(lists::page(found, stretch, |info| documents::version(&app, id, info)))
}

pub async fn download(
    State(app): State<Shared>,
    principal: Principal,
    target: Extension<Target>,
    named: Extension<Named>,
    headers: HeaderMap,
) -> Result<Response> {
    let permit = permit_to_read(&app, &principal, &target).await?;
    let gzip = accepts_gzip(&headers);
    let (bytes, gzip) = match read::read_if_current(&app, &permit, named.version, gzip).await? {
        Some(served) => (served.map(|served| served.bytes), gzip),
        // Grace covers only the current state.
        None => (history::state(&app, &principal.permit::<Read>(&target)?, named.version).await?, false),
    };
    let headers = [(header::CONTENT_TYPE, BYTES), (header::VARY, "accept-encoding")];
    Ok((headers, gzip.then_some([(header::CONTENT_ENCODING, "gzip")]), bytes).into_response())
}

/// The state, and whether it is marked as forced. None for a body that only announces one.
async fn receive<'a>(app: &'a App, permit: &Permit<Write>, request: Request) -> Result<Option<(Arrival<'a>, bool)>> {
    let max_state_size = app.limits().max_state_size;
    let at_most = declared_length(request.headers()).map(|length| max_state_size.min(length / 4 * 3));
    let standing = request.extensions().get::<Standing>().cloned();
    let envelope = Envelope { length: at_most, md5_may_follow: true, ..Envelope::default() };
    let mut arrival = receive::begin(app, permit, envelope)?;
    let (mut splitter, mut length) = (Splitter::default(), 0);
    let mut chunks = request.into_body().into_data_stream();
    while let Some(chunk) = next_chunk(&mut chunks).await? {
        length += chunk.len();
        if length > max_state_size.saturating_mul(MAX_BODY) {
            return Err(Error::new(Code::TooLarge, format!("The body is over {MAX_BODY} times max_state_size.")));
        }
        arrival.add(splitter.feed(&chunk)?.into()).await?;
    }
    let described = splitter.finish()?;
    if !described.has_state {
        return Ok(None);
    }
    Standing::confirm(standing, app).await?;
    arrival.expect_md5(described.md5);
    Ok(Some((arrival, described.is_forced)))
}

/// After a failed write a client keeps its lock, and advises a push that could undo someone's work.
fn with_remedy(mut error: Error, target: &Target, lock: Option<&Lock>) -> Error {
    let target = shell_word(&target.to_string());
    if let Some(lock) = lock.filter(|lock| lock.ended_at.is_none()) {
        let id = &lock.body.id;
        error.detail +=
            &format!("\n\nOnce this run has ended, release its lock:\n  statehouse unlock --id={id} {target}");
    }
    // Those refusals name their own way on.
    if let Some(id) = error.kept_as.filter(|_| error.code != Code::StaleState && !error.detail.contains(ECHO)) {
        error.detail += &format!(
            "\n\nIf the client advises `state push errored.tfstate`, do not follow that. An admin can merge the \
             kept state into the current one, after a preview:\n  statehouse refused merge {target} {id}"
        );
    }
    error
}

pub async fn write(
    State(app): State<Shared>,
    principal: Principal,
    target: Extension<Target>,
    named: Extension<Named>,
    request: Request,
) -> Result<Response> {
    let permit = grace::to_write(&app, &principal, &target).await?;
    let objection = wrong_workspace(request.headers(), &target);
    // Before the upload, during which a tool may take the next lock.
    let lock = cloud_locks::written_under(&app, &permit, named.holder(request.headers())).await?;
    let written = async {
        let Some((arrival, is_forced)) = receive(&app, &permit, request).await? else { return Ok(ask_for_state()) };
        let (upload, checksum) = arrival.finish_unchecked().await?;
        let lock_id = lock.as_ref().map(|lock| lock.body.id.clone());
        let is_named = lock.as_ref().is_some_and(|lock| lock.body.operation != CLOUD_RUN);
        let purpose = if is_named { Purpose::AsLocked } else { Purpose::Unknown { is_forced } };
        let request = upload.map(|upload| WriteRequest { upload, checksum, lock_id, objection, purpose });
        let stored = run::store(app.clone(), permit, request).await;
        let version = if is_forced { stored.map_err(advising(Code::LineageConflict, IF_MIGRATED))? } else { stored? };
        Ok((StatusCode::CREATED, one(documents::bare_version(&app, named.id, version))).into_response())
    };
    written.await.map_err(|error| with_remedy(error, &target, lock.as_ref()))
}
