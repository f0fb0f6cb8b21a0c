//! Creating, tagging and finding workspaces, none of which needs a state.

use uuid::Uuid;

use crate::{
    api::{
        cloud::{Card, CardFilter, Counted, Stretch},
        workspace::TagChange,
    },
    authz::{Locate, Permit, Principal, Write},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        names::{ProjectName, Target},
        tags::Tags,
        text::check_line,
    },
    service::{
        App,
        naming::{Known, check_name_is_usable, other_spelling, unknown_workspace},
    },
    store::Labels,
};

/// The same words whether or not the ID exists, and never a name: the workspace may have been renamed since the
/// caller lost access.
pub async fn name_of(app: &App, principal: &Principal, id: Option<Uuid>) -> Result<Target> {
    let target = match id {
        Some(id) => app.store.patiently(|| app.store.name_of(id)).await?,
        None => None,
    };
    if let Some(target) = target.filter(|target| principal.has_role_on(target)) {
        return Ok(target);
    }
    principal.check_current()?;
    Err(Error::new(Code::Forbidden, format!("{} has no role on a workspace with this ID.", principal.actor.principal)))
}

/// Also for a workspace that does not exist, or no longer does.
pub async fn read<A>(app: &App, permit: &Permit<A>) -> Result<Card> {
    let workspace = app.store.patiently(|| app.store.view(permit)).await?;
    check_name_is_usable(&workspace)?;
    Ok(workspace.card())
}

/// Not found only if the workspace can be created, which is what a client does next.
pub async fn find<A>(app: &App, permit: &Permit<A>) -> Result<Card> {
    let workspace = app.store.patiently(|| app.store.view(permit)).await?;
    check_name_is_usable(&workspace)?;
    if workspace.status.head.is_none() && !workspace.status.labels.declared {
        return Err(unknown_workspace(permit));
    }
    Ok(workspace.card())
}

pub async fn check_project(app: &App, principal: &Principal, project: &ProjectName) -> Result<()> {
    let permit = principal.locate_project(project)?;
    match app.store.patiently(|| app.store.project(&permit)).await {
        Err(error) if error.code == Code::NotFound => Err(permit.unknown_project()),
        outcome => outcome.map(drop),
    }
}

pub async fn list(
    app: &App,
    principal: &Principal,
    project: &ProjectName,
    filter: &CardFilter,
    stretch: Stretch,
) -> Result<Counted<Card>> {
    check_project(app, principal, project).await?;
    let visibility = principal.visibility::<Locate>()?;
    app.store.patiently(|| app.store.cards(&visibility, project, filter, stretch)).await
}

fn check_cloud_project(name: Option<&str>) -> Result<()> {
    check_line(Code::InvalidRequest, "The project's name", name.unwrap_or_default(), 255)
}

/// It succeeds again for as long as the workspace holds no state, since an answer may be lost, and two runs may race.
pub async fn create(app: &App, permit: &Permit<Write>, tags: &Tags, cloud_project: Option<&str>) -> Result<Card> {
    check_cloud_project(cloud_project)?;
    app.store.patiently(|| try_create(app, permit, tags, cloud_project)).await
}

async fn try_create(app: &App, permit: &Permit<Write>, tags: &Tags, cloud_project: Option<&str>) -> Result<Card> {
    let mut workspace = app.store.edit(permit).await?;
    check_name_is_usable(&workspace)?;
    if workspace.status.head.is_some() {
        return Err(Error::new(Code::AlreadyExists, format!("{} exists already, and holds a state.", permit.target())));
    }
    let before = workspace.status.labels.clone();
    if before.declared {
        before.tags.check_agree_with(tags, permit.target())?;
    } else if workspace.has_declared_twin().await? {
        return Err(other_spelling());
    }
    // A deleted workspace keeps its tags, since a client creates it again just by looking for it, and it may be restored.
    let cloud_project = cloud_project.map(str::to_owned).or(before.cloud_project.clone());
    let labels = Labels { declared: true, tags: before.tags.changed(tags, &[])?, cloud_project, ..before.clone() };
    workspace.set_labels(labels.clone()).await?;
    let card = workspace.card();
    if labels == before {
        workspace.confirm().await?;
    } else {
        workspace.commit(Event::WorkspaceCreate { tags: labels.tags }).await?;
    }
    Ok(card)
}

pub async fn tag(app: &App, permit: &Permit<Write>, change: &TagChange) -> Result<Card> {
    check_cloud_project(change.cloud_project.as_deref())?;
    app.store.patiently(|| try_tag(app, permit, change)).await
}

async fn try_tag(app: &App, permit: &Permit<Write>, change: &TagChange) -> Result<Card> {
    let mut workspace = app.store.edit(permit).await.known()?;
    check_name_is_usable(&workspace)?;
    let before = workspace.status.labels.clone();
    let tags = before.tags.changed(&change.add, &change.remove)?;
    let cloud_project = change.cloud_project.clone().or(before.cloud_project.clone());
    let labels = Labels { tags, cloud_project, ..before.clone() };
    workspace.set_labels(labels.clone()).await?;
    let card = workspace.card();
    if labels == before {
        workspace.confirm().await?;
    } else {
        workspace.commit(Event::WorkspaceTag { tags: labels.tags, cloud_project: labels.cloud_project }).await?;
    }
    Ok(card)
}
