//! Creating a workspace, and changing its tags.

use axum::extract::State;

use super::{
    fields::FormFields,
    form::Form,
    frame::Frame,
    header::Header,
    receipt::{Acted, NOTHING_EDITED, Receipt},
    show::{name_within, workspace_page},
};
use crate::{
    api::workspace::TagChange,
    authz::{Browse, Permit, ProjectPermit, Write},
    domain::{
        error::{Code, Error, Pointing, Result},
        names::Target,
        tags::Tags,
    },
    http::shared::Shared,
    service::estate::cards,
};

fn back_to(target: &Target, said: &str) -> Acted {
    Ok(Receipt::new(workspace_page(&target.project, &target.workspace), said))
}

pub async fn create(State(app): State<Shared>, frame: Frame, project: ProjectPermit<Browse>) -> Acted {
    let target =
        Target::new(project.project(), &name_within(project.project(), frame.fields.get("name"))).at("name")?;
    let tags = frame.fields.get("tags").parse().at("tags")?;
    async { cards::create(&app, &frame.principal.permit(&target)?, &tags, None).await }.await.at("name")?;
    back_to(&target, "The workspace exists, and holds no state yet.")
}

/// The tags as the page showed them, and as the person left them.
fn shown_and_typed(fields: &FormFields) -> Result<(Tags, Tags)> {
    Ok((fields.get("shown").parse()?, fields.get("tags").parse().at("tags")?))
}

fn edits(shown: &Tags, typed: &Tags) -> Result<TagChange> {
    let only_in = |tags: &Tags, other: &Tags| {
        let differing = tags.iter().filter(|(key, value)| other.get(*key) != Some(value));
        differing.map(|(key, value)| (key.clone(), value.clone())).collect::<Vec<_>>()
    };
    let remove = only_in(shown, typed).into_iter().map(|(key, _)| key).collect();
    Ok(TagChange { add: Tags::of(only_in(typed, shown))?, remove, cloud_project: None })
}

/// After a refusal it has the person's edits on top of today's tags, or, if they cannot be read, what was typed.
pub fn tag_form(frame: &Frame, header: &Header) -> Form {
    let form = frame.form(format!("{}/tags", header.href));
    let now = &header.info.tags;
    let edited = || {
        let (shown, typed) = shown_and_typed(&form.values)?;
        let TagChange { add, remove, .. } = edits(&shown, &typed)?;
        now.changed(&add, &remove)
    };
    match edited() {
        Ok(tags) => Form {
            values: FormFields::default().with("shown", &now.to_string()).with("tags", &tags.to_string()),
            ..form
        },
        Err(_) => form,
    }
}

/// Only what the person edited is changed, so a page that was left open undoes nothing.
pub async fn tag(State(app): State<Shared>, frame: Frame, permit: Permit<Write>) -> Acted {
    let (shown, typed) = shown_and_typed(&frame.fields)?;
    if shown == typed {
        return back_to(permit.target(), NOTHING_EDITED);
    }
    let now = cards::read(&app, &permit).await?.tags;
    let is_edited = |key: &&String| shown.get(*key) != typed.get(*key);
    if let Some(key) =
        now.keys().filter(is_edited).find(|key| ![shown.get(*key), typed.get(*key)].contains(&now.get(*key)))
    {
        let detail = format!("Nothing was changed: someone has set the tag {key} since you loaded the page.");
        return Err(Error::new(Code::HeadMoved, detail)).at("tags");
    }
    cards::tag(&app, &permit, &edits(&shown, &typed)?).await.at("tags")?;
    back_to(permit.target(), "Saved.")
}
