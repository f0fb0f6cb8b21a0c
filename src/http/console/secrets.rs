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
    frame::{Frame, PageResult},
    gate::with_body,
    input::Input,
    overview::ProjectHeader,
    preview::Asked,
};
use crate::{
    api::secrets::{NOT_FOUND_IN, RedactionTally, SecretFindings, SecretSearch, WHAT_REMAINS, grouped},
    authz::{Administer, ProjectPermit},
    domain::error::{Code, Error, Result},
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
    error: Option<String>,
    redacted: Option<RedactionTally>,
    /// After its stamp.
    found: Option<(String, SecretFindings)>,
}

impl<'a> SecretsPage<'a> {
    fn new(app: &App, frame: &'a Frame, permit: &Admin, found: Option<SecretFindings>) -> Self {
        let found = found.map(|found| (stamp(app, &found), found));
        Self { frame, header: ProjectHeader::new(frame, permit.project()), error: None, redacted: None, found }
    }

    fn show(self) -> PageResult {
        self.frame.page("Secrets", self)
    }

    fn refuse(self, error: Error) -> Result<Response> {
        let page = Self { error: Some(error.detail.clone()), ..self }.show()?;
        Ok(with_body(error.into_response(), page))
    }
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
    SecretsPage::new(&app, &frame, &permit, None).show()
}

async fn find(State(app): State<Shared>, frame: Frame, permit: Admin) -> Result<Response> {
    match search(&app, &permit, &pasted(&frame)).await {
        Ok(found) => Ok(SecretsPage::new(&app, &frame, &permit, Some(found)).show()?.into_response()),
        Err(error) => SecretsPage::new(&app, &frame, &permit, None).refuse(error),
    }
}

async fn redact(
    State(app): State<Shared>,
    frame: Frame,
    permit: Admin,
    Input(asked): Input<Asked>,
) -> Result<Response> {
    let (secret, reason) = (pasted(&frame), Some(asked.reason()?.to_owned()));
    let found = search(&app, &permit, &secret).await?;
    if stamp(&app, &found) != frame.fields.get("stamp") {
        return SecretsPage::new(&app, &frame, &permit, Some(found))
            .refuse(Error::new(Code::HeadMoved, NOT_AS_PREVIEWED));
    }
    let end = Instant::now() + STEP_TIME;
    let mut tally = RedactionTally::default();
    let mut requests = found.redactions(&secret, &reason);
    requests.reverse();
    while let Some(request) = requests.pop().filter(|_| Instant::now() < end) {
        let done = secrets::redact(&app, &permit, &request).await?;
        tally.add(&done);
        requests.extend(request.rest_after(done));
    }
    // What the time did not suffice for is listed again, with the form that goes on.
    let left = search(&app, &permit, &secret).await?;
    Ok(SecretsPage { redacted: Some(tally), ..SecretsPage::new(&app, &frame, &permit, Some(left)) }
        .show()?
        .into_response())
}
