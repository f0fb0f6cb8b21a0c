//! A plan's status as of now: under today's rules, and counting only those who may still approve.

use std::sync::Arc;

use serde_json::json;
use uuid::Uuid;

use super::judging;
use crate::{
    api::review::{
        finding::PlanFinding,
        plan::StoredPlan,
        rules::Rules,
        wording::{counts, standing},
    },
    authz::{Administer, MayLock, Permit, ServerPermit},
    domain::{
        actor::Actor,
        error::{Code, Error, Result},
        event::Event,
        facts::PlanFacts,
        names::Target,
        review::{Decision, PlanPart, PlanStatus},
    },
    engine::Editing,
    service::{App, naming::Known, sweep::Sweep},
    store::{PlanRow, PlanSelection},
    tfstate::review::PlanDocument,
};

/// The first schema whose servers keep the gate, and know the events of plans.
const KNOWS_REVIEWS: i64 = 13;

pub(super) async fn check_all_servers_review(app: &App) -> Result<()> {
    app.check_all_servers_have(KNOWS_REVIEWS, "would let any apply through").await
}

/// The approvers who have lost the right since. It asks the database, so call it before a row is locked.
pub(super) async fn lapsed_approvers(app: &App, row: &PlanRow) -> Result<Vec<String>> {
    let target = Target::new(&row.project, &row.workspace)?;
    let mut lapsed = Vec::new();
    for approval in row.decisions.iter().filter(|it| row.is_open() && it.decision == Decision::Approve && !it.is_void) {
        let basis = serde_json::from_str(approval.basis.as_deref().unwrap_or_default()).map_err(Error::internal)?;
        let approver = app.authenticator.by_basis(basis, Actor::system().source).await?;
        if !approver.is_some_and(|it| it.is_approver_of(&target)) {
            lapsed.push(approval.principal.clone());
        }
    }
    Ok(lapsed)
}

pub(super) async fn describe(app: &App, row: PlanRow) -> Result<StoredPlan> {
    let lapsed = lapsed_approvers(app, &row).await?;
    Ok(row.describe(&lapsed))
}

pub(super) async fn row<A>(app: &App, permit: &Permit<A>, id: Uuid) -> Result<PlanRow> {
    app.store.patiently(|| async { app.store.view(permit).await.known()?.plan(id).await }).await
}

/// If the rules have changed since it was judged, it is judged again first. The caller must hold no reservation.
pub async fn current<A>(app: &App, permit: &Permit<A>, id: Uuid) -> Result<StoredPlan> {
    let plan = describe(app, row(app, permit, id).await?).await?;
    if plan.is_judged {
        return Ok(plan);
    }
    judge_again(app, &ServerPermit::system().on(permit.target().clone()), id).await?;
    describe(app, row(app, permit, id).await?).await
}

/// Says what its status rules out.
pub(super) fn refusal(code: Code, plan: &StoredPlan, deed: &str) -> Error {
    Error::new(code, format!("Plan {} is {}, so it cannot be {deed}. {}", plan.id, plan.status.words(), standing(plan)))
}

pub(super) fn facts(app: &App, plan: &StoredPlan, is_news: bool) -> PlanFacts {
    PlanFacts {
        plan: plan.id,
        status: plan.status,
        author: plan.author.clone(),
        summary: counts(&plan.summary),
        commit: plan.any_commit().map(str::to_owned),
        url: app.settings.public_url.as_ref().map(|url| format!("{url}{}", plan.page())),
        is_news,
    }
}

pub(super) async fn store_findings<A: MayLock>(
    workspace: &mut Editing<'_, A>,
    id: Uuid,
    rules: &Rules,
    findings: &[PlanFinding],
) -> Result<()> {
    workspace.set_findings(id, &rules.ids(), findings).await?;
    workspace.store_plan_part(id, PlanPart::Messages, json!(findings).to_string().into()).await
}

async fn judge_again(app: &App, permit: &Permit<Administer>, id: Uuid) -> Result<()> {
    let mut reading = app.engine.read(app.store.view(permit).await?).with_answer();
    let rules = Arc::new(reading.rules().await?);
    let json = reading.load_plan_part(id, PlanPart::Json).await?;
    let (outline, _) = reading.plan_record(id).await?;
    let analyse = {
        let json = json.clone();
        let rules = rules.clone();

        move || {
            let outline = serde_json::from_str(&outline).map_err(Error::internal)?;
            Ok((judging::by_protections(&rules, &outline), PlanDocument::parse(&json)?.secrets()?))
        }
    };
    let (findings, secrets) = reading.inspect(analyse).await?;
    let findings = judging::with_policies(app, &permit.target().project, &rules, &json, &secrets, findings).await?;
    let mut room = reading.finish(()).room;

    let lapsed = lapsed_approvers(app, &row(app, permit, id).await?).await?;
    let mut workspace = app.engine.edit(permit, &mut room).await?;
    let before = workspace.plan(id).await?;
    let last_status = before.last_status;
    // Another request has judged it meanwhile, or it has closed.
    if before.describe(&lapsed).is_judged {
        return Ok(());
    }
    store_findings(&mut workspace, id, &rules, &findings).await?;
    let plan = workspace.plan(id).await?.describe(&lapsed);
    workspace.note_plan_status(&plan).await?;
    workspace.commit(Event::PlanJudge { plan: facts(app, &plan, last_status != plan.status) }).await
}

/// So that lists and webhooks are right about plans that no one has opened since the rules changed.
pub async fn judge_outdated(app: &App) -> Result<()> {
    let server = ServerPermit::system();
    let wanted = PlanSelection { status: Some(PlanStatus::Pending), only_unjudged: true, ..PlanSelection::default() };
    let mut sweep = Sweep::default();
    for row in app.store.plans(&server.visibility(), &wanted, 1000).await? {
        let permit = server.on(Target::new(&row.project, &row.workspace)?);
        sweep.note(app, permit.target(), current(app, &permit, row.id).await).await?;
    }
    sweep.finish()
}
