//! Adding webhooks, and delivering to them.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use url::Url;
use uuid::Uuid;

use super::App;
use crate::{
    api::{
        page::{Page, Paging},
        webhook::{CreatedWebhook, Delivery, DeliveryAttempt, NewWebhook, Webhook},
    },
    authz::{Administer, Delegate, Principal, ProjectPermit, ServerPermit},
    codec::random,
    domain::{
        error::{Code, Error, Pointing, Result},
        glob::{pattern_warning, workspace_pattern},
        own_secrets::WEBHOOK_SECRET_PREFIX,
        text::check_line,
    },
    outbound::webhook::{Answer, TIMEOUT},
    store::{Outgoing, SealedWebhook},
};

/// What a webhook's messages are signed with.
pub type Secret = [u8; 32];

/// How long a delivery waits for a server that died while sending it.
pub const LEASE: Duration = TIMEOUT.saturating_mul(2);

fn sealing_context(webhook: Uuid) -> Vec<u8> {
    [b"webhook".as_slice(), webhook.as_bytes()].concat()
}

pub fn seal(app: &App, id: Uuid, secret: &Secret, url: &Url) -> SealedWebhook {
    let sealed = app.secrets_key.seal(&sealing_context(id), &[secret, url.as_str().as_bytes()].concat());
    SealedWebhook { id, origin: url.origin().ascii_serialization(), sealed, url_variable: None }
}

/// None if it is damaged.
pub fn unseal(app: &App, id: Uuid, sealed: Vec<u8>) -> Option<(Secret, Url)> {
    let opened = app.secrets_key.open(&sealing_context(id), sealed)?;
    let (secret, url) = opened.split_first_chunk()?;
    Some((*secret, str::from_utf8(url).ok()?.parse().ok()?))
}

pub fn parse_secret(text: &str) -> Result<Secret> {
    let bytes = text.strip_prefix(WEBHOOK_SECRET_PREFIX).and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
    bytes.and_then(|bytes| bytes.try_into().ok()).ok_or_else(|| {
        Error::invalid(format!(
            "A signing secret is {WEBHOOK_SECRET_PREFIX} and the output of `openssl rand -base64 32`."
        ))
    })
}

pub async fn checked_url(app: &App, text: &str) -> Result<Url> {
    check_line(Code::InvalidRequest, "url", text, 2048)?;
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| Error::invalid("url must look like https://hooks.example.com/statehouse."))?;
    app.sender.check(&url).await.map_err(|why| Error::invalid(format!("url cannot be called: {why}.")))?;
    Ok(url)
}

pub async fn create(app: &App, permit: &ProjectPermit<Delegate>, mut new: NewWebhook) -> Result<CreatedWebhook> {
    new.workspaces = new.workspaces.as_deref().map(workspace_pattern).transpose().at("workspaces")?;
    let url = checked_url(app, &new.url).await.at("url")?;
    let secret = random();
    let mut edit = app.store.edit_project(permit).await?;
    let details = edit.insert_webhook(&new, &seal(app, Uuid::new_v4(), &secret, &url)).await?;
    edit.commit().await?;
    let warnings = Vec::from_iter(pattern_warning(permit.project(), new.workspaces.as_deref()));
    Ok(CreatedWebhook {
        warnings,
        secret: format!("{WEBHOOK_SECRET_PREFIX}{}", BASE64_STANDARD.encode(secret)),
        details,
    })
}

async fn post(app: &App, outgoing: &Outgoing) -> Result<Answer, String> {
    let opened = unseal(app, outgoing.webhook, outgoing.sealed.clone());
    let (secret, url) = opened.ok_or("the stored webhook is damaged; add it again")?;
    app.sender.post(url, &secret, outgoing.delivery.id, outgoing.delivery.payload(outgoing.format)).await
}

/// Makes one attempt, and records it.
pub async fn deliver(app: &App, outgoing: &Outgoing) -> Result<Option<Delivery>> {
    let at = chrono::Utc::now();
    let attempt = match post(app, outgoing).await {
        Ok(Answer { status, retry_after_seconds }) => {
            DeliveryAttempt { at, status: Some(status), error: None, retry_after_seconds }
        }
        Err(reason) => DeliveryAttempt { at, status: None, error: Some(reason), retry_after_seconds: None },
    };
    let permit = ServerPermit::system();
    app.store.patiently(|| app.store.record_attempt(&permit, outgoing, &attempt)).await
}

pub async fn test(app: &App, permit: &ProjectPermit<Administer>, id: Uuid) -> Result<Delivery> {
    let outgoing = app.store.claim_test_delivery(permit, id, LEASE).await?;
    deliver(app, &outgoing).await?.ok_or_else(|| Error::not_found("The webhook was removed meanwhile."))
}

/// In the projects of which the caller is an admin.
pub async fn failing(app: &App, principal: &Principal, project: Option<&str>) -> Result<Vec<Webhook>> {
    app.store.failing_webhooks(&principal.administered_projects()?, project).await
}

pub async fn list(app: &App, permit: &ProjectPermit<Administer>) -> Result<Vec<Webhook>> {
    app.store.webhooks(permit).await
}

pub async fn read(app: &App, permit: &ProjectPermit<Administer>, id: Uuid) -> Result<Webhook> {
    app.store.webhook(permit, id).await
}

pub async fn remove(app: &App, permit: &ProjectPermit<Administer>, id: Uuid) -> Result<Webhook> {
    let mut edit = app.store.edit_project(permit).await?;
    let change = edit.delete_webhook(id).await;
    edit.finish(change).await
}

pub async fn deliveries(
    app: &App,
    permit: &ProjectPermit<Administer>,
    id: Uuid,
    paging: &Paging,
) -> Result<Page<Delivery>> {
    app.store.deliveries(permit, id, paging).await
}

/// The next delivery of each webhook that is not `busy`, up to `most`.
pub async fn claim(app: &App, busy: &[Uuid], most: usize) -> Result<Vec<Outgoing>> {
    let permit = ServerPermit::system();
    app.store.patiently(|| app.store.claim_deliveries(&permit, busy, most, LEASE)).await
}
