//! The pages across workspaces: search, shared objects and dependencies.

use askama::Template;
use axum::{Router, extract::State, routing::get};

use super::{
    frame::{Frame, PageResult, Pager},
    graph::Graph,
    input::Input,
    show::{Text, workspace_page},
};
use crate::{
    api::{estate::*, page::Page},
    authz::Read,
    http::shared::Shared,
    service::estate,
};

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/ui/search", get(search))
        .route("/ui/shared", get(shared))
        .route("/ui/graph", get(dependencies))
}

#[derive(Template)]
#[template(path = "search.html")]
struct SearchPage<'a> {
    frame: &'a Frame,
    is_reader: bool,
    found: Option<(Pager, Vec<Found>)>,
    /// Shown until something is asked.
    inventory: Option<Inventory>,
}

async fn search(State(app): State<Shared>, frame: Frame, Input(search): Input<Search>) -> PageResult {
    let is_reader = !frame.principal.visibility::<Read>()?.is_empty();
    let mut page = SearchPage { frame: &frame, is_reader, found: None, inventory: None };
    if search.has_terms() {
        let found = estate::search(&app, &frame.principal, &search, &frame.paging(100)).await?;
        page.found = Some((frame.pager(&found), found.items));
    } else {
        page.inventory = Some(estate::inventory(&app, &frame.principal, search.project.as_deref()).await?);
    }
    frame.page("Search", page)
}

#[derive(Template)]
#[template(path = "parts/shared.html")]
pub struct SharedObjects {
    pub page: Page<SharedObject>,
}

#[derive(Template)]
#[template(path = "shared.html")]
struct SharedPage {
    pager: Pager,
    objects: SharedObjects,
}

async fn shared(State(app): State<Shared>, frame: Frame) -> PageResult {
    let page = estate::shared_objects(&app, &frame.principal, None, &frame.paging(100)).await?;
    frame.page("Shared objects", SharedPage { pager: frame.pager(&page), objects: SharedObjects { page } })
}

#[derive(Template)]
#[template(path = "dependencies.html")]
struct Dependencies<'a> {
    frame: &'a Frame,
    graph: Graph<'a>,
    edges: &'a [Dependency],
    pager: Pager,
}

async fn dependencies(State(app): State<Shared>, frame: Frame, Input(filter): Input<DependencyFilter>) -> PageResult {
    let page = estate::dependencies(&app, &frame.principal, &filter, &frame.paging(300)).await?;
    frame.page(
        "Dependencies",
        Dependencies { frame: &frame, graph: Graph::new(&page.items), edges: &page.items, pager: frame.pager(&page) },
    )
}
