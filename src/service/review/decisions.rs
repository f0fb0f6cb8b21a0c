//! Approving and rejecting plans.

use uuid::Uuid;

use super::standing::{self, facts, lapsed_approvers, refusal};
use crate::{
    api::review::{plan::StoredPlan, rules::Rules},
    authz::{Approve, Browse, MayLock, Permit, Plan, Principal},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        names::Target,
        review::{Basis, Decision, PlanStatus},
        text::check_line,
    },
    service::App,
};

/// What the caller may do about a plan.
pub struct Say {
    /// Why it cannot approve.
    pub hindrance: Option<String>,
    pub may_reject: bool,
}

/// What a reviewer sends with a decision.
#[derive(Clone, Copy)]
pub struct Remark<'a> {
    pub comment: Option<&'a str>,
    /// The [`rules_stamp`] from when the reviewer read the plan's findings.
    pub seen: Option<&'a str>,
}

fn stamp(app: &App, rules: &Rules) -> String {
    hex::encode(app.keyed_hash(format!("rules {:?}", rules.ids()).as_bytes()))
}

/// Changes whenever the workspace's protections or policies do.
pub async fn rules_stamp(app: &App, permit: &Permit<Browse>) -> Result<String> {
    Ok(stamp(app, &app.store.view(permit).await?.rules().await?))
}

/// `makers` are the caller and those who made its token.
pub(super) fn check_is_independent(plan: &StoredPlan, makers: &[String]) -> Result<()> {
    let detail = match makers.iter().position(|maker| *maker == plan.author) {
        None => return Ok(()),
        Some(0) => "A plan's author cannot approve it. Ask another approver.".to_owned(),
        Some(_) => format!("This token comes from the plan's author, {}, and so cannot approve it.", plan.author),
    };
    Err(Error::new(Code::Forbidden, detail))
}

/// An author may withdraw its own plan.
fn permit_to_withdraw(principal: &Principal, plan: &StoredPlan) -> Option<Permit<Plan>> {
    principal.permit(&plan.target().ok()?).ok().filter(|_| plan.author == principal.actor.principal)
}

pub async fn say(app: &App, principal: &Principal, plan: &StoredPlan) -> Result<Say> {
    let approver = principal.permit_to_approve(&plan.target()?);
    let may_reject = approver.is_ok() || permit_to_withdraw(principal, plan).is_some();
    let makers = app.store.makers_of(&principal.actor.principal).await?;
    let hindrance = check_is_independent(plan, &makers).and(approver).err().map(|error| error.detail);
    Ok(Say { hindrance, may_reject })
}

pub async fn approve(
    app: &App,
    principal: &Principal,
    target: &Target,
    id: Uuid,
    remark: Remark<'_>,
) -> Result<StoredPlan> {
    let permit: Permit<Approve> = principal.permit_to_approve(target)?;
    let plan = standing::current(app, &permit, id).await?;
    check_is_independent(&plan, &app.store.makers_of(&principal.actor.principal).await?)?;
    let basis = match (principal.own_token, &principal.claims) {
        (Some(token), _) => Basis::Token(token),
        (None, Some(claims)) => Basis::Claims((**claims).clone()),
        (None, None) => return Err(Error::internal("an approver has neither a token nor claims")),
    };
    decide(app, &permit, id, Decision::Approve, remark, Some(basis)).await
}

pub async fn reject(
    app: &App,
    principal: &Principal,
    target: &Target,
    id: Uuid,
    comment: Option<&str>,
) -> Result<StoredPlan> {
    let remark = Remark { comment, seen: None };
    let refusal = match principal.permit_to_approve(target) {
        Ok(permit) => return decide(app, &permit, id, Decision::Reject, remark, None).await,
        Err(refusal) => refusal,
    };
    let Ok(planner) = principal.permit::<Plan>(target) else { return Err(refusal) };
    let plan = standing::row(app, &planner, id).await?.describe(&[]);
    decide(app, &permit_to_withdraw(principal, &plan).ok_or(refusal)?, id, Decision::Reject, remark, None).await
}

async fn decide<A: MayLock>(
    app: &App,
    permit: &Permit<A>,
    id: Uuid,
    decision: Decision,
    remark: Remark<'_>,
    basis: Option<Basis>,
) -> Result<StoredPlan> {
    let comment = remark.comment.map(str::trim).filter(|comment| !comment.is_empty());
    comment.map(|comment| check_line(Code::InvalidRequest, "comment", comment, 2000)).transpose()?;
    let mut lapsed = lapsed_approvers(app, &standing::row(app, permit, id).await?).await?;

    let mut workspace = app.store.edit(permit).await?;
    let before = workspace.plan(id).await?.describe(&lapsed);
    let has_rejected = before.rejection.as_ref().is_some_and(|it| it.principal == permit.actor().principal);
    match (decision, before.status) {
        (_, PlanStatus::Pending | PlanStatus::Approved) | (Decision::Reject, PlanStatus::Denied) => {}
        (Decision::Reject, PlanStatus::Rejected) if has_rejected => return Ok(before),
        (Decision::Reject, _) => return Err(refusal(Code::PlanClosed, &before, "rejected")),
        (Decision::Approve, _) => return Err(refusal(Code::PlanClosed, &before, "approved")),
    }
    if let Some(seen) = remark.seen
        && seen != stamp(app, &workspace.rules().await?)
    {
        let detail = "Nothing was recorded: the protections or policies have changed. Load the plan again, and read its findings.";
        return Err(Error::new(Code::HeadMoved, detail));
    }
    workspace.decide(id, decision, comment, basis).await?;
    lapsed.retain(|principal| *principal != permit.actor().principal);
    let after = workspace.plan(id).await?.describe(&lapsed);
    workspace.note_plan_status(&after).await?;

    let plan = facts(app, &after, after.status != before.status);
    let comment = comment.map(str::to_owned);
    let event = match decision {
        Decision::Approve => Event::PlanApprove { plan, comment },
        Decision::Reject => Event::PlanReject { plan, comment },
    };
    workspace.commit(event).await?;
    Ok(after)
}
