//! A workspace's tags. OpenTofu knows only names, and Terraform knows keys with values too.

use axum::{
    Extension, Json,
    extract::{FromRequest, Request, State},
    http::StatusCode,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ids, lists, locate::Named};
use crate::{
    api::{cloud::Card, workspace::TagChange},
    authz::{Locate, Principal},
    domain::{
        error::{Error, Result},
        names::Target,
        tags::Tags,
    },
    http::{extract::Payload, shared::Shared},
    service::{App, estate::cards, protocol::grace},
};

#[derive(Default, Deserialize)]
pub struct TagList {
    data: Option<Vec<Tag>>,
}

#[derive(Deserialize)]
struct Tag {
    id: Option<String>,
    #[serde(default)]
    attributes: TagAttributes,
}

#[derive(Default, Deserialize)]
struct TagAttributes {
    #[serde(alias = "name")]
    key: Option<String>,
    value: Option<String>,
}

impl TagList {
    pub fn pairs(&self) -> Result<Vec<(String, String)>> {
        let pair = |tag: &Tag| {
            let key = tag.attributes.key.clone().or_else(|| ids::parse_tag(tag.id.as_ref()?));
            let key = key.ok_or_else(|| Error::invalid("Each tag needs a name or a key."))?;
            Ok((key, tag.attributes.value.clone().unwrap_or_default()))
        };
        self.data.iter().flatten().map(pair).collect()
    }
}

/// Even a command that only reads sends the tags that it finds different. If that changes nothing, any role will do.
pub async fn change(app: &App, principal: &Principal, target: &Target, change: &TagChange) -> Result<Card> {
    let card = read(app, principal, target).await?;
    if change.cloud_project.is_none() && card.tags.changed(&change.add, &change.remove)? == card.tags {
        return Ok(card);
    }
    cards::tag(app, &principal.permit(target)?, change).await
}

async fn read(app: &App, principal: &Principal, target: &Target) -> Result<Card> {
    cards::read(app, &grace::to_read::<Locate>(app, principal, target).await?).await
}

async fn sent_pairs(app: &Shared, request: Request) -> Result<Vec<(String, String)>> {
    Payload::<TagList>::from_request(request, app).await?.0.pairs()
}

async fn add(app: &Shared, principal: &Principal, target: &Target, request: Request) -> Result<Card> {
    let is_client = request.extensions().get::<Named>().is_some_and(|named| named.run.is_some());
    let add = Tags::of(sent_pairs(app, request).await?)?;
    // A block that says env=prod would otherwise take over a workspace of env=dev, just by opening it.
    if is_client {
        read(app, principal, target).await?.tags.check_agree_with(&add, target)?;
    }
    change(app, principal, target, &TagChange { add, ..TagChange::default() }).await
}

fn bindings(card: &Card) -> Json<Value> {
    let document = |(key, value): (&String, &String)| json!({ "type": "tag-bindings", "id": ids::tag(key), "attributes": { "key": key, "value": value } });
    lists::whole(card.tags.iter().map(document).collect())
}

pub async fn list_names(
    State(app): State<Shared>,
    principal: Principal,
    target: Extension<Target>,
) -> Result<Json<Value>> {
    let document = |key: &String| json!({ "type": "tags", "id": ids::tag(key), "attributes": { "name": key } });
    Ok(lists::whole(read(&app, &principal, &target).await?.tags.keys().map(document).collect()))
}

pub async fn list_bindings(
    State(app): State<Shared>,
    principal: Principal,
    target: Extension<Target>,
) -> Result<Json<Value>> {
    Ok(bindings(&read(&app, &principal, &target).await?))
}

pub async fn add_names(
    State(app): State<Shared>,
    principal: Principal,
    target: Extension<Target>,
    request: Request,
) -> Result<StatusCode> {
    add(&app, &principal, &target, request).await.map(|_| StatusCode::NO_CONTENT)
}

pub async fn add_bindings(
    State(app): State<Shared>,
    principal: Principal,
    target: Extension<Target>,
    request: Request,
) -> Result<Json<Value>> {
    Ok(bindings(&add(&app, &principal, &target, request).await?))
}

pub async fn remove(
    State(app): State<Shared>,
    principal: Principal,
    target: Extension<Target>,
    request: Request,
) -> Result<StatusCode> {
    let permit = principal.permit(&target)?;
    let remove = sent_pairs(&app, request).await?.into_iter().map(|(key, _)| key).collect();
    cards::tag(&app, &permit, &TagChange { remove, ..TagChange::default() }).await?;
    Ok(StatusCode::NO_CONTENT)
}
