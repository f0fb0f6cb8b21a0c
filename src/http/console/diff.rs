//! Diffs, in the look of a plan.

use askama::Template;
use axum::{Router, extract::State, routing::get};
use serde::Deserialize;
use strum::VariantArray;

use super::{
    form::Form,
    frame::{Frame, PageResult},
    header::Header,
    input::Input,
    pager::Pager,
    reveal::{Reveal, Viewing},
    show::{Number, Text, Time},
};
use crate::{
    api::{
        page::{Page, Paging},
        phrasing::{Block, DiffFilter, changes, conclusion},
        version::{RefusedWrite, VersionDiff, VersionInfo},
    },
    domain::error::Result,
    http::{
        extract::{IdPath, Path},
        shared::Shared,
    },
    service::{Held, history},
    tfstate::{changes::Action, diff::Diff},
};

const BLOCKS_ON_A_PAGE: u32 = 200;
/// Keeps a page readable when one instance holds a huge document.
const LINES_IN_A_BLOCK: usize = 300;

pub fn routes() -> Router<Shared> {
    Router::new().route("/diff", get(between_versions)).route("/refused/{id}", get(of_refused_write))
}

#[derive(Template)]
#[template(path = "parts/plan.html")]
pub struct PlanView {
    workspace: String,
    blocks: Vec<Block>,
    conclusion: String,
    pager: Pager,
}

impl PlanView {
    pub fn new(frame: &Frame, header: &Header, page: Page<Block>, conclusion: String) -> Self {
        Self { workspace: header.href.clone(), pager: frame.pager(&page), blocks: page.items, conclusion }
    }

    pub fn paging(frame: &Frame) -> Paging {
        frame.paging(BLOCKS_ON_A_PAGE)
    }

    pub async fn of(frame: &Frame, header: &Header, diff: Held<Diff>) -> Result<Self> {
        let Held { value: diff, room } = diff;
        let paging = Self::paging(frame);
        let filter: DiffFilter = frame.fields.read()?;
        // Finding the changed parts of long values is heavy work, so only this page's are looked for.
        let phrase = move || {
            let matching: Vec<_> = changes(&diff).filter(|change| filter.matches(change)).collect();
            let hidden = changes(&diff).count() - matching.len();
            let mut page = paging.slice(matching)?;
            page.notes.extend((hidden > 0).then(|| format!("Changes that the filter hides: {hidden}.")));
            Ok((page.map(|change| change.block(LINES_IN_A_BLOCK)), conclusion(&diff)))
        };
        let (page, conclusion) = room.inspect(phrase).await?;
        Ok(Self::new(frame, header, page, conclusion))
    }
}

#[derive(Deserialize)]
struct Span {
    from: Option<i64>,
    to: Option<i64>,
}

#[derive(Template)]
#[template(path = "diff.html")]
struct DiffPage<'a> {
    header: &'a Header,
    reveal: Reveal,
    /// With the versions that are compared.
    form: Form,
    from: i64,
    to: VersionInfo,
    note: Option<String>,
    is_current: bool,
    plan: PlanView,
}

async fn between_versions(
    State(app): State<Shared>,
    frame: Frame,
    Viewing(sight): Viewing,
    Input(span): Input<Span>,
) -> PageResult {
    let header = Header::load(&app, &frame, &sight.browse()).await?;
    let compared = history::diff(&app, &sight, span.from, span.to).await?;
    let VersionDiff { from, to, .. } = compared.value;
    let versions = frame.fields.clone().with("from", &from.to_string()).with("to", &to.to_string());
    let page = DiffPage {
        header: &header,
        reveal: Reveal::new(&frame, &header, &sight),
        form: frame.filter().starting_with(versions),
        from,
        note: compared.value.note.clone(),
        is_current: header.info.version == Some(to),
        to: history::version(&app, &sight.browse(), to).await?,
        plan: PlanView::of(&frame, &header, compared.map(|it| it.diff)).await?,
    };
    frame.page(&header.title(&format!("Version {from} to {to}")), page)
}

#[derive(Template)]
#[template(path = "refused_diff.html")]
struct RefusedDiff<'a> {
    header: &'a Header,
    reveal: Reveal,
    form: Form,
    it: RefusedWrite,
    plan: PlanView,
}

async fn of_refused_write(
    State(app): State<Shared>,
    frame: Frame,
    Viewing(sight): Viewing,
    Path(IdPath { id }): Path<IdPath>,
) -> PageResult {
    let header = Header::load(&app, &frame, &sight.browse()).await?;
    let it = history::refused_write(&app, &sight.browse(), id).await?;
    let plan = PlanView::of(&frame, &header, history::refused_diff(&app, &sight, id).await?).await?;
    frame.page(
        &header.title("Refused write"),
        RefusedDiff { header: &header, reveal: Reveal::new(&frame, &header, &sight), form: frame.filter(), it, plan },
    )
}
