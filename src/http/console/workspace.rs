//! A workspace's main page, and the snapshots of one of its runs.

use askama::Template;
use axum::{
    Router,
    extract::State,
    routing::{get, post},
};

use super::{
    cards,
    changes::Timeline,
    chart::Chart,
    form::Form,
    frame::{Frame, PageResult},
    header::Header,
    input::Input,
    pager::Pager,
    preview::obstacle,
    show::{Number, Text, Time},
};
use crate::{
    api::{
        backend_block,
        changes::Period,
        estate::{Dependency, DependencyFilter},
        page::{Page, Paging},
        version::{Measure, VersionFilter, VersionInfo},
        workspace::WorkspaceInfo,
    },
    authz::{Browse, Permit},
    domain::{error::Result, role::Role},
    http::shared::Shared,
    service::{
        App,
        estate::{self, sharing},
        history,
    },
};

const CHART_POINTS: i64 = 240;
const NEIGHBOURS_LISTED: u32 = 10;

pub fn routes() -> Router<Shared> {
    Router::new().route("/", get(page)).route("/snapshots", get(snapshots)).route("/tags", post(cards::tag))
}

#[derive(Template)]
#[template(path = "workspace.html")]
struct WorkspacePage<'a> {
    header: &'a Header,
    charts: Vec<Chart>,
    timeline: Timeline<'a>,
    consumers: Page<Dependency>,
    producers: Page<Dependency>,
    /// How many of its instances have another owner.
    shared: usize,
    blocks: Vec<(&'static str, String)>,
    /// For a writer.
    tag_form: Option<Form>,
    why_no_deletion: Option<String>,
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
    let changes = history::timeline(&app, &frame.principal, &permit, &Period::default(), &frame.paging(50)).await?;
    let first_few = Paging::first(NEIGHBOURS_LISTED);
    let reading_it = DependencyFilter { producer: Some(target.to_string()), ..DependencyFilter::default() };
    let read_by_it = DependencyFilter { consumer: Some(target.to_string()), ..DependencyFilter::default() };
    let page = WorkspacePage {
        header: &header,
        charts: charts(&app, &permit, &header.info).await?,
        timeline: Timeline::new(&frame, Some(&header), changes),
        consumers: estate::dependencies(&app, &frame.principal, &reading_it, &first_few).await?,
        producers: estate::dependencies(&app, &frame.principal, &read_by_it, &first_few).await?,
        shared: sharing::shared_addresses(&app, &frame.principal, target).await?.len(),
        blocks: backend_block::choices(&frame.site_url, target),
        tag_form: permit.has(Role::Writer).then(|| cards::tag_form(&frame, &header)),
        why_no_deletion: obstacle(target, header.obstacles.to_delete),
    };
    frame.page(&target.to_string(), page)
}

#[derive(Template)]
#[template(path = "snapshots.html")]
struct Snapshots<'a> {
    header: &'a Header,
    run: Option<i64>,
    pager: Pager,
    versions: Vec<VersionInfo>,
}

async fn snapshots(
    State(app): State<Shared>,
    frame: Frame,
    permit: Permit<Browse>,
    Input(filter): Input<VersionFilter>,
) -> PageResult {
    let header = Header::load(&app, &frame, &permit).await?;
    let page = history::versions(&app, &permit, &filter, &frame.paging(100)).await?;
    let body = Snapshots { header: &header, run: filter.run, pager: frame.pager(&page), versions: page.items };
    frame.page(&header.title("Snapshots"), body)
}
