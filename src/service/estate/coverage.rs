//! What an answer across workspaces leaves out. An empty answer must not pass for "there is none".

use chrono::{DateTime, Utc};

use crate::{
    api::{changes::Whereabouts, page::Paging, workspace::WorkspaceFilter},
    authz::{Browse, Principal, Read},
    domain::{
        error::{Code, Result},
        names::Target,
        role::Role,
        text::{excerpt, moment},
    },
    service::{App, naming::Known},
};

pub const OF_SEARCH_BY_ID: &str = "Only the `id` and `arn` of instances are searched, and only for an exact match. \
    One that a diff would mask is not found, nor is a password or any other value, even where a state holds it.";
pub const OF_INDEX: &str = "This covers current states only, in the workspaces that you may see: no earlier version, \
    refused write or deleted workspace, and no state that is too costly to look into, encrypted or in format 3.";
pub const OF_DEPENDENCIES: &str = "This covers the terraform_remote_state entries of current states, and Terragrunt's \
    dependency blocks as they were last submitted, where you may see both ends. Encrypted states and tfe_outputs are \
    not seen.";

/// For an answer that confirms values, and so passes over the workspaces that the caller may only browse.
pub fn of_role(principal: &Principal) -> Result<Option<String>> {
    Ok(if principal.visibility::<Read>()?.is_empty() {
        Some("Nothing was searched: this needs the role reader, which you have nowhere.".into())
    } else if !principal.server_admin && principal.rights.iter().any(|right| right.role == Role::Viewer) {
        Some("Workspaces on which you are only a viewer were not searched: this needs the role reader.".into())
    } else {
        None
    })
}

pub fn of_browsing(principal: &Principal) -> Result<Option<String>> {
    let sees_nothing = principal.visibility::<Browse>()?.is_empty();
    Ok(sees_nothing.then(|| "You may see no workspace: this needs the role viewer, which you have nowhere.".into()))
}

pub fn of_time_range(since: Option<DateTime<Utc>>, until: Option<DateTime<Utc>>) -> Option<String> {
    let (since, until) = since.zip(until).filter(|(since, until)| since >= until)?;
    Some(format!("The time range is empty: it starts at {} and ends at {}.", moment(since), moment(until)))
}

/// For when no workspace is listed although only a prefix was asked for.
pub fn of_prefix(filter: &WorkspaceFilter) -> Option<String> {
    let prefix = filter.prefix.as_deref().filter(|prefix| !prefix.is_empty() && !filter.is_narrowed())?;
    let deleted = if filter.deleted == Some(true) { "" } else { " Deleted ones are left out unless you ask for them." };
    Some(format!(
        "No name within its project starts with {}, among those that you may see.{deleted}",
        excerpt(prefix, 255)
    ))
}

/// Whether a lookup found nothing that the caller may see. It does not tell the two reasons apart.
fn is_unseen<T>(lookup: Result<T>) -> Result<bool> {
    match lookup {
        Ok(_) => Ok(false),
        Err(error) if matches!(error.code, Code::InvalidName | Code::Forbidden | Code::NotFound | Code::Renamed) => {
            Ok(true)
        }
        Err(error) => Err(error),
    }
}

pub async fn of_project_filter(app: &App, principal: &Principal, project: Option<&str>) -> Result<Option<String>> {
    let Some(name) = project else { return Ok(None) };
    let lookup = async { app.store.project(&principal.browse_project(&name.parse()?)?).await };
    Ok(is_unseen(lookup.await)?.then(|| format!("There is no project {} that you may see.", excerpt(name, 80))))
}

/// Why nothing can be found there.
pub async fn of_place(app: &App, principal: &Principal, place: &Whereabouts) -> Result<Vec<String>> {
    let mut notes = Vec::from_iter(of_browsing(principal)?);
    notes.extend(of_project_filter(app, principal, place.project.as_deref()).await?);
    if notes.is_empty() && place.prefix.is_some() {
        let Whereabouts { project, prefix } = place.clone();
        let filter = WorkspaceFilter { project, prefix, deleted: Some(true), ..WorkspaceFilter::default() };
        let found = app.store.workspaces(&principal.visibility::<Browse>()?, &filter, &Paging::first(1)).await?;
        notes.extend(of_prefix(&filter).filter(|_| found.items.is_empty()));
    }
    Ok(notes)
}

pub async fn of_workspace_filter(app: &App, principal: &Principal, target: Option<&str>) -> Result<Option<String>> {
    let Some(name) = target else { return Ok(None) };
    let lookup = async {
        let permit = principal.permit::<Browse>(&name.parse::<Target>()?)?;
        app.store.view(&permit).await.known().map(drop)
    };
    Ok(is_unseen(lookup.await)?.then(|| format!("There is no workspace {} that you may see.", excerpt(name, 320))))
}
