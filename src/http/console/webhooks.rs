//! A project's webhooks, and their delivery logs.

use askama::Template;
use axum::{
    Router,
    extract::State,
    routing::{get, post},
};
use strum::VariantArray;
use uuid::Uuid;

use super::{
    frame::{Frame, PageResult},
    header::{ProjectHeader, back_to},
    pager::Pager,
    receipt::{Acted, Receipt},
    show::Time,
};
use crate::{
    api::webhook::{CreatedWebhook, Delivery, NewWebhook, Webhook},
    authz::{Administer, Delegate, ProjectPermit},
    domain::{
        error::{Error, Result},
        topic::Topic,
    },
    http::{
        extract::{IdPath, Path},
        shared::Shared,
    },
    service::webhooks,
};

type Admin = ProjectPermit<Administer>;

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/webhooks", get(list).post(create))
        .route("/webhooks/{id}", get(log))
        .route("/webhooks/{id}/test", post(test))
        .route("/webhooks/{id}/remove", post(remove))
}

#[derive(Template)]
#[template(path = "webhooks.html")]
struct Webhooks<'a> {
    frame: &'a Frame,
    header: ProjectHeader,
    topics: Vec<Topic>,
    webhooks: Vec<Webhook>,
    failing: Vec<Uuid>,
}

async fn list(State(app): State<Shared>, frame: Frame, permit: Admin) -> PageResult {
    let webhooks = webhooks::list(&app, &permit).await?;
    let failing = webhooks::failing(&app, &frame.principal, Some(permit.project())).await?;
    let failing = failing.into_iter().map(|it| it.id).collect();
    let header = ProjectHeader::new(&frame, permit.project());
    let topics = Topic::VARIANTS.iter().copied().filter(|topic| *topic != Topic::Test).collect();
    frame.page("Webhooks", Webhooks { frame: &frame, header, topics, webhooks, failing })
}

async fn create(State(app): State<Shared>, frame: Frame, permit: ProjectPermit<Delegate>) -> Acted {
    let events = frame
        .fields
        .all("events")
        .map(str::parse)
        .collect::<Result<_, _>>()
        .map_err(|_| Error::invalid("There is no such event."))?;
    let new = NewWebhook { events, ..frame.fields.clone().with("events", "").read()? };
    let CreatedWebhook { secret, warnings, .. } = webhooks::create(&app, &permit, new).await?;
    let said = "Copy the new webhook's signing secret now: it is not shown later. The receiver verifies each event \
                with it, through any Standard Webhooks library.";
    Ok(Receipt { secret: Some(secret), warnings, ..back_to(permit.project(), "webhooks", said) })
}

#[derive(Template)]
#[template(path = "deliveries.html")]
struct Log<'a> {
    frame: &'a Frame,
    header: ProjectHeader,
    webhook: Webhook,
    pager: Pager,
    deliveries: Vec<Delivery>,
}

async fn log(State(app): State<Shared>, frame: Frame, permit: Admin, Path(IdPath { id }): Path<IdPath>) -> PageResult {
    let webhook = webhooks::read(&app, &permit, id).await?;
    let page = webhooks::deliveries(&app, &permit, id, &frame.paging(50)).await?;
    let header = ProjectHeader::new(&frame, permit.project());
    frame.page("Deliveries", Log { frame: &frame, header, webhook, pager: frame.pager(&page), deliveries: page.items })
}

async fn test(State(app): State<Shared>, permit: Admin, Path(IdPath { id }): Path<IdPath>) -> Acted {
    webhooks::test(&app, &permit, id).await?;
    Ok(back_to(permit.project(), &format!("webhooks/{id}"), "A test was sent. The first row says how it was answered."))
}

async fn remove(State(app): State<Shared>, permit: Admin, Path(IdPath { id }): Path<IdPath>) -> Acted {
    webhooks::remove(&app, &permit, id).await?;
    Ok(back_to(permit.project(), "webhooks", "Removed."))
}
