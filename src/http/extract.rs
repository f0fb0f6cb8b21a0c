//! Extractors whose refusals are problems. Permits are extractors too, so access is checked before a body is read.

use axum::{
    extract::{self, FromRequest, FromRequestParts, Request},
    http::request::Parts,
};
use bytes::Bytes;
use serde::{Deserialize, de::DeserializeOwned};
use utoipa::IntoParams;

use super::{body, shared::Shared};
use crate::{
    authz::{Ability, Administer, Browse, Delegate, Inspect, Permit, Principal, ProjectPermit, ServerPermit},
    domain::{
        error::{Error, Result},
        names::{ProjectName, Target},
        text::excerpt,
    },
    service::history::Sight,
    tfstate::encoding::to_utf8,
};

pub struct Path<T>(pub T);
pub struct Query<T>(pub T);
pub struct Payload<T>(pub T);
/// A body with a secret in it. Its errors quote nothing, since they are logged and audited.
pub struct SecretPayload<T>(pub T);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct ProjectPath {
    #[param(pattern = "^[a-z0-9][a-z0-9._-]{0,62}$")]
    project: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct IdPath {
    pub id: uuid::Uuid,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct WorkspacePath {
    #[param(pattern = "^[a-z0-9][a-z0-9._-]{0,62}$")]
    project: String,
    /// With `/` written as `%2F`.
    workspace: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ValuesQuery {
    /// Show values, which needs `reader` and is audited. Sensitive ones stay masked.
    #[serde(default)]
    values: bool,
}

pub fn malformed(reason: String) -> Error {
    Error::invalid(format!("{}.", excerpt(&reason, 300)))
}

impl<T: DeserializeOwned + Send> FromRequestParts<Shared> for Path<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Result<Self> {
        let path = extract::Path::from_request_parts(parts, app).await;
        path.map(|path| Self(path.0)).map_err(|rejection| malformed(rejection.body_text()))
    }
}

impl<T: DeserializeOwned> Query<T> {
    pub fn of(uri: &axum::http::Uri) -> Result<T> {
        extract::Query::try_from_uri(uri).map(|query| query.0).map_err(|rejection| malformed(rejection.body_text()))
    }
}

impl<T: DeserializeOwned> FromRequestParts<Shared> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &Shared) -> Result<Self> {
        Self::of(&parts.uri).map(Self)
    }
}

async fn json_object(request: Request, app: &Shared) -> Result<Bytes> {
    let bytes = to_utf8(body::read_small(request, app).await?.into())?;
    let bytes = if bytes.is_empty() { "{}".into() } else { bytes };
    // serde would also fill a struct from an array, by position.
    if !bytes.trim_ascii_start().starts_with(b"{") {
        return Err(Error::invalid("The body must be a JSON object."));
    }
    Ok(bytes)
}

impl<T: DeserializeOwned> FromRequest<Shared> for Payload<T> {
    type Rejection = Error;

    async fn from_request(request: Request, app: &Shared) -> Result<Self> {
        let bytes = json_object(request, app).await?;
        serde_json::from_slice(&bytes).map(Self).map_err(|error| malformed(format!("The body is not valid: {error}")))
    }
}

impl<T: DeserializeOwned> FromRequest<Shared> for SecretPayload<T> {
    type Rejection = Error;

    async fn from_request(request: Request, app: &Shared) -> Result<Self> {
        serde_json::from_slice(&json_object(request, app).await?).map(Self).map_err(|error| {
            let fault =
                if error.is_data() { "A field is missing, unknown or of the wrong type" } else { "This is no JSON" };
            Error::invalid(format!("{fault}, at line {} and column {} of the body.", error.line(), error.column()))
        })
    }
}

/// A form's fields.
pub async fn form<T: DeserializeOwned>(request: Request, app: &Shared) -> Result<T> {
    let bytes = body::read_small(request, app).await?;
    serde_urlencoded::from_bytes(&bytes).map_err(|error| malformed(format!("The form is not valid: {error}")))
}

impl FromRequestParts<Shared> for Principal {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &Shared) -> Result<Self> {
        parts.extensions.get().cloned().ok_or_else(|| Error::internal("a route that needs a principal has no guard"))
    }
}

impl FromRequestParts<Shared> for ServerPermit {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Result<Self> {
        Principal::from_request_parts(parts, app).await?.administer_server()
    }
}

impl<A: Ability> FromRequestParts<Shared> for Permit<A> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Result<Self> {
        let Path(WorkspacePath { project, workspace }) = Path::from_request_parts(parts, app).await?;
        Principal::from_request_parts(parts, app).await?.permit(&Target::new(&project, &workspace)?)
    }
}

impl FromRequestParts<Shared> for Sight {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Result<Self> {
        if Query::<ValuesQuery>::of(&parts.uri)?.values {
            Permit::from_request_parts(parts, app).await.map(Self::Values)
        } else {
            Permit::from_request_parts(parts, app).await.map(Self::Shapes)
        }
    }
}

async fn project(parts: &mut Parts, app: &Shared) -> Result<(Principal, ProjectName)> {
    let Path(ProjectPath { project }) = Path::from_request_parts(parts, app).await?;
    Ok((Principal::from_request_parts(parts, app).await?, project.parse()?))
}

macro_rules! project_permit {
    ($action:ty, $check:ident) => {
        impl FromRequestParts<Shared> for ProjectPermit<$action> {
            type Rejection = Error;

            async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Result<Self> {
                project(parts, app).await.and_then(|(principal, project)| principal.$check(&project))
            }
        }
    };
}
project_permit!(Browse, browse_project);
project_permit!(Administer, administer_project);
project_permit!(Delegate, delegate);
project_permit!(Inspect, inspect_project);
