//! Projects and their settings.

use crate::{
    api::{
        page::{Page, Paging},
        project::{Project, ProjectSettings},
        retention::Retention,
    },
    authz::{Administer, ProjectPermit, ServerPermit, Visibility},
    domain::{
        error::{Code, Error, Pointing, Result},
        names::ProjectName,
    },
    service::App,
};

const KNOWS_IDLE_RULE: i64 = 15;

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

pub async fn check_retention(app: &App, retention: &mut Retention) -> Result<()> {
    retention.check()?;
    if retention.idle_rule().is_some() {
        app.check_all_servers_have(KNOWS_IDLE_RULE, "would neither show nor end a policy that deletes workspaces")
            .await?;
    }
    Ok(())
}

/// `seen` is the `stamp` of the settings that the caller started from.
pub async fn update(
    app: &App,
    permit: &ProjectPermit<Administer>,
    mut settings: ProjectSettings,
    seen: Option<&str>,
) -> Result<Project> {
    settings.check()?;
    if let Some(retention) = &mut settings.retention {
        check_retention(app, retention).await.at("retention")?;
    }
    let mut edit = app.store.edit_project(permit).await?;
    if let Some(seen) = seen
        && seen != edit.project().await?.stamp()
    {
        return Err(Error::new(
            Code::HeadMoved,
            "Nothing was saved: someone has changed these settings. Load the page again.",
        ));
    }
    let change = edit.update_settings(&settings).await;
    edit.finish(change).await
}

pub async fn delete(app: &App, permit: &ProjectPermit<Administer>) -> Result<()> {
    app.store.delete_project(permit).await
}
