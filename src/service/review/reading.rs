//! Reading one plan: its review, its file, and what a draft of a policy says of it.

use bytes::Bytes;
use uuid::Uuid;

use super::{insights, judging, rules::check_compiles, standing};
use crate::{
    api::review::{
        plan::PlanReview,
        rules::{PolicyDraft, PolicyTrial},
    },
    authz::{Administer, Browse, Permit, Principal, ProjectPermit, Read},
    domain::{
        error::{Error, Result},
        event::Event,
        names::WorkspaceName,
        review::PlanPart,
        role::Role,
    },
    engine::{Held, Reading},
    policy::Source,
    service::{App, history::Sight, naming::Known},
    tfstate::review::{PlanDocument, outline::Outline},
};

const PARTIAL: &str = "The plan is partial, as with -target: the configuration may hold further changes.";

async fn outline_with_values(app: &App, workspace: &mut Reading<'_, Browse>, id: Uuid) -> Result<Outline> {
    let json = workspace.load_plan_part(id, PlanPart::Json).await?;
    let fingerprint = app.engine.fingerprinter();
    let describe = move || {
        let plan = PlanDocument::parse(&json)?;
        Outline::of(&plan, &plan.secrets()?, true, &fingerprint)
    };
    workspace.inspect(describe).await
}

pub async fn review(app: &App, principal: &Principal, sight: &Sight, id: Uuid) -> Result<Held<PlanReview>> {
    let permit = sight.browse();
    let plan = standing::current(app, &permit, id).await?;
    let mut workspace = app.engine.read(app.store.view(&permit).await?).with_answer();
    let size = workspace.plan_outline_size(id).await?;
    workspace.make_room(size).await?;
    let (recorded, mut findings) = workspace.plan_record(id).await?;
    let outline = if sight.shows_values() {
        outline_with_values(app, &mut workspace, id).await?
    } else {
        workspace.inspect(move || serde_json::from_str(&recorded).map_err(Error::internal)).await?
    };

    let mut notes = Vec::from_iter(plan.summary.is_partial.then(|| PARTIAL.to_owned()));
    let has_messages = findings.iter().any(|it| it.policy.is_some());
    let shows_messages = has_messages && plan.has_file && permit.has(Role::Reader);
    if shows_messages {
        let sealed = workspace.load_plan_part(id, PlanPart::Messages).await?;
        findings = serde_json::from_slice(&sealed).map_err(Error::internal)?;
    } else if has_messages {
        notes.push(
            "A policy's messages may hold values, so only readers see them, and only until the plan expires.".into(),
        );
    }
    if shows_messages || sight.shows_values() {
        workspace.audit(Event::PlanRead { plan: id }).await?;
    }
    workspace.rest();

    findings.extend(insights::forgotten_moves(&outline));
    // Once the plan is closed, other workspaces may have changed because of it.
    if plan.status.is_open() {
        findings.extend(insights::other_owners(app, principal, permit.target(), &outline).await?);
        findings.extend(insights::consumers(app, principal, permit.target(), &outline).await?);
        let has_looked = !outline.objects.is_empty() || !outline.outputs.is_empty();
        notes.extend((has_looked && !principal.server_admin).then(|| insights::COVERAGE.to_owned()));
    }
    // The server's own warnings are few, and a policy's may be many.
    findings.sort_by_key(|it| (it.severity, it.policy.is_some()));
    let Outline { changes, outputs, drift, provisioners, .. } = outline;
    Ok(workspace.finish(PlanReview { plan, findings, changes, outputs, drift, provisioners, notes }))
}

/// The exact bytes of its file or its JSON.
pub async fn download(app: &App, permit: &Permit<Read>, id: Uuid, part: PlanPart) -> Result<Held<Bytes>> {
    let mut workspace = app.engine.read(app.store.view(permit).await.known()?);
    workspace.plan(id).await?;
    let bytes = workspace.load_plan_part(id, part).await?;
    workspace.audit(Event::PlanDownload { plan: id, part: part.to_string() }).await?;
    Ok(workspace.finish(bytes))
}

/// It changes nothing about the plan.
pub async fn try_policy(
    app: &App,
    project: &ProjectPermit<Administer>,
    name: WorkspaceName,
    id: Uuid,
    draft: PolicyDraft,
) -> Result<PolicyTrial> {
    let permit = project.on(name);
    let source = Source { rego: draft.rego, modules: draft.modules };
    check_compiles(app, project.project(), &source).await?;
    let mut workspace = app.engine.read(app.store.view(&permit).await.known()?);
    workspace.plan(id).await?;
    let json = workspace.load_plan_part(id, PlanPart::Json).await?;
    workspace.audit(Event::PlanRead { plan: id }).await?;
    workspace.rest();
    let answer = judging::run_policy(app, project.project(), source, &json).await?;
    let mask = move || Ok(judging::policy_findings("under trial", answer, &PlanDocument::parse(&json)?.secrets()?));
    let findings = workspace.inspect(mask).await?;
    Ok(PolicyTrial { denied: findings.iter().any(|it| it.severity.is_deny()), findings })
}
