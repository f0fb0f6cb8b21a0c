//! A project's settings. Only what the person edited is saved, so a page that was left open undoes nothing. A retention
//! policy removes versions for good, so a change to it is previewed first.

use askama::Template;
use axum::{
    Extension, Router,
    extract::State,
    http::header,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use serde_json::json;

use super::{
    fields::FormFields,
    form::Form,
    frame::{Frame, PageResult},
    header::{ProjectHeader, back_to},
    pager::address,
    pin::Pin,
    preview::check_is_previewed,
    receipt::{Acted, NOTHING_EDITED},
};
use crate::{
    api::{
        project::{PLAN_LOCK_SECONDS, Project, ProjectSettings},
        project_file::as_toml,
        retention::{DAYS, DAYS_FROM_ZERO, POSITIVE, Retention, RetentionReport, RetentionRun},
    },
    authz::{Administer, ProjectPermit},
    domain::{
        error::{Code, Error, Pointing, Result},
        stamp::Expectations,
    },
    http::shared::Shared,
    service::{App, definition, estate::projects, history::prune},
};

/// The hidden field with the settings as the page showed them.
const SHOWN: &str = "shown";
const SWITCHES: [&str; 2] = ["require_lock", "plans_block"];
const NUMBERS: [&str; 3] = ["plan_lock_seconds", "purge_after_days", "drift_valid_seconds"];
const RETENTION: [&str; 5] =
    ["keep_days", "keep_versions", "thin_runs_after_days", "delete_empty", "delete_empty_after_days"];

type Admin = ProjectPermit<Administer>;

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/settings", get(page).post(save))
        .route("/definition", get(download))
        .route("/retention", get(preview_retention).post(save_previewed))
}

/// As a form would send them: a box that is not ticked sends nothing.
fn as_fields(stamp: &str) -> FormFields {
    let untick = |fields: FormFields, name| if fields.get(name) == "false" { fields.with(name, "") } else { fields };
    SWITCHES.into_iter().fold(FormFields::parse(stamp.as_bytes()), untick)
}

/// Today's settings with a form's edits on top.
struct Edited {
    now: Project,
    values: FormFields,
    /// The first field that someone else has changed too, to another value. Each further one gets its own refusal.
    conflict: Option<&'static str>,
}

impl Edited {
    fn new(now: Project, typed: &FormFields) -> Self {
        let shown = as_fields(typed.get(SHOWN));
        let mut values = as_fields(&now.stamp());
        let mut seen = FormFields::parse(now.stamp().as_bytes());
        let mut conflict = None;
        for name in SWITCHES.into_iter().chain(NUMBERS).chain(RETENTION) {
            if typed.get(name) != shown.get(name) {
                let is_in_conflict = ![shown.get(name), typed.get(name)].contains(&values.get(name));
                if is_in_conflict && *conflict.get_or_insert(name) != name {
                    seen = seen.with(name, shown.get(name));
                }
                values = values.with(name, typed.get(name));
            }
        }
        Self { values: values.with(SHOWN, &seen.encoded()), now, conflict }
    }

    async fn load(app: &App, frame: &Frame, permit: &Admin) -> Result<Self> {
        Ok(Self::new(projects::read(app, permit).await?, &frame.fields))
    }

    /// `retention` is given only if it changes.
    fn settings(&self) -> Result<ProjectSettings> {
        // First, since the form that comes back counts this field's new value as seen.
        if let Some(name) = self.conflict {
            let theirs = as_fields(&self.now.stamp()).optional(name).unwrap_or("nothing").to_owned();
            let detail =
                format!("Nothing was saved: someone has changed this to {theirs}. Save again to replace that.");
            return Err(Error::new(Code::HeadMoved, detail)).at(name);
        }
        if let Some(name) = NUMBERS.into_iter().find(|name| self.values.get(name).is_empty()) {
            return Err(Error::invalid(format!("{name} must be filled in."))).at(name);
        }
        let mut retention: Retention = self.values.only(&RETENTION).read()?;
        if retention.delete_empty.is_some() != retention.delete_empty_after_days.is_some() {
            let missing = if retention.delete_empty.is_some() { "delete_empty_after_days" } else { "delete_empty" };
            return Err(Error::invalid("Give both the glob and the days, or neither.")).at(missing);
        }
        retention.check()?;
        let [require_lock, plans_block] = SWITCHES.map(|name| Some(self.values.get(name) == "true"));
        let retention = Some(retention).filter(|it| *it != self.now.whole_retention());
        let settings = ProjectSettings { require_lock, plans_block, retention, ..self.values.only(&NUMBERS).read()? };
        settings.check()?;
        Ok(settings)
    }

    async fn save(&self, app: &App, permit: &Admin) -> Acted {
        if self.values.only(&[&SWITCHES[..], &NUMBERS, &RETENTION].concat()) == as_fields(&self.now.stamp()) {
            return Ok(back_to(permit.project(), "settings", NOTHING_EDITED));
        }
        let saved = projects::update(app, permit, self.settings()?, Some(&self.now.stamp())).await?;
        let said = match saved.purge_after_days.cmp(&self.now.purge_after_days) {
            std::cmp::Ordering::Less => {
                "Saved. Workspaces that are deleted already keep their longer time to be restored."
            }
            std::cmp::Ordering::Equal => "Saved.",
            std::cmp::Ordering::Greater => "Saved. Workspaces that are deleted already get the longer time too.",
        };
        Ok(back_to(permit.project(), "settings", said))
    }
}

#[derive(Template)]
#[template(path = "settings.html")]
struct Settings {
    header: ProjectHeader,
    form: Form,
    retention: Retention,
}

async fn page(State(app): State<Shared>, frame: Frame, permit: Admin) -> PageResult {
    let form = frame.form(&frame.path);
    let Edited { now, values, .. } = Edited::new(projects::read(&app, &permit).await?, &form.values);
    let header = ProjectHeader::new(&frame, permit.project());
    frame.page("Settings", Settings { header, form: Form { values, ..form }, retention: now.whole_retention() })
}

async fn save(State(app): State<Shared>, frame: Frame, permit: Admin) -> Result<Response> {
    let edited = Edited::load(&app, &frame, &permit).await?;
    if edited.settings()?.retention.is_none() {
        return Ok(edited.save(&app, &permit).await?.into_response());
    }
    let preview = format!("/ui/projects/{}/retention", permit.project());
    Ok(Redirect::to(&address(&preview, &edited.values)).into_response())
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
    /// The other settings that are saved with it.
    others: Vec<String>,
    pin: &'a Pin,
}

async fn preview_retention(State(app): State<Shared>, frame: Frame, permit: Admin) -> Result<Response> {
    let edited = Edited::load(&app, &frame, &permit).await?;
    let policy = edited.settings()?.retention.unwrap_or_else(|| edited.now.whole_retention());
    let run = RetentionRun { dry_run: true, retention: Some(policy.clone()) };
    let report = prune::apply_retention(&app, &permit, run).await?;
    let now = as_fields(&edited.now.stamp());
    let others = SWITCHES.into_iter().chain(NUMBERS).filter(|name| edited.values.get(name) != now.get(name));
    let others = others.map(|name| format!("{name} = {}", edited.values.optional(name).unwrap_or("false"))).collect();
    let pin = Pin::new(&json!([policy, report, others]), Expectations::default());
    let header = ProjectHeader::new(&frame, permit.project());
    let page =
        frame.page("Retention", RetentionPreview { frame: &frame, header, policy, report, others, pin: &pin })?;
    Ok((Extension(pin), page).into_response())
}

async fn save_previewed(State(app): State<Shared>, frame: Frame, permit: Admin) -> Acted {
    check_is_previewed(&frame)?;
    Edited::load(&app, &frame, &permit).await?.save(&app, &permit).await
}
