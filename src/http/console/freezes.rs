//! Freezing and unfreezing all workspaces that match a glob. A GET previews it, and a POST does it.

use askama::Template;
use axum::{
    Router,
    extract::State,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use serde::Deserialize;

use super::{
    frame::{Frame, PageResult},
    gate::with_body,
    input::Input,
    overview::ProjectHeader,
};
use crate::{
    api::workspace::{FreezeChange, MatchingFreeze, MatchingUnfreeze, WorkspaceInfo},
    authz::{Browse, ProjectPermit},
    domain::{
        error::{Code, Error, Result},
        freeze::Freeze,
    },
    http::shared::Shared,
    service::{App, repair::freezing},
};

pub fn routes() -> Router<Shared> {
    Router::new().route("/freeze", get(preview).post(change))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Asked {
    workspaces: String,
    reason: String,
    allow_plans: bool,
    unfreeze: bool,
    /// What the preview showed.
    shown: String,
}

#[derive(Template)]
#[template(path = "freezes.html")]
struct Preview<'a> {
    frame: &'a Frame,
    header: ProjectHeader,
    glob: &'a str,
    shown: String,
    frozen: Vec<WorkspaceInfo>,
    free: Vec<WorkspaceInfo>,
    error: Option<String>,
}

async fn look<'a>(app: &App, frame: &'a Frame, project: &ProjectPermit<Browse>, glob: &'a str) -> Result<Preview<'a>> {
    let mut found = FreezeChange::default();
    if !glob.is_empty() {
        let request = MatchingUnfreeze { workspaces: glob.to_owned(), reason: None, dry_run: true };
        found = freezing::unfreeze_matching(app, &frame.principal, project, request).await?;
    }
    let all = found.changed.iter().chain(&found.unchanged);
    let stamps: String = all.map(|it| format!("{} {}\n", it.name, Freeze::stamp(&it.freeze))).collect();
    let shown = hex::encode(app.keyed_hash(format!("freezes {stamps}").as_bytes()));
    let header = ProjectHeader::new(frame, project.project());
    Ok(Preview { frame, header, glob, shown, frozen: found.changed, free: found.unchanged, error: None })
}

async fn preview(
    State(app): State<Shared>,
    frame: Frame,
    project: ProjectPermit<Browse>,
    Input(asked): Input<Asked>,
) -> PageResult {
    frame.page("Freeze", look(&app, &frame, &project, &asked.workspaces).await?)
}

async fn change(
    State(app): State<Shared>,
    frame: Frame,
    project: ProjectPermit<Browse>,
    Input(asked): Input<Asked>,
) -> Result<Response> {
    let Asked { workspaces, reason, allow_plans, unfreeze, shown } = asked;
    let now = look(&app, &frame, &project, &workspaces).await?;
    if now.shown != shown {
        let detail =
            "These workspaces changed after the page was loaded, so this click did nothing. They are now as below.";
        let page = frame.page("Freeze", Preview { error: Some(detail.to_owned()), ..now })?;
        return Ok(with_body(Error::new(Code::HeadMoved, detail).into_response(), page));
    }
    if unfreeze {
        let request = MatchingUnfreeze { workspaces, reason: Some(reason), dry_run: false };
        freezing::unfreeze_matching(&app, &frame.principal, &project, request).await?;
    } else {
        let request = MatchingFreeze { workspaces, reason, allow_plans, dry_run: false };
        freezing::freeze_matching(&app, &frame.principal, &project, request).await?;
    }
    let done = if unfreeze { "unfreeze" } else { "freeze" };
    Ok(Redirect::to(&format!("/ui/projects/{}?done={done}", project.project())).into_response())
}
