//! Creating a workspace, and changing its tags.

use axum::{extract::State, response::Redirect};

use super::{frame::Frame, show::workspace_page};
use crate::{
    api::workspace::TagChange,
    authz::{Browse, Permit, ProjectPermit, Write},
    domain::{
        cloud::with_slashes,
        error::{Code, Error, Result},
        names::Target,
        tags::Tags,
    },
    http::shared::Shared,
    service::estate::cards,
};

fn back_to(target: &Target, done: &str) -> Result<Redirect> {
    Ok(Redirect::to(&format!("{}?done={done}", workspace_page(&target.project, &target.workspace))))
}

pub async fn create(State(app): State<Shared>, frame: Frame, project: ProjectPermit<Browse>) -> Result<Redirect> {
    // Pages and commands print a name with its project.
    let typed = frame.fields.get("name");
    let name = typed.strip_prefix(&format!("{}/", project.project())).unwrap_or(typed);
    let target = Target::new(project.project(), &with_slashes(name))?;
    cards::create(&app, &frame.principal.permit(&target)?, &frame.fields.get("tags").parse()?, None).await?;
    back_to(&target, "create")
}

/// Only what the person edited is changed, so a page that was left open undoes nothing.
pub async fn tag(State(app): State<Shared>, frame: Frame, permit: Permit<Write>) -> Result<Redirect> {
    let (shown, typed): (Tags, Tags) = (frame.fields.get("shown").parse()?, frame.fields.get("tags").parse()?);
    let only_in = |tags: &Tags, other: &Tags| {
        let differing = tags.iter().filter(|(key, value)| other.get(*key) != Some(value));
        differing.map(|(key, value)| (key.clone(), value.clone())).collect::<Vec<_>>()
    };
    let now = cards::read(&app, &permit).await?.tags;
    let is_edited = |key: &&String| shown.get(*key) != typed.get(*key);
    if let Some(key) =
        now.keys().filter(is_edited).find(|key| ![shown.get(*key), typed.get(*key)].contains(&now.get(*key)))
    {
        let detail = format!("Nothing was changed: someone has set the tag {key} since you loaded the page.");
        return Err(Error::new(Code::HeadMoved, detail));
    }
    let remove = only_in(&shown, &typed).into_iter().map(|(key, _)| key).collect();
    cards::tag(&app, &permit, &TagChange { add: Tags::of(only_in(&typed, &shown))?, remove, cloud_project: None })
        .await?;
    back_to(permit.target(), "save")
}
