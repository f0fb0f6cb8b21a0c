//! Which workspaces read which.

use std::collections::BTreeSet;

use super::coverage;
use crate::{
    api::{
        changes::Whereabouts,
        estate::{DeclaredDependencies, Dependency, DependencyFilter},
        page::{MAX_LIMIT, Page, Paging},
    },
    authz::{Browse, Permit, Principal, Visibility, Write},
    domain::{
        error::{Error, Result},
        event::Event,
        names::Target,
    },
    service::{
        App,
        naming::{Known, check_name_is_usable},
    },
};

const MAX_DECLARED: usize = 500;

pub async fn dependencies(
    app: &App,
    principal: &Principal,
    filter: &DependencyFilter,
    paging: &Paging,
) -> Result<Page<Dependency>> {
    let mut page = app.store.dependencies(&principal.visibility::<Browse>()?, filter, paging).await?;
    if page.items.is_empty() {
        page.notes.extend(coverage::of_place(app, principal, &Whereabouts::of(filter.project.as_deref())).await?);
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
