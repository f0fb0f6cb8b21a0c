//! Answers across workspaces. One that confirms an identifier covers only where the caller is a reader, and is audited.

use std::collections::BTreeSet;

use super::coverage;
use crate::{
    api::{
        estate::{DeclaredDependencies, Dependency, DependencyFilter, Found, Inventory, Owner, Search, SharedObject},
        page::{MAX_LIMIT, Page, Paging},
    },
    authz::{Administer, Browse, Permit, Principal, Read, Visibility, Write},
    domain::{
        error::{Error, Result},
        event::Event,
        names::Target,
    },
    service::{
        App,
        naming::{Known, check_name_is_usable},
    },
    tfstate::{index::IndexChange, review::outline::PlannedObject},
};

const MAX_DECLARED: usize = 500;

pub async fn search(app: &App, principal: &Principal, search: &Search, paging: &Paging) -> Result<Page<Found>> {
    search.check()?;
    let mut page = match &search.id {
        Some(id) => search_by_id(app, principal, search, id, paging).await?,
        None => app.store.search(&principal.visibility::<Browse>()?, search, None, paging).await?,
    };
    if page.items.is_empty() {
        page.notes.extend(coverage::of_browsing(principal)?);
        page.notes.extend(coverage::of_project_filter(app, principal, search.project.as_deref()).await?);
    }
    page.notes.push(coverage::OF_INDEX.into());
    Ok(page)
}

async fn search_by_id(
    app: &App,
    principal: &Principal,
    search: &Search,
    id: &str,
    paging: &Paging,
) -> Result<Page<Found>> {
    let visibility = principal.visibility::<Read>()?;
    let mut page = app.store.search(&visibility, search, Some(app.engine.hash_key.fingerprint(&[id])), paging).await?;
    if !visibility.is_empty() {
        let places = page.items.iter().map(|it| (&*it.project, &*it.workspace)).collect();
        app.store.audit_each(&principal.actor, places, Event::EstateSearch {}).await?;
    }
    page.notes.extend(coverage::of_role(principal)?);
    page.notes.push(coverage::OF_SEARCH_BY_ID.into());
    Ok(page)
}

pub async fn inventory(app: &App, principal: &Principal, project: Option<&str>) -> Result<Inventory> {
    let mut inventory = app.store.inventory(&principal.visibility::<Browse>()?, project).await?;
    inventory.notes.extend(coverage::of_browsing(principal)?);
    inventory.notes.extend(coverage::of_project_filter(app, principal, project).await?);
    Ok(inventory)
}

pub async fn shared_objects(
    app: &App,
    principal: &Principal,
    project: Option<&str>,
    paging: &Paging,
) -> Result<Page<SharedObject>> {
    let mut page = app.store.shared_objects(&principal.visibility::<Read>()?, project, paging).await?;
    if !page.items.is_empty() {
        let places = page.items.iter().flat_map(|it| &it.owners).map(|it| (&*it.project, &*it.workspace)).collect();
        app.store.audit_each(&principal.actor, places, Event::EstateSharedObjects {}).await?;
    }
    page.notes.extend(coverage::of_role(principal)?);
    page.notes.extend(coverage::of_project_filter(app, principal, project).await?);
    page.notes.push(coverage::OF_INDEX.into());
    Ok(page)
}

/// The instances that own one of these objects, in workspaces other than `own`.
pub async fn other_owners<'a>(
    app: &App,
    principal: &Principal,
    own: &Target,
    objects: &'a [PlannedObject],
) -> Result<Vec<(&'a PlannedObject, Owner)>> {
    if objects.is_empty() {
        return Ok(Vec::new());
    }
    let owners = app.store.other_owners(&principal.visibility::<Read>()?, own, objects).await?;
    if !owners.is_empty() {
        let places = owners.iter().map(|(_, it)| (&*it.project, &*it.workspace)).collect();
        app.store.audit_each(&principal.actor, places, Event::EstateSharedObjects {}).await?;
    }
    Ok(owners)
}

pub async fn dependencies(
    app: &App,
    principal: &Principal,
    filter: &DependencyFilter,
    paging: &Paging,
) -> Result<Page<Dependency>> {
    let mut page = app.store.dependencies(&principal.visibility::<Browse>()?, filter, paging).await?;
    if page.items.is_empty() {
        page.notes.extend(coverage::of_project_filter(app, principal, filter.project.as_deref()).await?);
        for end in [&filter.producer, &filter.consumer] {
            page.notes.extend(coverage::of_workspace_filter(app, principal, end.as_deref()).await?);
        }
    }
    page.notes.push(coverage::OF_DEPENDENCIES.into());
    Ok(page)
}

/// It replaces those that the workspace has declared before.
pub async fn declare_dependencies(
    app: &App,
    permit: &Permit<Write>,
    declared: DeclaredDependencies,
) -> Result<DeclaredDependencies> {
    let named = declared.producers.iter().map(|name| Ok(name.parse::<Target>()?.to_string()));
    let mut producers = named.collect::<Result<BTreeSet<_>>>()?;
    producers.remove(&permit.target().to_string());
    if producers.len() > MAX_DECLARED {
        return Err(Error::invalid(format!("A workspace may declare {MAX_DECLARED} dependencies at most.")));
    }
    let producers = Vec::from_iter(producers);
    let mut workspace = app.store.edit(permit).await.known()?;
    check_name_is_usable(&workspace)?;
    if workspace.declare_dependencies(&producers).await? {
        workspace.commit(Event::WorkspaceDependencies { count: producers.len() }).await?;
    } else {
        workspace.confirm().await?;
    }
    Ok(DeclaredDependencies { producers })
}

/// All the visible readers of `producer`.
pub async fn consumers(app: &App, visibility: &Visibility, producer: &Target) -> Result<Vec<Dependency>> {
    let filter = DependencyFilter { producer: Some(producer.to_string()), ..DependencyFilter::default() };
    let mut all = Vec::new();
    let mut paging = Paging::first(MAX_LIMIT);
    loop {
        let page = app.store.dependencies(visibility, &filter, &paging).await?;
        all.extend(page.items);
        paging.cursor = page.next_cursor;
        if paging.cursor.is_none() {
            return Ok(all);
        }
    }
}

/// Builds a workspace's part of the index anew, and returns how many instances it holds.
pub async fn reindex(app: &App, permit: &Permit<Administer>) -> Result<usize> {
    let mut room = app.engine.reservation(permit.actor());
    let mut workspace = app.engine.edit(permit, &mut room).await.known()?;
    let Some(content) = workspace.load_head().await? else { return Ok(0) };
    let fingerprint = app.engine.fingerprinter();
    let whole = workspace.inspect(move || Ok(IndexChange::whole(content.document()?, &fingerprint))).await?;
    let instances = whole.added.len();
    workspace.replace_index(whole).await?;
    let version = workspace.status.head_version();
    workspace.commit(Event::WorkspaceReindex { version, instances }).await?;
    Ok(instances)
}
