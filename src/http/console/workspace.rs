//! A workspace's main page, and the header of all its pages.

use askama::Template;
use axum::{
    Router,
    extract::State,
    routing::{get, post},
};

use super::{
    cards,
    chart::Chart,
    frame::{Frame, NavLink, PageResult, Pager},
    show::{Badges, Number, Text, Time, workspace_page},
};
use crate::{
    api::{
        backend_block,
        estate::{Dependency, DependencyFilter},
        page::Paging,
        version::{Measure, RunTotal, VersionFilter, VersionInfo, runs},
        workspace::WorkspaceInfo,
    },
    authz::{Browse, Permit},
    domain::{error::Result, role::Role},
    http::shared::Shared,
    service::{
        App,
        estate::{self, describe},
        history,
    },
};

const CHART_POINTS: i64 = 240;

pub fn routes() -> Router<Shared> {
    Router::new().route("/", get(page)).route("/tags", post(cards::tag))
}

#[derive(Template)]
#[template(path = "parts/workspace.html")]
pub struct Header {
    pub info: WorkspaceInfo,
    pub href: String,
    pub is_admin: bool,
    pub is_reader: bool,
    tabs: Vec<NavLink>,
}

impl Header {
    pub async fn load<A>(app: &App, frame: &Frame, permit: &Permit<A>) -> Result<Self> {
        let info = describe(app, permit).await?;
        let href = workspace_page(&info.project, &info.name);
        let tabs = [
            ("", "History"),
            ("/plans", "Plans"),
            ("/resources", "Resources"),
            ("/outputs", "Outputs"),
            ("/drift", "Drift"),
            ("/refused", "Refused"),
        ];
        let mut tabs: Vec<_> =
            tabs.into_iter().map(|(path, label)| frame.link(format!("{href}{path}"), label)).collect();
        if frame.principal.audit(None).is_ok_and(|audit| audit.covers(permit.target())) {
            tabs.push(
                frame.link(format!("/ui/audit?project={}&workspace={}", info.project, info.name.encoded()), "Audit"),
            );
        }
        Ok(Self { info, href, is_admin: permit.has(Role::Admin), is_reader: permit.has(Role::Reader), tabs })
    }

    pub fn title(&self, page: &str) -> String {
        format!("{page} · {}/{}", self.info.project, self.info.name)
    }
}

/// The versions written under one lock, newest first.
struct Run<'a> {
    last: &'a VersionInfo,
    snapshots: &'a [VersionInfo],
    total: &'a RunTotal,
    is_current: bool,
}

#[derive(Template)]
#[template(path = "workspace.html")]
struct WorkspacePage<'a> {
    frame: &'a Frame,
    header: &'a Header,
    charts: Vec<Chart>,
    runs: Vec<Run<'a>>,
    pager: Pager,
    consumers: Vec<Dependency>,
    producers: Vec<Dependency>,
    blocks: Vec<(&'static str, String)>,
    is_writer: bool,
}

async fn charts(app: &App, permit: &Permit<Browse>, now: &WorkspaceInfo) -> Result<Vec<Chart>> {
    let measures = history::measures(app, permit, CHART_POINTS).await?;
    let points = |of: fn(&Measure) -> &Vec<i64>| {
        measures.iter().flat_map(|it| of(it).iter().map(|value| (it.until, *value))).collect()
    };
    let resources = Chart::new("Resources", now.resources.map(i64::from), points(|it| &it.resources), i64::to_string);
    Ok(resources.into_iter().chain(Chart::new("Size", now.size, points(|it| &it.sizes), i64::as_size)).collect())
}

async fn page(State(app): State<Shared>, frame: Frame, permit: Permit<Browse>) -> PageResult {
    let header = Header::load(&app, &frame, &permit).await?;
    let target = permit.target();
    let versions = history::versions(&app, &permit, &VersionFilter::default(), &frame.paging(50)).await?;
    let totals = history::run_totals(&app, &permit, &versions.items).await?;
    let run = |snapshots| {
        let last = <[VersionInfo]>::first(snapshots)?;
        let total = totals.iter().find(|total| total.run == last.run)?;
        Some(Run { last, snapshots, total, is_current: header.info.version == Some(last.version) })
    };
    let visibility = frame.principal.visibility::<Browse>()?;
    let read_by_it = DependencyFilter { consumer: Some(target.to_string()), ..DependencyFilter::default() };
    let page = WorkspacePage {
        frame: &frame,
        header: &header,
        charts: charts(&app, &permit, &header.info).await?,
        runs: runs(&versions.items).filter_map(run).collect(),
        pager: frame.pager(&versions),
        consumers: estate::consumers(&app, &visibility, target).await?,
        producers: estate::dependencies(&app, &frame.principal, &read_by_it, &Paging::default()).await?.items,
        blocks: backend_block::choices(&frame.site_url, target),
        is_writer: permit.has(Role::Writer),
    };
    frame.page(&target.to_string(), page)
}
