//! Lists of workspaces, and one workspace as they show it.

use super::coverage;
use crate::{
    api::{
        page::{Page, Paging},
        workspace::{WorkspaceFilter, WorkspaceInfo},
    },
    authz::{Browse, Permit, Principal, Visibility},
    domain::{
        admission::Intent,
        error::{Code, Result},
    },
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
    match app.store.workspace(permit).await? {
        Some(info) => Ok(info),
        None => app.store.view(permit).await.known().and(Err(unknown_workspace(permit))),
    }
}

/// What a lock or a freeze would say to each kind of change right now.
#[derive(Default)]
pub struct Obstacles {
    pub to_repair: Option<Code>,
    pub to_rename: Option<Code>,
    pub to_delete: Option<Code>,
    pub to_purge: Option<Code>,
}

pub async fn obstacles<A>(app: &App, permit: &Permit<A>) -> Result<Obstacles> {
    let mut workspace = app.store.view(permit).await?;
    workspace.status.lock.take_if(|lock| lock.has_expired());
    let refusal = |intent| workspace.admit(intent).err().map(|error| error.code);
    Ok(Obstacles {
        to_repair: refusal(Intent::Repair),
        to_rename: refusal(Intent::Rename),
        to_delete: refusal(Intent::Delete),
        to_purge: refusal(Intent::Purge),
    })
}

pub async fn visible_workspaces(
    app: &App,
    visibility: &Visibility,
    filter: &WorkspaceFilter,
    paging: &Paging,
) -> Result<Page<WorkspaceInfo>> {
    app.store.workspaces(visibility, filter, paging).await
}
