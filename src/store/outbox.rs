//! Events on their way to webhooks. One is queued in its change's transaction, so it exists exactly if the change does.

use std::time::Duration;

use serde_json::{Value, json};
use sqlx::{PgConnection, types::Json};
use uuid::Uuid;

use super::{Edit, Store, Workspace, audit, webhooks::unknown};
use crate::{
    api::webhook::{Delivery, DeliveryAttempt, PayloadFormat, Reaction},
    authz::{Administer, ProjectPermit, ServerPermit},
    domain::{error::Result, event::Event, scope::Scope, topic::Topic},
};

/// A delivery that this server has claimed.
pub struct Outgoing {
    pub webhook: Uuid,
    pub format: PayloadFormat,
    pub sealed: Vec<u8>,
    pub delivery: Json<Delivery>,
}

impl<A, M> Workspace<'_, A, M> {
    /// As `queue_deliveries` takes them. None if there is nothing to tell, or no one to tell it to.
    pub(super) fn messages(&self, event: &Event) -> Option<Value> {
        let actor = self.permit.actor();
        let target = self.permit.target();
        let message = |(topic, mut data): (Topic, Value)| {
            data["project"] = target.project.as_str().into();
            data["workspace"] = target.workspace.as_str().into();
            data["principal"] = json!(actor.principal);
            data["ci"] = json!(actor.ci);
            json!([topic.to_string(), data])
        };
        let announcements = self.status.has_webhooks.then(|| event.announcements()).filter(|all| !all.is_empty())?;
        Some(announcements.into_iter().map(message).collect())
    }
}

impl<A> Workspace<'_, A, Edit> {
    pub(super) async fn announce(&mut self, event: &Event) -> Result<()> {
        let Some(messages) = self.messages(event) else { return Ok(()) };
        let target = self.permit.target();
        let queue = sqlx::query!(
            "SELECT FROM queue_deliveries($1, $2, $3)",
            target.project.as_str(),
            target.workspace.as_str(),
            messages,
        );
        queue.execute(self.db().await?).await?;
        Ok(())
    }
}

impl Store {
    /// The longest due of each webhook that is not `busy`. If no attempt is recorded, each is due again after `lease`.
    pub async fn claim_deliveries(
        &self,
        _: &ServerPermit,
        busy: &[Uuid],
        most: usize,
        lease: Duration,
    ) -> Result<Vec<Outgoing>> {
        let update = sqlx::query_as!(
            Outgoing,
            r#"UPDATE deliveries d SET next_attempt_at = now() + make_interval(secs => $3) FROM webhooks h
               WHERE h.id = d.webhook_id AND d.id = ANY(ARRAY(
                   SELECT due.id FROM webhooks idle, LATERAL (
                       SELECT id, next_attempt_at FROM deliveries WHERE webhook_id = idle.id AND next_attempt_at <= now()
                       ORDER BY next_attempt_at LIMIT 1 FOR UPDATE SKIP LOCKED
                   ) due WHERE idle.id <> ALL($1) AND coalesce(idle.paused_until <= now(), true)
                     AND idle.disabled_at IS NULL
                   ORDER BY due.next_attempt_at LIMIT $2
               ))
               RETURNING h.id AS webhook, h.format AS "format: PayloadFormat", h.sealed, to_jsonb(d) AS "delivery!: Json<Delivery>""#,
            busy,
            most as i64,
            lease.as_secs_f64(),
        );
        Ok(update.fetch_all(&self.pool).await?)
    }

    pub async fn claim_test_delivery(
        &self,
        permit: &ProjectPermit<Administer>,
        id: Uuid,
        lease: Duration,
    ) -> Result<Outgoing> {
        let mut tx = self.begin().await?;
        let insert = sqlx::query_as!(
            Outgoing,
            r#"WITH h AS (SELECT * FROM webhooks WHERE project = $1 AND id = $2 FOR KEY SHARE), d AS (
                   INSERT INTO deliveries (webhook_id, event, data, next_attempt_at)
                   SELECT id, $3, $4, now() + make_interval(secs => $5) FROM h RETURNING *
               )
               SELECT h.id AS webhook, h.format AS "format: PayloadFormat", h.sealed, to_jsonb(d) AS "delivery!: Json<Delivery>" FROM h, d"#,
            permit.project().as_str(),
            id,
            Topic::Test.to_string(),
            json!({ "project": permit.project().as_str(), "principal": permit.actor().principal }),
            lease.as_secs_f64(),
        );
        let outgoing = insert.fetch_optional(&mut *tx).await?.ok_or_else(|| unknown(permit, id))?;
        audit::commit(tx, permit, Event::WebhookTest { id }).await?;
        Ok(outgoing)
    }

    /// None if it is recorded already, or its webhook is gone.
    pub async fn record_attempt(
        &self,
        permit: &ServerPermit,
        Outgoing { webhook, delivery, .. }: &Outgoing,
        attempt: &DeliveryAttempt,
    ) -> Result<Option<Delivery>> {
        let mut tx = self.begin().await?;
        // First, since a removal too locks the webhook before its deliveries.
        if let Some(reaction) = delivery.reaction(attempt) {
            react(&mut tx, permit, *webhook, reaction).await?;
        }
        let (status, wait) = delivery.after(attempt);
        let update = sqlx::query_scalar!(
            r#"UPDATE deliveries d SET attempts = attempts || $2::jsonb, status = $3, next_attempt_at = now() + make_interval(secs => $4)
               WHERE id = $1 AND jsonb_array_length(attempts) = $5 RETURNING to_jsonb(d) AS "delivery!: Json<Delivery>""#,
            delivery.id,
            json!([attempt]),
            status as _,
            wait.map(|wait| wait.as_secs_f64()),
            delivery.attempts.len() as i32,
        );
        let Some(Json(recorded)) = update.fetch_optional(&mut *tx).await? else { return Ok(None) };
        tx.commit().await?;
        Ok(Some(recorded))
    }
}

async fn react(db: &mut PgConnection, permit: &ServerPermit, id: Uuid, reaction: Reaction) -> Result<()> {
    let pause = if let Reaction::Pause(pause) = reaction { Some(pause.as_secs_f64()) } else { None };
    let update = sqlx::query!(
        r#"WITH before AS (SELECT id, disabled_at FROM webhooks WHERE id = $1 FOR NO KEY UPDATE)
           UPDATE webhooks h SET
               disabled_at = CASE WHEN $2 THEN coalesce(h.disabled_at, now()) WHEN NOT $3 THEN h.disabled_at END,
               paused_until = CASE WHEN NOT $3 THEN greatest(paused_until, now() + make_interval(secs => $4)) END
           FROM before WHERE h.id = before.id RETURNING project, before.disabled_at IS NOT NULL AS "was_disabled!""#,
        id,
        reaction == Reaction::Disable,
        reaction == Reaction::Resume,
        pause,
    );
    let Some(webhook) = update.fetch_optional(&mut *db).await? else { return Ok(()) };
    let event = match (reaction, webhook.was_disabled) {
        (Reaction::Disable, false) => {
            let give_up = sqlx::query!(
                "UPDATE deliveries SET status = 'failed', next_attempt_at = NULL
                 WHERE webhook_id = $1 AND next_attempt_at IS NOT NULL",
                id,
            );
            give_up.execute(&mut *db).await?;
            Event::WebhookDisable { id }
        }
        (Reaction::Resume, true) => Event::WebhookEnable { id },
        _ => return Ok(()),
    };
    audit::insert(db, permit.actor(), &Scope { project: Some(webhook.project.parse()?), workspace: None }, event).await
}
