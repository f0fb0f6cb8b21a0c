//! Lists of plans. None of them opens a plan.

use super::{decisions::check_is_independent, standing::describe};
use crate::{
    api::{
        page::{Page, Paging},
        review::plan::{PlanFilter, StoredPlan, checked_commit},
    },
    authz::{Browse, Permit, Principal, Visibility},
    domain::{error::Result, review::PlanStatus},
    service::{App, estate::coverage, naming::Known},
    store::PlanSelection,
};

pub async fn of_workspace(
    app: &App,
    principal: &Principal,
    permit: &Permit<Browse>,
    filter: &PlanFilter,
    paging: &Paging,
) -> Result<Page<StoredPlan>> {
    app.store.view(permit).await.known()?;
    list(app, principal, &permit.visibility(), None, filter, paging).await
}

pub async fn of_all(
    app: &App,
    principal: &Principal,
    project: Option<&str>,
    filter: &PlanFilter,
    paging: &Paging,
) -> Result<Page<StoredPlan>> {
    let mut page = list(app, principal, &principal.visibility::<Browse>()?, project, filter, paging).await?;
    if page.items.is_empty() {
        page.notes.extend(coverage::of_project_filter(app, principal, project).await?);
        page.notes.extend(coverage::of_browsing(principal)?);
    }
    Ok(page)
}

/// `makers` are the principal and those who made its token.
fn waits_for(principal: &Principal, makers: &[String], plan: &StoredPlan) -> bool {
    plan.status == PlanStatus::Pending
        && plan.target().is_ok_and(|target| principal.is_approver_of(&target))
        && check_is_independent(plan, makers).is_ok()
        && plan.counting_approvals().all(|it| it.principal != principal.actor.principal)
}

/// Newest first.
async fn list(
    app: &App,
    principal: &Principal,
    visibility: &Visibility,
    project: Option<&str>,
    filter: &PlanFilter,
    paging: &Paging,
) -> Result<Page<StoredPlan>> {
    let mut wanted = PlanSelection {
        project: project.map(str::to_owned),
        commit: filter.commit.as_deref().map(checked_commit).transpose()?,
        status: filter.status.or(filter.waiting.then_some(PlanStatus::Pending)),
        before: paging.after()?,
        ..PlanSelection::default()
    };
    let makers = if filter.waiting { app.store.makers_of(&principal.actor.principal).await? } else { Vec::new() };
    let mut found = Vec::new();
    while found.len() <= paging.size() {
        let rows = app.store.plans(visibility, &wanted, paging.rows()?.max(200)).await?;
        let Some(last) = rows.last() else { break };
        wanted.before = Some(last.number);
        for row in rows {
            let number = row.number;
            let plan = describe(app, row).await?;
            if filter.status.is_none_or(|it| it == plan.status)
                && (!filter.waiting || waits_for(principal, &makers, &plan))
            {
                found.push((number, plan));
            }
            if found.len() > paging.size() {
                break;
            }
        }
    }
    Ok(paging.page(found, |(number, _)| *number).map(|(_, plan)| plan))
}
