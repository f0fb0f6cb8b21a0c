//! Freezing and unfreezing all workspaces that match a glob. A GET previews it, and a POST does it.

use askama::Template;
use axum::{
    Extension, Router,
    extract::State,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde_json::json;

use super::{
    attention::Matters,
    frame::Frame,
    header::{ProjectHeader, back_to},
    pin::Pin,
    preview::check_is_previewed,
    receipt::Acted,
    show::{name_within, workspace_page},
};
use crate::{
    api::{
        attention::Concern,
        workspace::{FreezeChange, MatchingFreeze, MatchingUnfreeze, WorkspaceInfo},
    },
    authz::{Browse, ProjectPermit},
    domain::{
        error::{Pointing, Result},
        glob::workspace_pattern,
        stamp::Expectations,
    },
    http::shared::Shared,
    service::{App, repair::freezing},
};

type Project = ProjectPermit<Browse>;

pub fn routes() -> Router<Shared> {
    Router::new().route("/freeze", get(preview).post(freeze)).route("/unfreeze", post(unfreeze))
}

#[derive(Template)]
#[template(path = "freezes.html")]
struct Preview<'a> {
    frame: &'a Frame,
    header: ProjectHeader,
    glob: String,
    found: FreezeChange,
    pin: &'a Pin,
    /// Shown until a glob is given.
    current: Option<Matters>,
}

/// With the glob as it was meant: pages print a name with its project.
async fn matching(app: &App, frame: &Frame, project: &Project, typed: &str) -> Result<(String, FreezeChange)> {
    let find = async |glob: &str| {
        let workspaces = workspace_pattern(glob).at("workspaces")?;
        let request = MatchingUnfreeze { workspaces, reason: None, dry_run: true, expect_stamp: None };
        Ok((glob.to_owned(), freezing::unfreeze_matching(app, &frame.principal, project, request).await?))
    };
    let (glob, found): (String, FreezeChange) = find(typed).await?;
    if found.changed.is_empty() && found.unchanged.is_empty() {
        return find(&name_within(project.project(), typed)).await;
    }
    Ok((glob, found))
}

async fn preview(State(app): State<Shared>, frame: Frame, project: Project) -> Result<Response> {
    let (mut glob, mut found, mut current) = Default::default();
    match frame.fields.optional("workspaces") {
        Some(typed) => (glob, found) = matching(&app, &frame, &project, typed).await?,
        None => current = Some(Matters::load(&app, &frame, Concern::Freeze, Some(project.project())).await?),
    }
    let names = |all: &[WorkspaceInfo]| all.iter().map(|it| it.name.clone()).collect::<Vec<_>>();
    let pin = Pin::new(&json!([glob, found.stamp, names(&found.unchanged)]), Expectations::default());
    let header = ProjectHeader::new(&frame, project.project());
    let page = frame.page("Freeze", Preview { frame: &frame, header, glob, found, pin: &pin, current })?;
    Ok((Extension(pin), page).into_response())
}

async fn freeze(State(app): State<Shared>, frame: Frame, project: Project) -> Acted {
    check_is_previewed(&frame)?;
    let request = MatchingFreeze { dry_run: false, ..frame.fields.read()? };
    let count = freezing::freeze_matching(&app, &frame.principal, &project, request).await?.changed.len();
    Ok(back_to(project.project(), "freeze", format!("Workspaces frozen: {count}.")))
}

async fn unfreeze(State(app): State<Shared>, frame: Frame, project: Project) -> Acted {
    check_is_previewed(&frame)?;
    let request = MatchingUnfreeze { dry_run: false, ..frame.fields.read()? };
    let count = freezing::unfreeze_matching(&app, &frame.principal, &project, request).await?.changed.len();
    Ok(back_to(project.project(), "freeze", format!("Freezes ended: {count}.")))
}
