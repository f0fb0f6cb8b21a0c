//! A project's settings. A retention policy removes versions for good, so it is previewed before it is saved.

use askama::Template;
use axum::{
    Router,
    extract::State,
    http::header,
    response::{IntoResponse, Redirect},
    routing::get,
};

use super::{
    access::back_to,
    frame::{Frame, PageResult},
    input::Input,
    overview::ProjectHeader,
};
use crate::{
    api::{
        project::{Project, ProjectSettings},
        project_file::as_toml,
        retention::{Retention, RetentionReport, RetentionRun},
    },
    authz::{Administer, ProjectPermit},
    domain::error::Result,
    http::shared::Shared,
    service::{definition, estate::projects, history::prune},
};

type Admin = ProjectPermit<Administer>;

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/settings", get(page).post(save))
        .route("/definition", get(download))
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

async fn save(State(app): State<Shared>, frame: Frame, permit: Admin) -> Result<Redirect> {
    let seen = Some(frame.fields.get("seen")).filter(|seen| !seen.is_empty());
    let form: ProjectSettings = frame.fields.clone().with("seen", "").read()?;
    // A box that is not ticked sends nothing.
    let require_lock = form.require_lock.or(Some(false));
    let plans_block = form.plans_block.or(Some(false));
    projects::update(&app, &permit, ProjectSettings { require_lock, plans_block, ..form }, seen).await?;
    back_to(permit.project(), "settings", "save")
}

async fn download(State(app): State<Shared>, permit: Admin) -> Result<impl IntoResponse> {
    let text = as_toml(permit.project(), definition::export(&app, &permit).await?);
    let disposition = format!("attachment; filename=\"{}.toml\"", permit.project());
    Ok(([(header::CONTENT_DISPOSITION, disposition)], text))
}

#[derive(Template)]
#[template(path = "retention.html")]
struct RetentionPreview<'a> {
    frame: &'a Frame,
    header: ProjectHeader,
    policy: Retention,
    report: RetentionReport,
}

async fn preview_retention(
    State(app): State<Shared>,
    frame: Frame,
    permit: Admin,
    Input(policy): Input<Retention>,
) -> PageResult {
    let run = RetentionRun { dry_run: true, retention: Some(policy.clone()) };
    let report = prune::apply_retention(&app, &permit, run).await?;
    frame.page(
        "Retention",
        RetentionPreview { frame: &frame, header: ProjectHeader::new(&frame, permit.project()), policy, report },
    )
}

async fn save_retention(State(app): State<Shared>, permit: Admin, Input(policy): Input<Retention>) -> Result<Redirect> {
    projects::update(&app, &permit, ProjectSettings { retention: Some(policy), ..ProjectSettings::default() }, None)
        .await?;
    back_to(permit.project(), "settings", "save")
}
