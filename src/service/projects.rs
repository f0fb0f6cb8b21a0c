//! The project that embedded mode starts with.

use super::App;
use crate::{api::page::Paging, authz::ServerPermit, domain::error::Result};

pub async fn create_first_project(app: &App, permit: &ServerPermit) -> Result<()> {
    if app.store.projects(&permit.visibility(), &Paging::default()).await?.items.is_empty() {
        app.store.create_project(permit, &"default".parse()?).await?;
    }
    Ok(())
}
