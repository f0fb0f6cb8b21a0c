//! What a workspace holds: resources and their blame, outputs, drift, and refused writes.

use askama::Template;
use axum::{Router, extract::State, http::header, response::IntoResponse, routing::get};
use serde::Deserialize;

use super::{
    diff::PlanView,
    frame::{Frame, PageResult},
    header::Header,
    input::Input,
    pager::Pager,
    reveal::{Reveal, Viewing},
    show::{Number, Text, Time},
};
use crate::{
    api::{
        drift::DriftReport,
        page::{MAX_LIMIT, Page, Paging},
        version::{Blame, LastTouch, RefusedWrite},
    },
    authz::{Browse, Permit, Read},
    domain::{
        error::{Code, Result},
        text::excerpt,
    },
    http::shared::Shared,
    service::{
        Held,
        estate::{drift, sharing},
        history,
    },
    tfstate::{listing::InstanceInfo, outputs::OutputInfo},
};

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/resources", get(resources))
        .route("/blame", get(blame))
        .route("/outputs", get(outputs))
        .route("/drift", get(drift))
        .route("/refused", get(refused))
        .route("/download", get(download))
}

/// A state that cannot be looked into, or none at all, is something to say on the page and not a failure.
fn or_why_not<T>(outcome: Result<Held<Page<T>>>) -> Result<(Page<T>, Option<String>)> {
    match outcome {
        Err(error) if matches!(error.code, Code::OpaqueState | Code::NoState) => {
            Ok((Page::of(Vec::new()), Some(error.detail)))
        }
        outcome => Ok((outcome?.value, None)),
    }
}

#[derive(Deserialize)]
struct At {
    version: Option<i64>,
}

#[derive(Template)]
#[template(path = "resources.html")]
struct Resources<'a> {
    frame: &'a Frame,
    /// The addresses whose objects have another owner.
    shared: Vec<String>,
    header: &'a Header,
    reveal: Reveal,
    version: Option<i64>,
    search: &'a str,
    rows: Vec<(&'a InstanceInfo, Option<&'a LastTouch>)>,
    why_not: Option<String>,
    pager: Pager,
}

async fn resources(
    State(app): State<Shared>,
    frame: Frame,
    Viewing(sight): Viewing,
    Input(at): Input<At>,
) -> PageResult {
    let permit = sight.browse();
    let search = frame.fields.get("search");
    let header = Header::load(&app, &frame, &permit).await?;
    let version = at.version.or(header.info.version);
    let (page, why_not) = match version {
        Some(version) => {
            or_why_not(history::resources(&app, &sight, version, search.to_owned(), &frame.paging(100)).await)?
        }
        None => (Page::of(Vec::new()), Some("It holds no state.".to_owned())),
    };
    let addresses: Vec<_> = page.items.iter().map(|it| it.address.clone()).collect();
    let touches = history::last_touches(&app, &permit, &addresses, version.unwrap_or(0)).await?;
    let rows = page.items.iter().map(|it| (it, touches.iter().find(|touch| touch.address == it.address))).collect();
    let mut shared = Vec::new();
    if version == header.info.version {
        shared = sharing::shared_addresses(&app, &frame.principal, permit.target()).await?;
    }
    let reveal = Reveal::new(&frame, &header, &sight);
    let pager = frame.pager(&page);
    frame.page(
        &header.title("Resources"),
        Resources { frame: &frame, shared, header: &header, reveal, version: at.version, search, rows, why_not, pager },
    )
}

#[derive(Template)]
#[template(path = "blame.html")]
struct BlamePage<'a> {
    header: &'a Header,
    address: &'a str,
    pager: Pager,
    versions: Vec<Blame>,
}

impl BlamePage<'_> {
    /// That version's diff, narrowed to the address.
    fn diff_page(&self, version: &Blame, address: &str) -> String {
        let workspace = version.workspace.as_ref().map_or_else(|| self.header.href.clone(), |other| other.page());
        format!("{workspace}/diff?to={}&search={}", version.version, address.encoded())
    }

    /// What all of a version's changes have in common. Before a move, that is not the address that was asked for.
    fn common_address<'b>(&'b self, version: &'b Blame) -> &'b str {
        match &version.changes[..] {
            [only] => &only.address,
            all if all.iter().all(|it| it.address.starts_with(self.address)) => self.address,
            _ => "",
        }
    }
}

async fn blame(State(app): State<Shared>, frame: Frame, permit: Permit<Browse>) -> PageResult {
    let header = Header::load(&app, &frame, &permit).await?;
    let address = frame.fields.get("address");
    let page = history::blame(&app, &frame.principal, &permit, address, &frame.paging(50)).await?;
    frame.page(
        &header.title("Blame"),
        BlamePage { header: &header, address, pager: frame.pager(&page), versions: page.items },
    )
}

#[derive(Template)]
#[template(path = "outputs.html")]
struct Outputs<'a> {
    header: &'a Header,
    reveal: Reveal,
    rows: Vec<(&'a OutputInfo, String)>,
    why_not: Option<String>,
    pager: Pager,
}

async fn outputs(State(app): State<Shared>, frame: Frame, Viewing(sight): Viewing) -> PageResult {
    let header = Header::load(&app, &frame, &sight.browse()).await?;
    let (page, why_not) = or_why_not(history::outputs(&app, &sight, &frame.paging(100)).await)?;
    let reveal = Reveal::new(&frame, &header, &sight);
    let pager = frame.pager(&page);
    let rows = page.items.iter().map(|it| (it, excerpt(&it.value.to_string(), 4000))).collect();
    frame.page(&header.title("Outputs"), Outputs { header: &header, reveal, rows, why_not, pager })
}

#[derive(Template)]
#[template(path = "drift.html")]
struct DriftPage<'a> {
    header: &'a Header,
    plan: Option<PlanView>,
    reports: Vec<DriftReport>,
    has_older: bool,
}

async fn drift(State(app): State<Shared>, frame: Frame, permit: Permit<Browse>) -> PageResult {
    let header = Header::load(&app, &frame, &permit).await?;
    let most = if frame.fields.get("checks") == "all" { MAX_LIMIT } else { 10 };
    let Page { items: reports, next_cursor, .. } = drift::reports(&app, &permit, &Paging::first(most)).await?;
    let latest = reports.first().filter(|_| header.info.drift.last_seen_since().is_some());
    let mut plan = None;
    if let Some(report) = latest {
        let mut page = PlanView::paging(&frame).slice(report.blocks())?;
        let omitted = report.omitted();
        page.notes.extend(
            (omitted > 0)
                .then(|| format!("The report had no room for {omitted} more. A refresh-only plan lists them.")),
        );
        plan = Some(PlanView::new(&frame, &header, page, format!("Instances that differ: {}.", report.drifted)));
    }
    frame.page(&header.title("Drift"), DriftPage { header: &header, plan, reports, has_older: next_cursor.is_some() })
}

#[derive(Template)]
#[template(path = "refused.html")]
struct Refused<'a> {
    header: &'a Header,
    writes: Vec<RefusedWrite>,
}

async fn refused(State(app): State<Shared>, frame: Frame, permit: Permit<Browse>) -> PageResult {
    let header = Header::load(&app, &frame, &permit).await?;
    frame.page(
        &header.title("Refused writes"),
        Refused { header: &header, writes: history::refused_writes(&app, &permit).await? },
    )
}

async fn download(State(app): State<Shared>, permit: Permit<Read>, Input(at): Input<At>) -> Result<impl IntoResponse> {
    let version = at.version.unwrap_or(0);
    let disposition = format!("attachment; filename=\"version-{version}.tfstate\"");
    let headers = [(header::CONTENT_TYPE, "application/json".to_owned()), (header::CONTENT_DISPOSITION, disposition)];
    Ok((headers, history::state(&app, &permit, version).await?))
}
