//! Adding webhooks, and delivering to them.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;
use url::Url;
use uuid::Uuid;

use super::App;
use crate::{
    api::webhook::{CreatedWebhook, Delivery, DeliveryAttempt, NewWebhook},
    authz::{Administer, Delegate, ProjectPermit},
    codec::random,
    domain::{
        error::{Code, Error, Result},
        glob::{pattern_warning, workspace_pattern},
        own_secrets::WEBHOOK_SECRET_PREFIX,
        text::check_line,
        topic::Topic,
        version::Origin,
    },
    outbound::webhook::TIMEOUT,
    store::{Edit, Outgoing, Workspace},
    tfstate::changes::Summary,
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

    let (id, secret) = (Uuid::new_v4(), random::<SECRET_BYTES>());
    let sealed = app.secrets_key.seal(&sealing_context(id), &[&secret, url.as_str().as_bytes()].concat());
    let details = app.store.insert_webhook(permit, id, &new, &url.origin().ascii_serialization(), &sealed).await?;
    let warnings = Vec::from_iter(pattern_warning(permit.project(), new.workspaces.as_deref()));
    Ok(CreatedWebhook {
        warnings,
        secret: format!("{WEBHOOK_SECRET_PREFIX}{}", BASE64_STANDARD.encode(secret)),
        details,
    })
}

async fn post(app: &App, outgoing: &Outgoing) -> Result<u16, String> {
    let opened = app.secrets_key.open(&sealing_context(outgoing.webhook), outgoing.sealed.clone()).unwrap_or_default();
    let parts = opened
        .split_at_checked(SECRET_BYTES)
        .and_then(|(secret, url)| Some((secret, str::from_utf8(url).ok()?.parse().ok()?)));
    let (secret, url) = parts.ok_or("the stored webhook is damaged; add it again")?;
    app.sender.post(url, secret, outgoing.delivery.id, outgoing.delivery.payload(outgoing.format)).await
}

/// Makes one attempt, and records it.
pub async fn deliver(app: &App, outgoing: &Outgoing) -> Result<Option<Delivery>> {
    let (at, outcome) = (chrono::Utc::now(), post(app, outgoing).await);
    let attempt = DeliveryAttempt { at, status: outcome.clone().ok(), error: outcome.err() };
    app.store.patiently(|| app.store.record_attempt(&outgoing.delivery, &attempt)).await
}

pub async fn test(app: &App, permit: &ProjectPermit<Administer>, id: Uuid) -> Result<Delivery> {
    let outgoing = app.store.claim_test_delivery(permit, id, LEASE).await?;
    deliver(app, &outgoing).await?.ok_or_else(|| Error::not_found("The webhook was removed meanwhile."))
}

/// Called before the version replaces the head.
pub(super) async fn announce_version<A>(
    workspace: &mut Workspace<'_, A, Edit>,
    version: i64,
    serial: i64,
    origin: Origin,
    summary: &Summary,
) -> Result<()> {
    let before = workspace.status.head.as_ref().and_then(|head| head.resources);
    let Summary { resources, added, changed, removed, moved, .. } = summary;
    let data = json!({
        "version": version, "serial": serial, "origin": origin, "resources_before": before, "resources": resources,
        "added": added, "changed": changed, "removed": removed, "moved": moved,
    });
    workspace.announce(Topic::VersionCreated, data.clone()).await?;
    if removed.zip(before).is_some_and(|(removed, before)| removed > before / 2) {
        workspace.announce(Topic::MassRemoval, data).await?;
    }
    Ok(())
}
