//! Storing a plan, and removing its values early.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use serde_json::json;
use uuid::Uuid;

use super::{
    judging,
    standing::{self, check_all_servers_review, facts, store_findings},
};
use crate::{
    api::review::{
        finding::PlanFinding,
        plan::{NewPlan, StoredPlan, checked_commit},
        rules::Rules,
    },
    authz::{Administer, MayLock, Permit, Plan},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        review::{PlanPart, PlanStatus},
        version::Stored,
    },
    engine::{Arrival, Content, Editing, Held},
    service::{
        App,
        naming::{Known, check_name_is_usable},
    },
    store::NewPlanRow,
    tfstate::{
        encoding::to_utf8,
        index::Fingerprint,
        review::{PlanDocument, check_is_plan_file, expectation::Expectation, origin::Discrepancies, outline::Outline},
        secrets::Secrets,
    },
};

/// An upload that has been taken apart and checked.
struct Received {
    base_version: i64,
    row: NewPlanRow,
    file: Bytes,
    json: Bytes,
    secrets: Secrets,
    findings: Vec<PlanFinding>,
}

/// For an upload, or for the JSON that is derived from a plan's file again.
pub fn begin<'a, A: MayLock>(app: &'a App, permit: &Permit<A>, length: Option<usize>) -> Result<Arrival<'a>> {
    app.engine.receive_plan(permit.actor(), length)
}

fn check_base(base_version: i64, head: i64) -> Result<()> {
    if base_version == head {
        return Ok(());
    }
    let detail = format!("The plan was made from version {base_version}, and the current one is {head}. Plan again.");
    Err(Error::new(Code::HeadMoved, detail))
}

fn take_apart(
    body: Bytes,
    head: Option<(Stored, Arc<Content>)>,
    rules: &Rules,
    fingerprint: &impl Fingerprint,
) -> Result<Received> {
    let body = to_utf8(body)?;
    // The parser's own message could quote a secret.
    let new: NewPlan = serde_json::from_slice(&body).map_err(|error| {
        let what = if error.is_eof() {
            "is cut short"
        } else {
            "must be a JSON object with base_version, file, json and perhaps commit"
        };
        Error::invalid(format!("The body {what} (line {}, column {}).", error.line(), error.column()))
    })?;
    let file = BASE64_STANDARD.decode(&*new.file).map_err(|_| Error::invalid("file must be base64, on one line."))?;
    check_is_plan_file(&file)?;
    let json = body.slice_ref(new.json.get().as_bytes());
    let plan = PlanDocument::parse(&json)?;
    check_base(new.base_version, head.as_ref().map_or(0, |(stored, _)| stored.version))?;
    let secrets = plan.secrets()?;
    let discrepancies =
        Discrepancies::between(&plan, head.as_ref().map(|(_, content)| content.document()).transpose()?);
    let outline = Outline::of(&plan, &secrets, false, fingerprint)?.with(discrepancies);
    let row = NewPlanRow {
        id: Uuid::new_v4(),
        commit: new.commit.as_deref().map(checked_commit).transpose()?,
        client_version: plan.client_version(),
        summary: outline.summary(),
        outline: serde_json::to_string(&outline).map_err(Error::internal)?,
        expectation: json!(Expectation::of(&plan)).to_string(),
    };
    let findings = judging::by_protections(rules, &outline);
    Ok(Received { base_version: new.base_version, row, file: file.into(), json, secrets, findings })
}

/// Returns its ID once it is judged and stored.
pub async fn create(app: &App, permit: &Permit<Plan>, body: Held<Bytes>) -> Result<Uuid> {
    let Held { value: body, room } = body;
    check_all_servers_review(app).await?;
    let mut reading = app.engine.read_within(app.store.patiently(|| app.store.view(permit)).await?, room);
    check_name_is_usable(&reading)?;
    let rules = Arc::new(reading.rules().await?);
    let head = match reading.status.head_stored() {
        Some(stored) => Some((stored, reading.load(stored).await?)),
        None => None,
    };
    let fingerprint = app.engine.fingerprinter();
    let own_rules = rules.clone();
    let mut received = reading.inspect(move || take_apart(body, head, &own_rules, &fingerprint)).await?;
    let mut room = reading.finish(()).room;
    let findings = std::mem::take(&mut received.findings);
    let project = &permit.target().project;
    received.findings =
        judging::with_policies(app, project, &rules, &received.json, &received.secrets, findings).await?;

    let mut patience = app.store.patience();
    loop {
        let workspace = app.engine.edit(permit, &mut room).await?;
        let size = workspace.room.state_size();
        if patience.try_once(size, store(app, workspace, &received, &rules)).await?.is_some() {
            return Ok(received.row.id);
        }
    }
}

async fn store(app: &App, mut workspace: Editing<'_, Plan>, received: &Received, rules: &Rules) -> Result<()> {
    let Received { base_version, row, .. } = received;
    match workspace.plan(row.id).await {
        Err(error) if error.code == Code::NotFound => {}
        Err(error) => return Err(error),
        // An earlier attempt has landed, and its answer was lost.
        Ok(_) => return workspace.confirm().await,
    }
    check_name_is_usable(&workspace)?;
    check_base(*base_version, workspace.status.head_version())?;
    workspace.insert_plan(row, app.limits()).await?;
    workspace.store_plan_part(row.id, PlanPart::File, received.file.clone()).await?;
    workspace.store_plan_part(row.id, PlanPart::Json, received.json.clone()).await?;
    store_findings(&mut workspace, row.id, rules, &received.findings).await?;
    let plan = workspace.plan(row.id).await?.describe(&[]);
    workspace.note_plan_status(&plan).await?;
    // A plan that needs no approval is no news.
    workspace.commit(Event::PlanCreate { plan: facts(app, &plan, plan.status == PlanStatus::Pending) }).await
}

/// The record stays. A plan that was still open is stale from then on.
pub async fn purge(app: &App, permit: &Permit<Administer>, id: Uuid) -> Result<StoredPlan> {
    let mut workspace = app.store.edit(permit).await.known()?;
    workspace.plan(id).await?;
    workspace.remove_plan_parts(&[id]).await?;
    workspace.commit(Event::PlanPurge { plan: id }).await?;
    standing::current(app, permit, id).await
}
