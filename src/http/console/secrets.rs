//! Finding a leaked secret, and redacting it. No page holds the secret, so it is pasted once for each step.

use std::time::Duration;

use askama::Template;
use axum::{
    Router,
    extract::State,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde_json::json;
use tokio::time::Instant;

use super::{
    form::Refusal,
    frame::{Frame, PageResult},
    gate::with_body,
    header::{ProjectHeader, back_to},
    preview::ticked_reason,
    receipt::Receipt,
};
use crate::{
    api::secrets::{HolderGroup, NOT_FOUND_IN, RedactionTally, SecretFindings, SecretSearch, WHAT_REMAINS, grouped},
    authz::{Administer, ProjectPermit},
    domain::error::{Code, Error, Pointing, Result},
    http::shared::Shared,
    service::{App, estate::projects, secrets},
    tfstate::leak::Secret,
};

/// For each of a page's up to three steps. Proxies commonly give up after a minute.
const STEP_TIME: Duration = Duration::from_secs(15);
const NOT_AS_PREVIEWED: &str = "Nothing was redacted: this is not what was previewed. Either the secret is another one, \
                                or the project has changed. This is what holds the one that you have just pasted.";

type Admin = ProjectPermit<Administer>;

pub fn routes() -> Router<Shared> {
    Router::new().route("/secrets", get(blank).post(find)).route("/secrets/redact", post(redact).get(blank))
}

#[derive(Template)]
#[template(path = "secrets.html")]
struct SecretsPage<'a> {
    frame: &'a Frame,
    header: ProjectHeader,
    /// After its stamp.
    found: Option<(String, SecretFindings)>,
}

fn show(app: &App, frame: &Frame, permit: &Admin, found: Option<SecretFindings>) -> PageResult {
    let header = ProjectHeader::new(frame, permit.project());
    let frame = &Frame { path: format!("{}/secrets", header.href), ..frame.clone() };
    frame.page("Secrets", SecretsPage { frame, header, found: found.map(|found| (stamp(app, &found), found)) })
}

/// Equal as long as a redaction would replace the same secret in the same things.
fn stamp(app: &App, found: &SecretFindings) -> String {
    let holders: Vec<_> = found.redactable().map(|it| (&it.workspace, it.kind, it.version, it.id)).collect();
    hex::encode(app.keyed_hash(json!(["redaction", found.marker, holders]).to_string().as_bytes()))
}

fn pasted(frame: &Frame) -> Secret {
    Secret::new(frame.fields.get("secret").to_owned())
}

/// It has a `next_cursor` if the time ran out.
async fn search(app: &App, permit: &Admin, secret: &Secret) -> Result<SecretFindings> {
    let end = Instant::now() + STEP_TIME;
    let mut found = SecretFindings::default();
    loop {
        let request = SecretSearch { secret: secret.clone(), cursor: found.next_cursor.take() };
        found.continue_with(secrets::find(app, permit, &request).await?);
        if found.next_cursor.is_none() || Instant::now() > end {
            return Ok(found);
        }
    }
}

async fn blank(State(app): State<Shared>, frame: Frame, permit: Admin) -> PageResult {
    projects::read(&app, &permit).await?;
    show(&app, &frame, &permit, None)
}

async fn find(State(app): State<Shared>, frame: Frame, permit: Admin) -> PageResult {
    let found = search(&app, &permit, &pasted(&frame)).await.at("secret")?;
    show(&app, &frame, &permit, Some(found))
}

/// Its preview cannot be made again from an address, so it is compared here, and shown from here after a refusal.
async fn redact(State(app): State<Shared>, frame: Frame, permit: Admin) -> Result<Response> {
    let secret = pasted(&frame);
    let found = search(&app, &permit, &secret).await?;
    let is_as_previewed = stamp(&app, &found) == frame.fields.get("stamp");
    let reason =
        if is_as_previewed { ticked_reason(&frame) } else { Err(Error::new(Code::HeadMoved, NOT_AS_PREVIEWED)) };
    let reason = match reason {
        Ok(reason) => Some(reason.to_owned()),
        Err(error) => {
            let refusal = Some(Refusal::new(&frame.path, true, frame.fields.only(&["reason"]), error.clone()));
            let page = show(&app, &Frame { refusal, ..frame.clone() }, &permit, Some(found))?;
            return Ok(with_body(error.into_response(), page));
        }
    };
    let end = Instant::now() + STEP_TIME;
    let mut tally = RedactionTally::default();
    let mut requests = found.redactions(&secret, &reason);
    requests.reverse();
    while let Some(request) = requests.pop().filter(|_| Instant::now() < end) {
        let done = secrets::redact(&app, &permit, &request).await?;
        tally.add(&done);
        requests.extend(request.rest_after(done));
    }
    let warnings = what_is_left(permit.project(), &search(&app, &permit, &secret).await?);
    Ok(Receipt { warnings, ..back_to(permit.project(), "secrets", tally.to_string()) }.into_response())
}

fn what_is_left(project: &str, left: &SecretFindings) -> Vec<String> {
    let lines = |heading: &str, holders| {
        let line = |group: HolderGroup| {
            let why = group.first.hindrance.map(|why| why.explanation()).unwrap_or_default();
            format!("{heading}: {}, {}. {why}", group.first.owner(project), group.what)
        };
        grouped(holders).into_iter().map(line).collect::<Vec<_>>()
    };
    let is_unfinished = left.next_cursor.is_some() || left.redactable().next().is_some();
    let unfinished =
        is_unfinished.then(|| "The time ran out before all was redacted. Find the secret again, and go on.".into());
    let holders = lines("This still holds the secret", &left.items);
    let unsearched = lines("This could not be searched", &left.unsearched);
    unfinished.into_iter().chain(holders).chain(unsearched).chain([WHAT_REMAINS.to_owned()]).collect()
}
