//! Listing, opening, creating and deleting workspaces.

use axum::{
    Extension, Json,
    extract::{FromRequest, Request, State},
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use serde::Deserialize;
use serde_json::Value;

use super::{
    answers::advising,
    documents::{self, as_asked_for, one},
    lists::{self, ListQuery, project_name},
    locate::Named,
    outputs,
    tags::{self, TagList},
};
use crate::{
    api::workspace::TagChange,
    authz::{Locate, Permit, Principal, Write},
    domain::{
        cloud::target_of,
        error::{Code, Error, Result},
        names::{ProjectName, Target},
        scope::Scope,
        tags::Tags,
    },
    http::{extract::Payload, run::wrong_workspace, shared::Shared},
    service::{estate::cards, protocol::grace, repair::delete},
};

#[derive(Deserialize)]
pub struct Body {
    data: Settings,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    attributes: Attributes,
    relationships: Relationships,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Attributes {
    name: Option<String>,
    execution_mode: Option<String>,
    operations: Option<bool>,
    agent_pool_id: Option<String>,
    vcs_repo: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Relationships {
    tags: TagList,
    tag_bindings: TagList,
    project: Value,
}

impl Settings {
    fn check_is_local(&self) -> Result<()> {
        let Attributes { execution_mode, operations, agent_pool_id, vcs_repo, .. } = &self.attributes;
        let has_repository = vcs_repo["identifier"].as_str().is_some_and(|name| !name.is_empty());
        let is_remote = execution_mode.as_ref().is_some_and(|mode| mode != "local") || *operations == Some(true);
        if is_remote || has_repository || agent_pool_id.is_some() {
            return Err(Error::invalid(
                "Statehouse has no remote runs, agents or links to repositories. The execution mode is always local.",
            ));
        }
        Ok(())
    }

    fn tags(&self) -> Result<Tags> {
        Tags::of([self.relationships.tags.pairs()?, self.relationships.tag_bindings.pairs()?].concat())
    }

    fn cloud_project(&self) -> Result<Option<String>> {
        self.relationships.project["data"]["id"].as_str().map(project_name).transpose()
    }
}

fn permit_to_change(principal: &Principal, target: &Target, headers: &HeaderMap) -> Result<Permit<Write>> {
    let permit = principal.permit(target)?;
    wrong_workspace(headers, target).map_or(Ok(permit), Err)
}

pub async fn list(
    State(app): State<Shared>,
    principal: Principal,
    Extension(project): Extension<ProjectName>,
    uri: Uri,
) -> Result<Json<Value>> {
    let query = ListQuery::of(&uri)?;
    let stretch = query.stretch()?;
    let found = cards::list(&app, &principal, &project, &query.card_filter()?, stretch).await?;
    Ok(lists::page(found, stretch, |card| documents::workspace(&project, card)))
}

/// Every command begins with this.
pub async fn open(
    State(app): State<Shared>,
    principal: Principal,
    Extension(target): Extension<Target>,
    Extension(named): Extension<Named>,
    uri: Uri,
) -> Result<Response> {
    let permit = grace::to_read::<Locate>(&app, &principal, &target).await;
    let card =
        cards::find(&app, &permit.map_err(advising(Code::Forbidden, "An apply needs the role writer."))?).await?;
    let document = as_asked_for(&target.project, &card, &named);
    if ListQuery::of(&uri)?.get("include").is_some_and(|names| names.split(',').any(|name| name == "outputs")) {
        return outputs::beside(&app, &principal.permit_outputs(&target)?, card.id, document).await;
    }
    Ok(one(document).into_response())
}

pub async fn create(
    State(app): State<Shared>,
    principal: Principal,
    Extension(project): Extension<ProjectName>,
    request: Request,
) -> Result<Response> {
    principal.locate_project(&project)?;
    let headers = request.headers().clone();
    let Payload(Body { data }) = Payload::from_request(request, &app).await?;
    let name = data.attributes.name.as_deref().ok_or_else(|| Error::invalid("data.attributes.name is missing."))?;
    let target = target_of(&project, name)?;
    let created = async {
        let advice = "A client asks to create a workspace that it does not find, so check the name.";
        let permit = permit_to_change(&principal, &target, &headers).map_err(advising(Code::Forbidden, advice))?;
        data.check_is_local()?;
        let card = cards::create(&app, &permit, &data.tags()?, data.cloud_project()?.as_deref()).await?;
        Ok::<_, Error>((StatusCode::CREATED, one(as_asked_for(&project, &card, &Named::by_name(name, &headers)))))
    };
    Ok((Extension(Scope::from(&target)), created.await).into_response())
}

/// A `cloud` block sends its version after each creation. Like other settings for remote runs, it is not kept.
pub async fn update(
    State(app): State<Shared>,
    principal: Principal,
    Extension(target): Extension<Target>,
    Extension(named): Extension<Named>,
    request: Request,
) -> Result<Json<Value>> {
    principal.permit::<Write>(&target)?;
    let Payload(Body { data }) = Payload::from_request(request, &app).await?;
    data.check_is_local()?;
    if let Some(name) = &data.attributes.name
        && target_of(&target.project, name)? != target
    {
        return Err(Error::invalid("A workspace is not renamed here. An admin can run `statehouse rename`."));
    }
    let change = TagChange { add: data.tags()?, remove: Vec::new(), cloud_project: data.cloud_project()? };
    let card = tags::change(&app, &principal, &target, &change).await?;
    Ok(one(as_asked_for(&target.project, &card, &named)))
}

pub async fn delete(
    State(app): State<Shared>,
    principal: Principal,
    Extension(target): Extension<Target>,
    headers: HeaderMap,
) -> Result<StatusCode> {
    delete::delete(&app, &permit_to_change(&principal, &target, &headers)?, None, None).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn delete_if_empty(
    State(app): State<Shared>,
    principal: Principal,
    Extension(target): Extension<Target>,
    headers: HeaderMap,
) -> Result<StatusCode> {
    // So that the deletion itself refuses a state that was filled meanwhile.
    let permit = permit_to_change(&principal, &target, &headers)?.capped_at_writer();
    if cards::read(&app, &permit).await?.resources > Some(0) {
        return Err(Error::new(Code::NotEmpty, "The workspace still manages resources. Run destroy first."));
    }
    let advice = "An admin deletes it with `workspace delete -force`.";
    delete::delete(&app, &permit, None, None).await.map_err(advising(Code::Forbidden, advice))?;
    Ok(StatusCode::NO_CONTENT)
}
