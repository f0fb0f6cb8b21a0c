//! Holds each entry of a definition to the rules of its own route. An error points at its entry.

use super::difference::check_counts;
use crate::{
    api::definition::{DefinedWebhook, Definition},
    domain::{
        error::{Error, Pointing, Result},
        glob::workspace_pattern,
        names::ProjectName,
    },
    service::{App, estate::projects::check_retention, identity::grants, review::rules, webhooks},
};

/// Each is compared with every other.
const MAX_GRANTS: usize = 2000;

async fn check_webhook(app: &App, webhook: &mut DefinedWebhook) -> Result<()> {
    let name = &webhook.url_variable;
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if !is_plain || name.len() > 100 || name.bytes().next().is_none_or(|first| first.is_ascii_digit()) {
        // It is not quoted, since it may be the address itself.
        let detail = "url_variable must be the name of a variable, like SLACK_WEBHOOK_URL, and not the address.";
        return Err(Error::invalid(detail)).at("url_variable");
    }
    webhook.workspaces = webhook.workspaces.as_deref().map(workspace_pattern).transpose().at("workspaces")?;
    if let Some(url) = &mut webhook.url {
        *url = webhooks::checked_url(app, url).await.at("url_variable")?.into();
    }
    webhook.secret.as_deref().map(webhooks::parse_secret).transpose().at("secret_variable")?;
    Ok(())
}

/// `what` says what two entries have in common.
fn check_distinct<T>(list: &str, entries: &[T], is_same: impl Fn(&T, &T) -> bool, what: &str) -> Result<()> {
    let is_repeat = |at: &usize| entries[..*at].iter().any(|earlier| is_same(earlier, &entries[*at]));
    match (0..entries.len()).find(is_repeat) {
        Some(at) => Err(Error::invalid(format!("An earlier entry of {list} {what}."))).at(at).at(list),
        None => Ok(()),
    }
}

/// It leaves each entry as it would be stored.
pub async fn check(app: &App, project: &ProjectName, definition: &mut Definition) -> Result<()> {
    let Definition { settings, retention, grants, protections, policies, webhooks } = definition;
    if settings.retention.is_some() {
        return Err(Error::invalid("retention stands beside settings, and not within them."))
            .at("retention")
            .at("settings");
    }
    settings.check().at("settings")?;
    if let Some(retention) = retention {
        check_retention(app, retention).await.at("retention")?;
    }
    if grants.len() > MAX_GRANTS {
        return Err(Error::invalid(format!("A definition may have {MAX_GRANTS} grants at most."))).at("grants");
    }
    // Before the costly checks of each entry.
    check_counts(protections.len(), policies.len(), webhooks.len())?;
    for (at, grant) in grants.iter_mut().enumerate() {
        grants::check(app, grant).at(at).at("grants")?;
    }
    for (at, protection) in protections.iter_mut().enumerate() {
        rules::check_protection(app, protection).await.at(at).at("protections")?;
    }
    for (at, policy) in policies.iter_mut().enumerate() {
        rules::check_policy(app, project, policy).await.at(at).at("policies")?;
    }
    for (at, webhook) in webhooks.iter_mut().enumerate() {
        check_webhook(app, webhook).await.at(at).at("webhooks")?;
    }
    check_distinct("grants", grants, PartialEq::eq, "is the same")?;
    check_distinct("protections", protections, PartialEq::eq, "is the same")?;
    check_distinct("policies", policies, |a, b| a.name == b.name, "has this name")?;
    check_distinct("webhooks", webhooks, |a, b| a.url_variable == b.url_variable, "has this url_variable")
}
