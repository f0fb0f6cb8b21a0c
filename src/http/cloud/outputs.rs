//! Outputs, for a `cloud` block's `output` and for the `tfe_outputs` data source.

use axum::{
    Extension, Json,
    extract::State,
    response::{IntoResponse, Response},
};
use serde::Serialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{ids, locate::Named};
use crate::{
    authz::{OutputsPermit, Principal},
    domain::{
        error::{Code, Error, Result},
        names::Target,
        role::Role,
    },
    http::{answer, shared::Shared},
    service::{App, estate::cards, protocol::outputs},
    tfstate::{outputs::TypedOutput, shown::Shown},
};

const LISTED: &str = "state-version-outputs";
const INCLUDED: &str = "workspace-outputs";

/// Not a `Value`, whose numbers would lose digits.
#[derive(Serialize)]
struct Output {
    #[serde(rename = "type")]
    kind: &'static str,
    id: String,
    attributes: Attributes,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct Attributes {
    name: String,
    sensitive: bool,
    #[serde(rename = "type")]
    kind: &'static str,
    value: Shown,
    /// Without it, a client takes all outputs from the state itself.
    #[serde(skip_serializing_if = "Shown::is_null")]
    detailed_type: Shown,
}

#[derive(Serialize)]
struct Document<T> {
    data: T,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    included: Vec<Output>,
}

fn may_read_state(permit: &OutputsPermit) -> bool {
    permit.workspace().has(Role::Reader)
}

fn rough_type(output: &TypedOutput) -> &'static str {
    let detailed = output.detailed_type.to_string();
    match detailed.split('"').nth(1) {
        Some("string") => "string",
        Some("number") => "number",
        Some("bool") => "boolean",
        Some("list" | "set" | "tuple") => "array",
        _ => "object",
    }
}

fn document(kind: &'static str, permit: &OutputsPermit, workspace: Uuid, output: TypedOutput) -> Output {
    // Clients pass a listed number through a 64-bit float.
    let is_better_from_state = output.has_long_number && may_read_state(permit);
    Output {
        kind,
        id: ids::output(workspace, &output.name),
        attributes: Attributes {
            kind: rough_type(&output),
            name: output.name,
            sensitive: output.is_sensitive,
            value: output.value,
            detailed_type: if is_better_from_state { Shown::default() } else { output.detailed_type },
        },
    }
}

async fn listed(app: &App, permit: &OutputsPermit, workspace: Uuid) -> Result<Response> {
    let all = match outputs::list(app, permit).await {
        Err(error) if error.code == Code::NoState => return Ok(Json(json!({ "data": [] })).into_response()),
        // An entry without a type makes OpenTofu download the state, and decrypt it.
        Err(error) if error.code == Code::OpaqueState && may_read_state(permit) => {
            let name = "(the state is encrypted)";
            let entry = json!({ "type": LISTED, "id": ids::output(workspace, name), "attributes": { "name": name } });
            return Ok(Json(json!({ "data": [entry] })).into_response());
        }
        all => all?,
    };
    let documents = |all: Vec<_>| all.into_iter().map(|it| document(LISTED, permit, workspace, it)).collect::<Vec<_>>();
    answer::json(all.map(|all| Document { data: documents(all), included: Vec::new() })).await
}

/// All on one page, since clients read no second one.
pub async fn list(
    State(app): State<Shared>,
    principal: Principal,
    target: Extension<Target>,
    named: Extension<Named>,
) -> Result<Response> {
    listed(&app, &principal.permit_outputs(&target)?, named.id).await
}

pub async fn of_version(
    State(app): State<Shared>,
    principal: Principal,
    target: Extension<Target>,
    named: Extension<Named>,
) -> Result<Response> {
    let permit = principal.permit_outputs(&target)?;
    let answer = listed(&app, &permit, named.id).await?;
    // Afterwards, since a version that is current now and was named before has been current all along.
    if cards::read(&app, permit.workspace()).await?.version != Some(named.version) {
        return Err(Error::invalid("Only the current version's outputs are served. Download this version instead."));
    }
    Ok(answer)
}

pub async fn read(
    State(app): State<Shared>,
    principal: Principal,
    target: Extension<Target>,
    named: Extension<Named>,
) -> Result<Response> {
    let permit = principal.permit_outputs(&target)?;
    let output = outputs::by_name(&app, &permit, named.output.clone()).await?;
    let data = |output| document(LISTED, &permit, named.id, TypedOutput { has_long_number: false, ..output });
    answer::json(output.map(|output| Document { data: data(output), included: Vec::new() })).await
}

/// A workspace's document, with its outputs included.
pub async fn beside(app: &App, permit: &OutputsPermit, workspace: Uuid, mut data: Value) -> Result<Response> {
    data["relationships"]["outputs"] = json!({ "data": [] });
    let all = match outputs::list(app, permit).await {
        Err(error) if error.code == Code::NoState => return Ok(Json(json!({ "data": data })).into_response()),
        all => all?,
    };
    answer::json(all.map(|all| {
        let included: Vec<_> = all.into_iter().map(|it| document(INCLUDED, permit, workspace, it)).collect();
        let links = included.iter().map(|output| json!({ "type": INCLUDED, "id": output.id }));
        data["relationships"]["outputs"]["data"] = links.collect();
        Document { data, included }
    }))
    .await
}
