//! A form's fields, read into a type.

use axum::{extract::FromRequestParts, http::request::Parts};
use serde::de::DeserializeOwned;

use super::frame::Frame;
use crate::{
    domain::error::{Error, Result},
    http::shared::Shared,
};

pub struct Input<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<Shared> for Input<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Result<Self> {
        Frame::from_request_parts(parts, app).await?.fields.read().map(Self)
    }
}
