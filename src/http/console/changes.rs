//! What happened across workspaces, and how they stood at a past time.

use askama::Template;
use axum::{Router, extract::State, routing::get};

use super::{
    frame::{Frame, NavLink, PageResult},
    header::Header,
    input::Input,
    pager::Pager,
    show::{Number, Time, workspace_page},
};
use crate::{
    api::{
        changes::{ChangeKind, PastWorkspace, Period, Whereabouts, WorkspaceChange},
        page::Page,
    },
    http::shared::Shared,
    service::estate::changes,
};

pub fn routes() -> Router<Shared> {
    Router::new().route("/ui/changes", get(feed)).route("/ui/past", get(past))
}

#[derive(Template)]
#[template(path = "parts/timeline.html")]
pub struct Timeline<'a> {
    /// None in the feed of all workspaces.
    header: Option<&'a Header>,
    pub changes: Vec<WorkspaceChange>,
    pager: Pager,
}

impl<'a> Timeline<'a> {
    pub fn new(frame: &Frame, header: Option<&'a Header>, page: Page<WorkspaceChange>) -> Self {
        Self { header, pager: frame.pager(&page), changes: page.items }
    }

    fn is_current(&self, run: &WorkspaceChange) -> bool {
        self.header.is_some_and(|header| header.info.version == Some(run.version))
    }

    fn may_roll_back_to(&self, run: &WorkspaceChange) -> bool {
        self.header.is_some_and(Header::may_repair) && !self.is_current(run)
    }
}

fn tabs(frame: &Frame) -> Vec<NavLink> {
    vec![frame.link("/ui/changes".into(), "What changed"), frame.link("/ui/past".into(), "At a past time")]
}

fn place(frame: &Frame) -> Whereabouts {
    Whereabouts::of(frame.fields.optional("project"))
}

#[derive(Template)]
#[template(path = "changes.html")]
struct Feed<'a> {
    frame: &'a Frame,
    timeline: Timeline<'a>,
}

async fn feed(State(app): State<Shared>, frame: Frame, Input(period): Input<Period>) -> PageResult {
    let page = changes::changes(&app, &frame.principal, &place(&frame), &period, &frame.paging(50)).await?;
    frame.page("Changes", Feed { frame: &frame, timeline: Timeline::new(&frame, None, page) })
}

#[derive(Template)]
#[template(path = "past.html")]
struct Past<'a> {
    frame: &'a Frame,
    /// None until a time is given.
    found: Option<(Pager, Vec<PastWorkspace>)>,
}

async fn past(State(app): State<Shared>, frame: Frame) -> PageResult {
    let mut found = None;
    if !frame.fields.is_empty() {
        let time = frame.fields.read()?;
        let page = changes::past_workspaces(&app, &frame.principal, &place(&frame), time, &frame.paging(200)).await?;
        found = Some((frame.pager(&page), page.items));
    }
    frame.page("At a past time", Past { frame: &frame, found })
}
