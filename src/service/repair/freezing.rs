//! Freezing one workspace, or all that match a glob.

use crate::{
    api::{
        page::{MAX_LIMIT, Paging},
        workspace::{FreezeChange, MatchingFreeze, MatchingUnfreeze, NewFreeze, WorkspaceFilter, WorkspaceInfo},
    },
    authz::{Administer, Browse, Permit, Principal, ProjectPermit},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        freeze::Freeze,
        glob::{matches_workspace, workspace_pattern},
        names::Target,
        text::check_reason,
    },
    service::{App, naming::Known, sweep::Sweep},
};

/// `seen` is the [`Freeze::stamp`] that the caller has seen.
fn check_freeze_is(seen: Option<&str>, freeze: &Option<Freeze>) -> Result<()> {
    if seen.is_some_and(|seen| seen != Freeze::stamp(freeze)) {
        return Err(Error::new(Code::HeadMoved, "Someone has frozen or unfrozen it meanwhile. Look again."));
    }
    Ok(())
}

/// A run that holds the lock may finish.
pub async fn freeze(app: &App, permit: &Permit<Administer>, seen: Option<&str>, new: &NewFreeze) -> Result<()> {
    check_reason(&new.reason)?;
    let mut workspace = app.store.edit(permit).await.known()?;
    check_freeze_is(seen, &workspace.status.freeze)?;
    workspace.set_freeze(Some(new)).await?;
    workspace.commit(Event::WorkspaceFreeze { reason: new.reason.clone(), allow_plans: new.allow_plans }).await
}

pub async fn unfreeze(app: &App, permit: &Permit<Administer>, seen: Option<&str>, reason: Option<&str>) -> Result<()> {
    reason.map(check_reason).transpose()?;
    let mut workspace = app.store.edit(permit).await.known()?;
    check_freeze_is(seen, &workspace.status.freeze)?;
    if workspace.status.freeze.is_none() {
        return Ok(());
    }
    workspace.set_freeze(None).await?;
    workspace.commit(Event::WorkspaceUnfreeze { reason: reason.map(str::to_owned) }).await
}

/// Those that the caller may browse. It fails before any change unless the caller is an admin of them all.
async fn matching(
    app: &App,
    principal: &Principal,
    project: &ProjectPermit<Browse>,
    glob: &str,
) -> Result<Vec<(Permit<Administer>, WorkspaceInfo)>> {
    let pattern = workspace_pattern(glob)?;
    let filter =
        WorkspaceFilter { project: Some(app.store.project(project).await?.name), ..WorkspaceFilter::default() };
    let mut paging = Paging::first(MAX_LIMIT);
    let mut found = Vec::new();
    loop {
        let page = app.store.workspaces(&principal.visibility::<Browse>()?, &filter, &paging).await?;
        for info in page.items {
            let target = Target::new(&info.project, &info.name)?;
            if matches_workspace(&pattern, &target.workspace) {
                found.push((principal.permit(&target)?, info));
            }
        }
        paging.cursor = page.next_cursor;
        if paging.cursor.is_none() {
            return Ok(found);
        }
    }
}

/// One that is frozen already keeps its freeze, which may be stricter and has a reason of its own.
pub async fn freeze_matching(
    app: &App,
    principal: &Principal,
    project: &ProjectPermit<Browse>,
    request: MatchingFreeze,
) -> Result<FreezeChange> {
    let new = NewFreeze { reason: request.reason, allow_plans: request.allow_plans };
    check_reason(&new.reason)?;
    let mut change = FreezeChange::default();
    let mut sweep = Sweep::default();
    for (permit, info) in matching(app, principal, project, &request.workspaces).await? {
        if info.freeze.is_some() {
            change.unchanged.push(info);
            continue;
        }
        if !request.dry_run {
            sweep.note(app, permit.target(), freeze(app, &permit, Some(&Freeze::stamp(&None)), &new).await).await?;
        }
        change.changed.push(info);
    }
    sweep.finish().map(|()| change)
}

pub async fn unfreeze_matching(
    app: &App,
    principal: &Principal,
    project: &ProjectPermit<Browse>,
    request: MatchingUnfreeze,
) -> Result<FreezeChange> {
    let reason = request.reason.as_deref();
    reason.map(check_reason).transpose()?;
    let mut change = FreezeChange::default();
    let mut sweep = Sweep::default();
    for (permit, info) in matching(app, principal, project, &request.workspaces).await? {
        if info.freeze.is_none() {
            change.unchanged.push(info);
            continue;
        }
        if !request.dry_run {
            sweep
                .note(app, permit.target(), unfreeze(app, &permit, Some(&Freeze::stamp(&info.freeze)), reason).await)
                .await?;
        }
        change.changed.push(info);
    }
    sweep.finish().map(|()| change)
}
