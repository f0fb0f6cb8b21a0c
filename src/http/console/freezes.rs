//! Freezing and unfreezing all workspaces that match a glob. A GET previews it, and a POST does it.

use askama::Template;
use axum::{Router, extract::State, response::Redirect, routing::get};
use serde::Deserialize;

use super::{
    frame::{Frame, PageResult},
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
    Ok(Preview { frame, header, glob, shown, frozen: found.changed, free: found.unchanged })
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
) -> Result<Redirect> {
    let Asked { workspaces, reason, allow_plans, unfreeze, shown } = asked;
    if look(&app, &frame, &project, &workspaces).await?.shown != shown {
        return Err(Error::new(
            Code::HeadMoved,
            "Nothing was changed: these workspaces have changed meanwhile. Look again.",
        ));
    }
    if unfreeze {
        let request = MatchingUnfreeze { workspaces, reason: Some(reason), dry_run: false };
        freezing::unfreeze_matching(&app, &frame.principal, &project, request).await?;
    } else {
        let request = MatchingFreeze { workspaces, reason, allow_plans, dry_run: false };
        freezing::freeze_matching(&app, &frame.principal, &project, request).await?;
    }
    Ok(Redirect::to(&format!(
        "/ui/projects/{}?done={}",
        project.project(),
        if unfreeze { "unfreeze" } else { "freeze" }
    )))
}
