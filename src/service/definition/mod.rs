//! A project's whole set-up: reading it, and making it so in one transaction.

mod checking;
mod difference;
mod hooks;
mod wording;

use std::collections::BTreeSet;

use self::difference::{Difference, Step};
use super::App;
use crate::{
    api::{
        definition::{AppliedDefinition, ApplyDefinition, DefinedWebhook, Definition},
        project::ProjectSettings,
    },
    authz::{Administer, Delegate, Inspect, Principal, ProjectPermit},
    domain::error::{Code, Pointing, Result},
    store::ProjectEdit,
};

/// In an order that stays the same, so that two exports can be compared.
pub async fn export(app: &App, permit: &ProjectPermit<Administer>) -> Result<Definition> {
    let set_up = app.store.set_up(&permit.to_inspect()).await?;
    let webhooks = set_up.webhooks.into_iter().map(|(it, _)| DefinedWebhook {
        url_variable: it.variable(),
        url: None,
        secret: None,
        events: it.events,
        workspaces: it.workspaces,
        format: it.format,
    });
    let mut grants = Vec::new();
    for grant in set_up.grants.iter().map(|it| it.as_given()) {
        // Earlier releases stored a grant twice if it was added twice.
        if !grants.contains(&grant) {
            grants.push(grant);
        }
    }
    let mut definition = Definition {
        settings: ProjectSettings::of(&set_up.project),
        retention: Some(set_up.project.whole_retention()),
        grants,
        protections: set_up.protections.iter().map(|it| it.as_given()).collect(),
        policies: set_up.policies.iter().map(|it| it.as_given()).collect(),
        webhooks: webhooks.collect(),
    };
    definition.grants.sort_by_cached_key(wording::grant);
    definition.protections.sort_by_cached_key(wording::protection);
    Ok(definition)
}

/// A dry run is open to an auditor of the whole project, so that a pull request can show its effect.
pub async fn apply(
    app: &App,
    principal: &Principal,
    inspecting: &ProjectPermit<Inspect>,
    request: ApplyDefinition,
) -> Result<AppliedDefinition> {
    let ApplyDefinition { mut definition, dry_run, prune } = request;
    let project = inspecting.project();
    let delegating = (!dry_run).then(|| principal.delegate(project)).transpose()?;
    if principal.administer_project(project).is_err() {
        // Or an auditor could test guesses at them.
        definition.webhooks.iter_mut().for_each(|it| (it.url, it.secret) = (None, None));
    }
    checking::check(app, project, &mut definition).await.at("definition")?;

    let Some(permit) = delegating else {
        let set_up = match app.store.set_up(inspecting).await {
            Err(error) if error.code == Code::NotFound && principal.server_admin => None,
            found => Some(found?),
        };
        return Ok(Difference::of(app, project, set_up.as_ref(), &definition, prune).at("definition")?.report(true));
    };
    let (mut edit, is_new) = app.store.edit_or_create_project(&permit, principal.server_admin).await?;
    let set_up = (!is_new).then_some(edit.set_up().await?);
    let difference = Difference::of(app, project, set_up.as_ref(), &definition, prune).at("definition")?;
    let mut creators = BTreeSet::new();
    for step in &difference.steps {
        take(app, &mut edit, step, &mut creators).await?;
    }
    edit.commit().await?;
    let mut report = difference.report(false);
    report.warnings.extend(creators.iter().map(|creator| {
        format!(
            "{creator} may have used an admin's grant that is now removed. The tokens that they made still work: see \
             `statehouse token list {project}`."
        )
    }));
    Ok(report)
}

/// `creators` gathers those who may have made tokens under a grant that is removed.
async fn take(
    app: &App,
    edit: &mut ProjectEdit<'_, Delegate>,
    step: &Step<'_>,
    creators: &mut BTreeSet<String>,
) -> Result<()> {
    match step {
        Step::Settings(settings) => edit.update_settings(settings).await.map(drop),
        Step::AddGrant(grant) => edit.insert_grant(grant).await.map(drop),
        Step::RemoveGrant(id) => {
            edit.delete_grant(*id).await.map(|removed| creators.extend(removed.creators_to_review))
        }
        Step::AddProtection(protection) => edit.insert_protection(protection).await.map(drop),
        Step::RemoveProtection(id) => edit.delete_protection(*id).await.map(drop),
        Step::PutPolicy(policy) => edit.put_policy(policy).await.map(drop),
        Step::RemovePolicy(name) => edit.delete_policy(name, None).await.map(drop),
        Step::PutWebhook(webhook) => webhook.put(app, edit).await,
        Step::RemoveWebhook(id) => edit.delete_webhook(*id).await.map(drop),
    }
}
