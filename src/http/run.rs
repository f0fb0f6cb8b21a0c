//! What both protocols do alike for a client's run.

use axum::http::{HeaderMap, header};
use tracing::Instrument;

use super::shared::Shared;
use crate::{
    authn,
    authz::{Permit, Write},
    domain::{
        error::{Error, Result},
        exec_mark::ExecMark,
        names::Target,
    },
    service::{
        Held,
        protocol::write::{self, WriteRequest},
    },
};

pub fn exec_mark(headers: &HeaderMap) -> Option<ExecMark> {
    authn::exec_mark(headers.get(header::AUTHORIZATION)?.as_bytes())
}

/// Reads are not asked this: `terraform_remote_state` reads other workspaces under the same mark.
pub fn wrong_workspace(headers: &HeaderMap, target: &Target) -> Option<Error> {
    exec_mark(headers)?.check_covers(target).err()
}

pub fn accepts_gzip(headers: &HeaderMap) -> bool {
    let offers = headers
        .get_all(header::ACCEPT_ENCODING)
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split(','));
    offers.map(|offer| offer.split_once(';').unwrap_or((offer, ""))).any(|(name, quality)| {
        let is_refused = quality.trim().strip_prefix("q=").is_some_and(|weight| weight.parse() == Ok(0.0));
        name.trim().eq_ignore_ascii_case("gzip") && !is_refused
    })
}

/// In a task of its own: a state that arrived whole is stored even if its sender dies waiting for the answer.
pub async fn store(app: Shared, permit: Permit<Write>, request: Held<WriteRequest>) -> Result<i64> {
    let writes = app.writes.clone();
    let storing = writes.spawn(async move { write::write(&app, &permit, request).await }.in_current_span());
    storing.await.map_err(Error::internal)?
}
