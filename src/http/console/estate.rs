//! Search, and shared objects.

use askama::Template;
use axum::{
    Router,
    extract::State,
    routing::{get, post},
};

use super::{
    frame::{Frame, PageResult},
    input::Input,
    pager::Pager,
    receipt::{Acted, Receipt},
    show::{Text, Time, workspace_page},
};
use crate::{
    api::estate::*,
    authz::{Administer, Permit, Read},
    domain::error::{Error, Result},
    http::shared::Shared,
    service::estate::{self, sharing},
};

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/ui/search", get(search))
        .route("/ui/shared", get(shared))
        .route("/ui/shared/dismiss", post(dismiss))
        .route("/ui/shared/reinstate", post(reinstate))
}

#[derive(Template)]
#[template(path = "search.html")]
struct SearchPage<'a> {
    frame: &'a Frame,
    is_reader: bool,
    found: Option<(Pager, Vec<Found>)>,
    has_more: bool,
    /// Shown until something is asked.
    inventory: Option<Inventory>,
}

async fn search(State(app): State<Shared>, frame: Frame, Input(search): Input<Search>) -> PageResult {
    let search = Search { conditions: frame.fields.lines("where"), ..search };
    let is_reader = !frame.principal.visibility::<Read>()?.is_empty();
    let mut page = SearchPage { frame: &frame, is_reader, found: None, has_more: false, inventory: None };
    if search.has_terms() || !search.conditions.is_empty() {
        let found = estate::search(&app, &frame.principal, &search, &frame.paging(100)).await?;
        page.has_more = found.next_cursor.is_some();
        page.found = Some((frame.pager(&found), found.items));
    } else {
        page.inventory = Some(estate::inventory(&app, &frame.principal, search.project.as_deref()).await?);
    }
    frame.page("Search", page)
}

#[derive(Template)]
#[template(path = "shared.html")]
struct SharedPage<'a> {
    frame: &'a Frame,
    dismissed: bool,
    pager: Pager,
    objects: Vec<SharedObject>,
}

impl SharedPage<'_> {
    fn action(&self) -> &'static str {
        if self.dismissed { "/ui/shared/reinstate" } else { "/ui/shared/dismiss" }
    }

    /// The owners whose side the visitor may dismiss or reinstate, each as `PROJECT/WORKSPACE ADDRESS`.
    fn own_side(&self, object: &SharedObject) -> Vec<String> {
        let is_own = |it: &&Owner| it.target().and_then(|it| self.frame.principal.permit::<Administer>(&it)).is_ok();
        let undecided = object.owners.iter().filter(|it| it.dismissal.is_some() == self.dismissed);
        undecided.filter(is_own).map(|it| format!("{}/{} {}", it.project, it.workspace, it.address)).collect()
    }
}

async fn shared(State(app): State<Shared>, frame: Frame, Input(filter): Input<SharedFilter>) -> PageResult {
    let page = sharing::shared_objects(&app, &frame.principal, &filter, &frame.paging(50)).await?;
    let body =
        SharedPage { frame: &frame, dismissed: filter.dismissed, pager: frame.pager(&page), objects: page.items };
    frame.page("Shared objects", body)
}

fn named_owners(frame: &Frame) -> Result<Vec<(Permit<Administer>, &str)>> {
    let named = |owner| {
        let (workspace, address) = str::split_once(owner, ' ').unwrap_or((owner, ""));
        Ok((frame.principal.permit(&workspace.parse()?)?, address))
    };
    let owners = frame.fields.all("owner").map(named).collect::<Result<Vec<_>>>()?;
    if owners.is_empty() { Err(Error::invalid("No owner is named.")) } else { Ok(owners) }
}

async fn dismiss(State(app): State<Shared>, frame: Frame) -> Acted {
    for (permit, address) in named_owners(&frame)? {
        sharing::dismiss_alarm(&app, &permit, address, frame.fields.get("reason")).await?;
    }
    Ok(Receipt::new(
        "/ui/shared",
        "Dismissed for the owners that you administer. It is listed while any other has not.",
    ))
}

async fn reinstate(State(app): State<Shared>, frame: Frame) -> Acted {
    for (permit, address) in named_owners(&frame)? {
        sharing::reinstate_alarm(&app, &permit, address).await?;
    }
    Ok(Receipt::new("/ui/shared", "The alarm is raised again."))
}
