//! A project's settings. A retention policy removes versions for good, so it is previewed before it is saved.

use askama::Template;
use axum::{Router, extract::State, response::Redirect, routing::get};

use super::{
    access::back_to,
    frame::{Frame, PageResult},
    input::Input,
    overview::ProjectHeader,
};
use crate::{
    api::{
        project::{Project, ProjectSettings},
        retention::{Pruned, Retention, RetentionRun},
    },
    authz::{Administer, ProjectPermit},
    domain::error::Result,
    http::shared::Shared,
    service::{estate::projects, history::prune},
};

type Admin = ProjectPermit<Administer>;

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/settings", get(page).post(save))
        .route("/retention", get(preview_retention).post(save_retention))
}

#[derive(Template)]
#[template(path = "settings.html")]
struct Settings<'a> {
    frame: &'a Frame,
    header: ProjectHeader,
    project: Project,
}

async fn page(State(app): State<Shared>, frame: Frame, permit: Admin) -> PageResult {
    let project = projects::read(&app, &permit).await?;
    let header = ProjectHeader::new(&frame, permit.project());
    frame.page("Settings", Settings { frame: &frame, header, project })
}

async fn save(State(app): State<Shared>, permit: Admin, Input(form): Input<ProjectSettings>) -> Result<Redirect> {
    // A box that is not ticked sends nothing.
    let require_lock = form.require_lock.or(Some(false));
    let plans_block = form.plans_block.or(Some(false));
    projects::update(&app, &permit, &ProjectSettings { require_lock, plans_block, ..form }).await?;
    back_to(permit.project(), "settings", "save")
}

#[derive(Template)]
#[template(path = "retention.html")]
struct RetentionPreview<'a> {
    frame: &'a Frame,
    header: ProjectHeader,
    policy: Retention,
    removed: Vec<Pruned>,
}

async fn preview_retention(
    State(app): State<Shared>,
    frame: Frame,
    permit: Admin,
    Input(policy): Input<Retention>,
) -> PageResult {
    let removed = prune::apply_retention(&app, &permit, RetentionRun { dry_run: true, retention: Some(policy) })
        .await?
        .workspaces;
    frame.page(
        "Retention",
        RetentionPreview { frame: &frame, header: ProjectHeader::new(&frame, permit.project()), policy, removed },
    )
}

async fn save_retention(State(app): State<Shared>, permit: Admin, Input(policy): Input<Retention>) -> Result<Redirect> {
    projects::update(&app, &permit, &ProjectSettings { retention: Some(policy), ..ProjectSettings::default() }).await?;
    back_to(permit.project(), "settings", "save")
}
