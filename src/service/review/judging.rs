//! Judges a plan by its workspace's protections and policies.

use std::collections::BTreeSet;

use crate::{
    api::review::{
        finding::{FindingKind, PlanFinding, Severity},
        rules::{Rules, keep_covers},
    },
    domain::{error::Result, names::ProjectName, text::excerpt},
    policy::{self, Allowance, Messages, Source},
    service::App,
    tfstate::{
        review::{
            origin::Discrepancies,
            outline::Outline,
            planned::{PlannedAction, PlannedChange},
        },
        secrets::Secrets,
    },
};

const MAX_OF_A_KIND: usize = 100;

/// The first hundred, and a line for the rest.
pub(super) fn listed(
    severity: Severity,
    kind: FindingKind,
    mut texts: impl Iterator<Item = String>,
) -> Vec<PlanFinding> {
    let mut kept: Vec<_> = texts.by_ref().take(MAX_OF_A_KIND).collect();
    kept.extend(
        Some(texts.count()).filter(|more| *more > 0).map(|more| format!("There are {more} more of this kind.")),
    );
    kept.into_iter().map(|text| PlanFinding::new(severity, kind, text)).collect()
}

/// A plan that was made from an edited copy of the state could do anything under a harmless address.
fn by_origin(outline: &Outline) -> Vec<PlanFinding> {
    let Discrepancies { strangers, vanished, unlisted_moves, other_ids } = &outline.discrepancies;
    let each = |severity, addresses: &BTreeSet<String>, what: &str| {
        listed(severity, FindingKind::State, addresses.iter().map(|address| format!("{address} {what}")))
    };
    [
        each(Severity::Deny, strangers, "is not that instance in the state, so the plan was made from another state. "),
        each(Severity::Warn, vanished, "is in the state and not in the plan, so the apply will forget it."),
        listed(
            Severity::Warn,
            FindingKind::State,
            unlisted_moves.iter().map(|(from, to)| format!("{to} is {from} in the state.")),
        ),
        each(Severity::Warn, other_ids, "is destroyed under another ID than it has in the state."),
    ]
    .concat()
}

/// All findings but the policies'.
pub(super) fn by_protections(rules: &Rules, outline: &Outline) -> Vec<PlanFinding> {
    let keeping = |address: &String| rules.keep().find(|pattern| keep_covers(pattern, address));
    let kept_by = |it: &PlannedChange| keeping(&it.address).or_else(|| keeping(it.previous_address.as_ref()?));
    let destroyed = || outline.changes.iter().filter(|it| it.action.destroys());

    let harm = |it: &PlannedChange| {
        let verb = if it.action == PlannedAction::Delete { "destroy" } else { "replace" };
        Some(format!("The plan would {verb} {}, and the protection keeps {}.", it.address, kept_by(it)?))
    };
    let loss = |address: &String| {
        Some(format!(
            "The plan would take {address} out of the state unseen, and the protection keeps {}.",
            keeping(address)?
        ))
    };
    let unseen = outline.discrepancies.vanished.iter().chain(outline.discrepancies.unlisted_moves.keys());
    let harms = destroyed().filter_map(harm).chain(unseen.filter_map(loss));
    let mut findings = listed(Severity::Deny, FindingKind::Keep, harms);
    findings.extend(by_origin(outline));

    if let Some(most) = rules.max_destroy().filter(|most| destroyed().count() > *most as usize) {
        let count = destroyed().count();
        let text =
            format!("The protection lets a plan destroy or replace {most} instances at most, and this has {count}.");
        findings.push(PlanFinding::new(Severity::Deny, FindingKind::MaxDestroy, text));
    }

    let may_escape = |it: &&PlannedChange| it.action == PlannedAction::Forget || it.previous_address.is_some();
    let escape = |it: &PlannedChange| {
        let pattern = kept_by(it).filter(|_| it.action == PlannedAction::Forget || keeping(&it.address).is_none())?;
        Some(format!("After this plan, the protection's {pattern} no longer keeps {}.", it.address))
    };
    let survivors = outline.changes.iter().filter(|it| !it.action.destroys());
    let gone = outline.drift.iter().filter(|it| it.action == PlannedAction::Delete && kept_by(it).is_some());
    let gone =
        gone.map(|it| format!("The plan says that {}, which the protection keeps, no longer exists.", it.address));
    findings.extend(listed(
        Severity::Warn,
        FindingKind::Keep,
        survivors.filter(may_escape).filter_map(escape).chain(gone),
    ));
    findings
}

/// An empty `json` only compiles it. A project's policies take turns, so that its slow ones hold up no other project.
pub(super) async fn run_policy(
    app: &App,
    project: &ProjectName,
    source: Source,
    json: &[u8],
) -> Result<Result<Messages, String>> {
    let _turn = app.policy_lines.turn(project).await;
    let (_lease, memory) = app.engine.lease_for_policy(json.len()).await?;
    let allowance = Allowance { memory, seconds: app.limits().policy_timeout.as_secs().max(1) };
    policy::run(app.settings.policy_program.as_deref(), source, json, allowance).await
}

/// A policy that fails denies.
pub(super) fn policy_findings(name: &str, answer: Result<Messages, String>, secrets: &Secrets) -> Vec<PlanFinding> {
    let finding = |severity, what: &str, message: Option<&String>| PlanFinding {
        policy: Some(name.to_owned()),
        message: message.map(|message| excerpt(&secrets.masked_in(message), 1000)),
        ..PlanFinding::new(severity, FindingKind::Policy, format!("Policy {name} {what}."))
    };
    let messages = match answer {
        Ok(messages) => messages,
        Err(why) => return vec![finding(Severity::Deny, "failed, and so denies the plan", Some(&why))],
    };
    let mut findings = Vec::new();
    for (severity, what, said, more) in [
        (Severity::Deny, "denies the plan", &messages.denials, messages.more_denials),
        (Severity::Warn, "warns", &messages.warnings, messages.more_warnings),
    ] {
        findings.extend(said.iter().map(|message| finding(severity, what, Some(message))));
        findings.extend((more > 0).then(|| finding(severity, &format!("{what} {more} more times"), None)));
    }
    findings
}

/// `findings` are those of [`by_protections`]. It adds the policies', and puts denials first.
pub(super) async fn with_policies(
    app: &App,
    project: &ProjectName,
    rules: &Rules,
    json: &[u8],
    secrets: &Secrets,
    mut findings: Vec<PlanFinding>,
) -> Result<Vec<PlanFinding>> {
    for policy in &rules.policies {
        let source = Source { rego: policy.rego.clone(), modules: policy.modules.clone() };
        findings.extend(policy_findings(&policy.name, run_policy(app, project, source, json).await?, secrets));
    }
    findings.sort_by_key(|it| it.severity);
    Ok(findings)
}
