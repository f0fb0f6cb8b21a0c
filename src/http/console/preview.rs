//! The page that shows what an action will do, and the form that confirms it.

use askama::Template;
use axum::{
    Extension,
    response::{IntoResponse, Response},
};
use serde_json::json;

use super::{
    diff::PlanView,
    fields::FormFields,
    frame::Frame,
    gate::with_body,
    header::Header,
    pin::Pin,
    receipt::{Acted, Receipt},
    show::{Number, Text, Time, workspace_page},
};
use crate::{
    api::{
        estate::Affected,
        phrasing::{STATE_ONLY, ownership},
        repair::{Repair, Repaired},
        version::RefusedWrite,
    },
    authz::Permit,
    domain::{
        error::{Code, Error, Pointing, Result},
        names::Target,
        stamp::Expectations,
        text::check_reason,
    },
    service::{App, Held, estate},
};

/// The rest of a longer list is folded away.
const ADDRESSES_LISTED: usize = 50;

pub const ALLOW_REDACTED: (&str, &str) = ("allow_redacted", "Use it although it is redacted");

#[derive(Default)]
pub struct Preview {
    /// Also the button's label.
    pub title: String,
    /// The refused write that it is about.
    pub subject: Option<RefusedWrite>,
    /// A form, as HTML, that changes what is previewed.
    pub choices: String,
    /// Until the choices are right, there is nothing to confirm.
    pub awaits_choices: bool,
    /// Nor is there while this says why the action would be refused.
    pub obstacle: Option<String>,
    pub effects: Vec<String>,
    pub warnings: Vec<String>,
    pub lists: Vec<(&'static str, Vec<String>)>,
    pub consumers: Vec<Affected>,
    pub plan: Option<PlanView>,
    /// The name and the label of a box that may be ticked.
    pub option: Option<(&'static str, &'static str)>,
    /// What the confirmation sends again.
    pub fields: FormFields,
    /// How the workspaces stood that the action changes.
    pub stamps: Expectations,
}

#[derive(Template)]
#[template(path = "confirm.html")]
struct Confirm<'a> {
    frame: &'a Frame,
    header: &'a Header,
    it: &'a Preview,
    pin: &'a Pin,
}

/// What a lock, a freeze or a protection says, in the page's words.
pub fn obstacle(target: &Target, refusal: Option<Code>) -> Option<String> {
    Some(match refusal? {
        Code::Locked => {
            format!("A run holds the lock of {target}. Wait for it to end, or force the lock open if it is dead.")
        }
        Code::Frozen => format!("{target} is frozen. Unfreeze it first."),
        _ => format!("{target} is protected, so only an admin may do this."),
    })
}

impl Preview {
    pub fn new(header: &Header, title: impl Into<String>, effects: &[&str]) -> Self {
        Self {
            title: title.into(),
            effects: effects.iter().map(|it| (*it).to_owned()).collect(),
            stamps: Expectations::default().and(&header.target, &header.info.stamp),
            ..Self::default()
        }
    }

    pub async fn of_repair(frame: &Frame, header: &Header, title: &str, repair: Held<Repaired>) -> Result<Self> {
        let Held { value: it, room } = repair;
        let becomes = format!(
            "It becomes version {}, with serial {}. The current state stays in the history.",
            it.version, it.serial
        );
        let frozen =
            header.info.freeze.iter().map(|it| format!("It is frozen by {}, and stays so: {}", it.by, it.reason));
        Ok(Self {
            plan: Some(PlanView::of(frame, header, Held { value: it.diff, room }).await?),
            obstacle: obstacle(&header.target, header.obstacles.to_repair),
            warnings: it.warnings.into_iter().chain(frozen).collect(),
            lists: ownership(&it.forgets, &it.reclaims, &it.owned_elsewhere),
            consumers: it.consumers,
            option: it.redacted.then_some(ALLOW_REDACTED),
            ..Self::new(header, title, &[&becomes, STATE_ONLY])
        })
    }

    pub fn show(self, frame: &Frame, header: &Header) -> Result<Response> {
        let Self { effects, warnings, lists, consumers, fields, .. } = &self;
        let shown = json!([self.obstacle, self.awaits_choices, effects, warnings, lists, consumers, fields.pairs()]);
        let pin = Pin::new(&shown, self.stamps.clone());
        let page = frame.page(&header.title(&self.title), Confirm { frame, header, it: &self, pin: &pin })?;
        Ok((Extension(pin), page).into_response())
    }

    /// Below a form that changes what is previewed. Without a preview, that form is still shown, with the reason.
    pub fn show_with_choices(
        preview: Result<Self>,
        frame: &Frame,
        header: &Header,
        title: &str,
        form: impl Template,
    ) -> Result<Response> {
        let choices = form.render().map_err(Error::internal)?;
        match preview {
            Ok(preview) => Self { choices, ..preview }.show(frame, header),
            Err(error) => {
                let warnings = vec![error.detail.clone()];
                let page = Self { choices, awaits_choices: true, warnings, ..Self::new(header, title, &[]) };
                Ok(with_body(error.into_response(), page.show(frame, header)?))
            }
        }
    }
}

/// The reason of a confirmation whose box is ticked.
pub fn ticked_reason(frame: &Frame) -> Result<&str> {
    check_reason(frame.fields.get("reason"))?;
    if frame.fields.get("confirmed") != "true" {
        return Err(Error::invalid("Nothing was changed: the confirmation is not ticked.")).at("confirmed");
    }
    Ok(frame.fields.get("reason"))
}

pub fn check_is_previewed(frame: &Frame) -> Result<()> {
    if frame.is_previewed { Ok(()) } else { Err(Error::invalid("Nothing was changed: open the preview first.")) }
}

/// The reason of a confirmation that comes from a preview.
pub fn confirmed_reason(frame: &Frame) -> Result<&str> {
    check_is_previewed(frame)?;
    ticked_reason(frame)
}

pub fn confirmed_repair(frame: &Frame) -> Result<Repair> {
    let allow_redacted = frame.fields.get(ALLOW_REDACTED.0) == "true";
    Ok(Repair { reason: Some(confirmed_reason(frame)?.to_owned()), allow_redacted, ..Repair::default() })
}

/// A refusal to use a redacted state, beside the box that allows it.
pub fn at_redaction_box<T>(outcome: Result<T>) -> Result<T> {
    match outcome {
        Err(error) if error.code == Code::Redacted => {
            Err(Error { detail: "Nothing was changed: tick this to go on.".into(), ..error }).at(ALLOW_REDACTED.0)
        }
        outcome => outcome,
    }
}

/// A workspace that was only a lock or a refused write is gone with it, so its project's page is shown.
pub async fn done<A>(app: &App, permit: &Permit<A>, said: &str) -> Acted {
    let Target { project, workspace } = permit.target();
    let is_gone = estate::describe(app, permit).await.is_err_and(|error| error.code == Code::NotFound);
    Ok(Receipt::new(if is_gone { format!("/ui/projects/{project}") } else { workspace_page(project, workspace) }, said))
}
