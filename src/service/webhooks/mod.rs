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
    authz::{Administer, Delegate, ProjectPermit, ServerPermit},
    codec::random,
    domain::{
        error::{Code, Error, Result},
        glob::{pattern_warning, workspace_pattern},
        own_secrets::WEBHOOK_SECRET_PREFIX,
        text::check_line,
    },
    outbound::webhook::{Answer, TIMEOUT},
    store::Outgoing,
};

const SECRET_BYTES: usize = 32;
/// How long a delivery waits for a server that died while sending it.
pub const LEASE: Duration = TIMEOUT.saturating_mul(2);

fn sealing_context(webhook: Uuid) -> Vec<u8> {
    [b"webhook".as_slice(), webhook.as_bytes()].concat()
}

pub async fn create(app: &App, permit: &ProjectPermit<Delegate>, mut new: NewWebhook) -> Result<CreatedWebhook> {
    check_line(Code::InvalidRequest, "url", &new.url, 2048)?;
    let url = Url::parse(&new.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| Error::invalid("url must look like https://hooks.example.com/statehouse."))?;
    new.workspaces = new.workspaces.as_deref().map(workspace_pattern).transpose()?;
    app.sender.check(&url).await.map_err(|why| Error::invalid(format!("url cannot be called: {why}.")))?;

    let id = Uuid::new_v4();
    let secret = random::<SECRET_BYTES>();
    let sealed = app.secrets_key.seal(&sealing_context(id), &[&secret, url.as_str().as_bytes()].concat());
    let details = app.store.insert_webhook(permit, id, &new, &url.origin().ascii_serialization(), &sealed).await?;
    let warnings = Vec::from_iter(pattern_warning(permit.project(), new.workspaces.as_deref()));
    Ok(CreatedWebhook {
        warnings,
        secret: format!("{WEBHOOK_SECRET_PREFIX}{}", BASE64_STANDARD.encode(secret)),
        details,
    })
}

async fn post(app: &App, outgoing: &Outgoing) -> Result<Answer, String> {
    let opened = app.secrets_key.open(&sealing_context(outgoing.webhook), outgoing.sealed.clone()).unwrap_or_default();
    let parts = opened
        .split_at_checked(SECRET_BYTES)
        .and_then(|(secret, url)| Some((secret, str::from_utf8(url).ok()?.parse().ok()?)));
    let (secret, url) = parts.ok_or("the stored webhook is damaged; add it again")?;
    app.sender.post(url, secret, outgoing.delivery.id, outgoing.delivery.payload(outgoing.format)).await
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

pub async fn list(app: &App, permit: &ProjectPermit<Administer>) -> Result<Vec<Webhook>> {
    app.store.webhooks(permit).await
}

pub async fn read(app: &App, permit: &ProjectPermit<Administer>, id: Uuid) -> Result<Webhook> {
    app.store.webhook(permit, id).await
}

pub async fn remove(app: &App, permit: &ProjectPermit<Administer>, id: Uuid) -> Result<Webhook> {
    app.store.delete_webhook(permit, id).await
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
