//! Diffs, in the look of a plan.

use askama::Template;
use axum::{Router, extract::State, routing::get};
use serde::Deserialize;
use uuid::Uuid;

use super::{
    frame::{Frame, Pager, View},
    input::Input,
    reveal::Reveal,
    show::{Text, Time},
    workspace::Header,
};
use crate::{
    api::{
        phrasing::{Block, blocks, conclusion},
        version::VersionInfo,
    },
    domain::error::Result,
    http::{
        extract::{IdPath, Path},
        shared::Shared,
    },
    service::history::{self, Sight},
    tfstate::diff::Diff,
};

const BLOCKS_ON_A_PAGE: u32 = 200;
/// Keeps a page readable when one instance holds a huge document.
const LINES_IN_A_BLOCK: usize = 300;

pub fn routes() -> Router<Shared> {
    Router::new().route("/diff", get(between_versions)).route("/refused/{id}", get(of_refused_write))
}

#[derive(Template)]
#[template(path = "parts/plan.html")]
pub struct Plan {
    workspace: String,
    blocks: Vec<Block>,
    conclusion: String,
    pager: Pager,
}

impl Plan {
    pub fn new(
        frame: &Frame,
        header: &Header,
        blocks: impl Iterator<Item = Block>,
        conclusion: String,
    ) -> Result<Self> {
        let page = frame.paging(BLOCKS_ON_A_PAGE).slice(blocks)?;
        Ok(Self { workspace: header.href.clone(), pager: frame.pager(&page), blocks: page.items, conclusion })
    }

    pub fn of(frame: &Frame, header: &Header, diff: &Diff) -> Result<Self> {
        Self::new(frame, header, blocks(diff), conclusion(diff))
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
    from: i64,
    to: VersionInfo,
    is_current: bool,
    plan: Plan,
}

async fn between_versions(State(app): State<Shared>, frame: Frame, sight: Sight, Input(span): Input<Span>) -> View {
    let header = Header::load(&app, &frame, &sight.browse()).await?;
    let (from, to, diff) = history::diff(&app, &sight, span.from, span.to).await?;
    let page = DiffPage {
        header: &header,
        reveal: Reveal::new(&frame, &header, &sight),
        from,
        is_current: header.info.version == Some(to),
        to: history::version(&app, &sight.browse(), to).await?,
        plan: Plan::of(&frame, &header, &diff)?,
    };
    frame.page(&header.title(&format!("Version {from} to {to}")), page)
}

#[derive(Template)]
#[template(path = "refused_diff.html")]
struct RefusedDiff<'a> {
    header: &'a Header,
    reveal: Reveal,
    id: Uuid,
    plan: Plan,
}

async fn of_refused_write(
    State(app): State<Shared>,
    frame: Frame,
    sight: Sight,
    Path(IdPath { id }): Path<IdPath>,
) -> View {
    let header = Header::load(&app, &frame, &sight.browse()).await?;
    let plan = Plan::of(&frame, &header, &history::refused_diff(&app, &sight, id).await?)?;
    frame.page(
        &header.title("Refused write"),
        RefusedDiff { header: &header, reveal: Reveal::new(&frame, &header, &sight), id, plan },
    )
}
