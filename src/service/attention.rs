//! What needs someone's attention, among all that the caller may see.

use super::{
    App,
    estate::{self, sharing},
    review::lists,
    webhooks,
};
use crate::{
    api::{
        attention::{Concern, Concerns, Matter},
        estate::DependencyFilter,
        page::{MAX_LIMIT, Paging},
        review::plan::PlanFilter,
    },
    authz::{Browse, Principal},
    domain::{error::Result, review::PlanStatus},
};

/// A plan's status takes some work, so no more are counted.
const PLANS_COUNTED: u32 = 200;

/// One kind's count, and a page of its matters. Shared objects are only counted, since their list is audited.
pub async fn concerns(
    app: &App,
    principal: &Principal,
    kind: Concern,
    project: Option<&str>,
    paging: &Paging,
) -> Result<Concerns> {
    let (all, has_more): (Vec<_>, _) = match kind {
        Concern::SharedObject => {
            let (count, has_more) = sharing::count_shared(app, principal, project).await?;
            return Ok(Concerns { kind, count, has_more, page: paging.slice([])? });
        }
        Concern::BrokenDependency => {
            let filter = DependencyFilter { project: project.map(str::to_owned), broken: true, ..Default::default() };
            let page = estate::dependencies(app, principal, &filter, &Paging::first(MAX_LIMIT)).await?;
            (page.items.into_iter().map(Matter::Dependency).collect(), page.next_cursor.is_some())
        }
        Concern::FailingWebhook => {
            let failing = webhooks::failing(app, principal, project).await?;
            (failing.into_iter().map(Matter::Webhook).collect(), false)
        }
        Concern::WaitingPlan => {
            let filter = PlanFilter { status: Some(PlanStatus::Pending), ..PlanFilter::default() };
            let page = lists::of_all(app, principal, project, &filter, &Paging::first(PLANS_COUNTED)).await?;
            (page.items.into_iter().map(|plan| Matter::Plan(plan.into())).collect(), page.next_cursor.is_some())
        }
        _ => {
            let (count, page) = app.store.concerned(&principal.visibility::<Browse>()?, kind, project, paging).await?;
            return Ok(Concerns { kind, count, has_more: false, page: page.map(|it| Matter::Workspace(it.into())) });
        }
    };
    Ok(Concerns { kind, count: all.len(), has_more, page: paging.slice(all)? })
}
