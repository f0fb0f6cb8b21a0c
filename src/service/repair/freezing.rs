//! Freezing one workspace, or all that match a glob.

use crate::{
    api::{
        page::{MAX_LIMIT, Paging},
        workspace::{FreezeChange, MatchingFreeze, MatchingUnfreeze, NewFreeze, WorkspaceFilter, WorkspaceInfo},
    },
    authz::{Administer, Browse, Permit, Principal, ProjectPermit},
    codec::sha256,
    domain::{
        error::{Code, Error, Result},
        event::Event,
        freeze::Freeze,
        glob::{matches_workspace, workspace_pattern},
        names::Target,
        text::check_reason,
    },
    service::{App, naming::Known},
};

type Match = (Permit<Administer>, WorkspaceInfo);

fn freeze_has_changed() -> Error {
    Error::new(Code::HeadMoved, "Nothing was changed: someone has frozen or unfrozen meanwhile. Look again.")
}

/// `seen` is the [`Freeze::stamp`] that the caller has seen. A workspace's own stamp would not do: a run that is
/// writing would keep it from being frozen.
fn check_freeze_is(seen: Option<&str>, freeze: &Option<Freeze>) -> Result<()> {
    if seen.is_some_and(|seen| seen != Freeze::stamp(freeze)) { Err(freeze_has_changed()) } else { Ok(()) }
}

fn freezing_event(new: &NewFreeze) -> Event {
    Event::WorkspaceFreeze { reason: new.reason.clone(), allow_plans: new.allow_plans }
}

/// A run that holds the lock may finish.
pub async fn freeze(app: &App, permit: &Permit<Administer>, seen: Option<&str>, new: &NewFreeze) -> Result<()> {
    check_reason(&new.reason)?;
    let mut workspace = app.store.edit(permit).await.known()?;
    check_freeze_is(seen, &workspace.status.freeze)?;
    workspace.set_freeze(Some(new)).await?;
    workspace.commit(freezing_event(new)).await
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

/// Those that the caller may browse. It fails unless the caller is an admin of them all.
async fn frozen_and_free(
    app: &App,
    principal: &Principal,
    project: &ProjectPermit<Browse>,
    glob: &str,
) -> Result<(Vec<Match>, Vec<Match>)> {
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
            return Ok(found.into_iter().partition(|(_, info)| info.freeze.is_some()));
        }
    }
}

/// Gives them all the freeze `new`, or none, in one transaction: a request that is cut off leaves no part done.
async fn set_all(app: &App, found: &[Match], new: Option<&NewFreeze>, event: impl Fn() -> Event) -> Result<()> {
    let Some(((first, _), rest)) = found.split_first() else { return Ok(()) };
    let others: Vec<_> = rest.iter().map(|(permit, _)| permit).collect();
    let mut workspace = app.store.edit_together(first, &others).await?;
    for (at, (permit, info)) in found.iter().enumerate() {
        // The commit records the last one's event.
        if at > 0 {
            workspace.record(event()).await?;
        }
        workspace.turn_to(permit);
        workspace = Ok(workspace).known()?;
        check_freeze_is(Some(&Freeze::stamp(&info.freeze)), &workspace.status.freeze)?;
        workspace.set_freeze(new).await?;
    }
    workspace.commit(event()).await
}

fn stamp_of(found: &[Match]) -> String {
    let freezes: String = found.iter().map(|(_, it)| format!("{} {}\n", it.name, Freeze::stamp(&it.freeze))).collect();
    hex::encode(sha256(freezes.as_bytes()))
}

fn change_of(changed: Vec<Match>, unchanged: Vec<Match>) -> FreezeChange {
    let stamp = Some(stamp_of(&changed));
    let [changed, unchanged] = [changed, unchanged].map(|found| found.into_iter().map(|(_, info)| info).collect());
    FreezeChange { changed, unchanged, stamp }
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
    let (frozen, free) = frozen_and_free(app, principal, project, &request.workspaces).await?;
    if !request.dry_run {
        set_all(app, &free, Some(&new), || freezing_event(&new)).await?;
    }
    Ok(change_of(free, frozen))
}

pub async fn unfreeze_matching(
    app: &App,
    principal: &Principal,
    project: &ProjectPermit<Browse>,
    request: MatchingUnfreeze,
) -> Result<FreezeChange> {
    request.reason.as_deref().map(check_reason).transpose()?;
    let (frozen, free) = frozen_and_free(app, principal, project, &request.workspaces).await?;
    if request.expect_stamp.as_ref().is_some_and(|stamp| *stamp != stamp_of(&frozen)) {
        return Err(freeze_has_changed());
    }
    if !request.dry_run {
        set_all(app, &frozen, None, || Event::WorkspaceUnfreeze { reason: request.reason.clone() }).await?;
    }
    Ok(change_of(frozen, free))
}
