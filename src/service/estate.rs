//! Answers across workspaces. One that confirms an identifier covers only where the caller is a reader, and is audited.

use serde_json::json;

use super::{App, Known, contents};
use crate::{
    authz::{Administer, Browse, Permit, Principal, Read, Visibility},
    domain::{
        audit::Event,
        error::Result,
        estate::{Dependency, DependencyFilter, Found, Search, SharedObject},
        names::Target,
        page::{MAX_LIMIT, Page, Paging},
        state::index::IndexChange,
    },
};

pub async fn search(app: &App, principal: &Principal, search: &Search, paging: &Paging) -> Result<Page<Found>> {
    search.check()?;
    let Some(id) = &search.id else {
        return app.store.search(&principal.visibility::<Browse>()?, search, None, paging).await;
    };
    let visibility = principal.visibility::<Read>()?;
    let page = app.store.search(&visibility, search, Some(app.hash_key.fingerprint(&[id])), paging).await?;
    if !visibility.is_empty() {
        let places = page.items.iter().map(|it| (&*it.project, &*it.workspace)).collect();
        app.store.audit_each(&principal.actor, places, Event::new("estate.search", json!({}))).await?;
    }
    Ok(page)
}

pub async fn shared_objects(
    app: &App,
    principal: &Principal,
    project: Option<&str>,
    paging: &Paging,
) -> Result<Page<SharedObject>> {
    let page = app.store.shared_objects(&principal.visibility::<Read>()?, project, paging).await?;
    if !page.items.is_empty() {
        let places = page.items.iter().flat_map(|it| &it.owners).map(|it| (&*it.project, &*it.workspace)).collect();
        app.store.audit_each(&principal.actor, places, Event::new("estate.shared_objects", json!({}))).await?;
    }
    Ok(page)
}

/// All the visible readers of `producer`.
pub async fn consumers(app: &App, visibility: &Visibility, producer: &Target) -> Result<Vec<Dependency>> {
    let filter = DependencyFilter { producer: Some(producer.to_string()), ..DependencyFilter::default() };
    let (mut all, mut paging) = (Vec::new(), Paging::first(MAX_LIMIT));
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
    let size = app.store.view(permit).await.known()?.status.head.map_or(0, |head| head.stored.size);
    let _reservation = app.budget.reserve(size).await?;
    let mut workspace = app.store.edit(permit).await.known()?;
    let Some(head) = workspace.status.head.as_ref().map(|head| head.stored) else { return Ok(0) };
    let (content, fingerprint) = (contents::load(app, &mut workspace, head).await?, app.fingerprinter());
    let whole = app.workers.run(head.size, move || Ok(IndexChange::whole(content.document()?, &fingerprint))).await?;
    let instances = whole.added.len();
    workspace.replace_index(whole).await?;
    workspace
        .commit(Event::new("workspace.reindex", json!({ "version": head.version, "instances": instances })))
        .await?;
    Ok(instances)
}
