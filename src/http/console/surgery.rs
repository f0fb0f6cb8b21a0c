//! Merging a refused write, and moving instances. Each page has a form whose choices change its preview.

use askama::Template;
use axum::{
    Router,
    extract::State,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use serde::Deserialize;

use super::{
    frame::Frame,
    gate::with_body,
    input::Input,
    preview::{Asked, Preview, done, not_previewed},
    workspace::Header,
};
use crate::{
    api::{
        phrasing::STATE_ONLY,
        repair::Repair,
        surgery::{Merge, Move, Moved},
    },
    authz::{Administer, Permit},
    domain::error::{Error, Result},
    http::{
        extract::{IdPath, Path},
        shared::Shared,
    },
    service::repair,
    tfstate::surgery::merge::{MergeConflict, MergeSide},
};

/// Their choices travel in the page's address.
const CONFLICTS_LISTED: usize = 50;
const MERGE: &str = "Merge the refused write";
const MOVE: &str = "Move resources";

type Admin = Permit<Administer>;

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/refused/{id}/merge", get(preview_merge).post(merge))
        .route("/move", get(preview_move).post(move_instances))
}

/// Without a preview, the form is still shown, with the reason.
fn show(
    frame: &Frame,
    header: &Header,
    title: &str,
    form: impl Template,
    preview: Result<Preview>,
) -> Result<Response> {
    let choices = form.render().map_err(Error::internal)?;
    match preview {
        Ok(preview) => Ok(Preview { choices, ..preview }.show(frame, header)?.into_response()),
        Err(error) => {
            let warnings = vec![error.detail.clone()];
            let page = Preview { choices, awaits_choices: true, warnings, ..Preview::new(title, &[]) };
            Ok(with_body(error.into_response(), page.show(frame, header)?))
        }
    }
}

/// The form's own fields, for the confirmation to send again.
fn chosen(frame: &Frame, names: &[&'static str]) -> Vec<(&'static str, String)> {
    names.iter().flat_map(|name| frame.fields.all(name).map(|value| (*name, value.to_owned()))).collect()
}

#[derive(Template)]
#[template(path = "parts/merge.html")]
struct MergeForm<'a> {
    frame: &'a Frame,
    base: Option<i64>,
    conflicts: Vec<MergeConflict>,
}

#[derive(Deserialize)]
struct Base {
    base: Option<i64>,
}

fn merge_request(frame: &Frame) -> Result<Merge> {
    let kept = |side: MergeSide| {
        let addresses = frame.fields.all("keep").filter_map(|choice| choice.strip_prefix(&format!("{side} ")));
        addresses.map(str::to_owned).collect()
    };
    Ok(Merge {
        base: frame.fields.read::<Base>()?.base,
        keep_current: kept(MergeSide::Current),
        keep_refused: kept(MergeSide::Refused),
        ..Merge::default()
    })
}

async fn preview_merge(
    State(app): State<Shared>,
    frame: Frame,
    permit: Admin,
    Path(IdPath { id }): Path<IdPath>,
) -> Result<Response> {
    let header = Header::load(&app, &frame, &permit).await?;
    let request = Merge { dry_run: true, allow_redacted: true, ..merge_request(&frame)? };
    let mut form = MergeForm { frame: &frame, base: request.base, conflicts: Vec::new() };
    let preview = async {
        let repaired = repair::merge(&app, &frame.principal, &permit, id, request).await?.map(|merged| {
            (form.base, form.conflicts) = (Some(merged.base_version), merged.conflicts);
            merged.repaired
        });
        let mut preview = Preview::of_repair(&frame, &header, MERGE.into(), repaired).await?;
        preview.pinned.extend(chosen(&frame, &["base", "keep"]));
        Ok(Preview { awaits_choices: form.conflicts.iter().any(|it| it.kept.is_none()), ..preview })
    };
    let preview = preview.await;
    show(&frame, &header, MERGE, form, preview)
}

async fn merge(
    State(app): State<Shared>,
    frame: Frame,
    permit: Admin,
    Path(IdPath { id }): Path<IdPath>,
    Input(asked): Input<Asked>,
) -> Result<Redirect> {
    let Repair { reason, expect_version, allow_redacted, .. } = asked.repair()?;
    let request = Merge { reason, expect_version, allow_redacted, ..merge_request(&frame)? };
    repair::merge(&app, &frame.principal, &permit, id, request).await?;
    done(&app, &permit, "merge").await
}

#[derive(Template)]
#[template(path = "parts/move.html")]
struct MoveForm<'a> {
    frame: &'a Frame,
    header: &'a Header,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MoveFields {
    to: String,
    /// One on each line.
    addresses: String,
    all: bool,
    rename_to: Option<String>,
    under: Option<String>,
    freeze: bool,
    expect_target_version: Option<i64>,
}

impl From<MoveFields> for Move {
    fn from(MoveFields { to, addresses, all, rename_to, under, freeze, expect_target_version }: MoveFields) -> Self {
        let addresses = addresses.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect();
        Self { to, addresses, all, rename_to, under, freeze, expect_target_version, ..Self::default() }
    }
}

fn preview_of_move(frame: &Frame, it: Moved) -> Preview {
    let mut pinned = chosen(frame, &["to", "addresses", "all", "rename_to", "under", "freeze"]);
    pinned.push(("expect_version", it.source.previous_version.to_string()));
    pinned.push(("expect_target_version", it.target.previous_version.to_string()));
    Preview {
        effects: it.effects().into_iter().chain([STATE_ONLY.to_owned()]).collect(),
        lists: vec![("These move:", it.moved.iter().map(ToString::to_string).collect())],
        warnings: it.warnings,
        consumers: it.consumers,
        pinned,
        ..Preview::new(MOVE, &[])
    }
}

async fn preview_move(
    State(app): State<Shared>,
    frame: Frame,
    permit: Admin,
    Input(fields): Input<MoveFields>,
) -> Result<Response> {
    let header = Header::load(&app, &frame, &permit).await?;
    let preview = if fields.to.is_empty() {
        Ok(Preview { awaits_choices: true, ..Preview::new(MOVE, &[]) })
    } else {
        let moved = repair::move_instances(&app, &frame.principal, &permit, Move { dry_run: true, ..fields.into() });
        moved.await.map(|moved| preview_of_move(&frame, moved.value))
    };
    show(&frame, &header, MOVE, MoveForm { frame: &frame, header: &header }, preview)
}

async fn move_instances(
    State(app): State<Shared>,
    frame: Frame,
    permit: Admin,
    Input(fields): Input<MoveFields>,
    Input(asked): Input<Asked>,
) -> Result<Redirect> {
    fields.expect_target_version.ok_or_else(not_previewed)?;
    let Repair { reason, expect_version, .. } = asked.repair()?;
    let request = Move { reason, expect_version, ..fields.into() };
    repair::move_instances(&app, &frame.principal, &permit, request).await?;
    done(&app, &permit, "move").await
}
