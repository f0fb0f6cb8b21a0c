//! The way through the gate. A run first gets a pass for its session, and the pass is judged when the run locks.

use bytes::Bytes;
use uuid::Uuid;

use super::standing::{self, lapsed_approvers, refusal};
use crate::{
    api::review::{
        plan::StoredPlan,
        run::{NewOverride, RunReport},
    },
    authz::{Administer, Permit, Plan, Write},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        lock::LockRequest,
        review::{PlanPart, PlanStatus},
        role::Role,
        text::check_reason,
    },
    engine::Held,
    service::{App, naming::check_name_is_usable},
    store::{Edit, Pass, Workspace},
    tfstate::{encoding::to_utf8, review::sameness::differing_parts},
};

fn check_is_approved(plan: &StoredPlan) -> Result<()> {
    if plan.status == PlanStatus::Approved { Ok(()) } else { Err(refusal(Code::PlanNotApproved, plan, "applied")) }
}

/// Before the derived JSON is taken in, since it may judge the plan again.
pub async fn check_may_apply(app: &App, permit: &Permit<Write>, id: Uuid) -> Result<StoredPlan> {
    let plan = standing::current(app, permit, id).await?;
    check_is_approved(&plan).map(|()| plan)
}

/// Whoever uploaded the plan is not trusted. `derived` is what the caller's own client makes of the stored file.
pub async fn pass_for_plan(
    app: &App,
    permit: &Permit<Write>,
    id: Uuid,
    session: Uuid,
    derived: Held<Bytes>,
) -> Result<()> {
    let Held { value: derived, room } = derived;
    let mut reading = app.engine.read_within(app.store.patiently(|| app.store.view(permit)).await?, room);
    let reviewed = reading.load_plan_part(id, PlanPart::Json).await?;
    let parts = reading.inspect(move || differing_parts(&reviewed, &to_utf8(derived)?)).await?;
    drop(reading);
    if !parts.is_empty() {
        let detail = format!(
            "The file of plan {id} is not what was reviewed, so it cannot be applied. These parts of its JSON differ: \
             {}. Either the client or a provider has another version than when the plan was made, or its author \
             uploaded a JSON that does not belong to the file.",
            parts.join(", ")
        );
        return Err(Error::new(Code::PlanMismatch, detail));
    }
    let give = || async {
        let mut workspace = app.store.edit(permit).await?;
        workspace.put_pass(session, &Pass::Plan(id)).await?;
        workspace.commit(Event::PlanVerify { plan: id, session }).await
    };
    app.store.patiently(give).await
}

pub async fn pass_for_override(app: &App, permit: &Permit<Administer>, new: NewOverride) -> Result<()> {
    let NewOverride { session, reason } = new;
    check_reason(&reason)?;
    let mut workspace = app.store.edit(permit).await?;
    check_name_is_usable(&workspace)?;
    workspace.put_pass(session, &Pass::Override(reason.clone())).await?;
    workspace.commit(Event::OverrideCreate { session, reason }).await
}

/// Notes how the run's client ended. A run that never took the lock has nothing to report.
pub async fn finish(app: &App, permit: &Permit<Write>, id: Uuid, report: RunReport) -> Result<StoredPlan> {
    let note = || async {
        let mut workspace = app.store.edit(permit).await?;
        let row = workspace.plan(id).await?;
        let is_its_session = row.session == Some(report.session);
        let run = row.describe(&[]).run;
        if is_its_session && run.is_some_and(|run| run.principal == permit.actor().principal && run.succeeded.is_none())
        {
            let event = workspace.settle_run(id, |run| run.succeeded = Some(report.succeeded)).await?;
            workspace.commit(event).await?;
        }
        Ok(())
    };
    app.store.patiently(note).await?;
    standing::current(app, permit, id).await
}

/// A pass that a lock's request has, with what must be looked up before the row is locked.
pub(in crate::service) struct Presented {
    pass: Pass,
    lapsed: Vec<String>,
}

/// A pass that is good.
pub(in crate::service) enum Passage {
    Plan(Box<StoredPlan>),
    Override(String),
}

impl Presented {
    pub async fn with(app: &App, permit: &Permit<Plan>, request: &LockRequest) -> Result<Option<Self>> {
        let Some(session) = request.session.filter(|_| !request.body.is_plan()) else { return Ok(None) };
        let Some(pass) = app.store.own_pass(permit, session).await? else { return Ok(None) };
        let lapsed = match pass {
            Pass::Plan(id) => lapsed_approvers(app, &standing::row(app, permit, id).await?).await?,
            Pass::Override(_) => Vec::new(),
        };
        Ok(Some(Self { pass, lapsed }))
    }

    /// With the row in hand, so that one plan lets one run through. None if the pass has no bearing on this lock.
    pub async fn judge(
        self,
        workspace: &mut Workspace<'_, Plan, Edit>,
        request: &LockRequest,
    ) -> Result<Option<Result<Passage>>> {
        Ok(match self.pass {
            Pass::Plan(id) if request.body.is_apply() => {
                let plan = workspace.plan(id).await?.describe(&self.lapsed);
                Some(check_is_approved(&plan).map(|()| Passage::Plan(plan.into())))
            }
            Pass::Override(reason) if workspace.status.is_protected && workspace.permit.has(Role::Admin) => {
                Some(Ok(Passage::Override(reason)))
            }
            _ => None,
        })
    }
}

impl Passage {
    /// Records that the run has gone through, and returns what its lock is to carry.
    pub async fn record(self, workspace: &mut Workspace<'_, Plan, Edit>, request: &LockRequest) -> Result<Pass> {
        match self {
            Self::Plan(plan) => {
                workspace.begin_run(&plan, request.session, &request.body.id).await?;
                Ok(Pass::Plan(plan.id))
            }
            Self::Override(reason) => {
                workspace
                    .record(Event::OverrideUse { operation: request.body.operation.clone(), reason: reason.clone() })
                    .await?;
                Ok(Pass::Override(reason))
            }
        }
    }
}
