//! What happened across workspaces, and how they stood at a past time. None of it opens a state.

use super::coverage;
use crate::{
    api::{
        changes::{PastTime, PastWorkspace, Period, Whereabouts, WorkspaceChange},
        page::{Page, Paging},
    },
    authz::{Browse, Principal, Visibility},
    domain::{
        error::Result,
        names::Target,
        text::{moment, some_of},
    },
    service::App,
};

const OF_CHANGES: &str = "This covers the workspaces that you may see. Imported history stands at the time when it was \
    first written. Of a purged workspace, only the purge is left. The removal of single versions is in the audit trail.";

/// A role on a workspace tells nothing of a name that it had outside the caller's globs.
pub fn hide_former_names(principal: &Principal, changes: &mut [WorkspaceChange]) {
    for it in changes {
        it.former_name.take_if(|name| !Target::new(&it.project, name).is_ok_and(|old| principal.has_role_on(&old)));
    }
}

pub async fn changes(
    app: &App,
    principal: &Principal,
    place: &Whereabouts,
    period: &Period,
    paging: &Paging,
) -> Result<Page<WorkspaceChange>> {
    let mut page = app.store.changes(&principal.visibility::<Browse>()?, place, period, paging).await?;
    hide_former_names(principal, &mut page.items);
    if page.items.is_empty() {
        page.notes.extend(coverage::of_place(app, principal, place).await?);
        page.notes.extend(coverage::of_time_range(period.since, period.until));
    }
    page.notes.push(OF_CHANGES.into());
    Ok(page)
}

pub async fn past_workspaces(
    app: &App,
    principal: &Principal,
    place: &Whereabouts,
    time: PastTime,
    paging: &Paging,
) -> Result<Page<PastWorkspace>> {
    let mut page = visible_past_workspaces(app, &principal.visibility::<Browse>()?, place, time, paging).await?;
    if page.items.is_empty() {
        page.notes.extend(coverage::of_place(app, principal, place).await?);
    }
    Ok(page)
}

pub async fn visible_past_workspaces(
    app: &App,
    visibility: &Visibility,
    place: &Whereabouts,
    time: PastTime,
    paging: &Paging,
) -> Result<Page<PastWorkspace>> {
    let mut page = app.store.past_workspaces(visibility, place, time, paging).await?;
    page.notes
        .push(format!("This covers the workspaces that held a state at {}, under today's names.", moment(time.at)));
    if time.at > chrono::Utc::now() {
        page.notes.push("That time is still to come, so this is how they stand now.".into());
    }
    let purged = app.store.purged_since(visibility, place, time).await?;
    if !purged.is_empty() {
        page.notes
            .push(format!("These have been purged since, and what they held then is unknown: {}.", some_of(purged)));
    }
    Ok(page)
}
