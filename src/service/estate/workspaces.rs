//! Lists of workspaces, and one workspace as they show it.

use super::coverage;
use crate::{
    api::{
        page::{Page, Paging},
        workspace::{WorkspaceFilter, WorkspaceInfo},
    },
    authz::{Browse, Permit, Principal, Visibility},
    domain::error::Result,
    service::{
        App,
        naming::{Known, unknown_workspace},
    },
};

/// The workspaces that the caller may browse.
pub async fn workspaces(
    app: &App,
    principal: &Principal,
    filter: &WorkspaceFilter,
    paging: &Paging,
) -> Result<Page<WorkspaceInfo>> {
    let mut page = app.store.workspaces(&principal.visibility::<Browse>()?, filter, paging).await?;
    if page.items.is_empty() {
        page.notes.extend(coverage::of_project_filter(app, principal, filter.project.as_deref()).await?);
        page.notes.extend(coverage::of_browsing(principal)?.or_else(|| coverage::of_prefix(filter)));
    }
    Ok(page)
}

pub async fn describe<A>(app: &App, permit: &Permit<A>) -> Result<WorkspaceInfo> {
    let target = permit.target();

    let filter = WorkspaceFilter {
        prefix: Some(target.workspace.to_string()),
        deleted: Some(true),
        ..WorkspaceFilter::default()
    };
    match app.store.workspaces(&permit.visibility(), &filter, &Paging::default()).await?.items.pop() {
        Some(info) => Ok(info),
        None => app.store.view(permit).await.known().and(Err(unknown_workspace(permit))),
    }
}

pub async fn visible_workspaces(
    app: &App,
    visibility: &Visibility,
    filter: &WorkspaceFilter,
    paging: &Paging,
) -> Result<Page<WorkspaceInfo>> {
    app.store.workspaces(visibility, filter, paging).await
}
