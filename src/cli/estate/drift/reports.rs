//! A workspace's drift reports on the server.

use anyhow::Result;

use crate::{
    api::drift::DriftReport,
    client::{Client, workspace_path},
    domain::names::Target,
};

pub fn path(target: &Target) -> String {
    format!("{}/drift-reports", workspace_path(target))
}

pub async fn latest(client: &Client, target: &Target) -> Result<Option<DriftReport>> {
    Ok(client.list(&path(target), &(), Some(1)).await?.items.pop())
}
