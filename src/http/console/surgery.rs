//! Merging a refused write, and moving instances. Each page has a form whose choices change its preview.

use askama::Template;
use axum::{Router, extract::State, response::Response, routing::get};
use serde::Deserialize;

use super::{
    frame::Frame,
    header::Header,
    preview::{Preview, at_redaction_box, confirmed_reason, confirmed_repair, done, obstacle},
    receipt::Acted,
    show::{Number, Time},
};
use crate::{
    api::{
        phrasing::STATE_ONLY,
        repair::Repair,
        surgery::{Merge, Move},
        version::RefusedWrite,
    },
    authz::{Administer, Permit},
    domain::{
        error::{Code, Result},
        names::Target,
        stamp::Stamp,
    },
    http::{
        extract::{IdPath, Path},
        shared::Shared,
    },
    service::{App, estate, history, repair},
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

#[derive(Template)]
#[template(path = "parts/merge.html")]
struct MergeForm<'a> {
    frame: &'a Frame,
    header: &'a Header,
    subject: RefusedWrite,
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
    let subject = history::refused_write(&app, &permit, id).await?;
    let request = Merge { dry_run: true, allow_redacted: true, ..merge_request(&frame)? };
    let mut form = MergeForm { frame: &frame, header: &header, subject, base: request.base, conflicts: Vec::new() };
    let preview = async {
        let repaired = repair::merge(&app, &frame.principal, &permit, id, request).await?.map(|merged| {
            (form.base, form.conflicts) = (Some(merged.base_version), merged.conflicts);
            merged.repaired
        });
        Ok(Preview {
            fields: frame.fields.only(&["base", "keep"]),
            awaits_choices: form.conflicts.iter().any(|it| it.kept.is_none()),
            ..Preview::of_repair(&frame, &header, MERGE, repaired).await?
        })
    };
    let preview = preview.await;
    Preview::show_with_choices(preview, &frame, &header, MERGE, form)
}

async fn merge(State(app): State<Shared>, frame: Frame, permit: Admin, Path(IdPath { id }): Path<IdPath>) -> Acted {
    let Repair { reason, allow_redacted, .. } = confirmed_repair(&frame)?;
    let request = Merge { reason, allow_redacted, ..merge_request(&frame)? };
    at_redaction_box(repair::merge(&app, &frame.principal, &permit, id, request).await)?;
    done(&app, &permit, "Merged. Next, run a plan with the code of both runs.").await
}

#[derive(Template)]
#[template(path = "parts/move.html")]
struct MoveForm<'a> {
    frame: &'a Frame,
    header: &'a Header,
}

const MOVE_FIELDS: [&str; 6] = ["to", "addresses", "all", "rename_to", "under", "freeze"];

fn move_request(frame: &Frame) -> Move {
    let fields = &frame.fields;
    Move {
        to: fields.get("to").to_owned(),
        addresses: fields.lines("addresses"),
        all: fields.get("all") == "true",
        rename_to: fields.optional("rename_to").map(str::to_owned),
        under: fields.optional("under").map(str::to_owned),
        freeze: fields.get("freeze") == "true",
        ..Move::default()
    }
}

async fn preview_of_move(app: &App, frame: &Frame, header: &Header, permit: &Admin) -> Result<Preview> {
    let blank = Preview::new(header, MOVE, &[]);
    let Some(to) = frame.fields.optional("to") else { return Ok(Preview { awaits_choices: true, ..blank }) };
    let target: Admin = frame.principal.permit(&to.parse::<Target>()?)?;
    let stamp = match estate::describe(app, &target).await {
        Err(error) if error.code == Code::NotFound => Stamp::default().to_string(),
        found => found?.stamp,
    };
    let it = repair::move_instances(app, &frame.principal, permit, Move { dry_run: true, ..move_request(frame) })
        .await?
        .value;
    let at_target = obstacle(target.target(), estate::obstacles(app, &target).await?.to_repair);
    Ok(Preview {
        obstacle: obstacle(&header.target, header.obstacles.to_repair).or(at_target),
        effects: it.effects().into_iter().chain([STATE_ONLY.to_owned()]).collect(),
        lists: vec![("These move:", it.moved.iter().map(ToString::to_string).collect())],
        warnings: it.warnings,
        consumers: it.consumers,
        fields: frame.fields.only(&MOVE_FIELDS),
        stamps: blank.stamps.and(target.target(), &stamp),
        ..Preview::new(header, MOVE, &[])
    })
}

async fn preview_move(State(app): State<Shared>, frame: Frame, permit: Admin) -> Result<Response> {
    let header = Header::load(&app, &frame, &permit).await?;
    let preview = preview_of_move(&app, &frame, &header, &permit).await;
    Preview::show_with_choices(preview, &frame, &header, MOVE, MoveForm { frame: &frame, header: &header })
}

async fn move_instances(State(app): State<Shared>, frame: Frame, permit: Admin) -> Acted {
    let request = Move { reason: Some(confirmed_reason(&frame)?.to_owned()), ..move_request(&frame) };
    repair::move_instances(&app, &frame.principal, &permit, request).await?;
    let said = "Moved. Next, move the code, and see that the plans of both workspaces are clean. To undo it, move the \
                resources back.";
    done(&app, &permit, said).await
}
