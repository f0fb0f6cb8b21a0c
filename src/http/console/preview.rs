//! The page that shows what an action will do, and the form that confirms it.

use askama::Template;
use axum::response::Redirect;
use serde::Deserialize;

use super::{
    diff::PlanView,
    frame::{Frame, PageResult},
    show::{Text, workspace_page},
    workspace::Header,
};
use crate::{
    api::{
        estate::Affected,
        phrasing::{STATE_ONLY, ownership},
        repair::{Repair, Repaired},
    },
    authz::Permit,
    domain::{
        error::{Code, Error, Result},
        names::Target,
        text::check_reason,
    },
    service::{App, Held, estate},
};

const ADDRESSES_LISTED: usize = 200;

pub const ALLOW_REDACTED: (&str, &str) = ("allow_redacted", "Use it although it is redacted");

#[derive(Default)]
pub struct Preview {
    /// Also the button's label.
    pub title: String,
    /// A form, as HTML, that changes what is previewed.
    pub choices: String,
    /// Until the choices are right, there is nothing to confirm.
    pub awaits_choices: bool,
    pub effects: Vec<String>,
    pub warnings: Vec<String>,
    pub lists: Vec<(&'static str, Vec<String>)>,
    pub consumers: Vec<Affected>,
    pub plan: Option<PlanView>,
    /// The name and the label of a box that may be ticked.
    pub option: Option<(&'static str, &'static str)>,
    /// What was previewed, so that nothing else is done.
    pub pinned: Vec<(&'static str, String)>,
}

#[derive(Template)]
#[template(path = "confirm.html")]
struct Confirm<'a> {
    frame: &'a Frame,
    header: &'a Header,
    it: &'a Preview,
}

impl Preview {
    pub fn new(title: impl Into<String>, effects: &[&str]) -> Self {
        Self { title: title.into(), effects: effects.iter().map(|it| (*it).to_owned()).collect(), ..Self::default() }
    }

    pub async fn of_repair(frame: &Frame, header: &Header, title: String, repair: Held<Repaired>) -> Result<Self> {
        let Held { value: it, room } = repair;
        let becomes = format!(
            "It becomes version {}, with serial {}. The current state stays in the history.",
            it.version, it.serial
        );
        let source = it.source_version.map(|version| ("version", version));
        let pinned = source.into_iter().chain([("expect_version", it.previous_version)]);
        Ok(Self {
            plan: Some(PlanView::of(frame, header, Held { value: it.diff, room }).await?),
            warnings: it.warnings,
            lists: ownership(&it.forgets, &it.reclaims, &it.owned_elsewhere),
            consumers: it.consumers,
            option: it.redacted.then_some(ALLOW_REDACTED),
            pinned: pinned.map(|(name, value)| (name, value.to_string())).collect(),
            ..Self::new(title, &[&becomes, STATE_ONLY])
        })
    }

    pub fn show(&self, frame: &Frame, header: &Header) -> PageResult {
        frame.page(&header.title(&self.title), Confirm { frame, header, it: self })
    }
}

/// The fields of a confirmation.
#[derive(Deserialize)]
pub struct Asked {
    #[serde(default)]
    reason: String,
    #[serde(default)]
    confirmed: bool,
    pub version: Option<i64>,
    expect_version: Option<i64>,
    #[serde(default)]
    pub lock_id: String,
    #[serde(default)]
    pub freeze: String,
    #[serde(default)]
    pub allow_plans: bool,
    #[serde(default)]
    pub allow_redacted: bool,
}

impl Asked {
    pub fn reason(&self) -> Result<&str> {
        check_reason(&self.reason)?;
        self.confirmed
            .then_some(&*self.reason)
            .ok_or_else(|| Error::invalid("Nothing was changed: the confirmation is not ticked."))
    }

    pub fn previewed_version(&self) -> Result<i64> {
        self.expect_version.ok_or_else(not_previewed)
    }

    pub fn repair(&self) -> Result<Repair> {
        Ok(Repair {
            reason: Some(self.reason()?.to_owned()),
            dry_run: false,
            expect_version: Some(self.previewed_version()?),
            allow_redacted: self.allow_redacted,
        })
    }
}

pub fn not_previewed() -> Error {
    Error::invalid("Nothing was changed: open the preview first.")
}

/// A workspace that was only a lock or a refused write is gone with it, so its project's page is shown.
pub async fn done<A>(app: &App, permit: &Permit<A>, action: &str) -> Result<Redirect> {
    let Target { project, workspace } = permit.target();
    let is_gone = estate::describe(app, permit).await.is_err_and(|error| error.code == Code::NotFound);
    let page = if is_gone { format!("/ui/projects/{project}") } else { workspace_page(project, workspace) };
    Ok(Redirect::to(&format!("{page}?done={action}")))
}
