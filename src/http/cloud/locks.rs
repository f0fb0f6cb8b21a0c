//! Locks. The request names neither a lock nor what it is for.

use std::time::Duration;

use axum::{
    Extension, Json,
    extract::{FromRequest, Request, State},
    http::{HeaderMap, header},
};
use serde_json::Value;

use super::{
    answers::advising,
    documents::{as_asked_for, one},
    locate::Named,
};
use crate::{
    api::cloud::Card,
    authz::{Permit, Plan, Principal, Write},
    domain::{
        error::{Code, Result},
        exec_mark::ExecMark,
        lock::LockRequest,
        lock_body::{LockBody, Work},
        names::Target,
        text::{excerpt, shell_word},
    },
    http::{
        extract::Payload,
        middleware::standing::Standing,
        run::{exec_mark, wrong_workspace},
        shared::Shared,
    },
    service::{
        estate::cards,
        protocol::{cloud_locks, grace, locks},
    },
};

/// The client is all that a request names.
fn who(headers: &HeaderMap, mark: Option<&ExecMark>) -> String {
    let text = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let agent = text(header::USER_AGENT.as_str()).unwrap_or("a client");
    let client = match text("terraform-version") {
        Some(version) if !agent.starts_with("OpenTofu") => format!("Terraform/{version}"),
        _ => agent.to_owned(),
    };
    let run = mark.map(|mark| format!(" under exec {}", mark.session)).unwrap_or_default();
    format!("{}{run}", excerpt(&client, 80))
}

/// Terraform and OpenTofu give a reason that says nothing.
fn reason(body: &Value) -> String {
    let given = body["data"]["attributes"]["reason"].as_str().or(body["reason"].as_str());
    let says_something = |reason: &&str| !matches!(*reason, "Locked by Terraform" | "Locked by OpenTofu");
    excerpt(given.filter(says_something).unwrap_or_default(), 250)
}

/// A lock that may be an apply's is refused to someone who could not store the result.
fn permit_to_lock(principal: &Principal, target: &Target, is_plan: bool) -> Result<Permit<Plan>> {
    if !is_plan {
        let advice = format!(
            "A cloud or remote block does not say whether its lock is for a plan. A planner can run \
             `statehouse exec {} -- tofu plan`, or the same with terraform. A reader can plan with -lock=false, \
             but must not apply: the result could not be saved.",
            shell_word(&target.to_string())
        );
        principal.permit::<Write>(target).map_err(advising(Code::Forbidden, &advice))?;
    }
    principal.permit(target).map_err(advising(Code::Forbidden, "A reader can plan with -lock=false."))
}

/// The card was read before the change, so that nothing can fail between the change and its answer.
fn answer(target: &Target, named: &Named, card: Card, is_locked: bool) -> Json<Value> {
    one(as_asked_for(&target.project, &Card { is_locked, ..card }, named))
}

pub async fn lock(
    State(app): State<Shared>,
    principal: Principal,
    target: Extension<Target>,
    named: Extension<Named>,
    request: Request,
) -> Result<Json<Value>> {
    let mark = exec_mark(request.headers());
    let mark = mark.as_ref();
    let work = mark.and_then(|mark| mark.work);
    let permit = permit_to_lock(&principal, &target, work == Some(Work::Plan))?;
    wrong_workspace(request.headers(), &target).map_or(Ok(()), Err)?;
    let who = who(request.headers(), mark);
    let standing = request.extensions().get::<Standing>().cloned();
    let Payload(body) = Payload::from_request(request, &app).await?;

    let request = LockRequest {
        body: LockBody::of_cloud(named.run, work, who, reason(&body)),
        wait: Duration::from_secs(mark.map_or(0, |mark| mark.wait)),
        session: mark.map(|mark| mark.session),
    };
    let card = cards::read(&app, &permit).await?;
    locks::lock(&app, &permit, &request, || Standing::confirm_unexpired(standing.clone(), &app)).await?;
    Ok(answer(&target, &named, card, true))
}

pub async fn unlock(
    State(app): State<Shared>,
    principal: Principal,
    target: Extension<Target>,
    named: Extension<Named>,
    headers: HeaderMap,
) -> Result<Json<Value>> {
    let permit = grace::to_unlock(&app, &principal, &target).await?;
    let card = cards::read(&app, &permit).await?;
    cloud_locks::unlock(&app, &permit, named.holder(&headers)).await?;
    Ok(answer(&target, &named, card, false))
}

pub async fn force(
    State(app): State<Shared>,
    principal: Principal,
    target: Extension<Target>,
    named: Extension<Named>,
    headers: HeaderMap,
) -> Result<Json<Value>> {
    let permit = principal.permit(&target)?;
    wrong_workspace(&headers, &target).map_or(Ok(()), Err)?;
    let card = cards::read(&app, &permit).await?;
    locks::unlock(&app, &permit, None, None).await?;
    Ok(answer(&target, &named, card, false))
}
