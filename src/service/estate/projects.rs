//! Projects and their settings.

use crate::{
    api::{
        page::{Page, Paging},
        project::{Project, ProjectSettings},
    },
    authz::{Administer, ProjectPermit, ServerPermit, Visibility},
    domain::{error::Result, names::ProjectName},
    service::App,
};

/// For embedded mode, which starts with one.
pub async fn create_first_project(app: &App, permit: &ServerPermit) -> Result<()> {
    if app.store.projects(&permit.visibility(), &Paging::default()).await?.items.is_empty() {
        app.store.create_project(permit, &"default".parse()?).await?;
    }
    Ok(())
}

pub async fn create(app: &App, permit: &ServerPermit, name: &ProjectName) -> Result<Project> {
    app.store.create_project(permit, name).await
}

pub async fn list(app: &App, visibility: &Visibility, paging: &Paging) -> Result<Page<Project>> {
    app.store.projects(visibility, paging).await
}

pub async fn read<A>(app: &App, permit: &ProjectPermit<A>) -> Result<Project> {
    app.store.project(permit).await
}

pub async fn update(app: &App, permit: &ProjectPermit<Administer>, settings: &ProjectSettings) -> Result<Project> {
    app.store.update_project(permit, settings).await
}

pub async fn delete(app: &App, permit: &ProjectPermit<Administer>) -> Result<()> {
    app.store.delete_project(permit).await
}
