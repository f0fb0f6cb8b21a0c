//! Finds the project or workspace that a request's address means. It grants nothing: each handler gets its own permit.

use std::collections::HashMap;

use axum::{
    extract::{Request, State},
    http::HeaderMap,
    middleware::Next,
    response::Response,
};
use uuid::Uuid;

use super::{ids, lists::ListQuery};
use crate::{
    authz::Principal,
    domain::{
        cloud::{project_of, target_of},
        error::{Error, Result},
        lock_body::CloudHolder,
        names::Target,
        scope::Scope,
    },
    http::{extract::Path, run::exec_mark, shared::Shared},
    service::{App, estate::cards},
};

/// What an address holds beside the workspace's name.
#[derive(Clone, Default)]
pub struct Named {
    /// The nil ID if the address has a name instead.
    pub id: Uuid,
    /// As the address spells it.
    pub name: Option<String>,
    /// The command of Terraform or OpenTofu that asks.
    pub run: Option<Uuid>,
    pub version: i64,
    pub output: String,
}

impl Named {
    /// Each command of a client opens its workspace by name. Other tools get an ID that never changes.
    pub fn by_name(name: &str, headers: &HeaderMap) -> Self {
        let run = headers.contains_key("terraform-version").then(Uuid::new_v4);
        Self { name: Some(name.to_owned()), run, ..Self::default() }
    }

    pub fn holder(&self, headers: &HeaderMap) -> CloudHolder {
        CloudHolder { run: self.run, session: exec_mark(headers).map(|mark| mark.session) }
    }
}

type Segments = HashMap<String, String>;

/// Gives the handler a `ProjectName`, or a `Target` and a `Named`.
pub async fn locate(
    State(app): State<Shared>,
    principal: Principal,
    Path(segments): Path<Segments>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let mut scope = Scope::default();
    let found = if request.uri().path().ends_with("/state-versions") && segments.is_empty() {
        Some((in_filters(&ListQuery::of(request.uri())?)?, Named::default()))
    } else {
        in_path(&app, &principal, &segments, request.headers()).await?
    };
    if let Some((target, named)) = found {
        scope = Scope::from(&target);
        request.extensions_mut().insert(target);
        request.extensions_mut().insert(named);
    } else if let Some(organization) = segments.get("organization") {
        let project = project_of(organization)?;
        scope.project = Some(project.clone());
        request.extensions_mut().insert(project);
    }
    let mut response = next.run(request).await;
    response.extensions_mut().get_or_insert(scope);
    Ok(response)
}

fn in_filters(query: &ListQuery) -> Result<Target> {
    match (query.get("filter[organization][name]"), query.get("filter[workspace][name]")) {
        (Some(organization), Some(name)) => target_of(organization, name),
        _ => Err(Error::invalid("Give both filter[organization][name] and filter[workspace][name].")),
    }
}

async fn in_path(
    app: &App,
    principal: &Principal,
    segments: &Segments,
    headers: &HeaderMap,
) -> Result<Option<(Target, Named)>> {
    if let (Some(organization), Some(name)) = (segments.get("organization"), segments.get("name")) {
        return Ok(Some((target_of(organization, name)?, Named::by_name(name, headers))));
    }
    let named = if let Some(text) = segments.get("id") {
        ids::parse_workspace(text).map(|(id, run)| Named { id, run, ..Named::default() })
    } else if let Some(text) = segments.get("version") {
        ids::parse_version(text).map(|(id, version)| Named { id, version, ..Named::default() })
    } else if let Some(text) = segments.get("output") {
        ids::parse_output(text).map(|(id, output)| Named { id, output, ..Named::default() })
    } else {
        return Ok(None);
    };
    let target = cards::name_of(app, principal, named.as_ref().map(|named| named.id)).await?;
    Ok(named.map(|named| (target, named)))
}
